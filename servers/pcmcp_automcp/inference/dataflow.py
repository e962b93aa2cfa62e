"""Where each argument of a routine comes from: a constant, an earlier result, a parameter, or text round those.

It works on columns: the values that one place had, in each occurrence in turn.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import UNSET, json

from pcmcp.catalog.labels import words_of
from pcmcp.text import unused
from pcmcp.vault.scrub import PLACEHOLDER
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.bindings import Binding, Path, as_text, bindings_in, escaped
from pcmcp_automcp.inference.patterns import Occurrence
from pcmcp_automcp.model import Step
from pcmcp_automcp.recorder import WITHHELD
from pcmcp_automcp.results import walk

Column = tuple[Any, ...]

_SENSITIVE = re.compile(r"pass(?:word|wd|phrase|code)|secret|api.?key|credential|(?:^|\.|access.?|auth.?)token$", re.I)
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_MAX_PIECES = 12
_MAX_ITEMS = 20


class Slot(NamedTuple):
    """An argument of one step, or a part of one."""

    step: int
    path: Path
    column: Column

    @property
    def name(self) -> str:
        return next(part for part in reversed(self.path) if isinstance(part, str))

    @property
    def is_sensitive(self) -> bool:
        """Such a value is never written into a macro, or shown. A placeholder for one may be."""
        values = [{".".join(map(str, self.path)): value} for value in self.column if value is not UNSET]
        return any(_is_sensitive(str(path[-1]), inner) for value in values for path, inner in walk(value))


class Source(NamedTuple):
    binding: Binding
    column: Column
    after: int
    """The step whose result it is, or -1 for a parameter."""


class Flow:
    def __init__(self, occurrences: Sequence[Occurrence], schemas: Mapping[str, Any]) -> None:
        self._steps = list(zip(*occurrences, strict=True))
        self._tools = [calls[0].tool for calls in self._steps]
        self._schemas = schemas
        self._ids: list[str] = []
        arguments = {name for calls in self._steps for call in calls for name in call.arguments}
        for tool in self._tools:
            self._ids.append(unused(identifier(tool.partition(":")[2]), {*self._ids, *arguments}))
        self._arguments = [slot for step in range(len(self._steps)) for slot in self._arguments_of(step)]
        self._results = [source for step in range(len(self._steps) - 1) for source in self._parts_of(step)]
        self.parameters: dict[str, Slot] = {}
        self._templates: dict[tuple[int, Path], Any] = {}
        # Taken apart first. A list or object whose parts then all prove unrelated is better as one parameter.
        self._explain(whole=())
        self._explain(whole=[(slot.step, slot.path) for slot in self._arguments if self._is_unrelated(slot)])

    def steps(self) -> list[Step]:
        args: list[Json] = [{} for _ in self._tools]
        for slot in self._arguments:
            args[slot.step][slot.name] = self._template(slot)
        used = {binding.name for binding in bindings_in(args)}
        return [
            Step(name if name in used else "", tool, given)
            for name, tool, given in zip(self._ids, self._tools, args, strict=True)
        ]

    def schema(self, slot: Slot) -> Json:
        """The tool's own, unless it refers to definitions that the macro would lack."""
        schema = self._schemas.get(self._tools[slot.step])
        for part in slot.path:
            for key in ("items",) if isinstance(part, int) else ("properties", part):
                schema = schema.get(key) if isinstance(schema, dict) else None
        if not isinstance(schema, dict) or re.search(rb'"\$(?:ref|dynamicRef|id)"', json.encode(schema)):
            schema = {}
        seen = {} if schema.keys() & {"type", "anyOf", "oneOf", "enum"} else {"type": _commonest_type(slot.column)[0]}
        kept = {key: value for key, value in schema.items() if key not in ("default", "title")}
        return seen | kept | ({"default": None} if UNSET in slot.column else {})

    @property
    def consistency(self) -> float:
        """Of the parameter whose values agree least in type."""
        return min((_commonest_type(slot.column)[1] for slot in self.parameters.values()), default=1.0)

    def _arguments_of(self, step: int) -> Iterator[Slot]:
        calls = self._steps[step]
        for name in dict.fromkeys(name for call in calls for name in call.arguments):
            yield Slot(step, (name,), tuple(call.arguments.get(name, UNSET) for call in calls))

    def _parts_of(self, step: int) -> Iterator[Source]:
        """Of its result, less those that only repeat its arguments."""
        results = [call.parts() for call in self._steps[step]]
        echoes = [leaf.column for slot in self._arguments if slot.step == step for leaf in _leaves(slot, ())]
        for path in results[0]:
            column = tuple(result.get(path, UNSET) for result in results)
            if UNSET not in column and column not in echoes:
                yield Source(Binding(self._ids[step], path), column, step)

    def _explain(self, whole: Collection[tuple[int, Path]]) -> None:
        self.parameters, self._templates = {}, {}
        leaves = [leaf for slot in self._arguments for leaf in _leaves(slot, whole)]
        # Short values first, since a longer one may be built round them, even in an earlier step.
        for slot in sorted(leaves, key=lambda slot: sum(len(_text(value)) for value in slot.column)):
            self._templates[slot.step, slot.path] = self._origin(slot)
        self.parameters = dict(sorted(self.parameters.items(), key=lambda item: leaves.index(item[1])))

    def _origin(self, slot: Slot) -> Any:
        if not _varies(slot.column) and not slot.is_sensitive:
            return _literal(slot.column[0])
        sources = [Source(Binding(name), known.column, -1) for name, known in self.parameters.items()]
        sources += (source for source in self._results if source.after < slot.step)
        if equal := [source for source in sources if self._supplies(source, slot)]:
            return str(min(equal, key=lambda source: _distance(source, slot)).binding)
        if all(isinstance(value, str) for value in slot.column) and _varies(slot.column):
            pieces = _pieces(slot.column, [source for source in sources if _can_be_in_text(source.column)])
            if pieces and not any(WITHHELD in piece for piece in pieces):
                return "".join(pieces)
        name = identifier(slot.name)
        if isinstance(slot.path[-1], int):
            name = name.removesuffix("s") or name
        name = unused(name, {*self.parameters, *self._ids})
        self.parameters[name] = slot
        return str(Binding(name))

    def _supplies(self, source: Source, slot: Slot) -> bool:
        if any(type(value) is bool or value is None for value in slot.column) and not _is_akin(source, slot):
            return False  # with so few values to choose from, two flags agree by luck
        if _same(source.column, slot.column):
            return True
        # The engine turns a number into text, and back, for an argument whose schema says which it takes.
        schema = self._schemas.get(self._tools[slot.step])
        is_typed = len(slot.path) == 1 and isinstance(schema, dict) and slot.name in (schema.get("properties") or {})
        is_plain = all(type(value) in (str, int) for value in (*source.column, *slot.column))
        return is_typed and is_plain and list(map(str, source.column)) == list(map(str, slot.column))

    def _is_unrelated(self, argument: Slot) -> bool:
        uses = Counter(binding.name for binding in bindings_in(list(self._templates.values())))
        own = [slot for name, slot in self.parameters.items() if uses[name] == 1]
        return all(leaf in own for leaf in _leaves(argument, ()))

    def _template(self, slot: Slot) -> Any:
        if (slot.step, slot.path) in self._templates:
            return self._templates[slot.step, slot.path]
        parts = {part.path[-1]: self._template(part) for part in _parts(slot)}
        return parts if isinstance(slot.column[0], dict) else list(parts.values())


