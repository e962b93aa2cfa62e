"""Our cookies in Playwright's form, and back. No I/O."""

from collections.abc import Mapping
from typing import Any

from pcmcp_net.cookies import Cookie
from pcmcp_net.hops import fixed_cookies
from pcmcp_net.messages import Credentials
from pcmcp_net.origins import Url

_SESSION = -1


def to_browser(cookie: Cookie) -> Any:
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": cookie.domain if cookie.host_only else f".{cookie.domain}",
        "path": cookie.path,
        "expires": _SESSION if cookie.expires is None else cookie.expires,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    } | ({"sameSite": cookie.same_site} if cookie.same_site else {})


def from_browser(cookie: Mapping[str, Any]) -> Cookie:
    return Cookie(
        cookie["name"],
        cookie["value"],
        domain=cookie["domain"].removeprefix("."),
        path=cookie["path"],
        host_only=not cookie["domain"].startswith("."),
        expires=None if cookie["expires"] == _SESSION else cookie["expires"],
        secure=cookie["secure"],
        http_only=cookie["httpOnly"],
        same_site=cookie.get("sameSite"),
    )


def cookies_in(credentials: Credentials | None) -> list[Cookie]:
    """A browser lets nobody set the Cookie header, so these have to go into its jar, where scripts cannot read them."""
    if credentials is None:
        return []
    home = Url.parse(credentials.origin)
    return [
        Cookie(name, value, home.host, secure=home.scheme == "https", http_only=True)
        for name, value in fixed_cookies(credentials).items()
    ]
