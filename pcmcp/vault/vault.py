"""One home's store, unlocked."""

import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from pcmcp.config.store import store_url
from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.store import Db, Store, open_store, setting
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
        self.anchor = _anchor(home, store, keys)
        self.secrets = Secrets(keys, self.chain)
        self.logins = Logins(keys, self.chain)
        self.grants = Grants(self.chain, keys.signer("grants"))
        self.unsealed = Unsealed()
        """Empty until `unseal`, which only a gateway calls."""

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, home: Home, location: Path | str | None = None) -> AsyncIterator["Vault"]:
        """The store is at `location`, else where the environment or the config says, else in the home."""
        location = location or location_of(home)
        if isinstance(location, Path):
            home = replace(home, given_config=None)  # no command needs it to find this store
            if not (location.exists() and location.stat().st_size):
                _check_not_lost(home.anchor, str(location))
        async with contextlib.aclosing(await open_store(location)) as store:
            if store.is_shared and not await store.read(is_in_use):
                _check_not_lost(home.anchor_of(store.name), store.name)
            vault = cls(home, store, await Keys.open(store, home, lambda _, keys: _anchor(home, store, keys).begin()))
            if store.is_shared and not vault.anchor.path.exists():  # a new replica
                vault.anchor.begin()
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


def location_of(home: Home) -> Path | str:
    return store_url(home.given_config or home.config, os.environ) or home.store


def is_in_use(db: Db) -> bool:
    return setting(db, "root_key") is not None


def _check_not_lost(anchor: Path, store: str) -> None:
    """A new store would quietly forget the password, the pins and the spent grants."""
    if shows_records(anchor):
        raise PcmcpError(
            f"The store {store} is missing or empty, although it had records. Restore it from a backup with "
            f"`pcmcp store restore FILE`, or move {anchor} aside to start afresh. Nothing was changed."
        )


def anchor_path(home: Home, store: Store) -> Path:
    return home.anchor_of(store.name) if store.is_shared else home.anchor


def _anchor(home: Home, store: Store, keys: Keys) -> Anchor:
    return Anchor(anchor_path(home, store), keys.signer("anchor"))
