"""Reads a child's pipe no faster than the host can take, or than is fair to the other children."""

import asyncio
from collections.abc import Callable

from pcmcp.wire.jsonrpc import Oversized
from pcmcp.wire.lines import LineBuffer

_LINES_PER_TURN = 256
_REST_SECONDS = 0.005


class PacedLines:
    """Hands lines on in turns. While some wait, or while it is held, the pipe is not read."""

    def __init__(self, buffer: LineBuffer, deliver: Callable[[list[bytes | Oversized]], None]) -> None:
        self._buffer = buffer
        self._deliver = deliver
        self._pipe: asyncio.ReadTransport | None = None
        self._waiting: list[bytes | Oversized] = []
        self._held = False
        self.interruptions = 0  # while this stands still, and no line waits, the pipe is read as fast as it fills

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting)

    def attach(self, pipe: asyncio.ReadTransport) -> None:
        self._pipe = pipe
        self._regulate()

    def hold(self, held: bool) -> None:
        self._held = held
        self._regulate()

    def feed(self, data: bytes) -> None:
        lines = self._buffer.feed(data)
        if self._waiting:
            self._waiting += lines
        elif len(lines) <= _LINES_PER_TURN:
            self._deliver(lines)
        else:
            self._waiting = lines
            self._take_turn()

    def close(self) -> None:
        """Hand on a last line that has no line break, unless a flood is still waiting, which is dropped."""
        lines, self._waiting = self._waiting or self._buffer.close(), []
        self._deliver(lines[:_LINES_PER_TURN])

    def _take_turn(self) -> None:
        lines = self._waiting[:_LINES_PER_TURN]
        del self._waiting[:_LINES_PER_TURN]
        if self._waiting:
            asyncio.get_running_loop().call_later(_REST_SECONDS, self._take_turn)
        self._regulate()
        self._deliver(lines)

    def _regulate(self) -> None:
        self.interruptions += 1
        if self._pipe and not self._pipe.is_closing():
            (self._pipe.pause_reading if self._held or self._waiting else self._pipe.resume_reading)()
