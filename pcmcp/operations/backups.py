"""Backing a store up, restoring it, and copying it to another database."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

from pcmcp import locker
from pcmcp.errors import PcmcpError
from pcmcp.gate import kill_switch
from pcmcp.home import Home
from pcmcp.presence import running_gateways
from pcmcp.store import Db, Store, open_store, setting, touch
from pcmcp.store.transfer import load_snapshot, save_snapshot
from pcmcp.vault import tokens
from pcmcp.vault.audit.anchor import anchor_fault, shows_records
from pcmcp.vault.audit.chain import OPERATOR, heads
from pcmcp.vault.audit.reading import has_calls
from pcmcp.vault.audit.verifying import verify
from pcmcp.vault.keys import Keys
from pcmcp.vault.vault import Vault, is_in_use, location_of

# Putting these back would erase the record, let an approval work twice, or undo a password or a warning.
_NEVER_ROLLED_BACK = ("audit", "audit_subjects", "approvals", "settings", "taints", "daily_calls", "caller_rates")


async def back_up(vault: Vault, file: Path) -> None:
    if file.exists():
        raise PcmcpError(f"{file} exists already. Give a new name.")
    with _draft_in(file.parent) as draft:
        await vault.store.read(lambda db: save_snapshot(db, draft))
        draft.replace(file)
    await vault.store.write(lambda db: vault.chain.append(db, "store", OPERATOR, action="backed up"))


async def restore(home: Home, file: Path, confirm: Callable[[Vault], Awaitable[None]]) -> bool:
    """Whether the store's own audit trail was kept, as it is unless the store was empty."""
    async with _checked(home, file) as (snapshot, keys, account):
        async with contextlib.aclosing(await open_store(location_of(home))) as store:
            if await store.read(lambda db: setting(db, "account")) != account:
                await _fill(Vault(home, store, keys), snapshot, "restored")
                return False
        async with Vault.open(home) as vault:
            await confirm(vault)

            def roll_back(db: Db) -> None:
                load_snapshot(snapshot, db, sparing=_NEVER_ROLLED_BACK)
                for topic in ("secrets", "pins", locker.TOPIC, tokens.TOPIC):
                    touch(db, topic)
                vault.chain.append(db, "store", OPERATOR, action="restored")

            await vault.store.write(roll_back)
    return True


async def copy(home: Home, source: Path | str, destination: Path | str) -> str:
    """Returns the destination's name."""
    if isinstance(source, Path) and not source.exists():
        raise PcmcpError(f"There is no store at {source}, so there is nothing to copy.")
    with _draft_in(home.path) as snapshot:
        async with Vault.open(home, source) as vault:
            if await vault.store.read(running_gateways):
                raise PcmcpError("A gateway is using this store, and its later records would be left behind. Stop it.")
            anchored = vault.anchor.read()
            fault = await vault.store.read(lambda db: anchor_fault(db, anchored))
            stopped = kill_switch.is_on_in(await vault.store.revisions()) or home.stop.exists()
            await vault.store.read(lambda db: save_snapshot(db, snapshot))
        async with contextlib.aclosing(await open_store(destination)) as store:
            await _fill(Vault(home, store, vault.keys), snapshot, "copied", fault, stopped=stopped)
    return store.name


async def _fill(
    vault: Vault, snapshot: Path, action: str, tampering: str | None = None, *, stopped: bool = False
) -> None:
    def fill(db: Db) -> None:
        if _holds_work(db):
            raise PcmcpError(
                f"The store {vault.store.name} is in use, and holds other records. Give an empty database, or move "
                "that file aside. Nothing was changed."
            )
        load_snapshot(snapshot, db)
        if stopped:
            kill_switch.set_shared(db, on=True)
        # The anchor is about to be set afresh, so the chain takes over what it shows.
        if tampering:
            vault.chain.append(db, "tampering", OPERATOR, fault=tampering)
        lost = shows_records(vault.anchor.path) and anchor_fault(db, vault.anchor.read())
        vault.chain.append(db, "store", OPERATOR, action=action, **({"lost": lost} if lost else {}))

    await vault.store.write(fill)
    vault.anchor.reset(await vault.store.read(heads))


def _holds_work(db: Db) -> bool:
    """A store that some command has merely opened holds none."""
    kept = ("secrets", "grants", "tokens", "builtin_data")
    return bool(
        running_gateways(db)
        or has_calls(db)
        or setting(db, "password")
        or any(db.execute(f"SELECT 1 FROM {table} LIMIT 1").get for table in kept)
    )


@contextlib.asynccontextmanager
async def _checked(home: Home, file: Path) -> AsyncIterator[tuple[Path, Keys, bytes | None]]:
    """A copy of a backup at the current format, which this home's key opens and whose chain is whole."""
    with _draft_in(home.path) as snapshot:
        try:
            shutil.copyfile(file, snapshot)
            store: Store = await open_store(snapshot)
        except OSError as error:
            raise PcmcpError(f"Cannot read {file}: {error.strerror}.") from error
        except PcmcpError as error:
            raise PcmcpError(str(error).replace(str(snapshot), str(file))) from error
        async with contextlib.aclosing(store):
            if not await store.read(is_in_use):
                raise PcmcpError(f"{file} is empty. Give a file that `pcmcp store backup` wrote.")
            backup = Vault(home, store, await store.read(lambda db: Keys(db, home)))
            await store.read(backup.secrets.unseal_all)
            verdict = await store.read(lambda db: verify(db, backup.chain, {}))
            if broken := [fault for fault in verdict.faults if not fault.startswith("before record")]:
                raise PcmcpError(f"{file} is damaged or has been altered: {broken[0]}. Nothing was changed.")
            account = await store.read(lambda db: setting(db, "account"))
        yield snapshot, backup.keys, account


@contextlib.contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    try:
        scratch = tempfile.TemporaryDirectory(dir=folder, prefix=".pcmcp-")
    except OSError as error:
        raise PcmcpError(f"Cannot write in {folder}: {error.strerror}.") from error
    with scratch as name:
        draft = Path(name, "store.db")
        os.close(os.open(draft, os.O_CREAT, 0o600))
        yield draft
