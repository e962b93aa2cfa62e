"""Presses keys through XTEST, whatever the layout has on them."""

import asyncio
import contextlib
from collections.abc import Sequence

from Xlib import XK, X, display, error

from pcmcp_desktop.model import DesktopError

_KEYSYMS = {
    "ctrl": "Control_L",
    "alt": "Alt_L",
    "shift": "Shift_L",
    "meta": "Super_L",
    "enter": "Return",
    "backspace": "BackSpace",
    "space": "space",
    "pageup": "Prior",
    "pagedown": "Next",
}
_OTHER_LAYOUT = 0b11 << 13
_UNICODE = 0x01000000
# An application looks a key up when it gets to the event, so the key must keep its meaning until then.
_LOOKUP_SECONDS = 0.05
_LOAN_SECONDS = 1


class Keyboard:
    def __init__(self, connection: display.Display) -> None:
        self._display = connection
        self._borrowed: dict[int, int] = {}
        """For a keysym that the layout lacks, the spare key that has it for now. The oldest is first."""
        self._giving_back: asyncio.TimerHandle | None = None

    async def press(self, chord: Sequence[str]) -> None:
        while self._display.pending_events():
            if (event := self._display.next_event()).type == X.MappingNotify:
                self._display.refresh_keyboard_mapping(event)
        state = self._display.screen().root.query_pointer().mask
        *held, keysym = map(_keysym, chord)
        code, level = min(self._display.keysym_to_keycodes(keysym), key=lambda found: found[1], default=(0, 2))
        if level > 1 or keysym in self._borrowed or (state & _OTHER_LAYOUT and len(chord) == len(chord[0]) == 1):
            code, level = await self._borrow(keysym), 0
        codes = [*map(self._display.keysym_to_keycode, held + [XK.XK_Shift_L] * level), code]
        unlock = [[self._display.keysym_to_keycode(XK.XK_Caps_Lock)]] if state & X.LockMask else []
        for together in (*unlock, codes, *unlock):  # with no await among them, so that no key is left down
            for each in together:
                self._display.xtest_fake_input(X.KeyPress, each)
            for each in reversed(together):
                self._display.xtest_fake_input(X.KeyRelease, each)
        self._display.sync()

    def restore(self) -> None:
        with contextlib.suppress(error.ConnectionClosedError, OSError):
            while self._borrowed:
                self._display.change_keyboard_mapping(self._borrowed.popitem()[1], [(X.NoSymbol, X.NoSymbol)])
                self._display.sync()

    async def _borrow(self, keysym: int) -> int:
        if self._giving_back:
            self._giving_back.cancel()
        self._giving_back = asyncio.get_running_loop().call_later(_LOAN_SECONDS, self.restore)
        if keysym not in self._borrowed:
            first, last = self._display.display.info.min_keycode, self._display.display.info.max_keycode
            layout = self._display.get_keyboard_mapping(first, last - first + 1)
            spare = [code for code, keysyms in enumerate(layout, first) if not any(keysyms)]
            if not (spare or self._borrowed):
                raise DesktopError("unsupported", "The keyboard layout has no spare key for it. Use type_into.")
            code = spare[-1] if spare else self._borrowed.pop(next(iter(self._borrowed)))
            self._borrowed[keysym] = code
            self._display.change_keyboard_mapping(code, [(keysym, keysym)])
            self._display.sync()
            await asyncio.sleep(_LOOKUP_SECONDS)
        return self._borrowed[keysym]


def _keysym(key: str) -> int:
    if len(key) > 1:
        return int(XK.string_to_keysym(_KEYSYMS.get(key, key.capitalize())))
    return ord(key) if ord(key) < 0x100 else _UNICODE | ord(key)
