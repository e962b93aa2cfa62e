"""What kind of place an IP address is. No I/O.

`ipaddress.is_global` will not do: it passes multicast, site-local and IPv6 forms that wrap a private IPv4 address,
and its tables differ between Python releases.
"""

import re
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

Address = IPv4Address | IPv6Address


class Zone(Enum):
    """In order of how much it takes to be allowed."""

    PUBLIC = 0
    PRIVATE = 1
    FORBIDDEN = 2


def _networks(*ranges: str) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(map(ip_network, ranges))


_FORBIDDEN = _networks(
    "169.254.0.0/16",  # link-local, where most clouds keep metadata and container credentials
    "fe80::/10",
    "100.100.100.200/32",  # Alibaba
    "168.63.129.16/32",  # Azure
    "192.0.0.192/32",  # Oracle
    "fd00:c1::a9fe:a9fe/128",
    "fd00:ec2::/32",  # AWS
    "fd20:ce::254/128",  # Google
    "fd00:42::42/128",  # Scaleway
    "fd00:a9fe:a9fe::1/128",  # Akamai
    "0.0.0.0/8",  # unspecified, which reaches this machine
    "::/128",
    "224.0.0.0/3",  # multicast, reserved and broadcast
    "ff00::/8",
    "64:ff9b:1::/48",  # a network's own NAT64, where the wrapped address could be at any of several offsets
)
_PRIVATE = _networks(
    "10.0.0.0/8",
    "127.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",  # carrier-grade NAT, and Tailscale
    "192.0.0.0/24",  # protocol assignments
    "2001::/23",
    "192.88.99.0/24",  # 6to4 relays
    "198.18.0.0/15",  # benchmarking
    "192.0.2.0/24",  # documentation
    "198.51.100.0/24",
    "203.0.113.0/24",
    "2001:db8::/32",
    "3fff::/20",
)
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_ENDING_IN_IPV4 = _networks("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96", "::/96")
_ISATAP_MARKS = (0x0000_5EFE, 0x0200_5EFE)
_NUMBER = re.compile(r"0x[0-9a-f]*|[0-9]+")


def zone_of(address: Address) -> Zone:
    """An address that wraps others is as strict as the strictest of them."""
    return max(map(_plain_zone, _destinations(address)), key=lambda zone: zone.value)


def _destinations(address: Address) -> list[Address]:
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return [address]
    tail = IPv4Address(int(address) & 0xFFFF_FFFF)
    if any(address in network for network in _ENDING_IN_IPV4):
        return [tail]
    found: list[Address] = [address, *(address.teredo or ())]
    if address.sixtofour:
        found.append(address.sixtofour)
    if (int(address) >> 32) & 0xFFFF_FFFF in _ISATAP_MARKS:
        found.append(tail)
    return found


def _plain_zone(address: Address) -> Zone:
    if any(address in network for network in _FORBIDDEN):
        return Zone.FORBIDDEN
    if any(address in network for network in _PRIVATE) or (address.version == 6 and address not in _GLOBAL_UNICAST):
        return Zone.PRIVATE
    return Zone.PUBLIC


def address_in(host: str) -> Address | None:
    """The address that a host spells, read as browsers do (`0x7f.1`, `2130706433`), or None for a name.

    Raises ValueError for a host that is neither.
    """
    if ":" in host:
        if "%" in host:
            raise ValueError("An address with a zone names a local interface")
        return IPv6Address(host.removeprefix("[").removesuffix("]"))
    parts = host.lower().removesuffix(".").split(".")
    if not _NUMBER.fullmatch(parts[-1]):
        return None
    *leading, last = map(_number, parts)
    if len(leading) > 3 or last >= 256 ** (4 - len(leading)):
        raise ValueError("Out of range for an IPv4 address")
    return IPv4Address(bytes(leading) + last.to_bytes(4 - len(leading)))


def _number(part: str) -> int:
    if not _NUMBER.fullmatch(part):
        raise ValueError("Not a number")
    if part.startswith("0x"):
        return int(part[2:] or "0", 16)
    return int(part, 8 if part.startswith("0") else 10)
