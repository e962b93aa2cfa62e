"""`pcmcp serve`, and the built-ins' standalone servers."""

import asyncio
import contextlib
import gc
import logging
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from pcmcp.cli.command import Command, caller_option, config_option, workspace_option
from pcmcp.config.model import Allow, CatalogMode
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.text import harmless
from pcmcp.vault.tokens import list_tokens, token_name
from pcmcp.wire.requester import Caller
from pcmcp.wire.stdio import serve_stdio

log = logging.getLogger(__name__)


@click.command(cls=Command)
@config_option
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), default="stdio", show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name under which clients reach it.")
@click.option("--catalog", type=click.Choice(get_args(CatalogMode)), help="Overrides the config's `catalog`.")
@caller_option
@workspace_option
@click.option("--anonymous", is_flag=True, help="Admit read calls without a token. Loopback only.")
@click.option("--unattended", is_flag=True, help="Deny the calls that would wait for a person.")
async def serve(
    config: Path | None,
    workspace: Path | None,
    unattended: bool,
    transport: str,
    caller: str,
    catalog: CatalogMode | None,
    only: str | None = None,
    with_servers: bool = False,
    allow: Allow | None = None,
    **http: Any,
) -> None:
    """Serve all your servers as one."""
    if http["anonymous"] and transport == "stdio":
        raise PcmcpError("--anonymous is for --transport http or sse. On stdio, the caller is --caller.")
    options = Options(
        config,
        workspace=workspace,
        unattended=unattended,
        catalog=catalog,
        pages=True,
        only=only,
        with_servers=with_servers,
        allow=allow,
    )
    with contextlib.suppress(asyncio.CancelledError):
        _cancel_on_signals()
        async with Runtime.open(options) as runtime:
            _log_to_stderr(runtime.roster.scrub_text)
            gc.freeze()  # what has been imported lives for ever, so the collector need not look at it again
            if transport == "stdio":
                await serve_stdio(runtime.service, Caller(caller), runtime.roster.valve)
            else:
                await _serve_http(runtime, transport == "sse", **http)


def standalone(origin: str, name: str, *, with_servers: bool = False) -> click.Command:
    allow = click.Option(["--allow"], type=click.Choice(["read", "write"]), help="The standing grant.")

    def callback(**options: Any) -> Any:
        assert serve.callback
        return serve.callback(only=origin, with_servers=with_servers, **options)

    return Command(
        name, callback=callback, params=[*serve.params, allow], help=f"Serve PCMCP's {origin} child by itself."
    )


async def _serve_http(
    runtime: Runtime, sse: bool, host: str, port: int, allow_host: tuple[str, ...], anonymous: bool
) -> None:
    from pcmcp.wire.access import Access, is_loopback
    from pcmcp.wire.http import HttpApp
    from pcmcp.wire.server import listen, serve_http

    if anonymous and (allow_host or not is_loopback(host)):
        raise PcmcpError("--anonymous works only on a loopback address. Drop it, and use `pcmcp token create NAME`.")
    store, names = runtime.vault.store, {name.lower() for name in (host, *allow_host)}
    access = Access(lambda token: store.read(lambda db: token_name(db, token)), names, is_loopback(host), anonymous)
    with listen(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        click.echo(f"Serving http://{address}:{listener.getsockname()[1]}/{'sse' if sse else 'mcp'}", err=True)
        if not anonymous and not await store.read(list_tokens):
            log.warning(
                "No client can connect until you run: %s", runtime.vault.home.command("token", "create", "NAME")
            )
        await serve_http(HttpApp(runtime.service, access, sse=sse), listener)


def _cancel_on_signals() -> None:
    task = asyncio.current_task()
    assert task
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())


def _log_to_stderr(scrub: Callable[[str], str]) -> None:
    class Scrubbed(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return harmless(scrub(super().format(record)), keep="\n")

    handler = logging.StreamHandler()
    handler.setFormatter(Scrubbed("pcmcp: %(message)s"))
    logging.basicConfig(handlers=[handler], force=True)
