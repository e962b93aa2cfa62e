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
        if (end := data.find(b"\n")) < 0:
            self._keep(data)
            return []
        if end == len(data) - 1 and 0 < end <= self._limit and not self._parts and not data.isspace():
            return [data[:end]]  # nearly every read is one whole message
        self._keep(data[:end])
        *whole, rest = data[end + 1 :].split(b"\n")
        first = b"".join(self._parts)
        lines = [first if self._head is None else Oversized(self._head, first)]
        lines += [line if len(line) <= self._limit else self._ends([line]) for line in whole]
        self._parts, self._size, self._head = [], 0, None
        if rest:
            self._keep(rest)
        return [line for line in lines if isinstance(line, Oversized) or (line and not line.isspace())]

    def close(self) -> list[bytes | Oversized]:
        """The last line, if the stream ended without a line break."""
        return self.feed(b"\n")

    def _keep(self, part: bytes) -> None:
        self._parts.append(part)
        self._size += len(part)
        if self._size > self._limit:
            ends = self._ends(self._parts)
            self._head, self._parts = self._head or ends.head, [ends.tail]

    def _ends(self, parts: list[bytes]) -> Oversized:
        head = b"".join(part[:END_BYTES] for part in parts[:END_BYTES])
        tail = b"".join(part[-END_BYTES:] for part in parts[-END_BYTES:])
        return Oversized(head[: min(END_BYTES, self._limit)], tail[-END_BYTES:])
