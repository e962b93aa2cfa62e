"""Looks at what an action did, and gives a short account of it."""

import asyncio
import contextlib
from collections.abc import Sequence

from pcmcp_desktop.model import DesktopError, Node, Window
from pcmcp_desktop.outline import changes, outline
from pcmcp_desktop.pace import attempts
from pcmcp_desktop.seat import Seat

_MOST_CHANGES = 12
_MOST_OF_A_NEW_WINDOW = 30
_QUIET_SECONDS = 0.15
_FRAME_SECONDS = 0.035
_FOCUS_SECONDS = 0.6


class Aftermath:
    """Made just before the action."""

    def __init__(self, seat: Seat, window: Window, tree: Node | None) -> None:
        self._seat = seat
        self._window = window
        self._tree = tree
        self._open_before = {each.key for each in seat.everything}
        self._permitted_before = seat.permitted

    async def account(self, done: str, *, but: Node | None = None, patient: bool = True) -> str:
        """`but` has been reported already. A `patient` account waits a little for something to change."""
        await self._seat.pace.settled()
        lines: list[str] = []
        async for _ in attempts(_QUIET_SECONDS if patient else 0, longest_pause=0.1):
            if lines := await self._changes(but):
                break
        if lines and patient:  # a state changes at once, and what it reveals only when the window is next drawn
            await asyncio.sleep(_FRAME_SECONDS)
            lines = await self._changes(but) or lines
        if self._opened() or not self._now():
            lines = await self._after_focus_moves(but)
        return "\n".join([f"{done} in {self._window.name}.", *(lines or ["No change is visible yet."] * patient)])

    def _now(self) -> Window | None:
        return next((each for each in self._seat.permitted if each.key == self._window.key), None)

    def _opened(self) -> Sequence[Window]:
        return [each for each in self._seat.permitted if each.key not in self._open_before]

    async def _changes(self, but: Node | None) -> list[str]:
        try:
            await self._seat.look()
            now = self._now()
            if now and now.trouble != self._window.trouble:
                return [f"{now.app} is busy, and may still act on it. Do not repeat it: use wait_for."]
            after = await self._seat.read(now) if now and self._tree else None
        except DesktopError as error:  # the action was sent, and an error would invite a second one
            if error.code != "window_changed":
                return [f"Its effect could not be read. Do not repeat it. {error}"]
            await asyncio.sleep(0.02)
            await self._seat.look()
            now, after = self._now(), None
        still_open = {each.key for each in self._seat.everything}
        lines = [f"Closed: {each.name}" for each in self._permitted_before if each.key not in still_open]
        if not now and self._window.key in still_open:
            lines.append("The window is now off limits.")
        if now and now.title != self._window.title:
            lines.append(f"The window is now {now.name}.")
        if self._tree and after:
            lines += changes(self._tree, after, _MOST_CHANGES, but=but)
        return lines + [f"Opened: {each.name}{' (modal)' * each.modal}" for each in self._opened()]

    async def _after_focus_moves(self, but: Node | None) -> list[str]:
        """The next call's default window is the active one, which the window manager has yet to choose."""
        async for _ in attempts(_FOCUS_SECONDS):
            await self._seat.look()
            expected = [each for each in self._opened() if each.title] or self._seat.everything
            if not expected or any(each.active for each in expected):
                break
        lines = await self._changes(but)
        for window in self._opened()[-1:]:
            self._seat.note_use(window)
            with contextlib.suppress(DesktopError):
                lines += (f" {line}" for line in outline(await self._seat.read(window), _MOST_OF_A_NEW_WINDOW))
                if self._seat.choose(None).key != window.key:
                    lines.append("It is not the active window, so name it in `window`.")
        return lines
