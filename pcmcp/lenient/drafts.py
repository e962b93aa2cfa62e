"""A call as it was written, and how its raw values get their types once the tool is known."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from pcmcp.lenient.events import ErrorCode
from pcmcp.lenient.literals import Malformed, literal, unique
from pcmcp.lenient.schemas import Schema
from pcmcp.text import clipped

_PADDED_INTEGER = re.compile(r"^\s*(-?)0+(?=[0-9]+\s*$)")


class Draft(NamedTuple):
    name: str
    arguments: Any
    """A value, `Tags`, or None if the call gave none."""


class Fault(NamedTuple):
    code: ErrorCode
    message: str


TRUNCATED = Fault("truncated", "The reply ended inside it.")
UNREADABLE = Fault("malformed", "What is between its markers is not a tool's name and arguments.")

Drafts = list[Draft | Fault]


def malformed(reason: object) -> Fault:
    return Fault("malformed", str(reason))


@dataclass(frozen=True)
class Raw:
    """Text between tags."""

    text: str
    is_string: bool | None = None
    """None where the dialect leaves that to the schema."""


@dataclass(frozen=True)
class Tags:
    members: list[tuple[str, "Raw | Tags"]]


def typed(node: Raw | Tags, schema: Schema, key: str = "") -> Any:
    if isinstance(node, Raw):
        return _leaf(node, schema, key)
    only_items = bool(key) and all(name == "item" for name, _ in node.members)
    if only_items and ("array" in schema.types or "object" not in schema.types):
        return [typed(item, schema.item(index), key) for index, (_, item) in enumerate(node.members)]
    return unique((name, typed(member, schema.member(name), name)) for name, member in node.members)


def _leaf(raw: Raw, schema: Schema, key: str) -> Any:
    if raw.is_string or (raw.is_string is None and schema.types == {"string"}):
        return raw.text
    may_be_text = raw.is_string is None and schema.admits("")
    if not raw.text.strip() and not may_be_text and schema.types & {"array", "object"}:
        return [] if "array" in schema.types else {}
    try:
        value = _literal(raw.text if may_be_text else _tidied(raw.text, schema))
    except Malformed as error:
        if may_be_text:
            return raw.text
        raise Malformed(f"The value of {clipped(key, 50)!r} cannot be read. {error}") from None
    if may_be_text and (isinstance(value, str) or not schema.admits(value) or _loses_digits(value, raw.text)):
        return raw.text
    return value


def _tidied(text: str, schema: Schema) -> str:
    return text.lower() if schema.types == {"boolean"} else _PADDED_INTEGER.sub(r"\1", text)


def _literal(text: str) -> Any:
    try:
        return literal(text)
    except Malformed:
        return literal(text, python=True)


def _loses_digits(value: Any, text: str) -> bool:
    return type(value) in (int, float) and repr(value) != text.strip()
