"""Runs an HTTP front on a socket."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import uvicorn

from pcmcp.errors import PcmcpError
from pcmcp.wire.asgi import Receive, Send


class App(Protocol):
    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None: ...
    async def close(self) -> None: ...


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PcmcpError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port.") from error


async def serve_http(app: App, listener: socket.socket) -> None:
    """Serve until cancelled."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await app.close()
        await serving


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the command's business: it has children to stop too."""
        yield
