"""Answering held calls, clearing a caller, and the kill switch."""

from pcmcp.errors import PcmcpError
from pcmcp.gate import taint
from pcmcp.gate.approvals import Approvals, Span
from pcmcp.gate.kill_switch import KillSwitch, set_shared
from pcmcp.home import Home
from pcmcp.store import Db
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.vault import Vault


async def approve(vault: Vault, approval_id: str, span: Span, *, as_write: bool) -> list[str]:
    """Returns the ids of the grants that it made."""
    held = Approvals(vault)
    return await vault.store.write(lambda db: held.approve(db, approval_id, OPERATOR, span, as_write=as_write))


async def deny(vault: Vault, approval_id: str) -> None:
    await vault.store.write(lambda db: Approvals(vault).deny(db, approval_id, OPERATOR))


async def clear(vault: Vault, caller: str) -> None:
    await vault.store.write(lambda db: taint.clear(db, vault.chain, caller))


def stop(home: Home) -> None:
    """It needs no store, so that it works when that does not. `record_stop` comes next."""
    try:
        home.stop.touch(0o600)
    except OSError as error:
        raise PcmcpError(f"Cannot create {home.stop}: {error.strerror}. Nothing is stopped; quit the hosts.") from error


async def record_stop(vault: Vault) -> None:
    """On a shared store, this is what stops the other replicas."""
    await vault.store.write(lambda db: _switch(db, vault, on=True))
    if vault.store.is_shared:  # so that a resume on any machine is enough
        _remove_file(vault.home)


async def resume(vault: Vault) -> None:
    await vault.store.write(lambda db: _switch(db, vault, on=False))
    _remove_file(vault.home)
    if cause := KillSwitch(vault.home).cause:
        raise PcmcpError(f"The kill switch is still on: {cause}")


def _switch(db: Db, vault: Vault, *, on: bool) -> None:
    set_shared(db, on=on and db.is_shared)
    vault.chain.append(db, "kill_switch", OPERATOR, action="stopped" if on else "resumed")


def _remove_file(home: Home) -> None:
    try:
        home.stop.unlink(missing_ok=True)
    except OSError as error:
        raise PcmcpError(f"Cannot remove {home.stop}: {error.strerror}. Remove it yourself.") from error
