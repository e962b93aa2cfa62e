"""Rewrites a JSON Schema of any draft, however badly written, as a sound 2020-12 one. No I/O."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

Schema = dict[str, Any]
Place = tuple[str, ...]

NOT_ASSERTED = frozenset({"format", "contentEncoding", "contentMediaType"})


def _is(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def _is_type(value: Any) -> bool:
    return value in _TYPES or (bool(value) and value == [name for name in names_in(value) if name in _TYPES])


_TYPES = ("string", "object", "array", "integer", "number", "boolean", "null")
_DRAFTS = {"draft-03": 4, "draft-04": 4, "draft-06": 6, "draft-07": 7}
_INTRODUCED_IN = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("prefixItems", "unevaluatedItems", "unevaluatedProperties", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("dependentRequired", "dependentSchemas"), 2019),
}
_ONE_SCHEMA = {"items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"}
_ONE_SCHEMA |= {"unevaluatedItems", "unevaluatedProperties", "contentSchema"}
_SCHEMA_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_ANNOTATIONS = {
    **dict.fromkeys(("$schema", "$id", "$comment", "title", "description", *NOT_ASSERTED), _is(str)),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly"), _is(bool)),
    **dict.fromkeys(("$defs", "definitions"), _is(dict)),
    "examples": _is(list),
}
_WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_ONE_SCHEMA, _is(dict, bool)),
    **dict.fromkeys(SCHEMA_MAPS, _is(dict)),
    **dict.fromkeys((*_SCHEMA_LISTS, "enum"), lambda value: isinstance(value, list) and bool(value)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is(int, float)),
    **dict.fromkeys(
        (end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")),
        lambda value: type(value) in (int, float) and value >= 0 and value % 1 == 0,
    ),
    **dict.fromkeys(("$ref", "pattern"), _is(str)),
    **_ANNOTATIONS,
    "type": _is_type,
    "const": lambda _: True,
    "required": _is(list),
    "uniqueItems": _is(bool),
    "multipleOf": lambda value: type(value) in (int, float) and value > 0,
    "dependentRequired": lambda value: isinstance(value, dict) and all(v == names_in(v) for v in value.values()),
}
_LEGACY = {"items", "additionalItems", "dependencies", "exclusiveMinimum", "exclusiveMaximum"}
# Leaving out a constraint that these depend on could make them reject more, not less. So could `oneOf`.
_NOT_MONOTONE = {"not", "if", "then", "else", "maxContains", "unevaluatedItems", "unevaluatedProperties"}
# Some client's validator fails to compile these, or confuses two tools over them.
_UNPORTABLE = {"id", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$async", "$vocabulary"}
_UNPORTABLE |= {f"format{exclusive}{end}" for exclusive in ("", "Exclusive") for end in ("Minimum", "Maximum")}
_ESCAPE = r"\\(?:[dDwWsSbBfnrtv^$\\.*+?()\[\]{}|/]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})"
_COMMON_REGEX = (  # the syntax that Python shares with ECMAScript's strict Unicode mode
    rf"(?>{_ESCAPE}|\[\^?(?:(?!--|&&|~~|\|\|)(?:{_ESCAPE}|\\-|[^\\\[\]]))+\]"
    r"|\((?!\?)|\(\?:|\(\?<?[=!](?![^()]*\)[*+?{])"
    r"|(?:[*+?]|\{\d+(?:,\d*)?\})(?!\+)|[^\\\[\]{}(*+?])*+"
)


def modernise(schema: Schema, *, portable: bool = False, at: Place = ()) -> Schema:
    """A well-formed 2020-12 copy that accepts all that `schema` does, and where it can no more.

    `portable` also leaves out what some validator cannot compile. `at` is where in a larger schema the copy will go.
    """
    exact = _Rewrite(schema, portable, at, loose=False)
    return _Rewrite(schema, portable, at, loose=True).result if exact.lost_something else exact.result


def resolve(root: Schema, reference: object) -> Any:
    """What a `$ref` of the form `#/a/b` points at, or `None`."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    node: Any = root
    for token in unquote(reference).split("/")[1:]:
        members = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
        node = members.get(token.replace("~1", "/").replace("~0", "~")) if isinstance(members, dict) else None
    return node


