"""The stdio front: one host, one message a line."""

import asyncio
import os
import stat
import sys
from collections import deque
from typing import Any, cast

from pcmcp import limits
from pcmcp.errors import PcmcpError
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.lines import LineBuffer
from pcmcp.wire.requester import Caller, Service
from pcmcp.wire.session import Front, Session
from pcmcp.wire.threaded_pipes import ThreadedReader, ThreadedWriter
from pcmcp.wire.valve import Valve

# A host that closes our input has gone, but a script that pipes requests in still wants the answers.
_LAST_ANSWERS_SECONDS = 3.0
_FILE_ANSWERS_SECONDS = 120.0  # the end of a file is no sign that anyone has gone


async def serve_stdio(service: Service, caller: Caller, valve: Valve) -> None:
    """Serve until the host closes either stream."""
    source, sink = _take_standard_streams()
    patience = _FILE_ANSWERS_SECONDS if stat.S_ISREG(os.fstat(source).st_mode) else _LAST_ANSWERS_SECONDS
    front = Front(service)
    ended = asyncio.Event()
    output = _Output(valve, ended)
    session = Session(front, caller, output, sole=True)
    loop = asyncio.get_running_loop()
    protocol = _Input(session, output, valve, ended)
    if _is_pollable(sink):
        await loop.connect_write_pipe(lambda: output, os.fdopen(sink, "wb", buffering=0))
    else:
        ThreadedWriter(sink, output)
    if _is_pollable(source):
        await loop.connect_read_pipe(lambda: protocol, os.fdopen(source, "rb", buffering=0))
    else:
        ThreadedReader(source, protocol)
    try:
        await ended.wait()
        session.input_ended()
        if not output.closed.is_set():
            await front.work.wait(patience)
    finally:
        session.close()
        await front.work.close()
        await output.close()


class _Output(asyncio.BaseProtocol):
    _transport: asyncio.WriteTransport

    def __init__(self, valve: Valve, ended: asyncio.Event) -> None:
        self.closed = asyncio.Event()
        self._valve = valve
        self._ended = ended
        # Kept unencoded, since a thousand answers to `tools/list` are one list until they are bytes.
        self._waiting: deque[Json] = deque()
        self._full = self._closing = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)
        self._transport.set_write_buffer_limits(high=limits.UNREAD_BYTES)

    def connection_lost(self, exc: Exception | None) -> None:
        self._valve.turn(True)
        self.closed.set()
        self._ended.set()

    def pause_writing(self) -> None:
        self._full = True
        self._valve.turn(False)

    def resume_writing(self) -> None:
        self._full = False
        asyncio.get_running_loop().call_soon(self._write_waiting)

    def send(self, message: Json) -> None:
        if self._full or self._waiting:
            self._waiting.append(message)
        else:
            self._write(message)

    def finish(self, response: Json | None) -> None:
        if response is not None:
            self.send(response)

    async def close(self) -> None:
        self._closing = True
        self._write_waiting()
        try:
            await asyncio.wait_for(self.closed.wait(), _LAST_ANSWERS_SECONDS)
        except TimeoutError:
            self._transport.abort()

    def _write_waiting(self) -> None:
        while self._waiting and not self._full:
            self._write(self._waiting.popleft())
        if not self._full:
            self._valve.turn(True)
        if self._closing and not self._waiting:
            self._transport.close()

    def _write(self, message: Json) -> None:
        if not self._transport.is_closing():
            self._transport.write(jsonrpc.encode(message) + b"\n")


class _Input(asyncio.Protocol):
    def __init__(self, session: Session, output: _Output, valve: Valve, ended: asyncio.Event) -> None:
        self._session = session
        self._output = output
        self._valve = valve
        self._ended = ended
        self._lines = LineBuffer()

    def connection_made(self, transport: Any) -> None:
        self._follow = lambda is_open: transport.resume_reading() if is_open else transport.pause_reading()
        self._valve.follow(self._follow)

    def data_received(self, data: bytes) -> None:
        for line in self._lines.feed(data):
            self._session.receive(jsonrpc.decode(line), self._output)

    def connection_lost(self, exc: Exception | None) -> None:
        self._valve.unfollow(self._follow)
        self.data_received(b"\n")
        self._ended.set()


def _take_standard_streams() -> tuple[int, int]:
    """Move the protocol to private descriptors, so that a stray `print` lands on stderr and breaks nothing."""
    if sys.__stdin__ is None or sys.__stdout__ is None:  # as it was started, since a command stands others in
        raise PcmcpError("A host speaks to PCMCP on its stdin and stdout, and one of them is closed.")
    sys.stdout.flush()
    source, sink = os.dup(0), os.dup(1)
    os.dup2(2, 1)
    return source, sink


def _is_pollable(descriptor: int) -> bool:
    """Event loops cannot wait on files or on Windows' anonymous pipes, and would leave a terminal non-blocking."""
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
