"""`app#element(args)`: reading one, and writing the catalog of them. No I/O."""

import re
from collections.abc import Iterator
from textwrap import shorten
from typing import NamedTuple

from pcmcp_apps.model import slug

from pcmcp.errors import Refusal
from pcmcp.wire.jsonrpc import Json, encode
from pcmcp_uimcp.apps.literals import Arguments, fitted, parse_arguments, quoted
from pcmcp_uimcp.apps.lookup import Match
from pcmcp_uimcp.apps.offering import SHARED_ARGUMENTS, Tool

MAX_LENGTH = 100_000

_OPCODE = re.compile(r"""\s*+([A-Za-z][\w-]*+)#(?:"([^"]*+)"|'([^']*+)'|([^(]*+))\s*+(.*+)""", re.DOTALL)
_SHOWN_CHOICES = 6
_SUMMARY_LENGTH = 60


class Opcode(NamedTuple):
    app: str
    element: str
    rest: str

    @classmethod
    def of(cls, text: str) -> "Opcode | None":
        found = _OPCODE.fullmatch(text) if len(text) <= MAX_LENGTH else None
        return found and cls(found[1].lower(), (found[2] or found[3] or found[4] or "").strip(), found[5].strip())

    def arguments(self) -> Arguments:
        """They may also be written as one JSON object."""
        try:
            if self.rest and not (self.rest[0], self.rest[-1]) == ("(", ")"):
                raise ValueError("they must be within ( and )")
            inner = self.rest[1:-1].strip()
            return parse_arguments(inner[1:-1] if (inner[:1], inner[-1:]) == ("{", "}") and ":" in inner else inner)
        except ValueError as error:
            example = f'{self.app}#element("text", name=1)'
            raise Refusal("invalid_arguments", f"The arguments cannot be read: {error}. Write {example}.") from None


def bound(match: Match, given: Arguments, also: Json) -> Json:
    """The tool's arguments. Those without names fill its places in order, and a list takes all that it can."""
    tool, properties = match.tool, match.tool.schema["properties"]
    named, also = _by_own_names(tool, given.by_name), _by_own_names(tool, also)
    required = tool.schema.get("required", ())
    places = [name for name in places_of(tool) if name not in match.args | named | also]
    values = list(given.by_place)
    for at, name in enumerate(places):
        is_list = properties[name].get("type") == "array" and values and not isinstance(values[0], list)
        spare = len(values) - sum(later in required for later in places[at + 1 :])
        count = max(spare, 1) if is_list else 1
        if values and (spare > 0 or name in required):
            named[name], values = values[:count] if is_list else values[0], values[count:]
    if values or (twice := named.keys() & also.keys()):
        problem = "There are too many values" if values else f"`{min(twice)}` is given twice"
        raise Refusal("invalid_arguments", f"{problem}. Write {signature(tool)}.", schema=tool.schema)
    return {name: fitted(value, properties.get(name, {})) for name, value in (match.args | named).items()} | also


def places_of(tool: Tool) -> list[str]:
    """The arguments that need no name."""
    if tool.element and tool.element.command:
        positionals = (each for each in tool.element.command.parameters if not each.flags)
        return [each.name for each in sorted(positionals, key=lambda each: each.level)]
    own = [name for name in tool.schema["properties"] if name not in SHARED_ARGUMENTS]
    return own[:1] if tool.action == "expect" else own


def signature(tool: Tool, *, in_full: bool = True) -> str:
    """In brief, it has only the arguments that need no name or must be given."""
    places, required = places_of(tool), tool.schema.get("required", ())
    own = [name for name in tool.schema["properties"] if name not in (*SHARED_ARGUMENTS, *places)]
    names = [*places, *(name for name in own if in_full or name in required)]
    written = [_argument(name, tool.schema["properties"][name], name in required) for name in names]
    more = [f"+{len(own) + len(places) - len(names)}"] if len(names) < len(own) + len(places) else []
    return f"{tool.opcode}({', '.join([*written, *more])})" if written or more else tool.opcode


def entry(tool: Tool, *, in_full: bool = False) -> str:
    """One line of the catalog."""
    return " ".join([signature(tool, in_full=in_full), *_notes(tool)])


def _notes(tool: Tool) -> Iterator[str]:
    if (element := tool.element) and element.command:
        yield from filter(
            None, [shorten(element.help.partition(". ")[0].rstrip("."), _SUMMARY_LENGTH, placeholder="…")]
        )
    elif element:
        yield element.kind
        if element.label and (element.kind == "route" or slug(element.label) != element.name or element.holes):
            yield quoted(element.label)
    if tool.rule.effect == "destructive":
        yield "(destructive)"


def _argument(name: str, schema: Json, is_required: bool) -> str:
    choices = [choice if isinstance(choice, str) else encode(choice).decode() for choice in schema.get("enum", ())]
    among = f"={'|'.join(choices)}" if 0 < len(choices) <= _SHOWN_CHOICES else ""
    return f"{name}{'[]' if schema.get('type') == 'array' else ''}{'' if is_required else '?'}{among}"


def _by_own_names(tool: Tool, args: Json) -> Json:
    """A command's argument may be named by any of its flags, such as `v` for `verbose`."""
    parameters = tool.element.command.parameters if tool.element and tool.element.command else ()
    names = {_as_name(flag): each.name for each in reversed(parameters) for flag in each.flags}
    names |= {name: name for name in tool.schema["properties"]}
    return {names.get(_as_name(name), name): value for name, value in args.items()}


def _as_name(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")
