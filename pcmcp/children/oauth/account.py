"""The person's account at one remote child. The SDK runs the flows; its tokens are kept in the vault."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence

from mcp.client import oauth as sdk

from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.text import clipped
from pcmcp.vault.audit.chain import GATEWAY, OPERATOR
from pcmcp.vault.logins import Login, Registration
from pcmcp.vault.vault import Vault

_EARLY_SECONDS = 30  # as in the SDK, which would not renew any sooner
_CONCEALED = 12

# The SDK's own words for these are addressed to a programmer.
_REASONS = {
    "access_denied": "access was declined in the browser",
    "expired": "the browser did not come back in time",
    "insecure_server_url": "its `url` is plain http://, over which tokens are sent only to this machine",
    "issuer_not_listed": "it no longer uses the authorization server that your client is registered with",
    "resource_mismatch": "its OAuth metadata describes another address; check its `url`",
}


class Account:
    def __init__(self, vault: Vault, origin: str, url: str) -> None:
        self._vault = vault
        self._origin = origin
        self._store = _VaultStore(vault, origin, url)
        app = sdk.OAuthApp("PCMCP", store=self._store, server_settings=self._settings)
        try:
            self._auth = app.auth(url, user_id=origin)
        except ValueError:  # it may quote the URL, which may hold a key
            raise PcmcpError("its `url` cannot be used with OAuth; take any user name or #fragment out of it") from None

    async def access_token(self, rejected: str | None) -> str | None:
        """Renewed, if it is about to expire or is the one rejected. None if only a new login can help."""
        with _explained():
            try:
                return await self._auth.get_access_token(rejected_token=rejected)
            except sdk.AuthorizationRequiredError:
                return None

    async def issuer(self) -> str:
        """The authorization server that the child sends people to."""
        with _explained():
            return (await self._auth.discover()).authorization_server.issuer

    async def log_in(
        self,
        scopes: Sequence[str],
        registration: Registration | None,
        open_url: Callable[[str], Awaitable[object]] | None,
        seconds: float,
    ) -> tuple[str, ...]:
        """Returns the scopes granted. If it fails, the last login stays as it was."""
        self._store.begin_session(registration)
        # To the SDK this is a step up, which keeps the scopes already granted.
        wanted = {"error": "insufficient_scope", "scope": " ".join(scopes)}
        challenge = sdk.Challenge(server_url=self._auth.server_url, params=wanted) if scopes else None
        with _explained():
            await sdk.authorize_in_browser(self._auth, challenge, open_url=open_url, timeout=seconds)
            return (await self._auth.status()).scopes

    async def log_out(self) -> bool:
        """Returns whether the authorization server revoked the tokens too."""
        with _explained():
            return await self._auth.delete_tokens()

    async def _settings(self, _: sdk.AuthContext) -> sdk.ServerSettings | None:
        if (own := await self._store.registration()) is None:
            return None
        client = sdk.RegisteredClient(issuer=own.issuer, client_id=own.client_id, client_secret=own.client_secret)
        return sdk.ServerSettings(client=client, redirect_uri=own.redirect_uri, allow_fixed_redirect_uri=True)


class _VaultStore:
    """The SDK's `OAuthStore`. Its compare-and-set is what lets one process renew while the others wait."""

    def __init__(self, vault: Vault, origin: str, url: str) -> None:
        self._vault = vault
        self._origin = origin
        self._url = url
        self._unfinished = sdk.InMemoryOAuthStore()  # a flow begins and ends in one command
        self._session: str | None = None
        self._registration: Registration | None = None

    def begin_session(self, registration: Registration | None) -> None:
        """The next new tokens are those of a new login."""
        self._session, self._registration = secrets.token_hex(8), registration

    async def registration(self) -> Registration | None:
        login = await self._vault.store.read(self._login)
        return self._registration or (login.registration if login else None)

    async def get(self, key: sdk.StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._unfinished.get(key)
        login = await self._vault.store.read(self._login)
        return login.state if login else None

    async def compare_and_set(
        self, key: sdk.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if key.kind != "tokens":
            return await self._unfinished.compare_and_set(key, expected, value, ttl)
        return await self._vault.store.write(lambda db: self._swap(db, expected, value))

    def _login(self, db: Db) -> Login | None:
        return self._vault.logins.get(db, self._origin, self._url)

    def _swap(self, db: Db, expected: str | None, state: str | None) -> bool:
        logins, before = self._vault.logins, self._login(db)
        if (before.state if before else None) != expected:
            return False
        if state is not None:
            logins.put(db, after := self._successor(before, state))
            if before is None or after.session != before.session:
                logins.announce(db, self._origin, "began", OPERATOR)
            elif (after.access_token, after.renew_at) != (before.access_token, before.renew_at):
                logins.announce(db, self._origin, "renewed" if after.access_token else "lapsed", GATEWAY)
        elif before:
            logins.delete(db, before)
            logins.announce(db, self._origin, "ended", OPERATOR)
        return True

    def _successor(self, before: Login | None, state: str) -> Login:
        stored = sdk.StoredTokens.model_validate_json(state)
        tokens = stored.tokens
        session, registration = (before.session, before.registration) if before else ("", None)
        if self._session and tokens != (before and sdk.StoredTokens.model_validate_json(before.state).tokens):
            session, registration = self._session, self._registration or registration
        concealed = (*_credentials(tokens, registration), *(before.concealed if before else ()))
        return Login(
            self._origin,
            self._url,
            session,
            state,
            access_token=tokens.access_token if tokens and not _is_refused(stored.failure) else None,
            renew_at=_renewal_time(tokens) if tokens else None,
            concealed=tuple(dict.fromkeys(concealed))[:_CONCEALED],
            registration=registration,
        )


def _credentials(tokens: sdk.Tokens | None, registration: Registration | None) -> list[str]:
    found = [registration and registration.client_secret]
    if tokens:
        issued_secret = tokens.client.client_secret if tokens.client else None
        found += [tokens.access_token, tokens.refresh_token, tokens.extra.get("id_token"), issued_secret]
    return [value for value in found if isinstance(value, str)]


def _is_refused(failure: sdk.RefreshFailure | None) -> bool:
    """Whether the authorization server has said that it will never renew these tokens."""
    return failure is not None and failure.kind == "authorization_required" and failure.retry_at is None


def _renewal_time(tokens: sdk.Tokens) -> float | None:
    if tokens.expires_at is None:
        return None
    return tokens.expires_at - min(_EARLY_SECONDS, max(tokens.expires_at - tokens.issued_at, 0) / 2)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sdk.PreRegistrationRequiredError as error:
        raise PcmcpError(
            f"{error.issuer} does not let programs register themselves. Register an OAuth app there, and pass its "
            "--client-id (see --help); or put a token in the server's `headers`"
        ) from error
    except sdk.OAuthError as error:
        said = f" ({clipped(error.description, 200)})" if error.description else ""
        raise PcmcpError(_REASONS.get(error.reason, clipped(str(error), 300).rstrip(".")) + said) from error
