"""An HTTP gateway as a load balancer sees it: the MCP endpoint, probes and metrics, and a graceful end."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pcmcp.config.load import mistakes_in, read_section
from pcmcp.config.oidc import Oidc, read_oidc
from pcmcp.config.variables import Variables
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Runtime
from pcmcp.serving import metrics
from pcmcp.serving.callers import Callers
from pcmcp.serving.relay import Relay
from pcmcp.vault.tokens import list_tokens
from pcmcp.wire import handles
from pcmcp.wire.access import Access, is_loopback
from pcmcp.wire.asgi import Receive, Request, Send
from pcmcp.wire.http import HttpApp
from pcmcp.wire.server import listen, serve_http

log = logging.getLogger(__name__)

_METADATA = "/.well-known/oauth-protected-resource"


@dataclass(frozen=True)
class HttpOptions:
    host: str
    port: int
    allow_host: tuple[str, ...]
    anonymous: bool
    drain: float


class Replica:
    """An ASGI application."""

    def __init__(self, runtime: Runtime, options: HttpOptions, *, sse: bool) -> None:
        if options.anonymous and (options.allow_host or not is_loopback(options.host)):
            raise PcmcpError(
                "--anonymous works only on a loopback address. Drop it, and use `pcmcp token create NAME`."
            )
        self._runtime = runtime
        self._options = options
        self._path = "/sse" if sse else "/mcp"
        self._open_routes = {"/healthz": self._health, "/readyz": self._readiness}
        self._issuer = None
        names, metadata_url = {name.lower() for name in (options.host, *options.allow_host)}, None
        if oidc := _oidc_in(runtime.config_path):
            from pcmcp.serving.issuer import Issuer

            self._issuer, public = Issuer(oidc), urlsplit(oidc.resource)
            names.add(public.hostname or "localhost")
            metadata_path = _METADATA + public.path.rstrip("/")
            metadata_url = f"{public.scheme}://{public.netloc}{metadata_path}"
            self._open_routes |= dict.fromkeys((_METADATA, metadata_path), self._describe)
        callers = Callers(runtime.vault.store, self._issuer)
        access = Access(callers.identify, names, is_loopback(options.host), options.anonymous, metadata_url)
        self._metrics = metrics.Metrics(runtime)
        self._app = HttpApp(runtime.service, access, sse=sse)
        self._app.routes["GET", "/metrics"] = self._measurements
        runtime.dispatcher.monitors.append(self._metrics.measure)

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        # These tell nobody anything, and a prober has no token, and may not know our name.
        if (route := self._open_routes.get(scope["path"].rstrip("/"))) and scope["method"] in ("GET", "HEAD"):
            await route(Request(scope, receive, send))
        else:
            await self._app(scope, receive, send)

    async def serve(self) -> None:
        """Until cancelled."""
        host, vault = self._options.host, self._runtime.vault
        with listen(host, self._options.port) as listener:
            await self._runtime.announce_handles(handles.OWNER)
            log.info(
                "Serving http://%s:%d%s", f"[{host}]" if ":" in host else host, listener.getsockname()[1], self._path
            )
            with contextlib.suppress(PcmcpError):
                tokens = await vault.store.read(list_tokens)
                if not (tokens or self._options.anonymous or self._issuer):
                    log.warning(
                        "No client can connect until you run: %s", vault.home.command("token", "create", "NAME")
                    )
            with self._relaying():
                await serve_http(self, listener)

    async def drain(self) -> None:
        """Turn new requests away, and wait a while for the calls that have begun."""
        self._app.is_draining, deadline = True, time.monotonic() + self._options.drain
        log.info("Draining")
        while True:
            await asyncio.sleep(0.02)  # first, so that a request which was just let in has become a call
            if not self._runtime.gate.kill_switch.in_flight or time.monotonic() > deadline:
                return

    async def close(self) -> None:
        await self._app.close()

    @contextlib.contextmanager
    def _relaying(self) -> Iterator[None]:
        relay = Relay(self._runtime.vault, self._app.answer)
        self._app.passed_on, receiving = relay.passed_on, asyncio.create_task(relay.receive())
        try:
            yield
        finally:
            receiving.cancel()

    async def _health(self, request: Request) -> None:
        await request.respond(200, {"status": "ok"})

    async def _readiness(self, request: Request) -> None:
        if self._app.is_draining:
            return await request.respond(503, {"status": "draining"})
        try:
            await self._runtime.catch_up()
        except PcmcpError:
            return await request.respond(503, {"status": "the store cannot be reached, or is from a newer release"})
        return await request.respond(200, {"status": "ready"})

    async def _describe(self, request: Request) -> None:
        assert self._issuer
        await request.respond(200, self._issuer.metadata)

    async def _measurements(self, request: Request, _: object) -> None:
        await request.respond_with(200, self._metrics.exposition(), metrics.CONTENT_TYPE)


def _oidc_in(config: Path) -> Oidc | None:
    if not config.exists() or (section := read_section(config, "oidc")) is None:
        return None
    with mistakes_in(config):
        return read_oidc(section, Variables(os.environ, None, config.parent))
