"""Cuts a long result into pages, and keeps the later ones behind a handle that only its caller can use."""

import contextlib
import json
from typing import Any

from pcmcp.errors import Refusal
from pcmcp.results.expiring import ExpiringMap
from pcmcp.wire.handles import new_handle
from pcmcp.wire.jsonrpc import Json, Result, encode, member
from pcmcp.wire.requester import Caller

PAGE_TOOL = "uimcp:result_page"

KEPT_MINUTES = 30
_KEPT_RESULTS = 200
_KEPT_BYTES = 256 * 1024 * 1024


class Pages:
    def __init__(self, tool: str = PAGE_TOOL) -> None:
        """`tool` is the one that serves `page`."""
        self._tool = tool
        self._kept: ExpiringMap[list[str]] = ExpiringMap(_KEPT_RESULTS, _KEPT_BYTES)

    def first(self, result: Result, caller: Caller, size: int) -> Result:
        """The result itself if its text fits in `size` bytes. Images and other blocks stay with the first page."""
        if len(encode(result)) <= size:
            return result
        content = member(result, "content")
        blocks = content if isinstance(content, list) else []
        texts = [block["text"] for block in blocks if _is_text(block)]
        structured = member(result, "structuredContent")
        if structured is not None and not _repeats(structured, texts):
            texts.append(json.dumps(structured, ensure_ascii=False, separators=(",", ":")))
        data = "\n".join(texts).encode(errors="replace")
        if len(data) <= size or len(data) > self._kept.most_size:
            return result
        handle, pages = new_handle(4), _split(data, size)
        self._kept.put((caller, handle), pages, len(data), KEPT_MINUTES * 60)
        # Some hosts show the model `structuredContent` in place of the text, so it cannot stay.
        rest = {name: value for name, value in result.items() if name != "structuredContent"}
        others = [block for block in blocks if not _is_text(block)]
        return rest | {"content": [*self.page(caller, handle, 1)["content"], *others]}

    def page(self, caller: Caller, handle: str, number: int) -> Json:
        if (pages := self._kept.get((caller, handle))) is None:
            raise Refusal(
                "invalid_arguments",
                f"That handle is unknown, or older than {KEPT_MINUTES} minutes. Make the call again.",
            )
        if not 1 <= number <= len(pages):
            raise Refusal("invalid_arguments", f"That result has pages 1 to {len(pages)}.")
        onward = json.dumps({"name": self._tool, "args": {"handle": handle, "page": number + 1}})
        note = f"Page {number} of {len(pages)}." + (
            f" For the next, call pcmcp_read with {onward}" if number < len(pages) else ""
        )
        return {"content": [{"type": "text", "text": pages[number - 1]}, {"type": "text", "text": note}]}


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Servers usually send the same data twice: as JSON text, or as text wrapped in a one-member object."""
    forms = (
        [structured, *structured.values()] if isinstance(structured, dict) and len(structured) == 1 else [structured]
    )
    with contextlib.suppress(ValueError, RecursionError):
        return len(texts) == 1 and (texts[0] in forms or json.loads(texts[0]) in forms)
    return False


def _split(data: bytes, size: int) -> list[str]:
    pages, start = [], 0
    while start < len(data):
        end = start + size
        if end < len(data):
            end = data.rfind(b"\n", start + size // 2, end) + 1 or end
            while data[end] & 0xC0 == 0x80:  # in the middle of a character
                end -= 1
        pages.append(data[start:end].decode())
        start = end
    return pages
