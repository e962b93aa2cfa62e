"""What an act means, on any surface that can be looked at and touched."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, TypeVar

from pcmcp.text import clipped
from pcmcp_apps.driving.locating import Control, NotShown, Screen, check_is_no_worse, locate
from pcmcp_apps.driving.orders import TOGGLE, Act
from pcmcp_apps.model import AppError, Element, squeezed

T = TypeVar("T")

PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.2
_GLANCE_LENGTH = 1000
_SCREEN_LENGTH = 20_000
_LISTED_CONTROLS = 200
_PRESSES_FOCUS = re.compile(r"\b(?:enter|return|space|center)\b|\s", re.IGNORECASE)


class Surface(Protocol):
    trusts_ids: bool

    async def look(self) -> Screen: ...
    async def go(self, route: Element, args: Mapping[str, Any]) -> None: ...
    async def reveal(self, element: Element, screen: Screen) -> bool:
        """Opens whatever hides an element, if anything is known to."""

    async def press(self, control: Control) -> None: ...
    async def fill(self, control: Control, text: str) -> None: ...
    async def choose(self, control: Control, choice: str) -> None: ...
    async def key(self, key: str) -> None: ...


async def perform(surface: Surface, act: Act) -> str:
    """Answers with what is shown afterwards."""
    if act.action == "screen":
        return _in_full(await surface.look())
    if act.action == "expect":
        await _patiently(lambda: _check(surface, act.args), act.args.get("timeout", 0))
        return "It holds."
    if act.element is None:
        screen = await _own_screen(surface)
        if _PRESSES_FOCUS.search(act.args["key"]):
            check_is_no_worse(screen.on_enter, act.args.get("label", ""), act.destructive_labels)
        await surface.key(act.args["key"])
    elif act.element.kind == "route":
        await surface.go(act.element, act.args)
    else:
        await _use(surface, act.element, act)
    try:
        after = await surface.look()
    except AppError as error:  # the act was done, and must not be repeated
        return f"Done, but the screen could not be read afterwards. {error}"
    return f"Done. At {after.place}:\n{clipped(after.text, _GLANCE_LENGTH)}"


async def _use(surface: Surface, element: Element, act: Act) -> None:
    async def find() -> Control:
        screen = await _own_screen(surface)
        try:
            return locate(element, act.args, screen.controls, trusts_ids=surface.trusts_ids)
        except NotShown as error:
            if await surface.reveal(element, screen):
                return await find()
            raise NotShown(f"{error} The app is at {screen.place}.") from None

    control, value = await _patiently(find, PATIENCE_SECONDS), act.args.get("value")
    if element.kind == "field":
        return await surface.fill(control, str(value))
    if element.kind == "select":
        check_is_no_worse(control.names if control.kind != "select" else (), "", act.destructive_labels)
        return await surface.choose(control, str(value))
    if element.kind != "checkbox" or value == TOGGLE or control.value is not (value is not False):
        check_is_no_worse(control.names, act.args.get("label", ""), act.destructive_labels)
        await surface.press(control)
    return None


async def _own_screen(surface: Surface) -> Screen:
    screen = await surface.look()
    if screen.is_elsewhere:
        raise AppError(f"The screen shows {screen.place}, which is not this app. Open one of its pages first.")
    return screen


async def _check(surface: Surface, wanted: Mapping[str, Any]) -> None:
    screen = await _own_screen(surface)
    text = " ".join(wanted.get("text", "").split())
    if "field" in wanted:
        fields = [each for each in screen.controls if each.value is not None and _is_called(each, wanted["field"])]
        holds = any(_value_of(each) == text for each in fields if not each.is_password)
        found = f"it holds {', '.join(map(_described_value, fields))}" if fields else "that field is not on the screen"
    else:
        holds = text.casefold() in " ".join(screen.text.split()).casefold()
        found = f"the screen shows:\n{clipped(screen.text, _GLANCE_LENGTH)}"
    if "route" in wanted:
        holds &= screen.place.partition("?")[0].rstrip("/") == wanted["route"].rstrip("/")
    if holds == wanted.get("absent", False):
        raise NotShown(f"It does not hold. At {screen.place}, {found}")


async def _patiently(attempt: Callable[[], Awaitable[T]], seconds: float) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await attempt()
        except NotShown:
            if time.monotonic() >= deadline:
                raise
        await asyncio.sleep(_POLL_SECONDS)


def _is_called(control: Control, name: str) -> bool:
    return squeezed(name) in map(squeezed, (*control.names, *control.marks.values()))


def _value_of(control: Control) -> str:
    return str(control.value).lower() if isinstance(control.value, bool) else " ".join(str(control.value).split())


def _described_value(control: Control) -> str:
    return "a password" if control.is_password else f'"{clipped(_value_of(control), 100)}"'


def _in_full(screen: Screen) -> str:
    lines = [
        f'{control.kind} "{control.title[:100]}"'
        + ("" if control.value is None else f" = {_described_value(control)}")
        + ("" if control.is_enabled else " (disabled)")
        for control in screen.controls
        if control.title
    ]
    controls = "\n".join(list(dict.fromkeys(lines))[:_LISTED_CONTROLS])
    return f"At {screen.place}:\n{clipped(screen.text, _SCREEN_LENGTH)}\n\nControls:\n{controls}"
