"""What stands for a component's values while its source is followed. Strings, lists and dicts stand for themselves."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_READINGS = 12
_MAX_TEXT = 300
_OPEN, _CLOSE = "\ue000", "\ue001"
_HOLE = re.compile(f"{_OPEN}(\\w*){_CLOSE}")
_UNSPOKEN = frozenset({"select", "textarea", "input", "style", "script", "datalist", "title"})
_INLINE = frozenset({"b", "u", "em", "strong", "mark", ""})
_NOT_TEXT = re.compile("|children|.*icon", re.IGNORECASE)


@dataclass(frozen=True)
class Hole:
    """A value that only running the app would tell, named after the expression that gives it."""

    name: str = "text"
    is_imported: bool = False


@dataclass(eq=False)
class Either:
    options: list[Any]


@dataclass(eq=False)
class Scope:
    path: Path
    names: ChainMap[str, Any]


@dataclass(eq=False)
class Lazy:
    """A declaration, which is followed only if it is used."""

    load: Callable[[], Any]


@dataclass(eq=False)
class Closure:
    """A function, or a class component."""

    node: "Node"
    scope: Scope


@dataclass(eq=False)
class Tag:
    """An element of the page, or a component from a library."""

    name: str
    props: dict[str, Any]
    source: str
    children: list[Any] = field(default_factory=list)


def is_known(value: Any) -> bool:
    return not isinstance(value, Hole | Either) and not (isinstance(value, str) and _OPEN in value)


def either(*options: Any) -> Any:
    return options[0] if len(options) == 1 else Either(list(options))


def options_of(value: Any) -> Iterator[Any]:
    pending = [value]
    for _ in range(1000):
        if not pending:
            return
        if isinstance(each := pending.pop(), Either):
            pending += reversed(each.options)
        else:
            yield each


def entries(value: Any) -> list[tuple[str, Any]]:
    """Of an object that is written out in the source."""
    pairs = value.items() if isinstance(value, dict) else ()
    return [(name, member) for name, member in pairs if name not in ("<source>", "<module>", "...")]


def readings(value: Any) -> list[str]:
    """Each text that it may show, with its holes marked."""
    match value:
        case str():
            return [value[:_MAX_TEXT]]
        case Hole(name):
            return [f"{_OPEN}{name}{_CLOSE}"]
        case Either():
            return list(dict.fromkeys(text for each in options_of(value) for text in readings(each)))[:_MAX_READINGS]
        case list():
            choices = [readings(part) for part in value[:50]]
            return ["".join(parts)[:_MAX_TEXT] for parts in islice(product(*choices), _MAX_READINGS)]
        case Tag() if value.props.get("aria-hidden") not in (True, "true") and value.name not in _UNSPOKEN:
            own = next((value.props[name] for name in ("aria-label", "alt") if name in value.props), value.children)
            return [text if value.name in _INLINE else f" {text} " for text in readings(own)]
    return [f"{value:g}" if type(value) in (int, float) else ""]


def labels(value: Any) -> list[str]:
    """Its readings that have some fixed words, with `{name}` for each hole."""
    fixed = (text for text in readings(value) if _HOLE.sub("", text).strip(_OPEN + " \n\t"))
    written = (_HOLE.sub(r"{\1}", text).partition(_OPEN)[0] for text in fixed)
    found = list(dict.fromkeys(" ".join(text.split()) for text in written))
    return [text for text in found if not text.startswith("Loading")] or found  # a spinner's


def lone_hole(value: Any) -> list[str]:
    """The label of a control whose whole text is data, as in a row of a list."""
    holes = (_HOLE.fullmatch(text.strip()) for text in readings(value))
    return [f"{{{hole[1]}}}" for hole in holes if hole and not _NOT_TEXT.fullmatch(hole[1])][:1]
