"""Makes up a call from a tool's schema alone, as a model would have to."""

import math
import re
import string
from functools import cache, reduce
from typing import Any

from hypothesis import Phase, find, settings, strategies
from pcmcp_autoweb.openapi.model import Operation

from pcmcp.catalog.dialects import Schema, resolve

_FULL_DEPTH = 5  # below it, little more than what is required
_MAX_DEPTH = 9  # where cycles end
_TEXT = "a b&c=é+%"
_TEXT_BY_PLACE = {"path": "a b&c", "header": "a b&c", "cookie": "abc"}
_FORMATS = {
    "byte": "YWJj",
    "date": "2026-01-02",
    "date-time": "2026-01-02T03:04:05Z",
    "email": "a@example.com",
    "uri": "https://example.com/a?b=c&d",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}


def call_for(operation: Operation, *, full: bool) -> dict[str, Any]:
    """With every argument, or with only those required."""
    schema = operation.schema
    places = {parameter.argument: parameter.place for parameter in operation.parameters}
    return {
        # An object in the path cannot be empty.
        name: _Maker(schema, _TEXT_BY_PLACE.get(places.get(name, ""), _TEXT), full or name in places).value(item, 1)
        for name, item in schema["properties"].items()
        if full or name in schema.get("required", ())
    }


class _Maker:
    def __init__(self, root: Schema, text: str, full: bool) -> None:
        self._root, self._text, self._full = root, text, full

    def value(self, schema: Schema, depth: int, variant: int = 0) -> Any:
        schema = self._one_branch(schema)
        if "const" in schema:
            return schema["const"]
        if choices := [choice for choice in schema.get("enum") or schema.get("examples", ()) if choice is not None]:
            return choices[variant % len(choices)]
        kinds = schema.get("type") or (
            "object" if "properties" in schema else "array" if "items" in schema else "string"
        )
        kind = kinds if isinstance(kinds, str) else min(kinds, key="null".__eq__)
        return getattr(self, f"_{kind}")(schema, depth, variant)

    def _one_branch(self, schema: Schema) -> Schema:
        flat = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}
        parts = [*schema.get("allOf", ()), *([resolve(self._root, schema["$ref"])] if "$ref" in schema else ())]
        for keyword in schema.keys() & {"anyOf", "oneOf"}:
            branches = [branch for branch in schema[keyword] if branch.get("type") != "null"] or schema[keyword]
            all_constant = all("const" in branch for branch in branches)
            parts.append({"enum": [branch["const"] for branch in branches]} if all_constant else branches[0])
        return reduce(_both, map(self._one_branch, parts), flat)

    def _object(self, schema: Schema, depth: int, variant: int) -> dict[str, Any]:
        properties = schema.get("properties", {})
        if "base64" in properties:
            return {"filename": "a.txt", "content": "abc"}
        optional = list(properties) or (["key"] if schema.get("additionalProperties") else [])
        names = list(schema.get("required", ()))
        if self._full and depth < _FULL_DEPTH:
            names += optional
        elif not names and depth < _MAX_DEPTH:
            names = optional[:1]  # a form cannot hold an empty object
        more = schema.get("additionalProperties")
        other = more if isinstance(more, dict) else {}
        return {name: self.value(properties.get(name, other), depth + 1, variant) for name in names}

    def _array(self, schema: Schema, depth: int, _variant: int) -> list[Any]:
        length = max(schema.get("minItems", 0), min(schema.get("maxItems", 2), 2 if depth < _MAX_DEPTH else 0))
        items = [self.value(schema.get("items", {}), depth + 1, index) for index in range(length)]
        return [item for i, item in enumerate(items) if item not in items[:i]] if schema.get("uniqueItems") else items

    def _string(self, schema: Schema, _depth: int, variant: int) -> str:
        shortest, longest = schema.get("minLength", 0), schema.get("maxLength", 1000)
        if "pattern" in schema:
            return _matching(schema["pattern"], shortest, longest, variant)
        return _FORMATS.get(schema.get("format", "")) or f"{variant}{self._text}".ljust(shortest, "x")[:longest]

    def _integer(self, schema: Schema, _depth: int, variant: int) -> int:
        lowest = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 1)
        return int(min(max(lowest, 7 + variant), schema.get("maximum", math.inf)))

    def _number(self, schema: Schema, depth: int, variant: int) -> float:
        return min(self._integer(schema, depth, variant) + 0.5, schema.get("maximum", math.inf))

    def _boolean(self, *_: object) -> bool:
        return True

    def _null(self, *_: object) -> None:
        return None


def _both(first: Schema, second: Schema) -> Schema:
    merged = second | first
    if "enum" in first and "enum" in second:
        merged["enum"] = [choice for choice in first["enum"] if choice in second["enum"]]
    if "required" in merged:
        merged["required"] = [*first.get("required", ()), *second.get("required", ())]
    if "properties" in merged:
        sides = [side.get("properties", {}) for side in (first, second)]
        merged["properties"] = {n: {"allOf": [side[n] for side in sides if n in side]} for n in sides[0] | sides[1]}
    return merged


@cache
def _matching(pattern: str, shortest: int, longest: int, variant: int) -> str:
    earlier = {_matching(pattern, shortest, longest, other) for other in range(variant)}
    texts = strategies.from_regex(re.compile(pattern, re.ASCII), fullmatch=True, alphabet=string.printable[:95])
    quick = settings(derandomize=True, database=None, max_examples=2000, phases=[Phase.generate])
    return find(texts, lambda text: max(shortest, 1) <= len(text) <= longest and text not in earlier, settings=quick)
