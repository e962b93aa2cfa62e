"""What the trail keeps of a call's arguments: enough to recognise the call, and no credential. No I/O."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

from pcmcp.text import clipped
from pcmcp.vault.scrub import PLACEHOLDER

_TEXT_LENGTH = 200
_KEY_LENGTH = 60
_VALUES = 40
_DEPTH = 4
_MASKED_LENGTH = 4096  # beyond what is kept, so that a credential is known by its whole shape before it is cut
_SENSITIVE = re.compile(
    r"pass(?:word|wd|phrase|code)|secret|credential|authorization|cookie|(?:api|private|access).?key|token$"
    r"|^(?:pass|pwd|pin|otp|cv[cv]|ssn)$",
    re.IGNORECASE,
)


def summarise(arguments: Any, mask: Callable[[str], str]) -> Any:
    left = _VALUES

    def text(value: str, length: int) -> str:
        if len(value) <= _MASKED_LENGTH:
            return clipped(mask(value), length)
        return f"{mask(value[:_MASKED_LENGTH])[:length]}… ({len(value):,} characters)"

    def member(key: str, value: Any, depth: int) -> Any:
        is_placeholder = isinstance(value, str) and PLACEHOLDER.fullmatch(value)
        return "[redacted]" if _SENSITIVE.search(key[:_MASKED_LENGTH]) and not is_placeholder else walk(value, depth)

    def walk(value: Any, depth: int) -> Any:
        nonlocal left
        if isinstance(value, str):
            return text(value, _TEXT_LENGTH)
        if not isinstance(value, dict | list):
            return value
        room = min(len(value), left if depth < _DEPTH else 0)
        left -= room
        rest = f"{len(value) - room:,} more" if room < len(value) else None
        if isinstance(value, list):
            return [walk(item, depth + 1) for item in value[:room]] + ([f"… {rest}"] if rest else [])
        kept = {text(key, _KEY_LENGTH): member(key, item, depth + 1) for key, item in islice(value.items(), room)}
        return kept | {"…": rest} if rest else kept

    return walk(arguments, 0)
