"""The one way to open a connection: resolve, classify every answer, and connect to those same addresses.

The name is never resolved a second time, so it cannot be pointed elsewhere between the check and the connection.
For that reason too, proxy variables are ignored: a proxy would resolve the name by itself.
"""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from ipaddress import ip_address

import httpcore2

from pcmcp_net.addresses import Address, Zone, address_in, zone_of
from pcmcp_net.messages import Reach, WebError
from pcmcp_net.origins import Url

Stream = httpcore2.AsyncNetworkStream

_CONNECT_SECONDS = 10.0
_SECONDS_BEFORE_NEXT_ADDRESS = 3.0


class AddressRefused(WebError):
    """The guard would not connect. Nothing was sent."""


async def _system_resolve(host: str) -> list[Address]:
    if f".{host}".removesuffix(".").endswith(".localhost"):  # as in browsers, whatever a DNS server says
        return [ip_address("127.0.0.1"), ip_address("::1")]
    answers = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [ip_address(answer[4][0]) for answer in answers]


async def _system_connect(address: Address, port: int) -> Stream:
    return await httpcore2.AnyIOBackend().connect_tcp(str(address), port)


@dataclass(frozen=True)
class Network:
    """The two things the guard does to the world. Tests bring their own."""

    resolve: Callable[[str], Awaitable[Sequence[Address]]] = _system_resolve
    connect: Callable[[Address, int], Awaitable[Stream]] = _system_connect


SYSTEM_NETWORK = Network()


async def dial(url: Url, reach: Reach, network: Network = SYSTEM_NETWORK) -> Stream:
    """A TCP connection to the address's host. TLS is the caller's to start, under the host's name."""
    addresses = await _addresses_of(url.host, network)
    for address in addresses:
        if url.port in reach.barred_ports and zone_of(address) is Zone.PRIVATE:
            raise AddressRefused(f"{url.origin} is PCMCP's console, which is for the person alone. Nothing opens it.")
        check(address, url.origin, reach)
    for address in addresses:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS if address == addresses[-1] else _SECONDS_BEFORE_NEXT_ADDRESS):
                return await network.connect(address, url.port)
        except (TimeoutError, httpcore2.ConnectTimeout):
            cause = "it did not answer"
        except (OSError, httpcore2.ConnectError):
            cause = "the connection was refused, or there is no route to it"
    raise WebError(f"Could not connect to {url.origin}: {cause}.{_proxy_note()}")


def check(address: Address, origin: str, reach: Reach) -> None:
    zone = zone_of(address)
    if zone is Zone.FORBIDDEN:
        raise AddressRefused(
            f"{origin} is at {address}, a cloud metadata, link-local or reserved address. No setting allows those."
        )
    if zone is Zone.PRIVATE and not (reach.any_private or origin in reach.private_origins):
        raise AddressRefused(
            f"{origin} is at {address}, a private address. To allow it, the operator runs "
            f"`pcmcp web add {origin} --allow-private`, or loosens the `net.allow_private` toggle."
        )


async def _addresses_of(host: str, network: Network) -> list[Address]:
    if (literal := address_in(host)) is not None:
        return [literal]
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            answers = await network.resolve(host)
    except OSError:
        answers = []
    if not answers:
        raise WebError(f"The host {host} was not found. Check its spelling and the network.{_proxy_note()}")
    return list(dict.fromkeys(answers))


def _proxy_note() -> str:
    is_set = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ)
    return " A proxy variable is set, but sites are only ever reached directly." if is_set else ""
