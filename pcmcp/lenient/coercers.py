"""Reshapes one tool's arguments in ways that its schema cannot tell: aliases, nesting, ids from earlier results."""

import contextlib
import copy
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Arguments = dict[str, Any]


class EarlierResult(NamedTuple):
    tool: str
    arguments: Arguments
    result: Any
    """Parsed, or JSON text."""


Coercer = Callable[[Arguments, Sequence[EarlierResult]], Arguments]


class Coercers:
    """A registry. Each tool's coercers run in the order in which they were added."""

    def __init__(self) -> None:
        self._by_tool: dict[str, list[Coercer]] = {}

    def add(self, tool: str, *coercers: Coercer) -> None:
        self._by_tool.setdefault(tool, []).extend(coercers)

    def apply(self, tool: str, arguments: Arguments, history: Sequence[EarlierResult] = ()) -> Arguments:
        """A coercer works on a copy, so one that fails leaves the arguments as they were."""
        for coercer in self._by_tool.get(tool, ()):
            with contextlib.suppress(Exception):
                coerced = coercer(copy.deepcopy(arguments), history)
                arguments = coerced if isinstance(coerced, dict) else arguments
        return arguments


def aliases(names: Mapping[str, str]) -> Coercer:
    """Renames each alias to its argument, which may be a path such as `spec.kind`. One already given is kept."""

    def coerce(arguments: Arguments, history: Sequence[EarlierResult]) -> Arguments:
        for alias, path in names.items():
            if alias in arguments:
                arguments = moved(arguments, alias, path.split(".")) or arguments
        return arguments

    return coerce


def nest(parent: str, *keys: str) -> Coercer:
    """Moves these arguments into the object `parent`."""
    return aliases({key: f"{parent}.{key}" for key in keys})


def ids_from_results(argument: str, *, tool: str, label: str = "name", id: str = "id") -> Coercer:
    """Where `argument` holds a label (or a list of them) in place of an id, finds the id in `tool`'s results.

    A label that belongs to no id, or to several, is left as it is.
    """

    def coerce(arguments: Arguments, history: Sequence[EarlierResult]) -> Arguments:
        records = [record for earlier in history if earlier.tool == tool for record in _records(earlier, id)]

        def identified(value: Any) -> Any:
            wanted = value.get(label) if isinstance(value, dict) else value
            if wanted is None or any(record[id] == value for record in records):
                return value
            ids = {record[id] for record in records if record.get(label) == wanted}
            return ids.pop() if len(ids) == 1 else value

        given = arguments[argument]
        return {**arguments, argument: list(map(identified, given)) if isinstance(given, list) else identified(given)}

    return coerce


def moved(arguments: Arguments, key: str, path: Sequence[str]) -> Arguments | None:
    """With the value of `key` at `path` instead, or None if something is there already."""
    return _placed({name: value for name, value in arguments.items() if name != key}, path, arguments[key])


def _placed(parent: Any, path: Sequence[str], value: Any) -> Arguments | None:
    if not isinstance(parent, dict):
        return None
    if len(path) == 1:
        return None if path[0] in parent else {**parent, path[0]: value}
    child = _placed(parent.get(path[0], {}), path[1:], value)
    return None if child is None else {**parent, path[0]: child}


def _records(earlier: EarlierResult, id: str) -> Iterator[Arguments]:
    """The objects in a result that have an id. A result that is one such object also takes its call's arguments."""
    try:
        result = json.loads(earlier.result) if isinstance(earlier.result, str) else earlier.result
    except ValueError:
        return
    pending = [{**earlier.arguments, **result} if isinstance(result, dict) and id in result else result]
    while pending:
        value = pending.pop()
        if isinstance(value, dict) and id in value:
            yield value
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
