"""Decides where a newly discovered site lives, and so where its credentials may go. No I/O."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from msgspec import structs
from pcmcp_net.cookies import Cookie
from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url, origin_of

from pcmcp_autoweb.model import Discovered, Settings, Site, Visit
from pcmcp_autoweb.openapi.model import Api, Operation

_PARAMETER = re.compile(r"(?:;|(?<=[?&]))([^=;&?#/]+)=([^;&?#/]*)&?")
_SESSION_NAMES = ("jsessionid", "phpsessid")
_LEAST_SESSION_LENGTH = 16


def named_origins(settings: Settings) -> list[str]:
    """Those that the person wrote, the API's first."""
    return [origin_of(url) for url in (settings.base_url, settings.source) if url and not url.startswith("file:")]


def placed(
    name: str, settings: Settings, found: Discovered, *, vouched: bool, origin: str | None, session: str
) -> Site:
    """`origin` is given when a site is refreshed, so that a changed document cannot move its credentials."""
    api = found.api and structs.replace(found.api, base_url=_base_url(settings, found, found.api))
    base = api.base_url if api else None
    origin = origin or next(iter(named_origins(settings)), None) or origin_of(base or "")
    url = found.visit.url if not found.is_document else base or origin
    warnings = [*found.warnings, *(api.warnings if api else ())]
    if (settings.headers or settings.auth) and (used := origin_of(base or url)) != origin:
        warnings.append(
            f"Its credentials go only to {origin}, but it is at {used}. Add it by that address, or with --base-url."
        )
    if unknown := settings.auth.keys() - (api.schemes if api else {}).keys():
        schemes = ", ".join(api.schemes) if api and api.schemes else "(none)"
        raise WebError(f"The API has no security scheme named {min(unknown)}. Its schemes are: {schemes}.")
    title = found.visit.title or (api.title if api else "") or name
    has_entrance = bool(found.visit.cookies) and not found.is_document and url != settings.source
    return Site(
        name, settings, origin, url, title[:100], vouched, session, api, found.in_browser, tuple(warnings), has_entrance
    )


def sessionless(visit: Visit, cookies: Sequence[Cookie]) -> Visit:
    """Some sites repeat a new session's id in their addresses, where it would put every caller in that one session."""
    ids = {unquote(cookie.value) for cookie in cookies if len(cookie.value) >= _LEAST_SESSION_LENGTH}

    def kept(parameter: re.Match[str]) -> str:
        return "" if parameter[1].lower() in _SESSION_NAMES or unquote(parameter[2]) in ids else parameter[0]

    def cleaned(url: str) -> str:
        shorter = _PARAMETER.sub(kept, url)
        return url if shorter == url else shorter.rstrip("?&")

    seen = tuple(structs.replace(each, page=cleaned(each.page)) for each in visit.seen)
    return structs.replace(visit, url=cleaned(visit.url), seen=seen)


def base_url_of(site: Site, operation: Operation) -> str:
    """An operation may name a server of its own, unless the whole API has been pointed elsewhere."""
    assert site.api
    is_moved = site.settings.base_url or site.settings.allow_private
    return str(site.api.base_url if is_moved else operation.server or site.api.base_url)


def is_on(site: Site, url: str) -> bool:
    """A site may have redirected its first visitor, as to https or www."""
    return origin_of(url) in (site.origin, origin_of(site.url))


def _base_url(settings: Settings, found: Discovered, api: Api) -> str:
    if settings.base_url:
        return settings.base_url
    if not api.base_url:
        raise WebError("The document names no server. Give its address with --base-url.")
    if settings.allow_private and not found.is_document:
        # A copy on one's own network often ships a document that still names the public service.
        return origin_of(found.visit.url) + Url.parse(api.base_url).path.rstrip("/")
    return api.base_url
