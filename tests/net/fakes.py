"""A network in which names mean what a test says, and nothing is reached but the test's own servers."""

from ipaddress import ip_address

import httpcore2
from pcmcp_net.guard import Network

PUBLIC = "93.184.216.34"


class FakeNetwork:
    def __init__(self, names=None, servers=None):
        self.names = names or {}
        self.servers = servers or {}
        """The loopback server that stands in for an address."""
        self.resolved = []
        self.dialled = []
        self.network = Network(self._resolve, self._connect)

    async def _resolve(self, host):
        self.resolved.append(host)
        if host not in self.names:
            raise OSError("unknown host")
        return [ip_address(answer) for answer in self.names[host]]

    async def _connect(self, address, port):
        self.dialled.append((str(address), port))
        if str(address) not in self.servers:
            raise ConnectionRefusedError
        return await httpcore2.AnyIOBackend().connect_tcp("127.0.0.1", self.servers[str(address)].port)
