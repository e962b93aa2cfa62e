"""Runs a gateway behind the front that `pcmcp serve` asks for, until a signal or its host ends it."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

from pcmcp.cli.signals import cancel_on_signals, cancel_once, this_task
from pcmcp.extras import needs_extra
from pcmcp.runtime import Options, Runtime
from pcmcp.serving import logs
from pcmcp.wire.requester import Caller
from pcmcp.wire.stdio import serve_stdio

log = logging.getLogger(__name__)

_OTLP_VARIABLES = frozenset({"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"})


async def run_gateway(options: Options, transport: str, caller: str, log_format: str, http: dict[str, Any]) -> None:
    with contextlib.suppress(asyncio.CancelledError):
        cancel_on_signals()
        async with Runtime.open(options) as runtime:
            with _monitored(runtime, log_format):
                gc.freeze()  # what has been imported lives for ever, so the collector need not look at it again
                if transport == "stdio":
                    await serve_stdio(runtime.service, Caller(caller), runtime.roster.valve)
                else:
                    await _serve_http(runtime, transport == "sse", **http)


@contextlib.contextmanager
def _monitored(runtime: Runtime, log_format: str) -> Iterator[None]:
    logs.log_to_stderr(runtime.roster.scrub_text, as_json=log_format == "json")
    with contextlib.ExitStack() as closing:
        if not _OTLP_VARIABLES.isdisjoint(os.environ) and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true":
            try:
                from pcmcp.serving.spans import Spans
            except ImportError:
                log.warning(needs_extra("Sending spans", "otel"))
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
        cancel_once(serving)

    draining = asyncio.create_task(drain_then_end(this_task()))
    try:
        await replica.serve()
    finally:
        draining.cancel()
