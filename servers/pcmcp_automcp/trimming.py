"""Cuts a large or sensitive value down to what inference can use, at the same paths. No I/O."""

import json
from collections.abc import Callable
from itertools import islice
from typing import Any

import msgspec

from pcmcp.gate.detect.credentials import mask_credentials
from pcmcp.wire.jsonrpc import encode
from pcmcp_automcp.results import opened, texts_of

_TEXT_LENGTH = 2048
_ITEMS = 20
_VALUES = 300
_DEPTH = 8


def trimmed(data: bytes, mark: Callable[[Any], str], *, is_result: bool) -> bytes:
    """`mark` gives what stands for a value that is left out."""
    try:
        value = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        return b"{}"
    trimmer = _Trimmer(mark, is_result)
    if not is_result:
        return encode({name: trimmer.value(inner) for name, inner in value.items()})
    structured = trimmer.value(value.get("structuredContent"))
    content = [{"text": trimmer.value(text)} for text in texts_of(value)[:_ITEMS]]
    return encode({"structuredContent": structured, "content": content})


class _Trimmer:
    """A result keeps the start of each list. An argument's is kept whole or as a mark, never in part."""

    def __init__(self, mark: Callable[[Any], str], is_result: bool) -> None:
        self._mark = mark
        self._is_result = is_result
        self._room = _VALUES

    def value(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._text(value, depth)
        if not isinstance(value, dict | list):
            return value
        if self._is_result and isinstance(value, list):
            value = value[:_ITEMS]
        if depth >= _DEPTH or (len(value) > self._room and not self._is_result):
            return self._mark(value)
        count = min(len(value), self._room)
        self._room -= count
        if isinstance(value, list):
            return [self.value(item, depth + 1) for item in value[:count]]
        return {mask_credentials(key): self.value(inner, depth + 1) for key, inner in islice(value.items(), count)}

    def _text(self, text: str, depth: int) -> str:
        if len(text) <= _TEXT_LENGTH and mask_credentials(text) == text:
            return text
        if self._is_result and (inside := opened(text)) is not text:
            return json.dumps(self.value(inside, depth + 1))
        return self._mark(text)
