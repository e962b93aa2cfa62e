"""FastMCP at its fastest, with one client that stays connected: fastmcp_proxy.py PORT_OR_0 COMMAND..."""

import asyncio
import sys

from fastmcp import FastMCP
from fastmcp.client.transports import StdioTransport
from fastmcp.server.providers.proxy import FastMCPProxy, ProxyClient


async def main(port: int, command: str, *args: str) -> None:
    async with ProxyClient(StdioTransport(command, list(args))) as client:
        gateway = FastMCP("gateway")
        gateway.mount(FastMCPProxy(client_factory=lambda: client), namespace="bench")
        if port:
            patient = {"timeout_keep_alive": 600}  # its connection idles while the others are measured
            await gateway.run_async("http", show_banner=False, port=port, json_response=True, uvicorn_config=patient)
        else:
            await gateway.run_async("stdio", show_banner=False)


asyncio.run(main(int(sys.argv[1]), *sys.argv[2:]))
