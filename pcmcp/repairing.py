"""Rescues a call that would otherwise fail. Imported only then, so that a good call pays nothing for it."""

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.lenient.arguments import repaired
from pcmcp.lenient.coercers import moved
from pcmcp.lenient.names import Names
from pcmcp.wire.jsonrpc import Json


def meant_tool(name: str, catalog: Catalog, *, all_listed: bool) -> Entry | None:
    """The read tool that an unknown name is a spelling of, or one slip from.

    Every tool competes, so a name that is as near to a write or to an archived tool is not repaired. While a
    server's tools are unknown, the name may be one of them, and only spellings count.
    """
    routes = catalog.tools.routes
    archived = (
        spelling
        for offer in catalog.offers.values()
        for entry in offer.shelf.entries.values()
        if entry.tier == "archived"
        for spelling in (entry.wanted, entry.id, f"raw:{entry.id}", f"{entry.origin}__{entry.wanted}")
    )
    names = Names([*routes, *archived])
    entry = routes.get((names.corrected(name) if all_listed else names.spelt(name)) or "")
    return entry if entry and entry.profile.effect == "read" else None


def fitted(entry: Entry, arguments: Json) -> tuple[Json, list[str]] | None:
    """Arguments that fit the tool's schema, and a note of each change. None if no lossless change is enough."""
    notes = []
    for alias, path in entry.policy.aliases.get(entry.name, {}).items():
        if alias in arguments and (renamed := moved(arguments, alias, path.split("."))):
            arguments = renamed
            notes.append(f"{alias}: an alias of {path}")
    if notes and not entry.check(arguments):
        return arguments, notes
    arguments, changes = repaired(arguments, entry.definition.get("inputSchema"))
    return None if entry.check(arguments) else (arguments, notes + changes)
