"""How much a host is shown: every tool or a few and a search, and a whole result or its first page."""

from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.meta_tools import INVOKE_TOOL, READ_TOOL
from pcmcp.catalog.names import FIND
from pcmcp.config.model import Config
from pcmcp.results.pages import PAGE_TOOL, Pages
from pcmcp.text import clipped
from pcmcp.wire import eras
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import Caller, Requester

COMPACT_ABOVE = 40
_NAMED_SERVERS = 30
_SUMMONED_TOOLS = 20


class Presentation:
    def __init__(self, catalog_of: Callable[[Caller], Catalog]) -> None:
        self._catalog_of = catalog_of
        self.config = Config()
        self.pages = Pages()
        self._summoned: WeakKeyDictionary[object, list[str]] = WeakKeyDictionary()

    def tools(self, catalog: Catalog, requester: Requester) -> list[Json]:
        listed, finder = catalog.tools.listed, catalog.tools.routes.get(FIND)
        if not self._page_size(catalog):
            listed = {name: entry for name, entry in listed.items() if entry.id != PAGE_TOOL}
        if finder is None:  # with no search, a tool that is not listed could not be found
            return [*(self._shown(name, entry, catalog) for name, entry in listed.items()), INVOKE_TOOL]
        if self.config.catalog == "compact" or (self.config.catalog == "auto" and len(listed) + 2 > COMPACT_ABOVE):
            summoned = self._summoned.get(requester.host, ()) if self._may_summon(requester) else ()
            listed = {
                name: entry
                for name, entry in listed.items()
                if entry is finder or entry.tier == "always" or entry.id in summoned
            }
        return [*(self._shown(name, entry, catalog) for name, entry in listed.items()), READ_TOOL, INVOKE_TOOL]

    def summon(self, requester: Requester, found: Iterable[str]) -> None:
        """Add tools that a search has found to this host's own list, if the operator wants that."""
        if self._may_summon(requester):
            before = self._summoned.get(requester.host, [])
            after = self._summoned[requester.host] = list(dict.fromkeys([*found, *before]))[:_SUMMONED_TOOLS]
            if set(after) != set(before):
                requester.tell(eras.LIST_CHANGES["toolsListChanged"], {})

    def result(self, result: Result, tool: str, requester: Requester) -> Result:
        size = self.config.page_size and self._page_size(self._catalog_of(requester.caller))
        if not size or tool in (PAGE_TOOL, f"uimcp:{FIND}") or eras.needs_input(result):
            return result
        return self.pages.first(result, requester.caller, size)

    def _shown(self, name: str, entry: Entry, catalog: Catalog) -> Json:
        tool = entry.served if entry.name == name else entry.served | {"name": name}
        if entry.id == f"uimcp:{FIND}":
            return tool | {"description": tool["description"] + _servers(catalog)}
        if self._page_size(catalog) and "outputSchema" in tool:  # it promises a structured result, which a page is not
            return {key: value for key, value in tool.items() if key != "outputSchema"}
        return tool

    def _page_size(self, catalog: Catalog) -> int | None:
        return self.config.page_size if PAGE_TOOL in catalog.tools.routes else None

    def _may_summon(self, requester: Requester) -> bool:
        # A list that differs by connection is forbidden in the modern era, and needs a session in the older one.
        return self.config.list_summoned and requester.era == "legacy" and requester.host is not requester.caller


def _servers(catalog: Catalog) -> str:
    manifests = {entry.origin: entry.manifest for entry in catalog.tools.listed.values()}
    names = [
        clipped(name, 40)
        for origin, known in manifests.items()
        for name in (known.subjects if known.entry else [origin])
    ]
    more = f" and {len(names) - _NAMED_SERVERS} more" if len(names) > _NAMED_SERVERS else ""
    # An agent searches only for what it suspects is there.
    own = sorted(origin for origin, known in manifests.items() if known.entry and origin != "uimcp")
    built_in = f" Built in: {', '.join(own)}." if own else ""
    return built_in + (f" Servers: {', '.join(names[:_NAMED_SERVERS])}{more}." if names else "")
