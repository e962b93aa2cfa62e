"""A child process, spoken to over its standard streams."""

import asyncio
import contextlib
import sys
from pathlib import Path
from typing import Any

from pcmcp.children.log import ChildLog
from pcmcp.children.transport import Broken, Receiver
from pcmcp.config.model import Command
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json, RequestId
from pcmcp.wire.lines import LineBuffer
from pcmcp.wire.valve import Valve

if sys.platform == "win32":
    from pcmcp.children.windows import ProcessTree
else:
    from pcmcp.children.posix import ProcessTree

_STDIN, _STDOUT = 0, 1
_LOG_LINE_BYTES = 1024 * 1024
_EXIT_SECONDS = 1.0
_LAST_OUTPUT_SECONDS = 0.2


class StdioTransport(asyncio.SubprocessProtocol):
    _receiver: Receiver

    def __init__(self, launch: Command, log: ChildLog, valve: Valve) -> None:
        self._launch = launch
        self._log = log
        self._valve = valve
        self._tree = ProcessTree()
        self._process: asyncio.SubprocessTransport | None = None
        self._stdin: Any = None
        self._stdout: Any = None
        self._messages = LineBuffer()
        self._diagnostics = LineBuffer(_LOG_LINE_BYTES)
        self._exited = asyncio.Event()
        self._gone = False

    async def open(self, receiver: Receiver) -> None:
        self._receiver = receiver
        try:
            self._process = await self._tree.spawn(self._launch, lambda: self)
        except (OSError, ValueError) as error:
            raise Broken(self._why_not_started(error), undelivered=True) from error
        self._stdin, self._stdout = (self._process.get_pipe_transport(fd) for fd in (_STDIN, _STDOUT))
        self._valve.followers.add(self._follow_valve)

    def send(self, message: Json) -> None:
        if self._stdin is None or self._stdin.is_closing():
            raise Broken(self._why_gone(), undelivered=True)
        self._stdin.write(jsonrpc.encode(message) + b"\n")

    def abandon(self, request_id: RequestId) -> None:
        self.send(jsonrpc.notification("notifications/cancelled", {"requestId": request_id}))

    async def close(self) -> None:
        self._valve.followers.discard(self._follow_valve)
        try:
            if self._stdin:
                self._stdin.close()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._exited.wait(), _EXIT_SECONDS)
        finally:
            await self._tree.end()
            if self._process:
                self._process.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDOUT:
            for line in self._messages.feed(data):
                self._receiver.receive(line)
        else:
            self._log.write(self._diagnostics.feed(data))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self._report_soon()

    def process_exited(self) -> None:
        self._exited.set()
        self._report_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self._report()

    def _report_soon(self) -> None:
        # Its last output may still be in a pipe, and a grandchild may hold that pipe open for ever.
        asyncio.get_running_loop().call_later(_LAST_OUTPUT_SECONDS, self._report)

    def _report(self) -> None:
        if self._gone:
            return None
        if not self._valve.is_open:
            return self._report_soon()
        self._gone = True
        self.pipe_data_received(_STDOUT, b"\n")
        self._log.write(self._diagnostics.close())
        return self._receiver.lose(Broken(self._why_gone()))

    def _follow_valve(self, is_open: bool) -> None:
        if not self._stdout.is_closing():
            (self._stdout.resume_reading if is_open else self._stdout.pause_reading)()

    def _why_gone(self) -> str:
        code = self._process.get_returncode() if self._process else None
        how = (
            "closed its pipes"
            if code is None
            else f"was ended by signal {-code}"
            if code < 0
            else f"exited with code {code}"
        )
        words = self._log.last_words()
        return f"it {how}" + (f", after saying: {words}" if words else "")

    def _why_not_started(self, error: OSError | ValueError) -> str:
        command, cwd = self._launch.command, self._launch.cwd
        if cwd and not Path(cwd).is_dir():
            return f"its `cwd`, {cwd}, is not a folder"
        if isinstance(error, FileNotFoundError):
            fix = "put its arguments in `args`" if " " in command else "install it, or give its full path"
            return f"the command {command!r} was not found; {fix}"
        return f"the command {command!r} cannot be run: {getattr(error, 'strerror', None) or error}"
