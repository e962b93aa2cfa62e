"""Loosening a toggle, which is a ceremony, and tightening one, which is not."""

from collections.abc import Sequence
from typing import Any, Protocol

from pcmcp.errors import PcmcpError
from pcmcp.gate import toggles
from pcmcp.gate.toggles import TOGGLES, Toggle
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.password import check_password, has_password
from pcmcp.vault.vault import Vault


class Typed(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def was_pasted(self) -> bool: ...


class Person(Protocol):
    """Asked in this order, and no further than the first wrong answer."""

    def phrase(self, toggle: Toggle) -> Typed:
        """What they typed, having read the warning."""

    def password(self) -> str: ...

    def cap(self, toggle: Toggle) -> str: ...


async def listing(vault: Vault) -> list[dict[str, Any]]:
    return await vault.store.read(lambda db: [toggles.described(db, each) for each in TOGGLES.values()])


async def check_ready(vault: Vault, toggle: Toggle) -> None:
    """Whatever would fail the ceremony is better found before the typing."""
    if not await vault.store.read(has_password):
        raise PcmcpError("Loosening a toggle takes the operator password. Set one first: pcmcp password set")
    await vault.store.read(lambda db: toggles.check_cooldown(db, toggle))


async def loosen(vault: Vault, toggle: Toggle, person: Person, seconds: float | None) -> None:
    """A ceremony that fails is recorded too."""
    try:
        await check_ready(vault, toggle)
        typed = person.phrase(toggle)
        if typed.text.strip() != toggle.phrase:
            raise PcmcpError("That is not the phrase. Nothing was changed.")
        if typed.was_pasted:
            raise PcmcpError("The phrase was pasted, and must be typed. Nothing was changed.")
        await check_password(vault.store, vault.chain, person.password())
        cap = toggles.parse_cap(toggle, person.cap(toggle))
        await vault.store.write(lambda db: toggles.loosen(db, vault.chain, toggle, cap, seconds))
    except PcmcpError as error:
        refusal = {"name": toggle.name, "action": "refused", "reason": str(error)}
        await vault.store.write(lambda db: vault.chain.append(db, "toggle", OPERATOR, **refusal))
        raise


async def tighten(vault: Vault, chosen: Sequence[Toggle]) -> None:
    await vault.store.write(lambda db: toggles.tighten(db, vault.chain, list(chosen)))
