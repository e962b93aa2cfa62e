"""Remote servers' OAuth tokens at rest."""

import contextlib
import re
from collections.abc import Iterator

import msgspec

from pcmcp.errors import PcmcpError
from pcmcp.store import Db, touch
from pcmcp.vault.audit.chain import Chain
from pcmcp.vault.keys import Keys

_SHELF = "pcmcp:logins"  # among the built-ins' records, under a name that no origin can have
_FORMAT = 1


class Registration(msgspec.Struct, frozen=True):
    """An OAuth client that the person registered, for a server that does not let programs do so."""

    issuer: str
    client_id: str
    redirect_uri: str
    client_secret: str | None = None

    def __repr__(self) -> str:
        return f"Registration({self.client_id!r} at {self.issuer!r})"


class Login(msgspec.Struct, frozen=True):
    origin: str
    url: str
    """The only address that its tokens are sent to."""
    session: str
    """Changes when the person logs in, and not when the tokens are renewed."""
    state: str
    """The SDK's record, with its lock on renewal."""
    access_token: str | None
    """Copied from `state`, so that a call need not import the SDK. None once the person must log in again."""
    renew_at: float | None
    concealed: tuple[str, ...]
    """What to keep out of results, newest first. A token that has been replaced may still be live."""
    registration: Registration | None = None
    format: int = _FORMAT

    def __repr__(self) -> str:
        return f"Login({self.origin!r})"

    @property
    def secret_name(self) -> str:
        """What a result shows in place of its tokens."""
        return f"login.{re.sub(r'[^A-Za-z0-9_.-]', '_', self.origin)}"


class Logins:
    """Sealed under the root key, which a rotation of the master key seals anew."""

    def __init__(self, keys: Keys, chain: Chain) -> None:
        self._keys = keys
        self._chain = chain
        self._fingerprint = keys.signer("logins")  # keyed, since a URL may hold a secret

    def get(self, db: Db, origin: str, url: str) -> Login | None:
        rows = db.execute("SELECT value FROM builtin_data WHERE origin = ? AND key = ?", self._place(origin, url))
        return next(self._opened(list(rows)), None)

    def every(self, db: Db) -> list[Login]:
        return list(self._opened(list(db.execute("SELECT value FROM builtin_data WHERE origin = ?", (_SHELF,)))))

    def put(self, db: Db, login: Login) -> None:
        db.execute(
            "INSERT INTO builtin_data VALUES (?, ?, ?) ON CONFLICT (origin, key) DO UPDATE SET value = excluded.value",
            (*self._place(login.origin, login.url), self._keys.seal_note(msgspec.json.encode(login))),
        )

    def delete(self, db: Db, login: Login) -> None:
        db.execute("DELETE FROM builtin_data WHERE origin = ? AND key = ?", self._place(login.origin, login.url))

    def announce(self, db: Db, origin: str, action: str, by: str) -> None:
        """Record a change of tokens, and have every gateway read them again before its next request."""
        touch(db, "secrets")
        self._chain.append(db, "login", by, action=action, origin=origin)

    def _place(self, origin: str, url: str) -> tuple[str, str]:
        return _SHELF, self._fingerprint(msgspec.json.encode([origin, url])).hex()

    def _opened(self, rows: list[tuple[bytes]]) -> Iterator[Login]:
        for (sealed,) in rows:
            # One that cannot be read is no login. Logging in again replaces it, and no other server is affected.
            with contextlib.suppress(PcmcpError, msgspec.DecodeError):
                if (login := msgspec.json.decode(self._keys.unseal_note(sealed), type=Login)).format == _FORMAT:
                    yield login
