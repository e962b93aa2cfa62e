"""The safety switches."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from pcmcp.config.units import parse_duration
from pcmcp.console.api.action import Action, optional
from pcmcp.console.console import Console
from pcmcp.gate.toggles import Toggle, named
from pcmcp.operations import toggles
from pcmcp.vault.password import has_password


class _Typed(NamedTuple):
    text: str
    was_pasted: bool


@dataclass(frozen=True, repr=False)
class _FilledForm:
    typed: _Typed
    given_password: str
    given_cap: str

    def phrase(self, toggle: Toggle) -> _Typed:
        return self.typed

    def password(self) -> str:
        return self.given_password

    def cap(self, toggle: Toggle) -> str:
        return self.given_cap


@Action
async def listing(console: Console) -> dict[str, Any]:
    return {"toggles": await toggles.listing(console.vault), "has_password": await console.store.read(has_password)}


@Action
async def begin(console: Console, name: str) -> dict[str, Any]:
    await toggles.check_ready(console.vault, toggle := named(name))
    return {"warning": toggle.warning._asdict(), "phrase": toggle.phrase, "cap_meaning": toggle.cap_meaning}


@Action
async def loosen(
    console: Console, name: str, phrase: str, password: str, was_pasted: bool = True, cap: str = "", ttl: str = ""
) -> None:
    """Only the page can tell how the phrase came, as only the terminal can for the command."""
    form = _FilledForm(_Typed(phrase, was_pasted), password, cap.strip())
    await toggles.loosen(console.vault, named(name), form, optional("Tighten again after", ttl, parse_duration))


@Action
async def tighten(console: Console, names: list[str]) -> None:
    await toggles.tighten(console.vault, [named(name) for name in names])
