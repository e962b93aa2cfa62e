"""AT-SPI's calls, and what its numbers mean. No I/O."""

from dataclasses import dataclass
from enum import IntFlag
from functools import cache
from typing import Any, NamedTuple

from pcmcp_desktop.atspi.bus import Call


@cache
def _named(member: str) -> tuple[str, str]:
    interface, name = member.split(".")
    return f"org.a11y.atspi.{interface}", name


class Address(NamedTuple):
    """Of one accessible object."""

    name: str
    path: str

    def call(self, method: str, signature: str = "", *body: Any) -> Call:
        """`method` is as in `Accessible.GetRole`."""
        return Call(*self, *_named(method), signature, body)

    def get(self, name: str) -> Call:
        """One property. `GetAll` would be fewer calls, but it crashes Qt applications."""
        return Call(*self, "org.freedesktop.DBus.Properties", "Get", "ss", _named(name))

    def extents(self, app: "App") -> Call:
        """On the screen, but for GTK 4 in the window. It knows nothing of the one, and Qt gets the other wrong."""
        return self.call("Component.GetExtents", "u", IN_WINDOW if app.toolkit == "gtk4" else ON_SCREEN)

    @property
    def is_null(self) -> bool:
        return not self.name or self.path.endswith("/null")


REGISTRY = Address("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
LABELLED_BY, CONTROLLER_FOR = 2, 3
ON_SCREEN, IN_WINDOW = 0, 1
BY_LINE = 3


@dataclass
class App:
    root: Address
    name: str
    pid: int
    toolkit: str
    peer: str
    """Where it takes connections of its own, if it does."""


class Is(IntFlag):
    ACTIVE = 1 << 1
    CHECKED = 1 << 4
    DEFUNCT = 1 << 6
    EDITABLE = 1 << 7
    EXPANDED = 1 << 10
    FOCUSABLE = 1 << 11
    FOCUSED = 1 << 12
    ICONIFIED = 1 << 15
    MODAL = 1 << 16
    MULTI_LINE = 1 << 17
    PRESSED = 1 << 20
    SELECTED = 1 << 23
    SENSITIVE = 1 << 24
    SHOWING = 1 << 25
    VISIBLE = 1 << 30
    MANAGES_DESCENDANTS = 1 << 31
    INDETERMINATE = 1 << 32
    CHECKABLE = 1 << 41
    HAS_POPUP = 1 << 42
    READ_ONLY = 1 << 43


def states_of(reply: Any) -> Is:
    match reply:
        case [int(low), int(high)]:
            return Is(low | high << 32)
    return Is.DEFUNCT


def addresses(reply: Any) -> list[Address]:
    found = (Address(*pair) for pair in reply) if isinstance(reply, list) else ()
    return [address for address in found if not address.is_null]


def text_of(reply: Any) -> str:
    return reply if isinstance(reply, str) else ""


def count_of(reply: Any) -> int:
    return max(reply, 0) if isinstance(reply, int) else 0


# By number, since toolkits disagree on the names: GTK 4 calls a password a "text box".
_NUMBERS = {
    "window": (2, 9, 16, 19, 22, 23, 69),
    "button": (43, 129),
    "togglebutton": (62, 130),
    "checkbox": (7,),
    "radio": (44,),
    "link": (88,),
    "textfield": (61, 77, 79),
    "password": (40,),
    "spinbutton": (52,),
    "dropdown": (11,),
    "slider": (15, 51),
    "progress": (42, 103),
    "menubar": (34,),
    "menu": (33,),
    "menuitem": (35, 59),
    "checkmenuitem": (8, 45),
    "tabs": (38,),
    "tab": (37,),
    "list": (31, 98),
    "listitem": (32, 91),
    "table": (55, 65, 66),
    "row": (90,),
    "cell": (56,),
    "header": (10, 47, 57, 58),
    "label": (1, 29, 81, 116),
    "heading": (83,),
    "image": (26, 27),
    "canvas": (6, 18),
    "toolbar": (63,),
    "statusbar": (54,),
    "scrollarea": (49, 68),
    "document": (82, 92, 93, 94, 95, 96),
    "terminal": (60,),
}
ROLES = {number: role for role, numbers in _NUMBERS.items() for number in numbers}
FRAME, PASSWORD, TOOLTIP, VIEWPORT, MENU_BUTTON = 23, 40, 64, 68, 129
DECORATIONS = frozenset({4, 48, 50, TOOLTIP})
"""Arrows, scroll bars, separators and tooltips."""
NAMELESS = frozenset({20, 24, 30, 34, 38, 41, 46, 49, 53, VIEWPORT})
"""Containers whose name, if they have one, is their class's or a child's."""
