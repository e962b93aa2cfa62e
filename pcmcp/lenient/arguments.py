"""Repairs that a schema leads and that lose nothing. What already fits the schema is left alone."""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from pcmcp.lenient import bounds
from pcmcp.lenient.coercers import Arguments, moved
from pcmcp.lenient.literals import Malformed, literal
from pcmcp.lenient.names import folded
from pcmcp.lenient.schemas import Schema, type_of
from pcmcp.text import clipped

_WRAPPING_KEYS = ("arguments", "parameters", "args", "params", "input")
_SHORTEST_WORD = 3  # in a shorter value, case can be the meaning: `m` is not `M`, nor `Mb` `MB`


def repaired(arguments: Arguments, schema: Any) -> tuple[Arguments, list[str]]:
    """The arguments, and a note of each change. A note names places and types, never a value."""
    repair = _Repair()
    return repair.members(arguments, Schema(schema), ()), list(repair.notes)


class _Repair:
    def __init__(self) -> None:
        self.notes: dict[str, None] = {}

    def members(self, given: Arguments, schema: Schema, path: tuple[str, ...]) -> Arguments:
        if schema.properties and not given.keys() <= {*schema.properties}:
            given = self._rekeyed(self._unwrapped(given, schema, path), schema, path)
        result = {}
        for key, value in given.items():
            member = schema.member(key)
            if value is None and not member.admits(None) and key not in schema.required:
                self._note((*path, key), "null left out")
            else:
                result[key] = self._value(value, member, (*path, key))
        return result

    def _value(self, value: Any, schema: Schema, path: tuple[str, ...]) -> Any:
        if not schema.types or len(path) > bounds.NESTING:
            return value
        if not schema.admits(value):
            for reading in _readings(value, schema):
                if schema.admits(reading):
                    self._note(path, f"{type_of(value)} read as {type_of(reading)}")
                    value = reading
                    break
        if isinstance(value, dict):
            return self.members(value, schema, path)
        if isinstance(value, list):
            return [self._value(item, schema.item(index), (*path, "*")) for index, item in enumerate(value)]
        if isinstance(value, str) and len(value) >= _SHORTEST_WORD and value not in (choices := schema.choices):
            alike = [choice for choice in choices if isinstance(choice, str) and choice.lower() == value.lower()]
            if len(alike) == 1:
                self._note(path, "case changed to that of the allowed value")
                return alike[0]
        return value

    def _unwrapped(self, given: Arguments, schema: Schema, path: tuple[str, ...]) -> Arguments:
        [(key, inner), *others] = given.items()
        if others or key not in _WRAPPING_KEYS or not isinstance(inner, dict) or not _rejects(given, schema):
            return given
        self._note((*path, key), "unwrapped")
        return inner

    def _rekeyed(self, given: Arguments, schema: Schema, path: tuple[str, ...]) -> Arguments:
        """Moves each undeclared key to the one place that it can mean."""
        for key in [key for key in given if key not in schema.properties]:
            places: list[tuple[str, ...]] = [(name,) for name in schema.properties if folded(name) == folded(key)] or [
                (name, key) for name in schema.properties if key in schema.member(name).properties
            ]
            if len(places) != 1 or not (schema.closed or places[0][0] in schema.required):
                continue
            if result := moved(given, key, places[0]):
                self._note((*path, key), f"moved to {'.'.join(places[0])}")
                given = result
        return given

    def _note(self, path: tuple[str, ...], change: str) -> None:
        self.notes[f"{clipped('.'.join(path), 100)}: {change}"] = None


def _rejects(given: Arguments, schema: Schema) -> bool:
    return schema.closed or any(key not in given for key in schema.required if isinstance(key, str))


def _readings(value: Any, schema: Schema) -> Iterator[Any]:
    """Other ways to write the same value, likeliest first."""
    if isinstance(value, str):
        try:
            parsed = literal(value)
        except Malformed:
            if value.lstrip().startswith(("[", "{")) or "," in value:
                return  # perhaps a list, badly written: not to be taken for one item
        else:
            if not isinstance(parsed, str) and _is_exact(parsed, value):
                yield parsed
                yield from _whole(parsed)
            if isinstance(parsed, list) or parsed is None:
                return
    yield from _whole(value)
    if type(value) is int:
        yield str(value)  # not a float, since 4.10 has become 4.1 by now
    if value not in (None, "") and not isinstance(value, list) and "array" not in schema.item(0).types:
        yield [value]


def _whole(value: Any) -> Iterator[int]:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        yield int(value)


def _is_exact(parsed: Any, text: str) -> bool:
    """Whether a number keeps all its digits."""
    if not isinstance(parsed, float):
        return True
    try:
        return Decimal(repr(parsed)) == Decimal(text)
    except InvalidOperation:
        return False
