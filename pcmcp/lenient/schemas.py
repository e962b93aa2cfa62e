"""What a JSON Schema says of a value's type and members. A schema that makes no sense says nothing."""

from functools import cached_property
from typing import Any

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_MOST_PARTS = 64


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "null")


class Schema:
    """One place in a schema, with its references followed and its alternatives pooled."""

    def __init__(self, root: Any, nodes: list[Any] | None = None) -> None:
        self._root = root
        self._parts: list[dict[str, Any]] = []
        self._open = False  # some alternative admits any type
        pending = [root] if nodes is None else nodes
        while pending and len(self._parts) < _MOST_PARTS:
            node = pending.pop()
            if isinstance(node, dict) and not any(node is part for part in self._parts):
                self._parts.append(node)
                choices = [*_list(node, "anyOf"), *_list(node, "oneOf")]
                self._open |= any(choice in (True, {}) for choice in choices)
                referred = self._referred(node.get("$ref"))
                self._open |= "$ref" in node and referred is None
                pending += [*choices, *_list(node, "allOf"), referred]

    @cached_property
    def types(self) -> frozenset[str]:
        """Empty if any type will do."""
        types: set[str] = set()
        for part in self._parts:
            named = part.get("type")
            types.update(name.lower() for name in (named if isinstance(named, list) else [named]) if type(name) is str)
            if named is None:
                types.update(map(type_of, _choices(part)))
                types.update(kind for key, kind in (("properties", "object"), ("items", "array")) if key in part)
        types &= {*_TYPES.values(), "null"}
        if types and any(part.get("nullable") is True for part in self._parts):
            types.add("null")
        return frozenset(() if self._open else types)

    @cached_property
    def properties(self) -> list[str]:
        return list(dict.fromkeys(key for part in self._parts for key in _dict(part, "properties")))

    @property
    def required(self) -> list[Any]:
        return [key for part in self._parts for key in _list(part, "required")]

    @property
    def closed(self) -> bool:
        return any(part.get("additionalProperties") is False for part in self._parts) and not self._patterned

    @property
    def choices(self) -> list[Any]:
        """The only values allowed, where they are listed."""
        if any(part.get("type") not in (None, "null") and not _choices(part) for part in self._parts):
            return []
        return [choice for part in self._parts for choice in _choices(part)]

    def admits(self, value: Any) -> bool:
        """By type alone."""
        kind = type_of(value)
        return not self.types or kind in self.types or (kind == "integer" and "number" in self.types)

    def member(self, key: str) -> "Schema":
        declared = [part["properties"][key] for part in self._parts if key in _dict(part, "properties")]
        others = [] if declared or self._patterned else [part.get("additionalProperties") for part in self._parts]
        return Schema(self._root, declared or others)

    def item(self, index: int) -> "Schema":
        nodes = []
        for part in self._parts:
            leading = _list(part, "prefixItems") or _list(part, "items")
            nodes.append(leading[index] if index < len(leading) else part.get("items"))
        return Schema(self._root, nodes)

    @property
    def _patterned(self) -> bool:
        return any("patternProperties" in part for part in self._parts)

    def _referred(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        node = self._root
        for step in reference.split("/")[1:]:
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node


def _choices(part: dict[str, Any]) -> list[Any]:
    return [part["const"]] if "const" in part else _list(part, "enum")


def _list(node: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := node.get(key), list) else []


def _dict(node: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := node.get(key), dict) else {}
