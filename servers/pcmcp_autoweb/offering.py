"""A site's tools. No I/O."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs
from pcmcp_net.origins import origin_of

from pcmcp.catalog.manifests import ToolRule
from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json
from pcmcp_autoweb.model import Seen, Site
from pcmcp_autoweb.naming import tool_name, unused_tool_name
from pcmcp_autoweb.openapi.model import Operation
from pcmcp_autoweb.rules import form_rule, operation_rule

REMEMBERED_FORMS = 200

_NAVIGATE_SCHEMA = {
    "type": "object",
    "properties": {"url": {"type": "string", "description": "A link or path on this site. Default: its start."}},
    "additionalProperties": False,
}


class Tool(NamedTuple):
    site: Site
    definition: Json
    rule: ToolRule
    does: Seen | Operation | None
    """None to navigate."""


def tools_of(site: Site, forms: Sequence[Seen], sites: Collection[str]) -> Iterator[Tool]:
    opening = f"Open a page of {site.title} ({site.url}) and read it. The forms on that page become tools."
    yield _tool(site, sites, "navigate", opening, _NAVIGATE_SCHEMA, ToolRule(effect="read"), None)
    for name, operation in _operations(site).items():
        yield _tool(site, sites, name, operation.description, operation.schema, operation_rule(operation), operation)
    yield from form_tools(site, forms, sites)


def form_tools(site: Site, forms: Sequence[Seen], sites: Collection[str]) -> Iterator[Tool]:
    for seen in sorted(forms, key=lambda seen: seen.name):
        # The page is part of the definition, so an approval is for this form on this page.
        description = f"{seen.shape.description}{_of_passwords(seen)} On {clipped(seen.page, 500)}{_elsewhere(seen)}"
        yield _tool(site, sites, seen.name, description, seen.shape.schema, form_rule(seen), seen)


def learnt_alone(site: Site, common: Sequence[Seen], own: Sequence[Seen], found: Sequence[Seen]) -> list[Seen]:
    """The forms to remember for one caller. Each stands in for any common form of its name."""
    names = {seen.name for seen in own}
    known = [*(seen for seen in common if seen.name not in names), *own]
    return [seen for seen in learnt(site, known, found) if seen not in common]


def learnt(site: Site, known: Sequence[Seen], found: Sequence[Seen]) -> list[Seen]:
    """The forms to remember, least recently seen first."""
    by_key = {seen.shape.key: seen for seen in known}
    taken = {"navigate", *_operations(site), *(seen.name for seen in known)}
    shown = {seen.shape.key for seen in found}
    unseen = {(seen.page, seen.shape.description): seen for seen in known if seen.shape.key not in shown}
    for seen in found:
        before = by_key.pop(seen.shape.key, None)
        if not before and (old := unseen.pop((seen.page, seen.shape.description), None)) and _replaces(seen, old):
            before = by_key.pop(old.shape.key)
        is_search = seen.shape.is_search and "search" not in taken
        name = before.name if before else "search" if is_search else unused_tool_name(seen.shape.name, taken)
        by_key[seen.shape.key] = structs.replace(seen, name=name)
        taken.add(name)
    return list(by_key.values())[-REMEMBERED_FORMS:]


def _tool(
    site: Site,
    sites: Collection[str],
    name: str,
    description: str,
    schema: Json,
    rule: ToolRule,
    does: Seen | Operation | None,
) -> Tool:
    definition = {"name": tool_name(site.name, name, sites), "description": description, "inputSchema": schema}
    hints = {"readOnlyHint": rule.effect == "read" and not rule.when, "destructiveHint": rule.effect == "destructive"}
    return Tool(site, definition | {"annotations": hints}, structs.replace(rule, own_name=name), does)


def _replaces(new: Seen, old: Seen) -> bool:
    """Whether a form in another's place is that form with other fields, and not the next record's."""
    return bool(new.form and old.form and new.refetch and old.refetch and new.form.schema != old.form.schema)


def _operations(site: Site) -> dict[str, Operation]:
    named: dict[str, Operation | None] = {"navigate": None}
    for operation in site.api.operations if site.api else ():
        named[unused_tool_name(operation.name, named)] = operation
    return {name: operation for name, operation in named.items() if operation}


def _elsewhere(seen: Seen) -> str:
    origins = {origin_of(button.action) for button in seen.shape.buttons if button.action} - {origin_of(seen.page)}
    return f", and sent to {' or '.join(sorted(origins))}" if origins else ""


def _of_passwords(seen: Seen) -> str:
    has_one = seen.form and any(control.type == "password" for control in seen.form.controls)
    return " Give a password as ${secret:NAME}, which the vault fills in." if has_one else ""
