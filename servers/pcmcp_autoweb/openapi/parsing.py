"""Bytes of JSON or YAML as JSON values, within bounds.

PyYAML's own loader is several times slower, has no bound on nesting or aliases, and reads `no` as False.
"""

import codecs
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml
from pcmcp_net.messages import WebError

from pcmcp_autoweb.openapi.nodes import Node

MAX_NESTING = 128
MAX_ALIASED_VALUES = 1_000_000

_TOO_DEEP = f"The document is nested more than {MAX_NESTING} levels deep."
_CHARACTERS_PER_VALUE = 64  # long text counts as several values, since an alias can repeat it
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_VERSION_KEYS = ("openapi", "swagger")
_JSON_START = re.compile(r"\s*[{\[]")
_VERSION = r"""["']?(?:openapi|swagger)["']?\s{0,8}:\s{0,32}["']?\d"""
_JSON_VERSION = re.compile(r"[{,]\s{0,32}" + _VERSION)
_YAML_VERSION = re.compile("^" + _VERSION, re.MULTILINE)
_MARKUP = re.compile(r"\s*<")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,63})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NOT_FOR_YAML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_document(body: bytes) -> Node | None:
    """The document, or `None` if this is something else. Raises `WebError` if it is a broken one."""
    source = _decode(body)
    if _MARKUP.match(source) or not (_JSON_VERSION if _JSON_START.match(source) else _YAML_VERSION).search(source):
        return None
    tree = _parse(source)
    declares = isinstance(tree, dict) and any(isinstance(tree.get(key), str | int | float) for key in _VERSION_KEYS)
    # A package.json may have a dependency or a script of that name, but has neither of these.
    return tree if declares and not tree.keys().isdisjoint({"info", "paths"}) else None


def parse_tree(body: bytes) -> Any:
    """Any JSON or YAML, such as the target of a reference."""
    return _parse(_decode(body))


def _decode(body: bytes) -> str:
    encoding = json.detect_encoding(body)  # by byte order mark, or by the zeros among the first characters
    try:
        return codecs.decode(body, encoding)
    except UnicodeDecodeError:
        return codecs.decode(body, "cp1252" if encoding == "utf-8" else encoding, "replace")


def _parse(source: str) -> Any:
    if not _JSON_START.match(source):
        return _parse_yaml(source)
    try:
        return _parse_json(source)
    except ValueError as error:
        try:
            return _parse_yaml(source)  # flow style, or JSON with a trailing comma
        except WebError:
            raise WebError(f"The document is not valid JSON: {error}.") from None


def _parse_json(source: str) -> Any:
    try:
        tree = json.loads(source, strict=False, parse_constant=str, parse_float=_finite)
    except RecursionError:
        raise WebError(_TOO_DEEP) from None
    _check_nesting(tree)
    if _SURROGATE_ESCAPE.search(source):  # a lone one could not be stored
        return json.loads(json.dumps(tree, ensure_ascii=False).encode(errors="replace"))
    return tree


def _finite(digits: str) -> float | str:
    return number if math.isfinite(number := float(digits)) else digits


def _check_nesting(tree: object) -> None:
    level: list[Any] = [tree] if isinstance(tree, dict | list) else []
    for _ in range(MAX_NESTING):
        members = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for children in members for child in children if isinstance(child, (dict, list))]
    if level:
        raise WebError(_TOO_DEEP)


def _parse_yaml(source: str) -> Any:
    try:
        return _YamlBuilder(yaml.parse(_NOT_FOR_YAML.sub(" ", source), _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):  # libyaml looks ahead, and can reach its own limit before we reach ours
            raise WebError(_TOO_DEEP) from None
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise WebError(f"The document is not valid YAML: {error.problem}{where}.") from None


class _YamlBuilder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._aliased_values = 0

    def document(self) -> Any:
        tree = next((self._value(event, 1) for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        if self._aliased_values:
            _check_nesting(tree)
        return tree

    def _value(self, event: Any, nesting: int) -> Any:
        kind, values_before = type(event), self._values
        if kind is yaml.AliasEvent:
            return self._alias(event.anchor)
        self._values += 1
        if kind is yaml.ScalarEvent:
            self._values += len(event.value) // _CHARACTERS_PER_VALUE
            value = _scalar(event)
        elif nesting > MAX_NESTING:
            raise WebError(_TOO_DEEP)
        else:
            value = self._mapping(nesting + 1) if kind is yaml.MappingStartEvent else self._sequence(nesting + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values_before)
        return value

    def _sequence(self, nesting: int) -> list[Any]:
        items = []
        while type(event := next(self._events)) is not yaml.SequenceEndEvent:
            items.append(self._value(event, nesting))
        return items

    def _mapping(self, nesting: int) -> Node:
        members: Node = {}
        while type(event := next(self._events)) is not yaml.MappingEndEvent:
            key = event.value if type(event) is yaml.ScalarEvent and not event.anchor else self._key(event, nesting)
            self._values += len(key) // _CHARACTERS_PER_VALUE
            members[key] = self._value(next(self._events), nesting)
        if "<<" in members:
            merged = members.pop("<<")
            for source in merged if isinstance(merged, list) else [merged]:
                members = source | members if isinstance(source, dict) else members
        return members

    def _key(self, event: Any, nesting: int) -> str:
        if isinstance(key := self._value(event, nesting), dict | list):
            raise WebError(f"The document has a key that is not text, on line {event.start_mark.line + 1}.")
        return str(key)

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise WebError(f"The document's YAML alias *{anchor[:40]} has no finished anchor above it.")
        value, size = self._anchors[anchor]
        self._values += size
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise WebError(f"The document's YAML aliases expand to more than {MAX_ALIASED_VALUES:,} values.")
        return value


def _scalar(event: Any) -> Any:
    """By the JSON-like rules of YAML 1.2, so that dates, `on`, `no` and `007` stay text."""
    written = event.value
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return written
    if number := _NUMBER.fullmatch(written):
        return float(written) if number.lastindex else int(written)
    return _WORDS.get(written, written)
