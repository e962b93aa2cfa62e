"""What the trail keeps of a call's arguments: enough to recognise the call, and no credential. No I/O."""

import re
from collections.abc import Callable
from functools import lru_cache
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
    return _text(arguments, _TEXT_LENGTH, mask) if isinstance(arguments, str) else _Summary(mask).of(arguments, 0)


class _Summary:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._left = _VALUES

    def of(self, value: Any, depth: int) -> Any:
        if isinstance(value, str):
            return _text(value, _TEXT_LENGTH, self._mask)
        if not isinstance(value, dict | list):
            return value
        room = min(len(value), self._left if depth < _DEPTH else 0)
        self._left -= room
        rest = f"{len(value) - room:,} more" if room < len(value) else None
        if isinstance(value, list):
            return [self.of(item, depth + 1) for item in value[:room]] + ([f"… {rest}"] if rest else [])
        kept = {}
        for key, item in islice(value.items(), room):
            shown, is_sensitive = (_known_key if len(key) <= _KEY_LENGTH else _key)(key, self._mask)
            is_redacted = is_sensitive and not (isinstance(item, str) and PLACEHOLDER.fullmatch(item))
            kept[shown] = "[redacted]" if is_redacted else self.of(item, depth + 1)
        return kept | {"…": rest} if rest else kept


def _text(value: str, length: int, mask: Callable[[str], str]) -> str:
    if len(value) <= _MASKED_LENGTH:
        return clipped(mask(value), length)
    return f"{mask(value[:_MASKED_LENGTH])[:length]}… ({len(value):,} characters)"


def _key(key: str, mask: Callable[[str], str]) -> tuple[str, bool]:
    return _text(key, _KEY_LENGTH, mask), bool(_SENSITIVE.search(key[:_MASKED_LENGTH]))


_known_key = lru_cache(maxsize=1024)(_key)
