"""What every backend describes a desktop with. No I/O."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pcmcp.text import harmless

Code = Literal[
    "not_found",
    "ambiguous",
    "needs_exact_label",
    "invalid_arguments",
    "disabled",
    "behind_dialog",
    "off_limits",
    "rate_limited",
    "no_effect",
    "window_changed",
    "not_responding",
    "timeout",
    "unsupported",
    "no_desktop",
]
State = Literal[
    "disabled",
    "checked",
    "mixed",
    "selected",
    "expanded",
    "focused",
    "readonly",
    "offscreen",
    "has_menu",
    "fills_late",
    "lingers",
]
"""A menu that `fills_late` lists the truth only while it is open. One that `lingers` stays open when an item is
pressed, and lets that be done while it is closed."""

REF_LENGTH = 4
_REF_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class DesktopError(Exception):
    """Why a call did nothing, or not what was asked. The message says what to do next."""

    def __init__(self, code: Code, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.body = {"error": code, "message": message, **details}


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> tuple[int, int]:
        return self.x + self.width // 2, self.y + self.height // 2

    def holds(self, x: int, y: int) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height

    def overlap(self, other: "Rect") -> "Rect | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        width = min(self.x + self.width, other.x + other.width) - x
        height = min(self.y + self.height, other.y + other.height) - y
        return Rect(x, y, width, height) if width > 0 and height > 0 else None


@dataclass(eq=False, slots=True)
class Node:
    role: str
    """One of `roles.ALL`."""
    key: str
    """What the application knows it by. It outlasts a snapshot, and this process."""
    handle: Any
    """The backend's own."""
    parent: "Node | None" = field(default=None, repr=False)
    label: str = ""
    hint: str = ""
    """The tooltip of a control whose label is only a symbol."""
    value: str | None = None
    """Only the start of a long text."""
    states: set[State] = field(default_factory=set)
    children: list["Node"] = field(default_factory=list, repr=False)
    position: int = 0
    """Among its parent's children. For a row, in the whole table."""
    row_count: int = 0
    """Of a table or list, whose children may be only some of its rows."""
    cut: bool = False
    """Whether it has descendants that were not read."""

    @property
    def ref(self) -> str:
        return _reference(self.key)

    @property
    def is_disabled(self) -> bool:
        return any("disabled" in node.states for node in (self, *self.ancestors()))

    @property
    def is_complete(self) -> bool:
        return not any(node.cut for node in self.walk())

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def ancestors(self) -> Iterator["Node"]:
        node = self
        while node.parent:
            yield (node := node.parent)

    def __str__(self) -> str:
        return f"{self.role} {quoted(self.label) if self.label else self.ref}"


@dataclass(frozen=True)
class Window:
    key: str
    title: str
    app: str
    pid: int
    handle: Any = field(compare=False)
    active: bool = False
    modal: bool = False
    dialog: bool = False
    trouble: Literal["not responding", "no accessibility tree"] | None = None

    @property
    def ref(self) -> str:
        return _reference(self.key)

    @property
    def name(self) -> str:
        """For a person to read in an approval, and for no other window to share."""
        return harmless(f"{shortened(' '.join(self.title.split()), 120) or '(untitled)'} [{self.app} {self.ref}]")


@dataclass(frozen=True)
class Scope:
    """How much of a tree to read."""

    rows: range = range(25)
    """Of each table or list."""
    closed: bool = False
    """Whether to read the items of the root, a menu or dropdown, even though they are not shown."""
    nodes: int = 2500
    seconds: float = 3


class Layer(NamedTuple):
    """Something on the screen. Without a window, it is nobody's that can be told."""

    area: Rect
    window: Window | None


class Image(NamedTuple):
    width: int
    height: int
    pixels: bytes
    order: Literal["RGBA", "BGRA"]


def shortened(text: str, length: int) -> str:
    """Cut between words, since the gateway would not recognise half of a secret."""
    if len(text) <= length:
        return text
    *whole, _ = f". {text[: length + 1]}.".rsplit(None, 1)
    return f"{whole[0][2:]}…"


def quoted(text: str, length: int = 200) -> str:
    """On one line, so that an application's text cannot pass for a line of ours."""
    escaped = shortened(text, length).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{harmless(escaped)}"'


def not_responding(window: Window) -> DesktopError:
    return DesktopError(
        "not_responding",
        f"{window.app} is not responding. Give it time with wait_for, or ask the person to look at it.",
    )


def has_gone(what: object) -> DesktopError:
    return DesktopError("window_changed", f"{what} has gone. See what is there now with list_windows or dump_visible.")


def _reference(key: str) -> str:
    """A digest and not a count, so that an old one, or another process's, never comes to mean something else."""
    number = zlib.crc32(key.encode())
    return "#" + "".join(_REF_DIGITS[number // 36**place % 36] for place in range(REF_LENGTH))
