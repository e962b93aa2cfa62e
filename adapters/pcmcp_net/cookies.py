"""Cookies by the rules of RFC 6265bis. No I/O; the time is passed in."""

import re
from collections import Counter
from collections.abc import Iterable
from email.utils import mktime_tz, parsedate_tz

from msgspec import Struct

from pcmcp_net.addresses import address_in
from pcmcp_net.origins import Url

MAX_COOKIES = 600
MAX_PER_DOMAIN = 180
_MAX_BYTES = 4096
_MAX_LIFE_SECONDS = 400 * 24 * 3600
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# A stand-in for the public suffix list. Each site has a jar of its own, so a miss cannot reach another site's cookies.
_REGISTRY = re.compile(r"[^.]+|(?:ac|co|com|edu|go|gov|ne|net|or|org)\.[a-z]{2}")


class Cookie(Struct, frozen=True, omit_defaults=True):
    name: str
    value: str
    domain: str
    path: str = "/"
    host_only: bool = True
    expires: float | None = None
    """In seconds since the epoch. None for a session cookie, which lasts as long as the jar."""
    secure: bool = False
    http_only: bool = False
    same_site: str | None = None
    """`Strict`, `Lax` or `None`, if the site said."""

    def __repr__(self) -> str:
        return f"Cookie({self.name!r}, domain={self.domain!r}, path={self.path!r})"

    @property
    def identity(self) -> tuple[str, str, bool, str]:
        return self.name, self.domain, self.host_only, self.path

    def is_live(self, now: float) -> bool:
        return self.expires is None or self.expires > now

    def goes_to(self, url: Url) -> bool:
        on_host = url.host == self.domain if self.host_only else _is_within(url.host, self.domain)
        on_path = url.path == self.path or url.path.startswith(self.path.removesuffix("/") + "/")
        return on_host and on_path and (not self.secure or is_trustworthy(url))


class Jar:
    """Holds cookies oldest first, and drops the oldest when full."""

    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self._held = {cookie.identity: cookie for cookie in cookies}
        self._trim()

    def live(self, now: float) -> list[Cookie]:
        return [cookie for cookie in self._held.values() if cookie.is_live(now)]

    def for_request(self, url: Url, now: float) -> list[Cookie]:
        return sorted((cookie for cookie in self.live(now) if cookie.goes_to(url)), key=lambda each: -len(each.path))

    def receive(self, set_cookie: str, url: Url, now: float) -> None:
        cookie = parse_cookie(set_cookie, url, now)
        if cookie is None or (not is_trustworthy(url) and self._shadows_secure(cookie)):
            return
        if cookie.is_live(now):
            self._held[cookie.identity] = cookie
            self._trim()
        else:
            self._held.pop(cookie.identity, None)

    def _shadows_secure(self, new: Cookie) -> bool:
        return any(
            old.secure
            and old.name == new.name
            and (_is_within(old.domain, new.domain) or _is_within(new.domain, old.domain))
            for old in self._held.values()
        )

    def _trim(self) -> None:
        counts = Counter(cookie.domain for cookie in self._held.values())
        for cookie in list(self._held.values()):
            if counts[cookie.domain] > MAX_PER_DOMAIN:
                counts[cookie.domain] -= 1
                del self._held[cookie.identity]
        for identity in list(self._held)[:-MAX_COOKIES]:
            del self._held[identity]


def parse_cookie(set_cookie: str, url: Url, now: float) -> Cookie | None:
    """None for a header that a browser would ignore."""
    pair, *rest = set_cookie.split(";")
    name, value = (part.strip() for part in (pair.split("=", 1) if "=" in pair else ("", pair)))
    if _CONTROL.search(set_cookie) or not 0 < len((name + value).encode()) <= _MAX_BYTES:
        return None
    attributes = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
    domain = attributes.get("domain", "").removeprefix(".").lower()
    shared = bool(domain) and address_in(url.host) is None and not _REGISTRY.fullmatch(domain)
    if domain not in ("", url.host) and not (shared and _is_within(url.host, domain)):
        return None
    path = attributes.get("path", "")
    same_site = attributes.get("samesite", "").capitalize()
    cookie = Cookie(
        name,
        value,
        domain=domain or url.host,
        path=path if path.startswith("/") and len(path) <= 1024 else url.path.rpartition("/")[0] or "/",
        host_only=not shared,
        expires=_expiry(attributes, now),
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        same_site=same_site if same_site in ("Strict", "Lax", "None") else None,
    )
    return cookie if _keeps_its_promises(cookie) and (not cookie.secure or is_trustworthy(url)) else None


def is_trustworthy(url: Url) -> bool:
    """Whether Secure cookies apply: over TLS, and on this machine."""
    if url.scheme == "https" or _is_within(url.host, "localhost"):
        return True
    address = address_in(url.host)
    return address is not None and address.is_loopback


def _keeps_its_promises(cookie: Cookie) -> bool:
    name = cookie.name.lower()
    if name.startswith("__host-"):
        return cookie.secure and cookie.host_only and cookie.path == "/"
    return cookie.secure or not (name.startswith("__secure-") or cookie.same_site == "None")


def _expiry(attributes: dict[str, str], now: float) -> float | None:
    if re.fullmatch(r"-?[0-9]{1,30}", attributes.get("max-age", "")):
        return now + min(int(attributes["max-age"]), _MAX_LIFE_SECONDS)
    try:
        date = parsedate_tz(attributes.get("expires", ""))
        return min(mktime_tz(date), now + _MAX_LIFE_SECONDS) if date else None
    except (ValueError, OverflowError):
        return None


def _is_within(host: str, domain: str) -> bool:
    return f".{host}".endswith(f".{domain}")
