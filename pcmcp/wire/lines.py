"""Splits a byte stream into lines, in bounded memory and without rescanning. No I/O."""

from pcmcp import limits
from pcmcp.wire.jsonrpc import END_BYTES, Oversized


class LineBuffer:
    def __init__(self, limit: int = limits.MESSAGE_BYTES) -> None:
        self._limit = limit
        self._parts: list[bytes] = []
        self._size = 0
        self._head: bytes | None = None  # set while the rest of an oversized line is being skipped

    def feed(self, data: bytes) -> list[bytes | Oversized]:
        """The lines that `data` completes. Blank ones are left out."""
        lines: list[bytes | Oversized] = []
        start = 0
        while (end := data.find(b"\n", start)) >= 0:
            self._keep(data[start:end])
            line = b"".join(self._parts)
            if self._head is not None:
                lines.append(Oversized(self._head, line))
            elif line and not line.isspace():
                lines.append(line)
            self._parts, self._size, self._head = [], 0, None
            start = end + 1
        if start < len(data):
            self._keep(data[start:])
        return lines

    def close(self) -> list[bytes | Oversized]:
        """The last line, if the stream ended without a line break."""
        return self.feed(b"\n")

    def _keep(self, part: bytes) -> None:
        self._parts.append(part)
        self._size += len(part)
        if self._size > self._limit:
            kept = b"".join(self._parts)
            self._head = self._head or kept[: min(END_BYTES, self._limit)]
            self._parts = [kept[-END_BYTES:]]
