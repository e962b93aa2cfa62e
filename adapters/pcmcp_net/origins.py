"""Web addresses, read once and as browsers read them, so that what is checked is what is connected to. No I/O."""

import re
from typing import Self
from urllib.parse import quote, unquote

from msgspec import Struct, structs

from pcmcp_net.addresses import address_in
from pcmcp_net.messages import WebError

DEFAULT_PORTS = {"http": 80, "https": 443}

_EDGE_SPACE = "".join(map(chr, range(0x21)))
_REFERENCE = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*):)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:\[\]]+)(?::([0-9]{0,5}))?")
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_KEPT_IN_PATH = "!$%&'()*+,/:;=@[]"
_KEPT_IN_QUERY = _KEPT_IN_PATH + "?\\^`{|}"


class Url(Struct, frozen=True):
    """An absolute http(s) address, all in ASCII. A user name and password in it are dropped, as they would leak."""

    scheme: str
    host: str
    """In brackets if IPv6."""
    port: int
    path: str = "/"
    query: str | None = None
    fragment: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        scheme, rest, query, fragment = _split(text)
        if scheme not in DEFAULT_PORTS or not rest.startswith("//"):
            raise WebError("Only addresses that start with http:// or https:// can be used.")
        authority, _, path = rest.lstrip("/").partition("/")
        parts = _HOST_AND_PORT.fullmatch(authority.rpartition("@")[2])
        if not parts or not 0 < (port := int(parts[2] or DEFAULT_PORTS[scheme])) < 65536:
            raise WebError("The address has no valid host and port.")
        return cls(scheme, _canonical_host(parts[1]), port, _without_dots(f"/{path}"), query, fragment)

    def join(self, reference: str) -> Self:
        """Where a link or a redirect leads from here."""
        scheme, path, query, _ = _split(reference)
        tail = "".join(re.findall(r"[?#].*", reference.strip(_EDGE_SPACE), re.DOTALL))
        if scheme not in ("", self.scheme) or path.startswith("//"):
            return self.parse(f"{scheme or self.scheme}:{path}{tail}")
        if not path:
            path = self.path if query is not None else self.target
        elif not path.startswith("/"):
            path = f"{self.path.rpartition('/')[0]}/{path}"
        return self.parse(f"{self.origin}{path}{tail}")

    @property
    def authority(self) -> str:
        return self.host if self.port == DEFAULT_PORTS[self.scheme] else f"{self.host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def target(self) -> str:
        """What goes in the request line."""
        return self.path if self.query is None else f"{self.path}?{self.query}"

    @property
    def pairs(self) -> list[str]:
        """The query's `name=value` parts, still encoded."""
        return self.query.split("&") if self.query else []

    def with_pairs(self, pairs: list[str]) -> Self:
        return self if pairs == self.pairs else structs.replace(self, query="&".join(pairs) or None)

    def __str__(self) -> str:
        return self.origin + self.target + ("" if self.fragment is None else f"#{self.fragment}")


def origin_of(url: str) -> str:
    """`scheme://host[:port]`, the same for every spelling. Raises WebError unless the address is http(s)."""
    return Url.parse(url).origin


def _split(text: str) -> tuple[str, str, str | None, str | None]:
    parts = _REFERENCE.fullmatch(re.sub(r"[\t\r\n]", "", text.strip(_EDGE_SPACE)))
    assert parts, "every group is optional"
    scheme, rest, query, fragment = parts.groups()
    return (
        (scheme or "").lower(),
        _encoded(rest.replace("\\", "/"), _KEPT_IN_PATH),
        query and _encoded(query, _KEPT_IN_QUERY),
        fragment and _encoded(fragment, _KEPT_IN_QUERY + "#"),
    )


def _encoded(text: str, kept: str) -> str:
    return quote(text, safe=kept, errors="replace")


def _canonical_host(spelled: str) -> str:
    try:
        host = unquote(spelled, errors="strict")
        if not host.isascii():
            import idna  # Its tables are slow to load and seldom needed.

            host = idna.encode(host, uts46=True).decode()
        if (address := address_in(host)) is not None:
            return f"[{address}]" if address.version == 6 else str(address)
        if len(host) <= 254 and _NAME.fullmatch(host.lower()):
            return host.lower()
    except ValueError:
        pass
    raise WebError("The address has no valid host name.")


def _without_dots(path: str) -> str:
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)
