"""Each caller's catalog, and the way from a name to the tool that will run."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from pcmcp import limits
from pcmcp.catalog.catalog import Catalog, Offer
from pcmcp.catalog.entries import Entry, Shelf, by_name, shelve
from pcmcp.catalog.names import FIND, Collision, origin_named
from pcmcp.catalog.pins import Pins
from pcmcp.catalog.resources import Route
from pcmcp.children.child import Child, Listing
from pcmcp.children.roster import Roster
from pcmcp.errors import Refusal
from pcmcp.store import Db
from pcmcp.text import clipped
from pcmcp.vault.audit.chain import GATEWAY
from pcmcp.vault.vault import Vault
from pcmcp.wire.eras import Era
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Caller, Requester, beyond_token

# How long a bare name that has an owner waits for a child that outranks it and has never been listed.
_RIVAL_SECONDS = 2.0
_REMEMBERED_CALLERS = 10_000


class _Stock(NamedTuple):
    """One child's tools."""

    made_from: tuple[object, ...]
    common: Shelf
    reserved: dict[str, Json]
    """Those whose rule names `callers`, by their listed names."""


class Directory:
    def __init__(self, roster: Roster, vault: Vault) -> None:
        self._roster = roster
        self._vault = vault
        self._version = -1
        self._catalogs: dict[Caller, Catalog] = {}
        self._views: dict[object, Catalog] = {}
        self._stocks: dict[str, _Stock] = {}
        self._reservations: dict[str, list[tuple[str, str]]] = {}
        self._collisions: set[Collision] = set()
        self._passed_over: set[Child] = set()

    def children(self, caller: Caller) -> list[Child]:
        return [child for child in self._roster.children.values() if child.serves(caller)]

    def catalog(self, caller: Caller) -> Catalog:
        """As it is known now, with no waiting."""
        if self._version != self._roster.version or len(self._catalogs) > _REMEMBERED_CALLERS:
            self._version, self._catalogs, self._views = self._roster.version, {}, {}
            self._stocks = {origin: kept for origin, kept in self._stocks.items() if origin in self._roster.children}
            self._reservations = _reservations(self._roster.children.values())
        if (catalog := self._catalogs.get(caller)) is None:
            children, barred = self.children(caller), caller.barred_effects
            own = tuple(self._reservations.get(caller.name, ()))
            view = tuple(child.origin for child in children), barred, own
            if view not in self._views:  # a team has many callers, and few views
                offers = {child.origin: _without(barred, self._offer_with(own, child)) for child in children}
                self._views[view] = Catalog(offers)
            catalog = self._catalogs[caller] = self._views[view]
        return catalog

    async def listed(self, requester: Requester, *fresh: str, seconds: float | None = None) -> Catalog:
        """With every child that can be waited for, and the `fresh` lists of running children asked for again."""
        children = self.children(requester.caller)
        await asyncio.gather(
            self._roster.discover(children, requester.era, seconds),
            *(child.refresh(*fresh) for child in children if fresh),
        )
        for child in children:
            await child.settle()
        return self.catalog(requester.caller)

    async def listed_with(self, names: Collection[str], requester: Requester) -> Catalog:
        """With the children that could own these names. No other is waited for."""
        caller, era = requester.caller, requester.era
        origins = {origin_named(name, self.catalog(caller).offers.keys()) for name in names}
        await self._roster.discover([child for child in self.children(caller) if child.origin in origins], era)
        for name in names:
            await self._await_owner(name, caller, era)
        routes = self.catalog(caller).tools.routes
        origins |= {routes[name].origin for name in names if name in routes}
        for child in self.children(caller):
            if child.origin in origins:
                await child.settle()
        return self.catalog(caller)

    def offer(self, child: Child) -> Offer:
        """Without the tools that are reserved for some callers."""
        listing, pins = child.listing or Listing(), self._pins(child)
        shelf = self._stock(child).common
        return Offer(shelf, listing.prompts, listing.resources, listing.templates, pins.instructions)

    async def resolve(self, name: str, requester: Requester) -> tuple[Child, Entry]:
        """The tool that a name means, with its child running and freshly listed. Raises a Refusal if there is none."""
        caller, era = requester.caller, requester.era
        if entry := self.catalog(caller).tools.routes.get(name):
            child = self._roster.children[entry.origin].serving(caller)
            if self._roster.notices.has_listed and child.is_ready(era):
                return child, entry  # nearly every call
        else:
            for child in self.children(caller):  # one of them may have just added it
                await child.settle()
        await self._await_owner(name, caller, era)
        return await self._started(name, caller, era)

    def _offer_with(self, reservations: Iterable[tuple[str, str]], child: Child) -> Offer:
        offer = self.offer(child)
        reserved = self._stocks[child.origin].reserved
        own = {key.partition("@")[0]: key for origin, key in reservations if origin == child.origin and key in reserved}
        if not own:
            return offer
        tools = [reserved[key] | {"name": name} for name, key in own.items()]
        manifest = structs.replace(child.manifest, tools={name: child.manifest.tools[key] for name, key in own.items()})
        shelf = shelve(child.origin, tools, child.policy, manifest, self._pins(child), offer.shelf)
        common = {name: entry for name, entry in offer.shelf.entries.items() if name not in own}
        return replace(offer, shelf=Shelf(common | shelf.entries))

    def _stock(self, child: Child) -> _Stock:
        tools, pins = child.listing.tools if child.listing else [], self._pins(child)
        # The policy as text, since `==` would miss a change in the order of its globs.
        made_from = tools, repr(child.policy), child.manifest, pins
        kept = self._stocks.get(child.origin)
        if kept is None or kept.made_from != made_from:
            reserved = {}
            if keys := {key for key, rule in child.manifest.tools.items() if rule.callers is not None}:
                named = by_name(tools)
                reserved = {key: named.pop(key) for key in keys & named.keys()}
                tools = list(named.values())
            common = shelve(child.origin, tools, child.policy, child.manifest, pins, kept.common if kept else Shelf())
            kept = self._stocks[child.origin] = _Stock(made_from, common, reserved)
        return kept

    def _pins(self, child: Child) -> Pins:
        return self._roster.pins.get(child.origin) or Pins()

    async def _started(self, name: str, caller: Caller, era: Era) -> tuple[Child, Entry]:
        started: set[Child] = set()
        while True:
            catalog = self.catalog(caller)
            entry = catalog.tools.routes.get(name)
            # A child's remembered list may be out of date, so a name that points to one starts it either way.
            origin = entry.origin if entry else origin_named(name, catalog.offers.keys())
            child = self._roster.children[origin].serving(caller) if origin else None
            if child and not child.is_ready(era) and child not in started:
                started.add(child)
                await self._start(child, era)
            elif child and entry:
                return child, entry
            else:
                raise self._not_found(name, caller)

    async def _start(self, child: Child, era: Era) -> None:
        try:
            await asyncio.wait_for(child.start(era), max(child.policy.timeout, limits.LEAST_START_SECONDS))
        except TimeoutError:
            advice = f"Call it again soon. The person can run: {self._roster.status_command('--refresh')}"
            raise Refusal("child_unavailable", f"{child.origin} is still starting, so nothing ran. {advice}") from None

    async def routes_to(self, uri: str, requester: Requester) -> list[Route]:
        """The children that may have a resource, likeliest first."""
        resources = self.catalog(requester.caller).resources
        if not resources.route(uri):
            resources = (await self.listed(requester)).resources
        if route := resources.route(uri):
            return [route]
        # A tool's result may link to a resource that is in no list. Its child is then running, or uses that scheme.
        able = [
            child
            for child in self.children(requester.caller)
            if child.listing and "resources" in child.listing.capabilities
        ]
        familiar = resources.users_of_scheme(uri)
        likely = [child for child in able if child.origin in familiar or child.state == "running" or len(able) == 1]
        return [Route(child.origin, uri) for child in sorted(likely, key=lambda child: child.origin not in familiar)]

    def note_collisions(self, collisions: Iterable[Collision]) -> None:
        def record(db: Db) -> None:
            for collision in new:
                sql = "INSERT INTO collisions VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
                if db.execute(sql, collision).get:
                    self._vault.chain.append(db, "collision", GATEWAY, **collision._asdict())

        if new := sorted(set(collisions) - self._collisions):
            self._collisions.update(new)
            self._vault.store.defer(record)

    async def _await_owner(self, name: str, caller: Caller, era: Era) -> None:
        """Wait for the unlisted children that could turn out to own a bare name."""
        while unlisted := [child for child in self.children(caller) if child.is_unlisted]:
            catalog = self.catalog(caller)
            if origin_named(name, catalog.offers.keys()):
                return
            if entry := catalog.tools.routes.get(name):
                if not self._roster.notices.has_listed:  # else the name means what the list said
                    rank = self._roster.children[entry.origin].rank
                    rivals = [child for child in unlisted if child.rank < rank and not child.was_silent]
                    await self._roster.discover(set(rivals) - self._passed_over, era, _RIVAL_SECONDS)
                    self._passed_over.update(rivals)
                return
            if not (waits := self._roster.first_lists(unlisted, era)):
                return
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)

    def _not_found(self, name: str, caller: Caller) -> Refusal:
        catalog = self.catalog(caller)
        if caller.barred_effects and (entry := self.catalog(replace(caller, barred_effects=())).tools.routes.get(name)):
            return Refusal("denied", beyond_token(entry.profile.effect))
        candidates = catalog.candidates(name)
        look = f"search with {FIND}" if FIND in catalog.tools.routes else "list the tools"
        advice = f"Call one of `candidates`, or {look}." if candidates else f"To see what there is, {look}."
        if down := [child.origin for child in self.children(caller) if child.is_unlisted]:
            command = self._roster.status_command()
            advice += f" These servers are not running: {', '.join(down)}. The person can run: {command}"
        shown = clipped(self._vault.unsealed.scrubber.text(name), 100)
        return Refusal("tool_not_found", f"There is no tool named {shown!r}. {advice}", candidates=candidates)


def _reservations(children: Iterable[Child]) -> dict[str, list[tuple[str, str]]]:
    """For each caller's name, the origin and listed name of every tool that is reserved for it."""
    found: dict[str, list[tuple[str, str]]] = {}
    for child in children:
        for key, rule in child.manifest.tools.items():
            for caller in rule.callers or ():
                found.setdefault(caller, []).append((child.origin, key))
    return found


def _without(effects: tuple[str, ...], offer: Offer) -> Offer:
    if not effects:
        return offer
    entries = {name: entry for name, entry in offer.shelf.entries.items() if entry.profile.effect not in effects}
    return replace(offer, shelf=Shelf(entries))
