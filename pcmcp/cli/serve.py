"""`pcmcp serve`, and the built-ins' standalone servers."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from pcmcp.cli.command import Command, Parsed, caller_option, config_option, workspace_option
from pcmcp.config.model import Allow, CatalogMode
from pcmcp.config.units import parse_duration
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.serving import logs
from pcmcp.wire.requester import Caller
from pcmcp.wire.stdio import serve_stdio

log = logging.getLogger(__name__)

_OTLP_VARIABLES = frozenset({"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"})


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
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="json also logs each call.")
@click.option(
    "--drain", type=Parsed("time", parse_duration), default="25s", show_default=True, help="How long SIGTERM waits."
)
async def serve(
    config: Path | None,
    workspace: Path | None,
    unattended: bool,
    transport: str,
    log_format: str,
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
        cancel_on_signals()
        async with Runtime.open(options) as runtime:
            with _monitored(runtime, log_format):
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


@contextlib.contextmanager
def _monitored(runtime: Runtime, log_format: str) -> Iterator[None]:
    logs.log_to_stderr(runtime.roster.scrub_text, as_json=log_format == "json")
    with contextlib.ExitStack() as closing:
        if not _OTLP_VARIABLES.isdisjoint(os.environ) and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true":
            try:
                from pcmcp.serving.spans import Spans
            except ImportError:
                log.warning("No spans are sent without the `otel` extra: pip install '.[otel]'")
            else:
                spans = closing.enter_context(contextlib.closing(Spans(os.environ.get("OTEL_SERVICE_NAME", "pcmcp"))))
                runtime.dispatcher.monitors.append(spans.trace)
        if log_format == "json":
            runtime.dispatcher.monitors.append(logs.log_call)
        yield


async def _serve_http(runtime: Runtime, sse: bool, **options: Any) -> None:
    from pcmcp.serving.replica import HttpOptions, Replica

    replica, asked_to_end = Replica(runtime, HttpOptions(**options), sse=sse), asyncio.Event()
    if sys.platform != "win32":
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asked_to_end.set)

    async def drain_then_end(serving: asyncio.Task[Any]) -> None:
        await asked_to_end.wait()
        cancel_on_signals(serving)  # a second one does not wait
        await replica.drain()
        _cancel_once(serving)

    draining = asyncio.create_task(drain_then_end(_this_task()))
    try:
        await replica.serve()
    finally:
        draining.cancel()


def cancel_on_signals(task: asyncio.Task[Any] | None = None) -> None:
    task = task or _this_task()
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, _cancel_once, task)


def _cancel_once(task: asyncio.Task[Any]) -> None:
    if not task.cancelling():
        task.cancel()


def _this_task() -> asyncio.Task[Any]:
    task = asyncio.current_task()
    assert task
    return task
