"""Questions to one window's application, which must answer in time."""

from collections.abc import Sequence
from typing import Any

from pcmcp_desktop.atspi.apps import PATIENCE
from pcmcp_desktop.atspi.bus import SILENCE, Bus, Call
from pcmcp_desktop.atspi.protocol import App
from pcmcp_desktop.model import Window, not_responding


class Asker:
    def __init__(self, bus: Bus, window: Window) -> None:
        self._bus = bus
        self.window = window
        self.app: App = window.handle.app

    async def each(self, groups: Sequence[Sequence[Call]]) -> list[list[Any]]:
        replies = await self._bus.ask_each(groups, PATIENCE)
        if any(reply is SILENCE for group in replies for reply in group):
            raise not_responding(self.window)
        return replies

    async def all(self, *calls: Call) -> list[Any]:
        return (await self.each([calls]))[0]

    async def one(self, call: Call) -> Any:
        return (await self.all(call))[0]
