"""Answers `tools_find` and `mcp_optimize`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

from pcmcp.builtin import Context
from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.config.model import BUILTIN_ORIGINS
from pcmcp.wire.jsonrpc import Json, encode
from pcmcp.wire.requester import Requester
from pcmcp_uimcp import optimizing
from pcmcp_uimcp.distilling import DEFAULT_BUDGET, distil, fit
from pcmcp_uimcp.familiarity import familiarity
from pcmcp_uimcp.limits import DEFAULT_LIMIT, MAX_LIMIT
from pcmcp_uimcp.search.finder import DEFAULT_MODEL, Finder, Progress
from pcmcp_uimcp.stacks import Stacks, described

_BROWSED_NAMES = 200
_REMEMBERED_CALLS = 1000
_OPTIMIZED_CALLS = 20_000
_NO_GOOD_MATCH = (
    "No tool matches this well. Try other words, in the tools' own language (usually English), or browse a server."
)


class Librarian:
    def __init__(self, context: Context) -> None:
        model = context.presentation.config.search_model or DEFAULT_MODEL
        self._context = context
        self._finder = Finder(context.cache / "vectors", None if model == "none" else model)
        self._stacks: WeakKeyDictionary[Catalog, Stacks] = WeakKeyDictionary()

    async def answer(self, name: str, args: Json, requester: Requester) -> str:
        stacks = await self._stacks_of(requester)
        if name == "mcp_optimize":
            return encode(await self._optimize(stacks, requester)).decode()
        limit = min(int(args.get("limit", DEFAULT_LIMIT)), MAX_LIMIT)
        answer = await self._find(stacks, args.get("query", "").strip(), limit, requester)
        self._context.presentation.summon(requester, [tool["name"] for tool in answer["tools"]])
        return encode(answer).decode()

    async def prepare(self, requester: Requester, progress: Callable[[Progress], None]) -> bool:
        """Wait until search is as good as it will get. False if that is by words alone."""
        return await self._finder.prepare((await self._stacks_of(requester)).documents, progress)

    @property
    def has_needed_model(self) -> bool:
        return self._finder.has_needed_model

    def status(self) -> str:
        return f"Search by meaning: {self._finder.state}"

    async def aclose(self) -> None:
        await self._finder.aclose()

    async def _stacks_of(self, requester: Requester) -> Stacks:
        catalog = await self._context.catalog(requester)
        if catalog not in self._stacks:
            self._stacks[catalog] = Stacks(catalog, self._finder)
        return self._stacks[catalog]

    async def _find(self, stacks: Stacks, query: str, limit: int, requester: Requester) -> Json:
        exact = stacks.routes.get(query)
        if exact and ":" in query:  # how an agent asks for what was cut
            whole = described(exact)
            return {"tools": [whole | {"inputSchema": distil(whole["inputSchema"])}]}
        familiar = familiarity(await self._history(requester, _REMEMBERED_CALLS), stacks.always)
        if query in ("", "*"):
            return _overview(stacks, familiar, limit)
        if origin := stacks.server_named(query):
            return _browsed(stacks, origin, exact, familiar, limit)
        found = await self._finder.find(stacks.documents, query, limit, familiar)
        answer: Json = _answer(stacks, found.ids, limit) | ({} if found.semantic else {"by_words_only": True})
        if not found.confident:
            notes = _NO_GOOD_MATCH, answer.get("note")
            answer |= {"no_good_match": True, "note": " ".join(filter(None, notes))}
        return answer

    async def _optimize(self, stacks: Stacks, requester: Requester) -> Json:
        uses = Counter(await self._history(requester, _OPTIMIZED_CALLS))
        tiers = {document.id: stacks.routes[document.id].tier for document in stacks.documents}
        return await asyncio.to_thread(optimizing.report, stacks.documents, uses, tiers)

    async def _history(self, requester: Requester, calls: int) -> list[str]:
        used = await self._context.desk(requester.caller).tools_used(calls)
        return [tool for tool in used if not tool.startswith("uimcp:")]


def _overview(stacks: Stacks, familiar: Mapping[str, float], limit: int) -> Json:
    """The most familiar tools, then one from each server, and every server's size."""
    ids = sorted((tool for tool in familiar if tool in stacks.routes), key=lambda tool: -familiar[tool])
    ids += [entries[0].id for origin, entries in stacks.servers.items() if origin not in BUILTIN_ORIGINS]
    sizes = {origin: len(entries) for origin, entries in stacks.servers.items()}
    return _answer(stacks, list(dict.fromkeys(ids))[:limit], limit) | {"servers": sizes}


def _browsed(stacks: Stacks, origin: str, namesake: Entry | None, familiar: Mapping[str, float], limit: int) -> Json:
    """A few of a server's tools in full, and the names of the rest. A tool that has the server's name comes first."""
    own = sorted((entry.id for entry in stacks.servers[origin]), key=lambda tool: -familiar.get(tool, 0))
    shown = list(dict.fromkeys([namesake.id, *own] if namesake else own))[:limit]
    others = [tool.partition(":")[2] for tool in own if tool not in shown]
    return _answer(stacks, shown, limit) | ({"others": others[:_BROWSED_NAMES], "total": len(own)} if others else {})


def _answer(stacks: Stacks, ids: list[str], limit: int) -> Json:
    budget = DEFAULT_BUDGET * max(limit, DEFAULT_LIMIT) // DEFAULT_LIMIT
    tools = fit([described(stacks.routes[tool]) for tool in ids], budget)
    was_cut = any(tool.get("cut") for tool in tools)
    return {"tools": tools} | ({"note": "Search a cut tool's full name to get all of it."} if was_cut else {})
