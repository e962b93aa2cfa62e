"""Pixels and input events, through xa11y."""

from collections.abc import Awaitable, Callable, Sequence

import xa11y

from pcmcp_desktop.model import DesktopError, Image, Layer, Rect, Window
from pcmcp_desktop.pace import attempts
from pcmcp_desktop.portable.calling import Caller

_KEYS = {"pageup": "PageUp", "pagedown": "PageDown"} | {
    way: f"Arrow{way.capitalize()}" for way in ("up", "down", "left", "right")
}


class PortableScreen:
    def __init__(self, call: Caller, windows: Callable[[], Awaitable[list[Window]]]) -> None:
        self._call = call
        self._windows = windows

    async def activate(self, window: Window) -> None:
        if not await self.has_keyboard(window):
            await self._call(window.handle.activate)
        async for _ in attempts(2):
            if await self.has_keyboard(window):
                return
        raise DesktopError("no_effect", f"The system did not raise {window.name}. Ask the person to.")

    async def has_keyboard(self, window: Window) -> bool:
        return any(each.key == window.key and each.active for each in await self._windows())

    async def layers(self, windows: Sequence[Window]) -> list[Layer]:
        """Only the active window is known to be in front, so where others overlap, the place is nobody's."""
        placed = [
            Layer(Rect(area.x, area.y, area.width, area.height), window)
            for window in windows
            if (area := window.handle.bounds) and not window.handle.minimized
        ]
        behind = [layer for layer in placed if layer.window and not layer.window.active]
        shared = [one.area.overlap(other.area) for at, one in enumerate(behind) for other in behind[:at]]
        return [
            *behind,
            *(Layer(area, None) for area in shared if area),
            *(each for each in placed if each not in behind),
        ]

    async def capture(self) -> Image:
        def in_points() -> Image:
            shot = xa11y.screenshot()
            if shot.scale != 1:
                shot = shot.resize(round(shot.width / shot.scale), round(shot.height / shot.scale))
            return Image(shot.width, shot.height, shot.pixels, "RGBA")

        return await self._call(in_points)

    async def click(self, x: int, y: int, button: str = "left", count: int = 1) -> None:
        await self._call(lambda: xa11y.input_sim().click((x, y), button=button, count=count))  # type: ignore[arg-type]

    async def press(self, chord: Sequence[str]) -> None:
        *held, key = (name if len(name) == 1 else _KEYS.get(name, name.capitalize()) for name in chord)
        await self._call(lambda: xa11y.input_sim().chord(key, held))

    async def write(self, character: str) -> None:
        await self._call(lambda: xa11y.input_sim().type_text(character))
