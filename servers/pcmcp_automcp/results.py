"""The parts of a tool's result, found in the same way when a macro is inferred and when it runs. No I/O."""

import json
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import UNSET

from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.bindings import Path

_OPENING = re.compile(r'\{\s*"|\[\s*[{"]|\A\s*\[')
_TRIES = 3
_DEPTH = 8


def texts_of(result: Json) -> list[str]:
    content = result.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    return [block["text"] for block in blocks if isinstance(block.get("text"), str)]


def text_of(result: Json) -> str:
    structured = result.get("structuredContent")
    return "\n".join(texts_of(result)) or ("" if structured is None else json.dumps(structured, ensure_ascii=False))


def part_of(result: Json, path: Path) -> Any:
    """UNSET if it has none. With no path, its text."""
    if not path:
        return text_of(result)
    return next((found for root in _roots(result) if (found := descend(root, path)) is not UNSET), UNSET)


def descend(value: Any, path: Path) -> Any:
    """Text on the way is read as the JSON that it holds."""
    for part in path:
        value = opened(value)
        if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", str(part)) and int(part) < len(value):
            value = value[int(part)]
        elif isinstance(value, dict) and str(part) in value:
            value = value[str(part)]
        else:
            return UNSET
    return value


def parts_of(result: Json, limit: int) -> dict[Path, Any]:
    """What `part_of` finds at each path, the shallowest first."""
    parts: dict[Path, Any] = {(): text_of(result)}
    for root in _roots(result):
        for path, value in islice(walk(root), limit):
            parts.setdefault(path, value)
    return parts


def walk(root: Any) -> Iterator[tuple[Path, Any]]:
    """Everything inside a value, breadth first."""
    pending: deque[tuple[Path, Any]] = deque([((), root)])
    while pending:
        path, value = pending.popleft()
        if len(path) < _DEPTH and isinstance(value := opened(value), dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield (*path, key), inner
                pending.append(((*path, key), inner))


def opened(value: Any) -> Any:
    """The object or array in a text, even after some words such as "Created:". Any other value as it is."""
    if isinstance(value, str):
        for opening in islice(_OPENING.finditer(value), _TRIES):
            try:
                return _DECODER.raw_decode(value, opening.end() - len(opening[0].lstrip()))[0]
            except (ValueError, RecursionError):
                continue
    return value


def _roots(result: Json) -> list[Any]:
    return [result.get("structuredContent"), *texts_of(result)]


_DECODER = json.JSONDecoder(parse_constant=str)
