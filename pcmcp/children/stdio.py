"""A child process, spoken to over its standard streams."""

import asyncio
import contextlib
import sys
from pathlib import Path
from typing import Any, cast

from pcmcp import limits
from pcmcp.children.log import ChildLog
from pcmcp.children.pacing import PacedLines
from pcmcp.children.stillness import until_stuck
from pcmcp.children.transport import Broken, Receiver
from pcmcp.config.model import Command
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json, Oversized, RequestId
from pcmcp.wire.lines import LineBuffer
from pcmcp.wire.valve import Valve

if sys.platform == "win32":
    from pcmcp.children.windows import ProcessTree
else:
    from pcmcp.children.posix import ProcessTree

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_LOG_LINE_BYTES = 1024 * 1024
_EXIT_SECONDS = 1.0
_LAST_OUTPUT_SECONDS = 0.2
_LAST_OUTPUT_WAITS = 25


class StdioTransport(asyncio.SubprocessProtocol):
    _receiver: Receiver

    def __init__(self, launch: Command, log: ChildLog, valve: Valve) -> None:
        self._launch = launch
        self._log = log
        self._valve = valve
        self._tree = ProcessTree()
        self._process: asyncio.SubprocessTransport | None = None
        self._stdin: Any = None
        self._messages = PacedLines(LineBuffer(), self._deliver)
        self._diagnostics = PacedLines(LineBuffer(_LOG_LINE_BYTES), log.write)
        self._started = asyncio.Event()
        self._exited = asyncio.Event()
        self._has_spoken = self._gone = False

    async def open(self, receiver: Receiver) -> None:
        self._receiver = receiver
        try:
            self._process = await self._tree.spawn(self._launch, lambda: self)
        except (OSError, ValueError) as error:
            raise Broken(self._why_not_started(error), undelivered=True) from error
        self._stdin = self._process.get_pipe_transport(_STDIN)
        for fd, lines in ((_STDOUT, self._messages), (_STDERR, self._diagnostics)):
            lines.attach(cast(asyncio.ReadTransport, self._process.get_pipe_transport(fd)))
        self._valve.follow(self._follow_valve)
        self._started.set()

    async def until_stuck(self, seconds: float) -> None:
        await self._started.wait()
        assert self._process
        await until_stuck(self._process.get_pid(), seconds)

    def send(self, message: Json) -> None:
        if self._stdin is None or self._stdin.is_closing():
            self._report_soon()  # it may have closed only its input, which nothing else would report
            if not self._has_spoken:
                return  # it fell at the start, and the report will give its last words
            error = Broken(self._how_gone(), undelivered=True)
            self._receiver.lose(error)
            raise error
        if self._stdin.get_write_buffer_size() > limits.MESSAGE_BYTES:
            raise Broken("it is not reading its input", undelivered=True)
        self._stdin.write(jsonrpc.encode(message) + b"\n")

    def abandon(self, request_id: RequestId) -> None:
        self.send(jsonrpc.notification("notifications/cancelled", {"requestId": request_id}))

    async def close(self) -> None:
        self._valve.unfollow(self._follow_valve)
        try:
            if self._stdin:
                self._stdin.close()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._exited.wait(), _EXIT_SECONDS)
        finally:
            await self._tree.end()
            if self._process:
                self._process.close()
            self._diagnostics.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        (self._messages if fd == _STDOUT else self._diagnostics).feed(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT or exc:
            self._report_soon()

    def process_exited(self) -> None:
        self._exited.set()
        self._report_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self._report(_LAST_OUTPUT_WAITS, self._interruptions())

    def _deliver(self, lines: list[bytes | Oversized]) -> None:
        noise: list[bytes | Oversized] = []
        for line in lines:
            if isinstance(line, bytes) and b"{" not in line:
                noise.append(line)
            elif not self._gone:
                self._has_spoken = True
                self._receiver.receive(line)
        if noise:
            self._log.write(noise)

    def _report_soon(self, waits: int = _LAST_OUTPUT_WAITS) -> None:
        # Its last output may still be in a pipe, and a grandchild may hold that pipe open, or fill it, for ever.
        # `call_soon` puts the report behind whatever a busy loop reads just as the time runs out.
        loop = asyncio.get_running_loop()
        loop.call_later(_LAST_OUTPUT_SECONDS, loop.call_soon, self._report, waits, self._interruptions())

    def _report(self, waits: int, interruptions_before: int) -> None:
        if self._gone:
            return
        is_behind = self._messages.is_behind or self._diagnostics.is_behind
        if not self._valve.is_open:
            self._report_soon(waits)
        elif waits and (is_behind or self._interruptions() != interruptions_before):
            self._report_soon(waits - 1)
        else:
            self._messages.close()
            self._diagnostics.close()
            self._gone = True
            words = self._log.last_words()
            self._receiver.lose(Broken(self._how_gone() + (f", after saying: {words}" if words else "")))

    def _interruptions(self) -> int:
        return self._messages.interruptions + self._diagnostics.interruptions

    def _follow_valve(self, is_open: bool) -> None:
        self._messages.hold(not is_open)

    def _how_gone(self) -> str:
        code = self._process.get_returncode() if self._process else None
        if code is None:
            return "it closed its pipes"
        return f"it was ended by signal {-code}" if code < 0 else f"it exited with code {code}"

    def _why_not_started(self, error: OSError | ValueError) -> str:
        command, cwd = self._launch.command, self._launch.cwd
        if cwd and not Path(cwd).is_dir():
            return f"its `cwd`, {cwd}, is not a folder"
        if isinstance(error, FileNotFoundError):
            fix = "put its arguments in `args`" if " " in command else "install it, or give its full path"
            return f"the command {command!r} was not found; {fix}"
        return f"the command {command!r} cannot be run: {getattr(error, 'strerror', None) or error}"