def _is_sensitive(name: str, value: Any) -> bool:
    text = str(value) if type(value) in (str, int) else ""
    return WITHHELD in text or bool(text and _SENSITIVE.search(name) and not PLACEHOLDER.search(text))


def identifier(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")[:40] or "value"
    return name if name[0].isalpha() else f"x{name}"


def _parts(slot: Slot) -> list[Slot]:
    """Nothing, unless it had the same keys, or the same length, each time."""
    first = slot.column[0]
    if not (isinstance(first, dict | list) and len(first) <= _MAX_ITEMS):
        return []
    if not all(type(value) is type(first) and len(value) == len(first) for value in slot.column):
        return []
    if isinstance(first, dict) and any(value.keys() != first.keys() for value in slot.column):
        return []
    keys = list(first) if isinstance(first, dict) else range(len(first))
    return [Slot(slot.step, (*slot.path, key), tuple(value[key] for value in slot.column)) for key in keys]


def _leaves(slot: Slot, whole: Collection[tuple[int, Path]]) -> list[Slot]:
    parts = [] if (slot.step, slot.path) in whole else _parts(slot)
    return [leaf for part in parts for leaf in _leaves(part, whole)] or [slot]


def _pieces(texts: Sequence[str], sources: Sequence[Source], room: int = _MAX_PIECES) -> list[str] | None:
    """A template for the texts. Where they first differ, a source that differs in the same place must be under way."""
    agreed = _agreement(texts)
    if all(len(text) == agreed for text in texts):
        return [escaped(texts[0])]
    fitting = []
    for source in sources if room else ():
        values = [as_text(value) for value in source.column]
        start = agreed - _agreement(values)
        if start >= 0 and all(text.startswith(value, start) for text, value in zip(texts, values, strict=True)):
            fitting.append((source, start, values))
    for source, start, values in sorted(fitting, key=lambda fit: (-len(fit[2][0]), fit[0].after >= 0))[:2]:
        rests = [text[start + len(value) :] for text, value in zip(texts, values, strict=True)]
        splits_number = texts[0][:start][-1:].isdigit() or rests[0][:1].isdigit()
        if not (splits_number and values[0].isdigit()) and (rest := _pieces(rests, sources, room - 1)):
            lead = escaped(texts[0][:start])
            # A template that is one binding keeps its type, and this must be text.
            is_bare = not lead and rest == [""] and not isinstance(source.column[0], str)
            return ['{{""}}' if is_bare else lead, str(source.binding), *rest]
    return None


def _agreement(texts: Sequence[str]) -> int:
    """The length of their common start."""
    first, last = min(texts), max(texts)
    return next((at for at, (one, other) in enumerate(zip(first, last, strict=False)) if one != other), len(first))


def _distance(source: Source, slot: Slot) -> tuple[bool, bool, int, int]:
    """A parameter before a result, then the likeliest name, the shortest path, the first step."""
    return source.after >= 0, not _is_akin(source, slot), len(source.binding.path), source.after


def _is_akin(source: Source, slot: Slot) -> bool:
    last = (source.binding.name, *source.binding.path)[-1]
    return not set(words_of(str(last))).isdisjoint(words_of(slot.name))


def _literal(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _literal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return escaped(value) if isinstance(value, str) else value


def _can_be_in_text(column: Column) -> bool:
    return all(type(value) in (str, int, float) for value in column) and _varies(column)


def _varies(column: Column) -> bool:
    return not _same(column, column[:1] * len(column))


def _same(one: Column, other: Column) -> bool:
    return one == other and all(type(a) is type(b) for a, b in zip(one, other, strict=True))


def _text(value: Any) -> str:
    return "" if value is UNSET else as_text(value)


def _commonest_type(column: Column) -> tuple[str, float]:
    """And its share of the values that were given."""
    types = Counter(_TYPES[type(value)] for value in column if type(value) in _TYPES)
    if "number" in types:
        types["number"] += types.pop("integer", 0)
    name, count = next(iter(types.most_common(1)), ("string", 0))
    return name, count / types.total() if count else 1.0