class _Rewrite:
    """One pass over a schema. A `loose` one also drops what a lost constraint could have made stricter."""

    def __init__(self, root: Schema, portable: bool, at: Place, *, loose: bool) -> None:
        self.root, self.portable, self.loose = root, portable, loose
        self.draft = next((number for name, number in _DRAFTS.items() if name in str(root.get("$schema"))), 2020)
        self.lost_something = False
        self.places: dict[int, Place] = {}  # where each subschema, by identity, ends up
        self.referrers: list[Schema] = []
        self.result: Schema = self._copy(root, at)
        for referrer in self.referrers:
            self._repoint(referrer, at)

    def _copy(self, node: object, at: Place) -> Any:
        self.places[id(node)] = at
        if not isinstance(node, dict):
            self.lost_something |= not isinstance(node, bool)
            return node if isinstance(node, bool) else {}
        copy: Schema = {}
        for keyword, value in self._respell(node).items():
            if keyword in _WELL_FORMED and not _WELL_FORMED[keyword](value):
                self.lost_something |= keyword not in _ANNOTATIONS
            elif keyword in SCHEMA_MAPS:
                copy[keyword] = {name: self._copy(item, (*at, keyword, name)) for name, item in value.items()}
            elif keyword in _SCHEMA_LISTS:
                copy[keyword] = [self._copy(item, (*at, keyword, str(index))) for index, item in enumerate(value)]
            elif keyword in _ONE_SCHEMA:
                copy[keyword] = self._copy(value, (*at, keyword))
            else:
                copy[keyword] = names_in(value) if keyword == "required" else value
        if "$ref" in copy:
            self.referrers.append(copy)
        return copy

    def _respell(self, node: Schema) -> Schema:
        if self.draft <= 7 and "$ref" in node:  # which used to hide its siblings
            node = {k: v for k, v in node.items() if k == "$ref" or k in _ANNOTATIONS or k not in _WELL_FORMED}
            node.pop("dependencies", None)
        if self.draft <= 7 and not node.keys().isdisjoint(_INTRODUCED_IN):
            node = {k: v for k, v in node.items() if _INTRODUCED_IN.get(k, 0) <= self.draft}
        if not _LEGACY.isdisjoint(node):
            # To a draft-07 validator, `items` beside `prefixItems` would govern the whole array.
            node = _without_legacy(node, tail="unevaluatedItems" if self.portable else "items")
        if self.portable:
            node = self._portable(node)
        if self.loose:
            node = {"anyOf" if k == "oneOf" else k: v for k, v in node.items() if k not in _NOT_MONOTONE}
        return node

    def _portable(self, node: Schema) -> Schema:
        lost = node.keys() & {"$dynamicRef", "$recursiveRef"}
        if "pattern" in node and not _is_common_regex(str(node["pattern"])):
            lost.add("pattern")
        if isinstance(patterns := node.get("patternProperties"), dict) and not all(map(_is_common_regex, patterns)):
            lost |= {"patternProperties", "additionalProperties"}
        self.lost_something |= bool(lost)
        if node.get("nullable") is not True or not _is_type(node.get("type")):
            lost.add("nullable")
        if node.get("$schema") != "https://json-schema.org/draft/2020-12/schema":
            lost.add("$schema")
        return {k: v for k, v in node.items() if k not in lost and k not in _UNPORTABLE}

    def _repoint(self, referrer: Schema, at: Place) -> None:
        reference = referrer["$ref"]
        target = resolve(self.root, reference)
        if isinstance(target, dict | bool) and id(target) in self.places and not self._leads_nowhere(target):
            if self.portable or at or resolve(self.result, reference) is None:
                referrer["$ref"] = _pointer(self.places[id(target)])
        elif self.portable or (reference.startswith("#/") and resolve(self.result, reference) is None):
            del referrer["$ref"]
            self.lost_something = True
        elif reference.startswith("#/"):
            referrer["$ref"] = _pointer(at) + reference[1:]

    def _leads_nowhere(self, target: object) -> bool:
        """Whether it is a reference to a reference, and so on in a circle."""
        for _ in range(32):
            if not isinstance(target, dict) or "$ref" not in target:
                return False
            target = resolve(self.root, target["$ref"])
        return True


def _without_legacy(node: Schema, tail: str) -> Schema:
    node = dict(node)
    rest = node.pop("additionalItems", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        node |= {} if rest is None else {tail: rest}
    if isinstance(dependencies := node.pop("dependencies", None), dict):
        lists = {name: item for name, item in dependencies.items() if isinstance(item, list)}
        schemas = {name: item for name, item in dependencies.items() if name not in lists}
        node |= {k: v for k, v in (("dependentRequired", lists), ("dependentSchemas", schemas)) if v}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    return node


def names_in(value: object) -> list[str]:
    return list(dict.fromkeys(name for name in value if isinstance(name, str))) if isinstance(value, list) else []


def _pointer(place: Place) -> str:
    return "#" + "".join("/" + quote(token.replace("~", "~0").replace("/", "~1"), safe="$") for token in place)


@lru_cache(maxsize=1024)
def _is_common_regex(pattern: str) -> bool:
    try:
        return bool(re.fullmatch(_COMMON_REGEX, pattern) and re.compile(pattern))
    except (re.error, OverflowError):
        return False
