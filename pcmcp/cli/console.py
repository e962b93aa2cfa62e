"""`pcmcp console`."""

import asyncio
import contextlib
import signal
import socket
import sys
import threading
import webbrowser
from pathlib import Path

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import Command, config_option, open_vault, workspace_option
from pcmcp.console.app import ConsoleApp
from pcmcp.console.console import Console
from pcmcp.console.door import LINK_SECONDS, Door
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.serving.logs import log_to_stderr
from pcmcp.wire.server import serve_http

_USUAL_PORT = 8790  # a browser keeps its settings for a page, such as the theme, by port
_ORPHAN_SECONDS = 60


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {_USUAL_PORT}, or a free one if that is taken.")
@click.option("--no-open", is_flag=True, help="Print the link, and open no browser.")
@config_option
@workspace_option
@password_option
async def console(
    port: int | None, no_open: bool, config: Path | None, workspace: Path | None, password_stdin: bool
) -> None:
    """Open the page on which you watch the agent and answer it."""
    async with open_vault() as vault:
        await Operator(vault, password_stdin).confirm("Open the console? Whoever uses it can approve calls.")
    with _listen(port) as listener:
        port = listener.getsockname()[1]
        async with Runtime.open(Options(config, workspace=workspace)) as runtime, Console.open(runtime, port) as opened:
            door = Door(port)
            log_to_stderr(runtime.roster.scrub_text)
            _follow_signals(opened)
            serving = opened.work.spawn(serve_http(ConsoleApp(opened, door), listener))
            serving.add_done_callback(lambda _: opened.quitting.set())
            click.echo(door.link)
            click.echo(f"This link works once, within {LINK_SECONDS // 60} minutes. Ctrl+C ends the console.", err=True)
            if not no_open:  # some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=[door.link], daemon=True).start()
            await opened.quitting.wait()


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(PcmcpError):
            return _listen(_USUAL_PORT)
    try:
        return socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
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
