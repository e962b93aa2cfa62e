"""The token that a gateway sends to one remote child, and what it says when it has none that works."""

import asyncio
import importlib
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pcmcp.children.transport import Broken
from pcmcp.config.model import Remote
from pcmcp.errors import PcmcpError
from pcmcp.vault.vault import Vault

if TYPE_CHECKING:
    from pcmcp.children.oauth.account import Account

NEEDS_LOGIN = "it needs a login"
"""How a child's problem begins, if `pcmcp login` is the cure."""

_WANTED_SCOPES = re.compile(r'(?:^|[\s,])scope\s*=\s*(?:"([^"]*)"|([^\s,]+))', re.IGNORECASE)
_SCOPE = re.compile(r"\w[\w:./-]{0,199}", re.ASCII)  # narrower than OAuth's, since it is shown as part of a command
_SHOWN_SCOPES = 20


class LoginNeeded(Broken):
    """The child turned the request away, so nothing ran."""


def takes_login(launch: Remote) -> bool:
    """Credentials in the config are the person's own choice, so no token replaces them."""
    return "authorization" not in map(str.lower, launch.headers)


class Bearer:
    def __init__(self, vault: Vault, origin: str, url: str, config_options: Sequence[str]) -> None:
        self._vault = vault
        self._origin = origin
        self._url = url
        self._config_options = config_options
        self._account: Account | None = None

    @property
    def at_hand(self) -> str | None:
        """The access token, however old."""
        login = self._vault.unsealed.logins.get((self._origin, self._url))
        return login.access_token if login else None

    async def token(self) -> str | None:
        """One that should work, or None if the person has never logged in."""
        if (login := self._vault.unsealed.logins.get((self._origin, self._url))) is None:
            return None
        if login.access_token is None:
            raise self._lapsed()
        if login.renew_at is not None and time.time() >= login.renew_at:
            return await self.renewed()
        return login.access_token

    async def renewed(self, rejected: str | None = None) -> str:
        """Of all the calls and processes that ask at once, one asks the authorization server."""
        # In a thread, since the import takes most of a second, in which other children's calls must go on.
        module = await asyncio.to_thread(importlib.import_module, "pcmcp.children.oauth.account")
        self._account = account = self._account or module.Account(self._vault, self._origin, self._url)
        try:
            token: str | None = await account.access_token(rejected)
            await self._vault.unseal_logins()  # the scrubber must know a token before the child can echo it
        except PcmcpError as error:
            raise Broken(f"its login could not be renewed just now ({error})", undelivered=True) from error
        if token is None:
            raise self._lapsed()
        return token

    def objection(self, status: int, challenge: str, *, had_token: bool) -> LoginNeeded | None:
        """What an answer with this `WWW-Authenticate` header asks of the person, if anything."""
        if status == 401 and had_token:
            return self._lapsed()
        if status == 401:
            otherwise = "it answered HTTP 401; check the credentials in its `headers` if it takes a key instead"
            return LoginNeeded(f"{NEEDS_LOGIN} ({otherwise}). {self._advice()}", undelivered=True)
        if status == 403 and "insufficient_scope" in challenge:
            named = _WANTED_SCOPES.search(challenge)
            scopes = list(filter(_SCOPE.fullmatch, (named[1] or named[2] or "").split())) if named else []
            options = [word for scope in scopes[:_SHOWN_SCOPES] for word in ("--scope", scope)]
            return LoginNeeded(f"{NEEDS_LOGIN} that allows more. {self._advice(*options)}")  # other tools still work
        return None

    def _lapsed(self) -> LoginNeeded:
        return LoginNeeded(
            f"{NEEDS_LOGIN}, since the last has expired or was revoked. {self._advice()}", undelivered=True
        )

    def _advice(self, *options: str) -> str:
        return f"To log in, run `{self._vault.home.command('login', self._origin, *options, *self._config_options)}`"
