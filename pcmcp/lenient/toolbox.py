"""The tools on offer, and the judgement of each written call against them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pcmcp.errors import PcmcpError
from pcmcp.lenient.arguments import repaired
from pcmcp.lenient.bounds import excerpt
from pcmcp.lenient.coercers import Arguments, Coercers, EarlierResult
from pcmcp.lenient.drafts import Draft, Fault, Tags, typed
from pcmcp.lenient.events import Call, ProtocolError
from pcmcp.lenient.literals import Malformed, literal
from pcmcp.lenient.names import Names
from pcmcp.lenient.schemas import Schema
from pcmcp.text import clipped

_SCHEMA_KEYS = ("inputSchema", "parameters", "input_schema")


class Tool(NamedTuple):
    name: str
    description: str
    schema: Any


def read_tools(tools: Iterable[Any]) -> list[Tool]:
    """From MCP's, OpenAI's or Anthropic's form, as mappings or as an SDK's objects."""
    result = []
    for number, tool in enumerate(tools, 1):
        fields = tool if isinstance(tool, Mapping) else getattr(tool, "__dict__", {})
        if inner := fields.get("function"):
            fields = inner if isinstance(inner, Mapping) else getattr(inner, "__dict__", {})
        if isinstance(name := fields.get("name"), str) and name:
            schema = next((fields[key] for key in _SCHEMA_KEYS if fields.get(key)), {"type": "object"})
            result.append(Tool(name, str(fields.get("description") or ""), schema))
        elif fields.get("type") in (None, "function"):  # any other is a provider's own, such as its web search
            raise PcmcpError(f"Tool {number} has no name. Each tool is an object with `name`, or with `function.name`.")
    return result


class Toolbox:
    def __init__(
        self,
        tools: Iterable[Any],
        *,
        resolve_paraphrases: bool = False,
        coercers: Coercers | None = None,
        history: Sequence[EarlierResult] = (),
    ) -> None:
        self.schemas = {tool.name: tool.schema for tool in read_tools(tools)}
        self.names = Names(self.schemas)
        self._resolve_paraphrases = resolve_paraphrases
        self._coercers = coercers
        self._history = history

    def admit(self, draft: Draft | Fault, dialect: str, source: str) -> Call | ProtocolError:
        if isinstance(draft, Fault):
            return ProtocolError(draft.code, draft.message, excerpt(source), dialect)
        if not (written := draft.name.strip()):
            return ProtocolError("malformed", "It names no tool.", excerpt(source), dialect)
        name = self.names.corrected(written) or (self._resolve_paraphrases and self.names.paraphrased(written))
        if not name:
            message = f"There is no tool named {clipped(written, 100)!r}."
            near = tuple(self.names.near(written))
            return ProtocolError("unknown_tool", message, excerpt(source), dialect, excerpt(written), near)
        try:
            given = _as_object(draft.arguments, self.schemas[name])
        except Malformed as error:
            return ProtocolError("malformed", str(error), excerpt(source), dialect, written)
        notes = [] if name == written.removeprefix("functions.") else [f"name: {written} read as {name}"]
        coerced = self._coercers.apply(name, given, self._history) if self._coercers else given
        notes += [] if coerced == given else ["arguments reshaped by the tool's coercers"]
        arguments, changes = repaired(coerced, self.schemas[name])
        return Call(name, arguments, dialect, repairs=(*notes, *changes))

    def admit_native(self, name: str, arguments: Any, id: str | None) -> Call | ProtocolError:
        source = arguments if isinstance(arguments, str) else ""
        given = dict(arguments) if isinstance(arguments, Mapping) else source.strip() or arguments or {}
        return replace(self.admit(Draft(name, given), "native", source), id=id)


def _as_object(arguments: Any, schema: Any) -> Arguments:
    if isinstance(arguments, Tags):
        arguments = typed(arguments, Schema(schema))
    for _ in range(2):  # a server may encode as a string what the model already had
        if isinstance(arguments, str):
            arguments = literal(arguments) if arguments.strip() else None
    if arguments is None and Schema(schema).required:
        raise Malformed("It gives no arguments, and the tool needs some.")
    if not isinstance(arguments, dict | None):
        raise Malformed("Its arguments are not an object.")
    return arguments or {}
