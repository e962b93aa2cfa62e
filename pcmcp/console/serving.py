"""Runs a console until it is told to end."""

import asyncio
import signal
import socket
import sys
from collections.abc import Callable, Sequence

from pcmcp.console.app import ConsoleApp
from pcmcp.console.console import Console
from pcmcp.console.door import Door
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.serving.logs import log_to_stderr
from pcmcp.wire.server import serve_http

_ORPHAN_SECONDS = 60


async def serve(options: Options, ports: Sequence[int], on_link: Callable[[str], None]) -> None:
    """On the first of `ports` that is free."""
    with _listen(*ports) as listener:
        port = listener.getsockname()[1]
        async with Runtime.open(options) as runtime, Console.open(runtime, port) as opened:
            door = Door(port)
            log_to_stderr(runtime.roster.scrub_text)
            _follow_signals(opened)
            serving = opened.work.spawn(serve_http(ConsoleApp(opened, door), listener))
            serving.add_done_callback(lambda _: opened.quitting.set())
            on_link(door.link)
            await opened.quitting.wait()


def _listen(port: int, *others: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if others:
            return _listen(*others)
        raise PcmcpError(f"Cannot listen on port {port}: {error.strerror}. Try another --port, or none.") from error


def _follow_signals(opened: Console) -> None:
    async def outlive_terminal() -> None:
        while opened.pulse.seconds_unwatched < _ORPHAN_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(1)
        opened.quitting.set()

    if sys.platform != "win32":
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, opened.quitting.set)
        loop.add_signal_handler(signal.SIGTERM, opened.quitting.set)
        loop.add_signal_handler(signal.SIGHUP, lambda: opened.work.spawn(outlive_terminal()))
