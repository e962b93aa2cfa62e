"""The stored sites, with their forms and cookies. All of it is encrypted, and shared by every gateway on the store.

`site/NAME` and `forms/NAME` hold what was seen with no cookies, which is common to all callers.
`cookies/SESSION/CALLER` and `learnt/SESSION/CALLER` hold what came of one caller's own visits.
"""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec
from pcmcp_net.cookies import Cookie
from pcmcp_net.messages import WebError

from pcmcp.locker import Change, Locker
from pcmcp_autoweb.model import Seen, Site, Visit
from pcmcp_autoweb.offering import learnt, learnt_alone

T = TypeVar("T")

_encode = msgspec.json.encode


class _Removed(Exception):
    pass


class Library:
    def __init__(self, locker: Locker) -> None:
        self.sites: dict[str, Site] = {}
        self.forms: dict[str, list[Seen]] = {}
        """By site."""
        self.own_forms: dict[tuple[str, str], list[Seen]] = {}
        """By site and caller."""
        self._locker = locker
        self._decoded: dict[str, dict[str, tuple[bytes, Any]]] = {}

    async def reload(self) -> None:
        sites, forms = await self._read("site/", Site), await self._read("forms/", list[Seen])
        own = [(key.split("/", 1), seen) for key, seen in (await self._read("learnt/", list[Seen])).items()]
        names = {site.session: name for name, site in sites.items()}
        self.sites, self.forms = sites, forms
        self.own_forms = {(names[session], caller): seen for (session, caller), seen in own if session in names}

    async def cookies(self, site: Site, caller: str) -> list[Cookie]:
        return _cookies(await self._locker.get(f"cookies/{site.session}/{caller}"))

    async def save(self, site: Site, by: str, visit: Visit) -> None:
        """Add or replace a site. It keeps its callers' data and its forms' names only while its origin is the same."""
        before = self.sites.get(site.name)
        is_same = before is not None and before.session == site.session
        were_common = {seen.shape.key for seen in self.forms.get(site.name, ())}

        def replace(stored: bytes | None) -> bytes:
            if (stored and msgspec.json.decode(stored, type=Site)) != before:
                raise WebError(f"The site {site.name} was changed meanwhile. Try again.")
            return _encode(site)

        def usable(stored: bytes | None) -> list[Seen]:
            return [seen for seen in _forms(stored if is_same else None) if bool(seen.live) == site.in_browser]

        def common(stored: bytes | None) -> bytes:
            shown = {seen.shape.key for seen in visit.seen}
            known = [seen for seen in usable(stored) if seen.page != visit.url or seen.shape.key in shown]
            return _encode(learnt(site, known, visit.seen))

        def own(stored: bytes | None) -> bytes | None:
            """Less its copies of the start page's common forms, which are now out of date."""
            return _record([s for s in usable(stored) if s.page != visit.url or s.shape.key not in were_common])

        changes: dict[str, Change] = {f"site/{site.name}": replace, f"forms/{site.name}": common}
        changes |= dict.fromkeys(await self._locker.keys(f"learnt/{site.session}/"), own)
        action = "refreshed" if before else "added"
        await self._locker.change(changes, relist=True, by=by, action=action, site=site.name, site_origin=site.origin)
        await self._sweep()

    async def note(self, site: Site, caller: str, sent: Sequence[Cookie], visit: Visit) -> None:
        """Keep what a call has learnt, for its caller alone. A site that was removed meanwhile stays removed."""
        place, common = f"{site.session}/{caller}", self.forms.get(site.name, [])
        changes: dict[str, Change] = {}
        if list(sent) != visit.cookies:
            changes[f"cookies/{place}"] = partial(_merged, sent=sent, received=visit.cookies)
        if visit.seen:
            changes[f"learnt/{place}"] = lambda stored: _record(learnt_alone(site, common, _forms(stored), visit.seen))
        if changes and site.name in self.sites and self.sites[site.name].session == site.session:
            with contextlib.suppress(_Removed):
                await self._locker.change({f"forms/{site.name}": _still_there, **changes}, relist=bool(visit.seen))

    async def remove(self, name: str, by: str) -> None:
        self.require(name)
        changes: dict[str, Change] = dict.fromkeys((f"site/{name}", f"forms/{name}"), lambda _: None)
        await self._locker.change(changes, relist=True, by=by, action="removed", site=name)
        await self._sweep()

    def require(self, name: str) -> Site:
        if name not in self.sites:
            raise WebError(f"There is no site of that name. The sites are: {', '.join(self.sites) or '(none)'}.")
        return self.sites[name]

    async def _sweep(self) -> None:
        """Delete the callers' records of every site that is gone. They are listed first, to spare a new site's."""
        keys = [*await self._locker.keys("cookies/"), *await self._locker.keys("learnt/")]
        live = {site.session for site in (await self._read("site/", Site)).values()}
        if orphans := [key for key in keys if key.split("/")[1] not in live]:
            await self._locker.change(dict.fromkeys(orphans, lambda _: None), relist=True)

    async def _read(self, prefix: str, kind: type[T]) -> dict[str, T]:
        """A record that has not changed comes back as the same object."""
        records, known = await self._locker.read(prefix), self._decoded.get(prefix, {})
        self._decoded[prefix] = decoded = {
            key: known[key] if key in known and known[key][0] is data else (data, msgspec.json.decode(data, type=kind))
            for key, data in records.items()
        }
        return {key.removeprefix(prefix): value for key, (_, value) in decoded.items()}


def _still_there(stored: bytes | None) -> bytes:
    if stored is None:
        raise _Removed
    return stored


def _forms(stored: bytes | None) -> list[Seen]:
    return msgspec.json.decode(stored or b"[]", type=list[Seen])


def _record(forms: list[Seen]) -> bytes | None:
    return _encode(forms) if forms else None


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
