"""Cuts a response's body into events, going by its first bytes, since servers mislabel it either way. No I/O."""

import codecs
import re

from pcmcp_llm.messages import ModelError

_LINE_END = re.compile(r"\r\n?|\n")
_FIELDS = ("data:", "event:", "id:", "retry:", "error:", ":")


class Framing:
    """Server-sent events, or else one JSON document. The caller bounds what it is fed."""

    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._is_stream: bool | None = None
        self._held: list[str] = []
        self._data: list[str] = []
        self._follows_return = False

    @property
    def document(self) -> str | None:
        """All that was fed, unless it is a stream."""
        return "".join(self._held) if self._is_stream is False else None

    def feed(self, piece: bytes) -> list[str]:
        """The data of each event that this piece completes."""
        text = self._decode(piece)
        if self._is_stream is None:
            text, self._held = "".join([*self._held, text]).lstrip(), []
            self._is_stream = _is_stream(text)
        if not (self._is_stream and text):
            self._held.append(text)
            return []
        *lines, rest = _LINE_END.split(text.removeprefix("\n") if self._follows_return else text)
        self._follows_return = text.endswith("\r")
        if lines:
            lines[0], self._held = "".join([*self._held, lines[0]]), []
        self._held.append(rest)
        return [data for line in lines if (data := self._read(line))]

    def close(self) -> list[str]:
        """Some servers leave out the last blank line. A line that has no end may have been cut, so it is dropped."""
        is_whole = self._is_stream and "".join(self._held).replace(" ", "") in ("", "data:[DONE]")
        return self.feed(b"\r\n\n") if is_whole else []

    def _read(self, line: str) -> str:
        field, _, value = line.partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "error":  # as llama.cpp has reported one
            self._data.append(f'{{"error": {value}}}')
        elif not line:
            data, self._data = "\n".join(self._data), []
            return data.strip()
        return ""


def _is_stream(start: str) -> bool | None:
    if start.startswith((*_FIELDS, "{")):
        return start[0] != "{"
    if any(field.startswith(start) for field in _FIELDS):
        return None
    raise ModelError("sent neither JSON nor an event stream. Check its URL", code="malformed_response")
