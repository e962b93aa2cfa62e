"""The stored sites, with their forms and cookies. All of it is encrypted, and shared by every gateway on the home."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
from pcmcp_net.cookies import Cookie
from pcmcp_net.messages import WebError

from pcmcp.locker import Change, Locker
from pcmcp_autoweb.model import Seen, Site, Visit
from pcmcp_autoweb.offering import learnt

T = TypeVar("T")

_encode = msgspec.json.encode


class Library:
    def __init__(self, locker: Locker) -> None:
        self.sites: dict[str, Site] = {}
        self.forms: dict[str, list[Seen]] = {}
        self._locker = locker
        self._decoded: dict[str, tuple[bytes, Any]] = {}

    async def reload(self) -> None:
        self.sites = await self._read("site/", Site)
        self.forms = await self._read("forms/", list[Seen])

    async def cookies(self, site: str) -> list[Cookie]:
        key = f"cookies/{site}/"  # closed, so that it is no prefix of another site's
        return _cookies((await self._locker.read(key)).get(key))

    async def save(self, site: Site, by: str, sent: Sequence[Cookie], visit: Visit) -> None:
        """Add or replace a site. It keeps its session and its forms' names only while its origin is the same."""
        before = self.sites.get(site.name)
        is_same = before is not None and before.origin == site.origin

        def replace(stored: bytes | None) -> bytes:
            if (stored and msgspec.json.decode(stored, type=Site)) != before:
                raise WebError(f"The site {site.name} was changed meanwhile. Try again.")
            return _encode(site)

        def forms(stored: bytes | None) -> bytes:
            shown = {seen.shape.key for seen in visit.seen}
            known = [
                seen
                for seen in _forms(stored if is_same else None)
                if bool(seen.live) == site.in_browser and (seen.page != visit.url or seen.shape.key in shown)
            ]
            return _encode(learnt(site, known, visit.seen))

        changes: dict[str, Change] = {
            f"site/{site.name}": replace,
            f"forms/{site.name}": forms,
            f"cookies/{site.name}/": lambda stored: _merged(stored if is_same else None, sent, visit.cookies),
        }
        action = "refreshed" if before else "added"
        await self._locker.change(changes, relist=True, by=by, action=action, site=site.name, site_origin=site.origin)

    async def note(self, site: Site, sent: Sequence[Cookie], visit: Visit) -> None:
        """Keep what a call has learnt. A site that was removed meanwhile stays removed."""
        changes: dict[str, Change] = {}
        if list(sent) != visit.cookies:
            changes[f"cookies/{site.name}/"] = lambda stored: stored and _merged(stored, sent, visit.cookies)
        if visit.seen:
            changes[f"forms/{site.name}"] = lambda stored: stored and _encode(learnt(site, _forms(stored), visit.seen))
        if changes and site.name in self.sites and self.sites[site.name].session == site.session:
            await self._locker.change(changes, relist=bool(visit.seen))

    async def remove(self, name: str, by: str) -> None:
        self.require(name)
        changes: dict[str, Change] = dict.fromkeys(
            (f"site/{name}", f"forms/{name}", f"cookies/{name}/"), lambda _: None
        )
        await self._locker.change(changes, relist=True, by=by, action="removed", site=name)

    def require(self, name: str) -> Site:
        if name not in self.sites:
            raise WebError(f"There is no site of that name. The sites are: {', '.join(self.sites) or '(none)'}.")
        return self.sites[name]

    async def _read(self, prefix: str, kind: type[T]) -> dict[str, T]:
        records = await self._locker.read(prefix)
        for key, data in records.items():
            if key not in self._decoded or self._decoded[key][0] is not data:
                self._decoded[key] = data, msgspec.json.decode(data, type=kind)
        return {key.removeprefix(prefix): self._decoded[key][1] for key in records}


def _forms(stored: bytes | None) -> list[Seen]:
    return msgspec.json.decode(stored or b"[]", type=list[Seen])


def _cookies(stored: bytes | None) -> list[Cookie]:
    return msgspec.json.decode(stored or b"[]", type=list[Cookie])


def _merged(stored: bytes | None, sent: Sequence[Cookie], received: Sequence[Cookie]) -> bytes:
    """Only this job's changes are applied, so that two jobs at once do not undo each other's."""

    def identity(cookie: Cookie) -> tuple[str, str, str]:
        return cookie.name, cookie.domain, cookie.path

    changed = set(sent) ^ set(received)
    touched = set(map(identity, changed))
    kept = [cookie for cookie in _cookies(stored) if identity(cookie) not in touched]
    return _encode([*kept, *(cookie for cookie in received if cookie in changed)])
