"""What stands for a program's values while its source is followed. Literals stand for themselves. No I/O."""

import ast
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pcmcp_apps.model import Parameter

GAP = "\ufffc"
"""In a string, a part that is not known."""

MAX_SIZE = 20_000
"""Of a string or a collection."""


class Unknown:
    """A value that only running the program would tell."""


UNKNOWN: Any = Unknown()
Keywords = dict[str, Any]


@dataclass(eq=False)
class Module:
    name: str
    path: Path
    names: dict[str, Any] = field(default_factory=dict)
    starred: list[Any] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    module: Module
    names: ChainMap[str, Any]
    method_of: "tuple[Class, Any] | None" = None
    """The class and the `self` that `super()` means here."""
    results: list[Any] = field(default_factory=list)
    outer: dict[str, Any] = field(default_factory=dict)
    """For each name that is declared `global` or `nonlocal`, the names among which it is kept."""
    doubts: int = 0
    """How many of the branches around the current statement may not be taken."""


@dataclass(frozen=True)
class Outside:
    """A name from beyond the app's own source."""

    dotted: str


EMPTY = Outside("inspect.Parameter.empty")


@dataclass(eq=False)
class Made:
    """What calling or subscripting such a name gave, as in `click.Choice([...])` or `list[int]`."""

    dotted: str
    args: list[Any]
    keywords: Keywords = field(default_factory=dict)


@dataclass(eq=False)
class Lazy:
    """An import, which is followed only if it is used."""

    load: Callable[[], Any]


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    owner: "Class | None" = None
    binding: str = "method"
    """Or the built-in decorator that it has, such as `property`."""
    attributes: dict[str, Any] = field(default_factory=dict)
    parameters: list[Parameter] = field(default_factory=list)
    """What click's decorators have put on it."""


@dataclass(eq=False)
class Partial:
    function: Any
    args: list[Any]
    keywords: Keywords = field(default_factory=dict)


@dataclass(eq=False)
class Native:
    """A function of ours that stands in for a library's."""

    run: Callable[[list[Any], Keywords], Any]


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    subclasses: list["Class"] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    """Its annotated names, which a dataclass takes as arguments."""
    metaclass: "Class | None" = None

    def __post_init__(self) -> None:
        inherited = (each for base in self.bases for each in (base.lineage if isinstance(base, Class) else [base]))
        known = [each for each in inherited if isinstance(each, Class | Outside)]
        last_mentions = reversed(dict.fromkeys(reversed(known)))  # a shared base comes after all that derive from it
        self.lineage: list[Class | Outside] = [self, *last_mentions]

    @property
    def is_enum(self) -> bool:
        return any(isinstance(base, Outside) and base.dotted.startswith("enum.") for base in self.lineage)

    @property
    def members(self) -> list["Instance"]:
        return [each for each in self.attributes.values() if isinstance(each, Instance) and each.of is self]


@dataclass(eq=False)
class Draft:
    """A parser or a command, as far as the program has built it."""

    library: Literal["argparse", "click", "typer"]
    source: str
    name: str | None = None
    help: str = ""
    parameters: list[Parameter] = field(default_factory=list)
    children: list[tuple[str | None, "Draft"]] = field(default_factory=list)
    """Each with the name that it was added under, if that is not its own."""
    settings: Keywords = field(default_factory=dict)
    is_group: bool = False
    is_used: bool = False
    """Whether the program was seen to parse its arguments with this."""

    def family(self) -> Iterator["Draft"]:
        seen, pending = {self}, [self]
        while pending:
            yield (draft := pending.pop())
            new = {child for _, child in draft.children} - seen
            seen |= new
            pending += new


@dataclass(eq=False)
class Instance:
    of: Class
    attributes: dict[str, Any] = field(default_factory=dict)
    draft: Draft | None = None


@dataclass(eq=False)
class Super:
    after: Class
    instance: Any


def is_unknown(value: Any) -> bool:
    """An attribute that may be inherited from outside looks like a method, and may be anything."""
    return isinstance(value.function if isinstance(value, Partial) else value, Unknown | Outside | Made)


def is_literal(value: Any) -> bool:
    """Whether it is plain data, wholly known, and small enough to compare or print."""
    pending, size = [value], 0
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list | tuple | set | frozenset):
            pending += [*item, *item.values()] if isinstance(item, dict) else item
        elif not (item is None or isinstance(item, str | int | float)) or (isinstance(item, str) and GAP in item):
            return False
        size += 1 + (len(item) if isinstance(item, str | dict | list | tuple | set | frozenset) else 0)
        if size > 5 * MAX_SIZE:
            return False
    return True


def truth(value: Any) -> bool | None:
    return None if is_unknown(value) or value == GAP else bool(value)


def either(first: Any, second: Any) -> Any:
    """One value for two that are both possible. An object is worth more than a doubt, since a parser may hang on it."""
    if first is second or (is_literal(first) and is_literal(second) and first == second):
        return first
    for value in (second, first):
        if not (is_unknown(value) or is_literal(value)):
            return value
    return next((value for value in (second, first) if isinstance(value, Outside)), UNKNOWN)


def items_of(value: Any) -> list[Any]:
    """What a loop over it would see. One unknown stands for any number."""
    if isinstance(value, Class) and value.is_enum:
        return list(value.members)
    if isinstance(value, Instance) and value.of.fields:  # a named tuple
        return [value.attributes.get(name, UNKNOWN) for name in value.of.fields]
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda item: item if isinstance(item, str) else "")
    return list(value) if isinstance(value, list | tuple | dict | str) else [UNKNOWN]


def unwrapped(value: Any) -> Any:
    """An enum's member as its value."""
    return value.attributes.get("value", UNKNOWN) if isinstance(value, Instance) and value.of.is_enum else value


def text_of(value: Any) -> str:
    value = unwrapped(value)
    return value if isinstance(value, str) else str(value) if is_literal(value) else GAP
