"""Rescues a call that would otherwise fail. Imported only then, so that a good call pays nothing for it."""

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.names import origin_named
from pcmcp.lenient.arguments import repaired
from pcmcp.lenient.coercers import moved
from pcmcp.lenient.names import Names
from pcmcp.wire.jsonrpc import Json


def meant_tool(name: str, catalog: Catalog, *, all_listed: bool) -> Entry | None:
    """The read tool that an unknown name is a spelling of, or one slip from.

    Every tool competes, so a name that is as near to a write or to an archived tool is not repaired. While a
    server's tools are unknown, the name may be one of them, and only spellings count.
    """
    origin = origin_named(name, catalog.offers.keys())
    offers = [catalog.offers[origin]] if origin else catalog.offers.values()
    entries = [entry for offer in offers for entry in offer.shelf.entries.values()]
    names = Names(spelling for entry in entries for spelling in (entry.name, entry.wanted))
    if origin:
        name = name.removeprefix("raw:").removeprefix(origin).removeprefix(":").removeprefix("__")
    if not (meant := names.corrected(name) if all_listed or origin else names.spelt(name)):
        return None
    entry = catalog.tools.routes.get(f"{origin}:{meant}" if origin else meant)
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
