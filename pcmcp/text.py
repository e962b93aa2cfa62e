"""Other people's text, made fit to show. No I/O."""

import json
import unicodedata
from collections.abc import Container
from datetime import UTC, datetime
from typing import Any

# Letters and marks that draw nothing, and so pass `isprintable`.
_BLANKS = frozenset("\u034f\u115f\u1160\u2800\u3164\uffa0") | {chr(code) for code in range(0xE0100, 0xE01F0)}
_LAST_MOMENT = 253402300799  # of the year 9999


def as_name(text: str) -> str:
    """Raises ValueError, for its caller to say what the name is of."""
    if not text.strip() or not text.isprintable() or len(text) > 200:
        raise ValueError("expected a name of 1 to 200 printable characters")
    return text


def harmless(text: str, *, keep: str = "") -> str:
    """With every character that could move the cursor, reorder text or hide it written as an escape."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(char if char in keep or _is_visible(char) else ascii(char)[1:-1] for char in text)


def shown(value: Any, *, indent: int | None = 2) -> str:
    """JSON for a person to read."""
    return harmless(json.dumps(value, ensure_ascii=False, indent=indent), keep="\n")


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}… ({len(text):,} characters)"


def moment(seconds: float) -> str:
    return (
        datetime.fromtimestamp(min(seconds, _LAST_MOMENT), UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )


def duration(seconds: float) -> str:
    size, unit = next(
        ((size, unit) for size, unit in ((86400, "d"), (3600, "h"), (60, "m")) if not seconds % size), (1, "s")
    )
    return f"{seconds / size:g}{unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unused(name: str, taken: Container[str]) -> str:
    """The first of `name`, `name_2`, `name_3` and so on that is free."""
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _is_visible(char: str) -> bool:
    return (char.isprintable() and char not in _BLANKS) or unicodedata.category(char) == "Zs"
