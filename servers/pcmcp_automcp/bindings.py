"""`{{name.path}}`: reading bindings, and putting values in their place. Nothing is evaluated. No I/O."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pcmcp.text import clipped
from pcmcp_automcp.model import MacroError

Path = tuple[str | int, ...]

NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_PART = re.compile(rf"\.([\w-]+)|\[([0-9]{{1,9}}|{_QUOTED})\]")
_PARTS = rf"(?:{_PART.pattern})*"
_OPENING = re.compile(r"\{\{(?!\{)")  # the last two of a row, so that a binding can follow a brace
_BINDING = re.compile(rf"\{{\{{ *(?:(?P<text>{_QUOTED})|(?P<name>{NAME})(?P<path>{_PARTS})) *\}}\}}")
_ESCAPE = '{{"{{"}}'


class Binding(NamedTuple):
    name: str
    """A parameter, or the id of an earlier step."""
    path: Path = ()

    def __str__(self) -> str:
        return "{{" + self.name + "".join(map(_spelt, self.path)) + "}}"


def escaped(text: str) -> str:
    return text.replace("{{", _ESCAPE)


def parse_path(text: str) -> Path:
    spelt = text if text[:1] in ("", ".", "[") else f".{text}"
    if not re.fullmatch(_PARTS, spelt):
        raise MacroError(f'{clipped(text, 60)!r} is not a path. Write one like items[0].id or ["odd key"]')
    return tuple(key or json.loads(bracketed) for key, bracketed in _PART.findall(spelt))


def pieces(text: str) -> Iterator[str | Binding]:
    at = 0
    while opening := _OPENING.search(text, at):
        if not (found := _BINDING.match(text, opening.start())):
            shown = clipped(text[opening.start() :], 40)
            raise MacroError(f"{shown!r} is not a binding such as {{{{name.key}}}}. For two braces, write {_ESCAPE}")
        if at < found.start():
            yield text[at : found.start()]
        yield json.loads(found["text"]) if found["text"] else Binding(found["name"], parse_path(found["path"]))
        at = found.end()
    if at < len(text):
        yield text[at:]


def bindings_in(template: Any) -> Iterator[Binding]:
    if isinstance(template, str):
        yield from (piece for piece in pieces(template) if isinstance(piece, Binding))
    elif isinstance(template, dict | list):
        for inner in template.values() if isinstance(template, dict) else template:
            yield from bindings_in(inner)


def filled(template: Any, value_of: Callable[[Binding], Any]) -> Any:
    if isinstance(template, dict):
        return {key: filled(inner, value_of) for key, inner in template.items()}
    if isinstance(template, list):
        return [filled(inner, value_of) for inner in template]
    if not isinstance(template, str):
        return template
    values = [value_of(piece) if isinstance(piece, Binding) else piece for piece in pieces(template)]
    return values[0] if len(values) == 1 else "".join(map(as_text, values))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _spelt(part: str | int) -> str:
    is_plain = isinstance(part, str) and re.fullmatch(r"[\w-]+", part)
    return f".{part}" if is_plain else f"[{json.dumps(part, ensure_ascii=False)}]"
