"""One caller's catalog, laid out for searching and browsing. No I/O."""

from typing import Any

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.names import FIND
from pcmcp.results.pages import PAGE_TOOL
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.search.finder import Document, Finder


class Stacks:
    def __init__(self, catalog: Catalog, finder: Finder) -> None:
        self.routes = catalog.tools.routes
        listed = {
            name: entry for name, entry in catalog.tools.listed.items() if entry.id not in (f"uimcp:{FIND}", PAGE_TOOL)
        }
        documents = tuple(
            Document(entry.id, entry.origin, entry.name, entry.served, (name, entry.wanted))
            for name, entry in listed.items()
        )
        self.documents = finder.recognised(documents)  # callers who see the same tools share an index
        self.always = [entry.id for entry in listed.values() if entry.tier == "always"]
        self.servers: dict[str, list[Entry]] = {}
        for entry in listed.values():
            self.servers.setdefault(entry.origin, []).append(entry)

    def server_named(self, query: str) -> str | None:
        wanted = query.removesuffix("*").removesuffix(":")
        if wanted in self.servers:
            return wanted
        return next((origin for origin in self.servers if _plain(origin) == _plain(wanted) != ""), None)


def described(entry: Entry) -> Json:
    """The schema is the child's own where that is sound, as it may be stricter than the one that hosts accept."""
    own: Any = entry.definition.get("inputSchema")
    is_sound = isinstance(own, dict) and own.get("type") == "object"
    return {
        "name": entry.id,
        "description": entry.served.get("description") or "",
        "inputSchema": own if is_sound else entry.served["inputSchema"],
        "effect": entry.profile.effect,
    }


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
