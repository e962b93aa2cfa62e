"""Repairs definitions for hosts, many of which reject a whole list over one odd tool, prompt or resource."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from pcmcp.catalog.dialects import Schema, modernise, resolve

Rules = Mapping[str, Callable[[Any], bool]]


def _is(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


# What the official clients demand of each optional field. The TypeScript one takes no null.
_DESCRIBED: Rules = {"title": _is(str), "description": _is(str), "icons": _is(list), "_meta": _is(dict)}
_TOOL: Rules = {**_DESCRIBED, **dict.fromkeys(("annotations", "execution", "outputSchema"), _is(dict))}
_PROMPT: Rules = {**_DESCRIBED, "arguments": _is(list)}
_PROMPT_ARGUMENT: Rules = {**_DESCRIBED, "required": _is(bool)}
_RESOURCE: Rules = {**_DESCRIBED, "mimeType": _is(str), "size": _is(int), "annotations": _is(dict)}
_RESOURCE_ANNOTATIONS: Rules = {
    "audience": lambda value: isinstance(value, list) and all(role in ("user", "assistant") for role in value),
    "priority": lambda value: type(value) in (int, float) and 0 <= value <= 1,
    "lastModified": _is(str),
}
_SECTIONS: Mapping[str, Rules] = {
    "annotations": {
        **dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), _is(bool)),
        "title": _is(str),
    },
    "execution": {"taskSupport": lambda value: value in ("forbidden", "optional", "required")},
}
_ICON: Rules = {
    "mimeType": _is(str),
    "sizes": _is_strings,
    "theme": lambda value: value in ("light", "dark"),
}

_CHOICES = {"oneOf": "exactly one", "anyOf": "at least one"}
_COMBINATORS = frozenset({"allOf", *_CHOICES})
# A reference may lead under an unknown keyword, where nothing has been repaired.
_MERGEABLE: Rules = {
    **dict.fromkeys(_COMBINATORS, lambda value: isinstance(value, list) and bool(value)),
    "properties": lambda value: isinstance(value, dict) and all(isinstance(v, dict | bool) for v in value.values()),
    "required": _is_strings,
}
_REFERENCE_INTO_BODY = re.compile(rb'"\$ref":"#(?!/\$defs/|/definitions/)[/"]')
_MAX_BRANCHES = 256  # references let a small schema stand for a huge one


def host_safe(tool: object) -> dict[str, Any]:
    """The tool as hosts will accept it: the same object if they already do, else a repaired copy.

    Every call that was valid stays valid. Raises `ValueError` if the tool cannot be served at all.
    """
    if not isinstance(tool, dict):
        raise ValueError("it is not an object")
    if not isinstance(tool.get("name"), str) or not tool["name"]:
        raise ValueError("it has no name")
    try:
        before = msgspec.json.encode(tool)
        repaired = _repair(msgspec.json.decode(before))
    except (TypeError, UnicodeError) as error:
        raise ValueError("it is not valid JSON") from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    return tool if msgspec.json.encode(repaired) == before else repaired


def host_safe_prompt(original: dict[str, Any]) -> dict[str, Any]:
    prompt = _described(original, _PROMPT)
    if "arguments" in prompt:
        prompt["arguments"] = _each_with("name", prompt["arguments"], _PROMPT_ARGUMENT)
    return prompt


def host_safe_resource(original: dict[str, Any]) -> dict[str, Any]:
    """Or a resource template."""
    resource = _described(original, _RESOURCE)
    if "annotations" in resource:
        resource["annotations"] = _conforming(resource["annotations"], _RESOURCE_ANNOTATIONS)
    return resource


def _repair(original: dict[str, Any]) -> dict[str, Any]:
    tool = _described(original, _TOOL)
    for section in _SECTIONS.keys() & tool.keys():
        tool[section] = _conforming(tool[section], _SECTIONS[section])

    tool["inputSchema"], constraints = _input_schema(tool.get("inputSchema"))
    if constraints:
        tool["description"] = "\n\n".join(filter(None, (tool.get("description"), *constraints)))

    if "outputSchema" in tool:
        tool["outputSchema"] = _output_schema(tool["outputSchema"])
        if tool["outputSchema"] is None:
            del tool["outputSchema"]
    return tool


def _described(original: dict[str, Any], rules: Rules) -> dict[str, Any]:
    item = _conforming(original, rules)
    if "icons" in item:
        item["icons"] = _each_with("src", item["icons"], _ICON)
    return item


def _each_with(key: str, items: list[Any], rules: Rules) -> list[dict[str, Any]]:
    return [_conforming(item, rules) for item in items if isinstance(item, dict) and isinstance(item.get(key), str)]


def _conforming(members: dict[str, Any], rules: Rules) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key not in rules or rules[key](value)}


def _input_schema(original: object) -> tuple[Schema, list[str]]:
    """The schema to list, and in words the constraints that it no longer states."""
    if not isinstance(original, dict):
        return {"type": "object", "properties": {}}, []
    schema = modernise(original)
    constraints: list[str] = []
    # Forcing the type on a schema that refers to itself would force it on nested values too.
    retyped = schema.get("type") != "object" and ("$ref" in schema or _refers_into_body(schema))
    if retyped or not _COMBINATORS.isdisjoint(schema):
        schema.pop("$schema", None)
        schema, constraints = _flatten(schema)
    elif schema != original:
        schema.pop("$schema", None)  # whatever it was, it is 2020-12 now
    return _object_schema(schema), constraints


def _output_schema(original: Schema) -> Schema | None:
    """The TypeScript client compiles this as it lists the tools. `None` if results need not be objects."""
    schema = modernise(original, portable=True)
    shape = resolve(schema, schema.get("$ref")) or schema
    implied = shape.get("type", "object" if "properties" in shape else None) if isinstance(shape, dict) else None
    return _object_schema(schema) if schema.get("type", implied) == "object" else None


def _object_schema(schema: Schema) -> Schema:
    """Clients want `type: object` at the top, and an object, not `true` or `false`, for each property there."""
    schema["type"] = "object"
    for name, value in schema.get("properties", {}).items():
        if isinstance(value, bool):
            schema["properties"][name] = {} if value else {"not": {}}
    return schema


class _Shape(NamedTuple):
    """What holds for every object that a schema accepts."""

    properties: dict[str, Any]
    required: list[str]
    closed: bool
    """Whether it has no properties but these."""
    constraints: list[str]


def _flatten(schema: Schema) -> tuple[Schema, list[str]]:
    """Merges the top-level branches into one object that accepts whatever any of them did."""
    aside: Schema = {}
    if _refers_into_body(schema):  # which is about to change, so the references get a copy of it as it is
        schema = modernise(schema, at=("$defs", "unflattened"))
        schema.pop("$id", None)
        aside = {"$defs": {"unflattened": schema}}

    shape = _Merger(aside or schema).shape(schema)
    flat = {k: v for k, v in schema.items() if k not in {*_COMBINATORS, "$ref", "unevaluatedProperties"}}
    flat["properties"] = shape.properties
    if shape.required:
        flat["required"] = shape.required
    if shape.closed:
        flat["additionalProperties"] = False
    return flat | aside, shape.constraints


def _refers_into_body(schema: Schema) -> bool:
    return _REFERENCE_INTO_BODY.search(msgspec.json.encode(schema)) is not None


class _Merger:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self.branches_left = _MAX_BRANCHES

    def shape(self, schema: object, inside: tuple[int, ...] = ()) -> _Shape:
        self.branches_left -= 1
        if not isinstance(schema, dict) or self.branches_left < 0 or id(schema) in inside:
            return _Shape({}, [], False, [])
        inside = (*inside, id(schema))
        schema = _conforming(schema, _MERGEABLE)
        closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
        parts = [_Shape(schema.get("properties", {}), schema.get("required", []), closed, [])]
        if "$ref" in schema:
            parts.append(self.shape(resolve(self.root, schema["$ref"]), inside))
        parts += [self.shape(branch, inside) for branch in schema.get("allOf", ())]
        for keyword, how_many in _CHOICES.items():
            if keyword in schema:
                parts.append(_either([self.shape(branch, inside) for branch in schema[keyword]], how_many))
        return _all_of(parts)


def _all_of(parts: list[_Shape]) -> _Shape:
    properties: dict[str, Any] = {}
    for part in parts:
        # Each declaration of a property holds by itself, so the first that says anything will do.
        properties |= {name: value for name, value in part.properties.items() if properties.get(name, {}) in ({}, True)}
    required = dict.fromkeys(name for part in parts for name in part.required)
    constraints = dict.fromkeys(constraint for part in parts for constraint in part.constraints)
    return _Shape(properties, list(required), any(part.closed for part in parts), list(constraints))


def _either(branches: list[_Shape], how_many: str) -> _Shape:
    properties = {}
    for name in dict.fromkeys(name for branch in branches for name in branch.properties):
        # An open branch that does not mention the property lets it be anything.
        options = [b.properties.get(name, {}) for b in branches if name in b.properties or not b.closed]
        distinct = list({json.dumps(option): option for option in options}.values())
        properties[name] = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
    required = [name for name in branches[0].required if all(name in branch.required for branch in branches)]
    forms = " or ".join(f"({_outline(branch)})" for branch in branches)
    constraints = [f"The arguments must fit {how_many} of these forms: {forms}."] if len(branches) > 1 else []
    return _Shape(properties, required, all(branch.closed for branch in branches), constraints)


def _outline(branch: _Shape) -> str:
    """Such as `kind="file", path, optional encoding`."""
    terms = [
        f"{'' if name in branch.required else 'optional '}{name}{_fixed_value(branch.properties.get(name))}"
        for name in dict.fromkeys((*branch.properties, *branch.required))
    ]
    return ", ".join(terms) or ("no arguments" if branch.closed else "any arguments")


def _fixed_value(schema: object) -> str:
    match schema:
        case {"const": value} | {"enum": [value]}:
            return f"={json.dumps(value, ensure_ascii=False)}"
    return ""
