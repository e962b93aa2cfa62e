"""Tool definitions made smaller: `distil` loses nothing that matters to a call, `fit` cuts to a budget. No I/O."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from pcmcp.catalog.dialects import Schema, modernise, resolve
from pcmcp.tokens import estimate

Json = dict[str, Any]

DEFAULT_BUDGET = 1000

_UNEVALUATED = {"unevaluatedItems", "unevaluatedProperties"}
_ONE_SCHEMA = {"items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"}
_ONE_SCHEMA |= {"contentSchema", *_UNEVALUATED}
_SCHEMA_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_DEFINITIONS = ("$defs", "definitions")
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas", *_DEFINITIONS}

_NOISE = {"$schema", "$id", "$comment", "title"}
_SAYS_NOTHING: Json = {"default": None, "description": "", "required": [], "minLength": 0, "minItems": 0}
_ALLOWS_ALL: Json = {"additionalProperties": (True, {}), "items": (True, {}), "propertyNames": ({"type": "string"},)}
# Keywords that do not let `null` pass, whatever `type` says.
_APPLY_TO_NULL = {"enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"}
_MAX_OUTLINED_CHOICES = 12
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?= )|。")


class _Detail(NamedTuple):
    """How much of a tool to show."""

    description: int  # characters
    parameter_text: int  # characters for each parameter
    depth: int | None = None  # of the schema's outline; None keeps every constraint
    optional: bool = True  # whether optional parameters are named


_DETAILS = (
    _Detail(400, 200),
    _Detail(240, 80),
    _Detail(160, 0),
    _Detail(160, 0, depth=3),
    _Detail(120, 0, depth=1),
    _Detail(80, 0, depth=1, optional=False),
    _Detail(40, 0, depth=0),
)
# The best result is the one most often called, so the others lose this many levels before it loses one.
_HEAD_START = 5


def distil(schema: Schema) -> Schema:
    """A smaller schema that accepts the same values. It is 2020-12, which is what no `$schema` means in MCP."""
    try:
        modern = modernise(schema)
        if not _is_self_contained(modern):
            return schema
        used = _without_unused_definitions(modern)
        return _rewritten(used, _tidy if _depends_on_layout(used) else lambda node: _simplified(_tidy(node)))
    except RecursionError:
        return schema


def fit(tools: list[Json], budget: int) -> list[Json]:
    """Search results, best first, distilled and then cut until they cost at most `budget` tokens.

    A cut one has `"cut": true`, and its schema accepts all that the whole one does. No result is left out, so a
    budget too small for the names and a few words each is exceeded.
    """
    whole = [tool | {"inputSchema": distil(tool["inputSchema"])} for tool in tools]
    if estimate(whole) <= budget:
        return whole
    # Each starts at its barest. Detail is handed back, the most valuable first, wherever there is room for it.
    shown = [_version(tool, len(_DETAILS)) for tool in whole]
    costs = [estimate(tool) for tool in shown]
    outgrown: set[int] = set()
    for rank, level in _by_value(len(whole)):
        if rank not in outgrown:
            fuller = _version(whole[rank], level)
            cost = estimate(fuller)
            if sum(costs) - costs[rank] + cost <= budget:
                shown[rank], costs[rank] = fuller, cost
            else:
                outgrown.add(rank)
    return shown


def _by_value(results: int) -> list[tuple[int, int]]:
    """Every (rank, level), in the order in which it is worth its tokens. Names of required parameters come first."""

    def order(step: tuple[int, int]) -> tuple[float, int]:
        rank, level = step
        essential = level == len(_DETAILS) - 1
        return float("-inf") if essential else -level - _HEAD_START / (rank + 1), rank

    return sorted(((rank, level) for rank in range(results) for level in range(len(_DETAILS))), key=order)


def _version(tool: Json, level: int) -> Json:
    """Level 0 is the whole tool; each further one shows less."""
    if level == 0:
        return tool
    detail = _DETAILS[level - 1]
    try:
        schema = _cut_schema(tool["inputSchema"], detail)
    except RecursionError:
        schema = {"type": "object"}
    cut = tool | {"description": _shortened(tool["description"], detail.description), "inputSchema": schema}
    return tool if cut == tool else cut | {"cut": True}


def _cut_schema(schema: Schema, detail: _Detail) -> Schema:
    if detail.depth is None:
        return _rewritten(schema, lambda node: _with_less_text(node, detail.parameter_text))
    root = modernise(schema)
    outline = _outline(root, root if _is_self_contained(root) else {}, detail.depth)
    if not detail.optional and "properties" in outline:
        required = outline.get("required", ())
        outline["properties"] = {name: item for name, item in outline["properties"].items() if name in required}
    return outline


def _outline(node: Schema | bool | None, root: Schema, depth: int) -> Schema:
    """Names, types and short lists of choices. Leaving out any other keyword can only let more values pass."""
    if isinstance(node, dict) and "$ref" in node and "type" not in node:
        node = resolve(root, node["$ref"])
    if not isinstance(node, dict):
        return {}
    outline: Schema = {keyword: node[keyword] for keyword in ("type", "const") if keyword in node}
    if 0 < len(node.get("enum", ())) <= _MAX_OUTLINED_CHOICES:
        outline["enum"] = node["enum"]
    if depth == 0:
        return outline
    if "properties" in node:
        outline["properties"] = {name: _outline(item, root, depth - 1) for name, item in node["properties"].items()}
    if "required" in node:
        outline["required"] = node["required"]
    if "items" in node and "prefixItems" not in node:
        outline["items"] = _outline(node["items"], root, depth - 1)
    branches = [_outline(branch, root, depth - 1) for branch in node.get("anyOf") or node.get("oneOf", ())]
    if branches and all(branches):
        outline["anyOf"] = [branch for at, branch in enumerate(branches) if branch not in branches[:at]]
    return outline


def _with_less_text(node: Schema, length: int) -> Schema:
    lesser = {keyword: value for keyword, value in node.items() if keyword not in ("description", "examples")}
    if length and isinstance(text := node.get("description"), str):
        lesser["description"] = _shortened(text, length)
    return lesser


def _shortened(text: str, length: int) -> str:
    """Whole sentences where they fill a fair part of the room, else whole words."""
    if len(text) <= length:
        return text
    text = " ".join(text[: length * 4].split())
    if len(text) <= length:
        return text
    end = max((match.end() for match in _SENTENCE_END.finditer(text, 0, length + 1)), default=0)
    return text[:end] if end > length // 4 else (text[:length].rpartition(" ")[0] or text[:length]) + "…"


def _tidy(node: Schema) -> Schema:
    return {
        keyword: value
        for keyword, value in node.items()
        if keyword not in _NOISE and not (keyword in _SAYS_NOTHING and value == _SAYS_NOTHING[keyword])
    }


def _simplified(node: Schema) -> Schema:
    """Without subschemas that allow everything, and with "this or null" written as a list of types."""
    node = {keyword: value for keyword, value in node.items() if value not in _ALLOWS_ALL.get(keyword, ())}
    match node.get("anyOf"):
        case [{"type": str(kind)} as branch, other] if other == {"type": "null"} and kind != "null":
            rest = {keyword: value for keyword, value in node.items() if keyword != "anyOf"}
            if _APPLY_TO_NULL.isdisjoint(branch) and rest.keys() <= {"description", "default", "examples"}:
                return {**branch, "type": [kind, "null"], **rest}
    return node


def _depends_on_layout(schema: Schema) -> bool:
    """Whether moving or removing a subschema could be noticed: by a pointer to it, or by an `unevaluated` keyword."""
    for node in _nodes(schema):
        match _path(node):
            case [] | ["$defs" | "definitions", _] if _UNEVALUATED.isdisjoint(node):
                continue
        return True
    return False


def _is_self_contained(schema: Schema) -> bool:
    """Whether every reference is a plain pointer, from the root, to one of its subschemas."""
    nodes = list(_nodes(schema))
    if any("$dynamicRef" in node or "$recursiveRef" in node for node in nodes):
        return False
    targets = [resolve(schema, node["$ref"]) for node in nodes if "$ref" in node]
    if targets and any("$id" in node or "id" in node for node in nodes[1:]):
        return False
    known = {id(node) for node in nodes}
    return all(isinstance(target, bool) or id(target) in known for target in targets)


def _without_unused_definitions(schema: Schema) -> Schema:
    body = {keyword: value for keyword, value in schema.items() if keyword not in _DEFINITIONS}
    used: dict[str, Schema] = {keyword: {} for keyword in _DEFINITIONS}
    pending = [body]
    while pending:
        for node in _nodes(pending.pop()):
            match _path(node):
                case [keyword, name, *_] if keyword in used and name not in used[keyword]:
                    used[keyword][name] = schema[keyword][name]
                    pending.append(schema[keyword][name])
    return body | {keyword: definitions for keyword, definitions in used.items() if definitions}


def _path(node: Schema) -> list[str]:
    """The steps from the root to what its `$ref` points at, if it has one."""
    return [step.replace("~1", "/").replace("~0", "~") for step in unquote(node.get("$ref", "#")).split("/")[1:]]


def _nodes(node: object) -> Iterator[Schema]:
    """A schema and all its subschemas, but nothing that only looks like one, such as a `default`."""
    if isinstance(node, dict):
        yield node
        for keyword, value in node.items():
            if keyword in _ONE_SCHEMA:
                yield from _nodes(value)
            elif keyword in _SCHEMA_LISTS or keyword in _SCHEMA_MAPS:
                for item in value.values() if isinstance(value, dict) else value:
                    yield from _nodes(item)


def _rewritten(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to each subschema, innermost first."""

    def visit(item: object) -> object:
        return _rewritten(item, change) if isinstance(item, dict) else item

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _ONE_SCHEMA:
            copy[keyword] = visit(value)
        elif keyword in _SCHEMA_LISTS and isinstance(value, list):
            copy[keyword] = [visit(item) for item in value]
        elif keyword in _SCHEMA_MAPS and isinstance(value, dict):
            copy[keyword] = {name: visit(item) for name, item in value.items()}
    return change(copy)
