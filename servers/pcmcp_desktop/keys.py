"""The names of keys, and typing that stops when it should."""

import asyncio
import re
import sys
import unicodedata
from collections.abc import Awaitable, Callable

from pcmcp_desktop.backend import Screen
from pcmcp_desktop.model import DesktopError, Window

MOST_KEYSTROKES = 4096
MODIFIERS = ("ctrl", "alt", "shift", "meta")
NAMED = (
    *("enter", "tab", "escape", "backspace", "delete", "insert", "space", "home", "end", "pageup", "pagedown"),
    *("up", "down", "left", "right", *(f"f{number}" for number in range(1, 13))),
)
SELECT_ALL, TO_END = (["meta", "a"], ["meta", "down"]) if sys.platform == "darwin" else (["ctrl", "a"], ["ctrl", "end"])

_KEYSTROKE_SECONDS = 0.004
_SYNONYMS = {
    **dict.fromkeys(("cmd", "command", "super", "win"), "meta"),
    **{f"arrow{way}": way for way in ("up", "down", "left", "right")},
    "control": "ctrl",
    "option": "alt",
    "return": "enter",
    "esc": "escape",
    "del": "delete",
    "pgup": "pageup",
    "pgdn": "pagedown",
    "plus": "+",
    "minus": "-",
}


def chord(text: str) -> list[str]:
    """`Ctrl+Shift+S` as its modifiers, then its key."""
    parts = [part.strip().lower() for part in re.split(r"(?<=[^+])\+", text.strip())]
    words = [part if len(part) == 1 else re.sub(r"[\s_-]", "", part) for part in parts]
    *held, key = (_SYNONYMS.get(word, word) for word in words)
    is_key = key in NAMED or (len(key) == 1 and key.isprintable())
    if not is_key or not {*held} <= {*MODIFIERS}:
        raise DesktopError(
            "invalid_arguments",
            f"{text!r} is not a key. Write it like ctrl+shift+s, with any of {', '.join(MODIFIERS)} and then one "
            f"character or one of: {', '.join(NAMED)}.",
        )
    return [*dict.fromkeys(held), key]


def require_typable(text: str, allowed: str) -> None:
    if len(text) > MOST_KEYSTROKES:
        raise DesktopError("invalid_arguments", f"At most {MOST_KEYSTROKES} characters are typed at once. Split it.")
    if control := next((char for char in text if unicodedata.category(char) == "Cc" and char not in allowed), None):
        message = f"{control!r} is a key and not text, so nothing was typed. Leave it out, or use computer_key."
        raise DesktopError("invalid_arguments", message)


async def type_text(
    screen: Screen, window: Window, text: str, is_still_there: Callable[[], Awaitable[bool]] | None = None
) -> None:
    """A character at a time, so that cancelling stops it at once and none goes to another window."""
    for typed, character in enumerate(text):
        if not await screen.has_keyboard(window) or (is_still_there and not await is_still_there()):
            message = f"The keyboard went elsewhere after {typed} of {len(text)} characters, so typing stopped."
            raise DesktopError("window_changed", f"{message} Look with dump_visible before you type the rest.")
        if key := {"\n": "enter", "\t": "tab"}.get(character):
            await screen.press([key])
            await asyncio.sleep(0.05)  # long enough for a window that it opens or closes to be noticed
        else:
            await screen.write(character)
            await asyncio.sleep(_KEYSTROKE_SECONDS)
