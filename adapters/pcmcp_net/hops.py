"""One request of a chain: what goes on the wire, and what a redirect makes of it. No I/O."""

import re
from collections.abc import Mapping, Sequence
from typing import Self

from msgspec import Struct, structs

from pcmcp.version import __version__
from pcmcp_net.bodies import ACCEPTED_ENCODINGS
from pcmcp_net.cookies import Cookie
from pcmcp_net.messages import Credentials, Outgoing, WebError
from pcmcp_net.origins import Url

REDIRECTS = frozenset({301, 302, 303, 307, 308})

_DEFAULTS = {
    "user-agent": f"Mozilla/5.0 (compatible; PCMCP/{__version__})",
    "accept": "text/html,application/xhtml+xml,application/json;q=0.9,*/*;q=0.8",
}
# These say where a message goes and where it ends, so they are never the caller's to set.
_FRAMING = frozenset({"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "expect"})
_ABOUT_THE_BODY = frozenset({"content-type", "content-encoding", "content-language", "content-location", "origin"})
# Browsers drop only Authorization, but an API key can be in a header of any name.
_FIT_FOR_ANY_ORIGIN = _ABOUT_THE_BODY | {"accept", "accept-language", "user-agent", "referer", "range"}
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


class Hop(Struct, frozen=True):
    method: str
    url: Url
    headers: dict[str, str]
    """The caller's own, with names in lower case. Cookies and credentials are added afresh to each hop."""
    body: bytes | None

    @classmethod
    def first(cls, outgoing: Outgoing) -> Self:
        if not _TOKEN.fullmatch(outgoing.method) or outgoing.method.upper() == "CONNECT":
            raise WebError("The request's method is not one that can be sent.")
        return cls(outgoing.method.upper(), Url.parse(outgoing.url), _lowered(outgoing.headers), outgoing.body)

    def redirected(self, status: int, url: Url) -> Self:
        method, headers, body = self.method, self.headers, self.body
        if (status in (301, 302) and method == "POST") or (status == 303 and method not in ("GET", "HEAD")):
            method, body = "GET", None
            headers = {name: value for name, value in headers.items() if name not in _ABOUT_THE_BODY}
        if url.origin != self.url.origin:
            headers = {name: value for name, value in headers.items() if name in _FIT_FOR_ANY_ORIGIN}
            if "origin" in headers:
                headers["origin"] = "null"
        if url.fragment is None:
            url = structs.replace(url, fragment=self.url.fragment)
        return type(self)(method, url, headers, body)

    def wire_headers(self, cookies: Sequence[Cookie], credentials: Credentials | None) -> list[tuple[bytes, bytes]]:
        headers = {"host": self.url.authority, **_DEFAULTS, **self.headers, "accept-encoding": ACCEPTED_ENCODINGS}
        jar = "; ".join(f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in cookies)
        if cookie_header := "; ".join(filter(None, [jar, headers.pop("cookie", "")])):
            headers["cookie"] = cookie_header
        if referer := _referer(headers.pop("referer", ""), self.url):
            headers["referer"] = referer
        if self.body is not None or self.method in ("POST", "PUT", "PATCH"):
            headers["content-length"] = str(len(self.body or b""))
        if credentials:
            headers = with_credential_headers(headers, credentials)
        check_headers(headers)
        return [(name.title().encode(), value.strip(" \t").encode()) for name, value in headers.items()]


def with_credential_headers(headers: dict[str, str], credentials: Credentials) -> dict[str, str]:
    merged = headers | _lowered(credentials.headers)
    if fixed := fixed_cookies(credentials):
        own = [pair for pair in headers.get("cookie", "").split("; ") if pair and pair.partition("=")[0] not in fixed]
        merged["cookie"] = "; ".join(own + [f"{name}={value}" for name, value in fixed.items()])
    return merged


def fixed_cookies(credentials: Credentials) -> dict[str, str]:
    """Whether they were given as cookies or in a Cookie header."""
    pairs = (pair.strip().partition("=") for pair in _lowered(credentials.headers).get("cookie", "").split(";"))
    return {name: value for name, _, value in pairs if name} | credentials.cookies


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name):
            raise WebError("A header's name has a character that is not allowed there, so nothing was sent.")
        if _UNSENDABLE.search(value):
            raise WebError(f"The {name.title()} header has a line break or control character, so nothing was sent.")


def _lowered(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _FRAMING}


def _referer(page: str, destination: Url) -> str | None:
    """By browsers' default policy, strict-origin-when-cross-origin."""
    try:
        source = Url.parse(page)
    except WebError:
        return None
    if source.origin == destination.origin:
        return source.origin + source.target
    return None if (source.scheme, destination.scheme) == ("https", "http") else f"{source.origin}/"
