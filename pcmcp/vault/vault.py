"""One home's store, unlocked."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.store import Db, Store
from pcmcp.vault.audit.anchor import Anchor, Anchoring, shows_records
from pcmcp.vault.audit.chain import GATEWAY, Chain
from pcmcp.vault.grants import Grants
from pcmcp.vault.keys import Keys
from pcmcp.vault.logins import Logins
from pcmcp.vault.secrets import Secrets, Unsealed


class Vault:
    def __init__(self, home: Home, store: Store, keys: Keys) -> None:
        self.home = home
        self.store = store
        self.keys = keys
        self.chain = Chain(keys.signer("audit"))
        self.anchor = _anchor(home, keys)
        self.secrets = Secrets(keys, self.chain)
        self.logins = Logins(keys, self.chain)
        self.grants = Grants(self.chain, keys.signer("grants"))
        self.unsealed = Unsealed()
        """Empty until `unseal`, which only a gateway calls."""

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, home: Home) -> AsyncIterator["Vault"]:
        def begin_trail(_: Db, keys: Keys) -> None:
            try:
                _anchor(home, keys).begin()
            except OSError as error:
                raise PcmcpError(f"Cannot write {home.anchor}: {error.strerror}.") from error

        _check_not_lost(home)
        async with contextlib.aclosing(Store(home.store)) as store:
            vault = cls(home, store, await Keys.open(store, home, begin_trail))
            async with contextlib.aclosing(Anchoring(vault.anchor, vault.chain, store)):
                yield vault

    async def unseal(self) -> None:
        self.unsealed = await self.store.read(self._unsealed)
        if names := sorted(self.unsealed.values):
            self.store.defer(lambda db: self.chain.append(db, "unsealing", GATEWAY, purpose="scrubbing", secrets=names))

    async def unseal_logins(self) -> None:
        """Take up renewed tokens. The rest is left to `unseal`, whose caller acts on what has changed."""
        fresh = await self.store.read(self._unsealed)
        self.unsealed = replace(self.unsealed, logins=fresh.logins, scrubber=fresh.scrubber)

    def _unsealed(self, db: Db) -> Unsealed:
        return self.secrets.unseal_all(db, self.logins.every(db))


def _check_not_lost(home: Home) -> None:
    """A new store would quietly forget the password, the pins and the spent grants."""
    if shows_records(home.anchor) and not (home.store.exists() and home.store.stat().st_size):
        raise PcmcpError(
            f"The store {home.store} is missing or empty, although it had records. Restore it from a backup, or "
            f"move {home.anchor} aside to start afresh. Nothing was changed."
        )


def _anchor(home: Home, keys: Keys) -> Anchor:
    return Anchor(home.anchor, keys.signer("anchor"))
