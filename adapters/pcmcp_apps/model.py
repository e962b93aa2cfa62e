"""What a scan finds. These records are stored, so a field may be added but never given another meaning. No I/O."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct, structs

from pcmcp.text import unused

Framework = Literal["cli_argparse", "web_react", "android_xml"]
Kind = Literal["command", "route", "button", "link", "field", "checkbox", "select"]
ValueType = Literal["string", "integer", "number", "boolean"]

MAX_APP_NAME = 24

HOLE = re.compile(r"\{(\w+)\}")
"""In a label or a route, a part that is known only when the app runs."""

SCREEN_ACTIONS = ("screen", "key", "expect")
"""What every app with a screen can do. No element takes one of these names."""

_ARGUMENT_AS_HOLE = re.compile(r"\{(?:value|near|nth|label)\}")
_NAME_LENGTH = 32
_ROLE_OF: Mapping[Kind, str] = {"route": "page"}


class AppError(Exception):
    """Why an app cannot be scanned or driven. The message names the cause and the fix."""


class Parameter(Struct, frozen=True, omit_defaults=True):
    name: str
    flags: tuple[str, ...] = ()
    """Its spellings. A positional has none."""
    negations: tuple[str, ...] = ()
    """The flags that switch it off."""
    type: ValueType = "string"
    least: int = 1
    most: int | None = 1
    """Values to one occurrence. A switch takes none, and so does a counter, whose type is an integer."""
    repeats: bool = False
    required: bool = False
    choices: tuple[Any, ...] = ()
    default: Any = None
    help: str = ""
    is_passed_on: bool = False
    """Whether the program hands it to another parser, which may find flags in it."""
    level: int = 0
    """How many subcommands come before it."""


class Launch(Struct, frozen=True, omit_defaults=True):
    """How Python starts a program."""

    program: str
    folder: str
    """Where its modules are imported from."""
    target: str
    """`module:function`, a module, or the path of a script."""


class Command(Struct, frozen=True, omit_defaults=True):
    launch: Launch
    words: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    parser: Literal["argparse", "click"] = "argparse"
    flag_prefixes: str = "-"
    file_prefixes: str = ""
    """A word that starts with one of these names a file of further arguments."""


class Element(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    label: str
    """What a person sees, or a route's path. It is empty if only `marks` identify the element."""
    name: str = ""
    source: str = ""
    """`file:line`, from the app's folder."""
    help: str = ""
    screens: tuple[str, ...] = ()
    """The routes or layouts that show it. None means any."""
    marks: dict[str, str] = {}
    """Other ways to know it when it runs, such as its `id`."""
    choices: tuple[str, ...] = ()
    command: Command | None = None

    @property
    def holes(self) -> list[str]:
        return list(dict.fromkeys(HOLE.findall(self.label)))

    @property
    def title(self) -> str:
        return self.label or next(iter(self.marks.values()), self.kind)

    def label_with(self, values: Mapping[str, Any]) -> str:
        return HOLE.sub(lambda hole: str(values.get(hole[1], hole[0])), self.label)


class Scan(Struct, frozen=True, omit_defaults=True):
    framework: Framework
    elements: tuple[Element, ...]
    unresolved: tuple[str, ...] = ()
    """What the source decides only when it runs, each with its place."""
    warnings: tuple[str, ...] = ()
    """The files that were skipped, and why."""
    package: str | None = None
    """An Android app's id."""


def squeezed(text: str) -> str:
    """What two spellings of a label have in common: no case, spaces or punctuation, unless that is all there is."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"[\W_]+", "", folded) or "".join(folded.split())


def slug(text: str) -> str:
    """Lower-case words joined by `_`, in whatever script they are written."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", text))
    bare = "".join(char for char in spaced if not unicodedata.combining(char))
    return "_".join(re.findall(r"[^\W_]+", bare.casefold()))


def named(elements: Iterable[Element]) -> tuple[Element, ...]:
    """The elements of a screen-based app, each once and with a name of its own. Buttons and fields choose first."""
    merged: dict[object, Element] = {}
    key: object
    for found in elements:
        element = structs.replace(found, label=_ARGUMENT_AS_HOLE.sub("{text}", found.label))
        key = element.kind, element.label, tuple(element.marks.items()), element.choices
        first = merged.setdefault(key, element)
        screens = dict.fromkeys(first.screens + element.screens) if first.screens and element.screens else ()
        merged[key] = structs.replace(first, screens=tuple(screens))
    names: dict[object, str] = {}
    taken = set(SCREEN_ACTIONS)
    for key, element in sorted(merged.items(), key=lambda item: item[1].kind in ("link", "route")):
        role = _ROLE_OF.get(element.kind, element.kind)
        name = _stem(element) or role
        needs_role = name != role and (name in taken or element.kind == "route")
        names[key] = unused(f"{name}_{role}" if needs_role else name, taken)
        taken.add(names[key])
    return tuple(structs.replace(element, name=names[key]) for key, element in merged.items())


def _stem(element: Element) -> str:
    """From the first of its texts that can be written in ASCII, as a tool's name must be."""
    if element.kind == "route" and not slug(element.label):
        return "home"
    if hole := HOLE.fullmatch(element.label):
        return f"{element.kind}_{slug(hole[1])}" if hole[1].isascii() else ""
    symbol = unicodedata.name(element.label, "") if len(element.label) == 1 and not slug(element.label) else ""
    for text in (element.label, *element.marks.values(), symbol):
        if (name := slug(text)) and name.isascii():
            return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH + 1].rpartition("_")[0] or name[:8]
    return ""
