"""Who may use an HTTP front: the Host, Origin and token checks that precede every route."""

import ipaddress
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from pcmcp.errors import PcmcpError
from pcmcp.wire.asgi import Rejected
from pcmcp.wire.requester import ANONYMOUS, Caller


@dataclass(frozen=True)
class Access:
    caller_of: Callable[[str], Awaitable[Caller | None]]
    """Whose a bearer token is, if it is valid."""
    host_names: Collection[str]
    """The names, besides `localhost` and addresses, under which this server may be reached."""
    loopback_only: bool
    anonymous: bool
    metadata_url: str | None = None
    """Where a client learns which issuer gives tokens."""

    async def admit(self, headers: Mapping[str, str]) -> Caller:
        host = headers.get("host", "")
        if not self._is_our_name(_host_name(host)):
            raise Rejected(
                403, "This Host is not allowed. Use localhost, or start `pcmcp serve` with --allow-host NAME."
            )
        # Any page may send a request here, even one from another port of this machine. Only our own origin passes.
        if "origin" in headers and not _is_own_origin(headers["origin"].lower(), host.lower()):
            raise Rejected(403, "Requests from other web origins are not allowed.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if not scheme and self.anonymous:
            return ANONYMOUS
        try:
            caller = await self.caller_of(token.strip()) if scheme.lower() == "bearer" else None
        except PcmcpError as error:
            reason = "The token cannot be checked, since the gateway's store or its issuer cannot be reached."
            raise Rejected(503, f"{reason} Try again soon.", retry_after="5") from error
        if caller is None:
            raise self._unauthorised(has_token=bool(token))
        return caller

    def _unauthorised(self, *, has_token: bool) -> Rejected:
        challenge, source = 'Bearer realm="pcmcp"', "`pcmcp token create NAME`"
        if has_token:
            challenge += ', error="invalid_token"'
        if self.metadata_url:
            challenge, source = f'{challenge}, resource_metadata="{self.metadata_url}"', f"the issuer, or {source}"
        fault = "This token is unknown, has expired, or is for another server. " if has_token else ""
        advice = f"{fault}Send `Authorization: Bearer TOKEN`, with a token from {source}."
        return Rejected(401, advice, www_authenticate=challenge)

    def _is_our_name(self, name: str) -> bool:
        # DNS rebinding needs a name that the attacker controls, so a bare address is safe wherever we listen on it.
        return is_loopback(name) or name in self.host_names or (not self.loopback_only and bool(_address(name)))


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _is_own_origin(origin: str, host: str) -> bool:
    scheme, _, site = origin.partition("://")
    if scheme not in ("http", "https"):
        return False
    both_local = {_host_name(site), _host_name(host)} == {"localhost", "127.0.0.1"}
    return site == host or (both_local and site.partition(":")[2] == host.partition(":")[2])


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_name(header: str) -> str:
    try:
        parts = urlsplit(f"//{header}")
        _ = parts.port  # raises unless it is a number
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == header and "@" not in header else ""
