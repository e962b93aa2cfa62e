"""Translates the schemas of any OpenAPI version into JSON Schema, each reference's target only once."""

import json
from collections.abc import Callable
from functools import reduce
from typing import Any

from pcmcp.catalog.dialects import Schema
from pcmcp_autoweb.openapi.nodes import Node, mapping, sequence, text, texts
from pcmcp_autoweb.openapi.references import Documents
from pcmcp_autoweb.openapi.wording import plain

_ONE_SCHEMA = {"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"}
_ONE_SCHEMA |= {"additionalItems", "unevaluatedItems", "unevaluatedProperties"}
_SCHEMA_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems", "items"}
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_ANNOTATIONS = {"description", "default", "deprecated", "readOnly", "format", "contentEncoding", "contentMediaType"}
_BOUNDS = {end + what for end in ("min", "max") for what in ("imum", "Length", "Items", "Properties", "Contains")}
_CONSTRAINTS = {"$ref", "type", "enum", "const", "pattern", "required", "dependentRequired", "uniqueItems"}
_CONSTRAINTS |= {*_BOUNDS, "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_NESTING = _ONE_SCHEMA | _SCHEMA_LISTS | _SCHEMA_MAPS
_KEPT = _NESTING | _ANNOTATIONS | _CONSTRAINTS
_REJECTS_NULL_REGARDLESS = {"$ref", "allOf", "anyOf", "oneOf", "const"}


def map_subschemas(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy with each direct subschema changed. Values such as a `default` are data, and are left alone."""
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword not in _NESTING:
            continue
        if isinstance(value, list) and keyword in _SCHEMA_LISTS:
            copy[keyword] = [change(item) for item in value]
        elif isinstance(value, dict) and keyword in _SCHEMA_MAPS:
            copy[keyword] = {name: change(item) for name, item in value.items()}
        elif isinstance(value, dict | bool) and keyword in _ONE_SCHEMA:
            copy[keyword] = value if isinstance(value, bool) else change(value)
        else:
            del copy[keyword]
    return copy


class Schemas:
    """A translated schema keeps its `$ref`s as the document wrote them; `target` gives their translations."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._targets: dict[str, Schema] = {}
        self._unfinished: set[str] = set()

    def translate(self, node: object) -> Schema:
        if not isinstance(node, dict):
            return {"not": {}} if node is False else {}
        schema = map_subschemas(_respelt(node), self.translate)
        if "oneOf" in schema and "anyOf" not in schema:
            # Documents often write `oneOf` over branches that overlap, which would refuse calls that the server takes.
            schema["anyOf"] = schema.pop("oneOf")
        if "anyOf" in schema and "discriminator" in node:
            schema["anyOf"] = [_tagged(branch, mapping(node["discriminator"])) for branch in schema["anyOf"]]
        if "allOf" in schema:
            schema = self._without_all_of(schema)
        return _or_null(schema) if node.get("nullable") is True or node.get("x-nullable") is True else schema

    def target(self, reference: str) -> Schema:
        if reference not in self._targets:
            self._unfinished.add(reference)
            try:
                self._targets[reference] = self.translate(self._documents.target(reference))
            finally:
                self._unfinished.discard(reference)
        return self._targets[reference]

    def opened(self, schema: Schema) -> Schema:
        """With its target in place of a reference at the top, unless that is part of a cycle."""
        seen = set(self._unfinished)
        while (reference := schema.get("$ref")) is not None and reference not in seen:
            seen.add(reference)
            schema = intersect(self.target(reference), _without(schema, "$ref"))
        return schema

    def _without_all_of(self, schema: Schema) -> Schema:
        parts = [*schema["allOf"], _without(schema, "allOf")]
        # With only annotations beside it, which is the 3.0 way to describe a reference, it stays a reference.
        if sum(not part.keys() <= _ANNOTATIONS for part in parts) > 1:
            parts = [self._as_parent(self.opened(part)) for part in parts]
        return reduce(intersect, parts)

    def _as_parent(self, schema: Schema) -> Schema:
        """A Cat is all of a Pet, which is any of a Cat and a Dog: a circle on which validators never return."""
        lists_heir = any(branch.get("$ref") in self._unfinished for branch in schema.get("anyOf", ()))
        return _without(schema, "anyOf") if lists_heir else schema


def intersect(first: Schema, second: Schema) -> Schema:
    """One schema for both, with `allOf` only for the keywords that clash. The second's annotations win."""
    merged = first | second
    clashes = {}
    for keyword, earlier in first.items():
        if keyword not in second or keyword in _ANNOTATIONS or earlier is (later := second[keyword]):
            continue
        if keyword == "properties":
            merged[keyword] = earlier | {name: _both(earlier.get(name), item) for name, item in later.items()}
        elif keyword in ("required", "allOf"):
            merged[keyword] = list({_identity(item): item for item in (*earlier, *later)}.values())
        elif keyword in _NESTING or earlier != later:
            clashes[keyword] = earlier
    return merged | {"allOf": [*merged.get("allOf", ()), clashes]} if clashes else merged


def _both(first: Schema | None, second: Schema) -> Schema:
    if first is None or first is second:
        return second
    # Merging nested objects too could take exponential time, as references let them share their parts.
    return {"allOf": [first, second]} if "properties" in first and "properties" in second else intersect(first, second)


def _identity(item: object) -> object:
    return item if isinstance(item, str) else id(item)


def _without(schema: Schema, keyword: str) -> Schema:
    return {key: value for key, value in schema.items() if key != keyword}


def _respelt(node: Node) -> Schema:
    schema = {keyword: value for keyword, value in node.items() if keyword in _KEPT}
    if "description" in schema:
        schema["description"] = plain(schema["description"])
    if "required" in schema:
        schema["required"] = texts(schema["required"])
    if schema.get("type") == "file":
        schema |= {"type": "string", "format": "binary"}
    # YAML makes it easy to forget the quotes in `type: [string, null]` and in `enum: [1, 2]`.
    if isinstance(schema.get("type"), list):
        schema["type"] = ["null" if kind is None else kind for kind in schema["type"]]
    if schema.get("type") == "string" and "enum" in schema:
        schema["enum"] = [json.dumps(v) if isinstance(v, int | float) else v for v in sequence(schema["enum"])]
    if not isinstance(schema.get("$ref", ""), str):
        del schema["$ref"]
    for keyword in ("description", "required", "enum", "deprecated", "allOf", "anyOf", "oneOf"):
        if keyword in schema and not schema[keyword]:
            del schema[keyword]
    return schema


def _tagged(branch: Schema, discriminator: Node) -> Schema:
    """A branch that says which value of the discriminator selects it, which JSON Schema would not otherwise know."""
    name, reference = text(discriminator.get("propertyName")), branch.get("$ref")
    if not name or reference is None:
        return branch
    title = reference.rpartition("/")[2]
    targets = mapping(discriminator.get("mapping")).items()  # each a reference or a schema's name
    values = [value for value, target in targets if text(target).rpartition("/")[2] == title]
    # Without a mapping the value should be the schema's name, but too many APIs differ to insist on that.
    tag = {"enum": values} if values else {"examples": [title]}
    return intersect(branch, {"properties": {name: tag}, "required": [name]})


def _or_null(schema: Schema) -> Schema:
    if not _REJECTS_NULL_REGARDLESS.isdisjoint(schema):
        notes = {keyword: value for keyword, value in schema.items() if keyword in _ANNOTATIONS}
        rest = {keyword: value for keyword, value in schema.items() if keyword not in notes}
        return notes | {"anyOf": [*(rest["anyOf"] if rest.keys() == {"anyOf"} else [rest]), {"type": "null"}]}
    if isinstance(kind := schema.get("type"), str) and kind != "null":
        schema = schema | {"type": [kind, "null"]}
    if isinstance(values := schema.get("enum"), list) and None not in values:
        schema = schema | {"enum": [*values, None]}
    return schema
