"""What an agent is told of a visit. No I/O."""

from collections.abc import Sequence
from typing import Any

from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json
from pcmcp_autoweb.model import Site, Visit
from pcmcp_autoweb.offering import Tool

_FORMS = 30
_FIELDS = 40
_CHOICES = 8
_WARNINGS = 20


def page_report(visit: Visit, forms: Sequence[Tool]) -> str:
    """The forms come before the text, so that they are on the first page of a long one."""
    heading = f"{visit.title or 'Untitled'} ({visit.url})" if visit.url else ""
    lines = [f"- {tool.definition['name']}({_fields(tool.definition['inputSchema'])})" for tool in forms[:_FORMS]]
    more = [f"- and {len(forms) - _FORMS} more; see webmcp_list"] if len(forms) > _FORMS else []
    offered = "\n".join(["Forms on this page, as tools (* is required):", *lines, *more]) if forms else ""
    return "\n\n".join(filter(None, (visit.problem, heading, offered, visit.text)))


def site_summary(site: Site, tools: Sequence[Tool]) -> Json:
    """Nothing of the site's settings, whose address and headers may hold a key."""
    return {
        "id": site.name,
        "name": site.name,
        "title": site.title,
        "origin": site.origin,
        "api": site.api and site.api.base_url,
        "browser": site.in_browser,
        "tools": [tool.definition["name"] for tool in tools],
        "warnings": [
            *site.warnings[:_WARNINGS],
            *([f"and {len(site.warnings) - _WARNINGS} more"] if site.warnings[_WARNINGS:] else []),
        ],
    }


def _fields(schema: Json) -> str:
    properties, required = schema.get("properties"), schema.get("required")
    fields = list(properties.items()) if isinstance(properties, dict) else []
    shown = [
        f"{name}{'*' if isinstance(required, list) and name in required else ''}{_kind(field)}"
        for name, field in fields[:_FIELDS]
    ]
    return ", ".join(shown + ["…"] * (len(fields) > _FIELDS))


def _kind(field: Any) -> str:
    """Nothing for plain text, which most fields are."""
    if not isinstance(field, dict):
        return ""
    if field.get("type") == "array":
        return f": [{_kind(field.get('items')).removeprefix(': ') or 'string'}]"
    if isinstance(choices := field.get("enum"), list):
        return ": " + "|".join(
            [*(f'"{clipped(str(each), 40)}"' for each in choices[:_CHOICES]), *["…"] * (len(choices) > _CHOICES)]
        )
    return "" if field.get("type", "string") == "string" else f": {field['type']}"
