"""What a server was first trusted to say about itself, and how what it says now differs. No I/O."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from pcmcp.catalog.dialects import SCHEMA_MAPS

Drift = Literal["none", "prose", "structure"]

INSTRUCTIONS = "(instructions)"

_PROSE = ("description", "title")
_SCHEMA_DATA = ("const", "enum", "default", "examples")


class Pins(Struct, frozen=True):
    tools: dict[str, Any] = {}
    instructions: str | None = None
    added: frozenset[str] = frozenset()
    """Tools that came after the server was trusted, and that nobody has reviewed."""
    relabelled: frozenset[str] = frozenset()
    """Tools that the person calls a write, although the server's hint says destructive."""
    settled: bool = False
    """Whether a complete list has been seen, after which any new tool is `added`."""


class Change(NamedTuple):
    name: str
    kind: Literal["added", "prose", "structure"]
    before: Any
    after: Any


def pinned(pins: Pins, tools: Mapping[str, Any], instructions: str | None, *, complete: bool) -> Pins:
    """With whatever is seen for the first time. A tool that has gone keeps its pin, in case it returns changed."""
    new = {name: tool for name, tool in tools.items() if name not in pins.tools}
    if not pins.settled:
        return structs.replace(
            pins, tools=pins.tools | new, instructions=pins.instructions or instructions, settled=complete
        )
    return structs.replace(pins, tools=pins.tools | new, added=pins.added | new.keys()) if new else pins


def changes(pins: Pins, tools: Mapping[str, Any], instructions: str | None) -> Iterator[Change]:
    if instructions != pins.instructions:
        yield Change(INSTRUCTIONS, "prose", pins.instructions, instructions)
    for name, tool in tools.items():
        if name in pins.added or name not in pins.tools:
            yield Change(name, "added", None, tool)
        elif (kind := drift(pins.tools[name], tool)) != "none":
            yield Change(name, kind, pins.tools[name], tool)


def accepted(pins: Pins, tools: Mapping[str, Any], instructions: str | None) -> Pins:
    reshaped = {change.name for change in changes(pins, tools, instructions) if change.kind != "prose"}
    return Pins(pins.tools | dict(tools), instructions, pins.added - tools.keys(), pins.relabelled - reshaped, True)


def drift(approved: Mapping[str, Any], offered: Mapping[str, Any]) -> Drift:
    if approved is offered or approved == offered:
        return "none"
    approved, offered = _in_any_era(approved), _in_any_era(offered)
    if approved == offered:
        return "none"
    return "prose" if _structure(approved) == _structure(offered) else "structure"


def _in_any_era(tool: Mapping[str, Any]) -> dict[str, Any]:
    """Less the two things that only one era can express, since a server may be reached in either."""
    output = tool.get("outputSchema")
    is_object = isinstance(output, dict) and output.get("type") == "object"
    return {key: value for key, value in tool.items() if key != "execution" and (key != "outputSchema" or is_object)}


def _structure(tool: Mapping[str, Any]) -> dict[str, Any]:
    schemas = {key: _schema_structure(tool[key]) for key in ("inputSchema", "outputSchema") if key in tool}
    annotations = tool.get("annotations") or {}
    return (
        _without_prose(tool)
        | schemas
        | {"annotations": _without_prose(annotations) if isinstance(annotations, dict) else annotations}
    )


def _schema_structure(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_schema_structure(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    structure = _without_prose(schema)
    for keyword, value in structure.items():
        if keyword in SCHEMA_MAPS and isinstance(value, dict):  # here `description` is an argument's name
            structure[keyword] = {name: _schema_structure(inner) for name, inner in value.items()}
        elif keyword not in _SCHEMA_DATA:
            structure[keyword] = _schema_structure(value)
    return structure


def _without_prose(node: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if not (key in _PROSE and isinstance(value, str | None))}
