"""Questions to one window's application, which must answer in time."""

from collections.abc import Sequence
from typing import Any

from pcmcp_desktop.atspi import inventory
from pcmcp_desktop.atspi.apps import PATIENCE
from pcmcp_desktop.atspi.bus import SILENCE, Bus, Call
from pcmcp_desktop.atspi.protocol import App
from pcmcp_desktop.model import Window, not_responding


class Asker:
    def __init__(self, bus: Bus, window: Window) -> None:
        self._bus = bus
        self.window = window
        self.app: App = window.handle.app
        self._known: dict[Call, Any] = {}

    async def take_inventory(self) -> None:
        """What it learns answers this asker's later questions, so the asker must then serve only one read."""
        self._known = inventory.answers(await self.one(inventory.request(self.app.root)))

    async def each(self, groups: Sequence[Sequence[Call]]) -> list[list[Any]]:
        unknown = [call for group in groups for call in group if call not in self._known]
        replies = await self._bus.ask(unknown, PATIENCE)
        if any(reply is SILENCE for reply in replies):
            raise not_responding(self.window)
        fresh = iter(replies)
        return [[self._known[call] if call in self._known else next(fresh) for call in group] for group in groups]

    async def all(self, *calls: Call) -> list[Any]:
        return (await self.each([calls]))[0]

    async def one(self, call: Call) -> Any:
        return (await self.all(call))[0]
