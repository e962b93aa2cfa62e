"""A web app in one tab of Chromium, as a surface."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import msgspec
from pcmcp_net.chromium import Tab
from pcmcp_net.origins import Url, origin_of

from pcmcp_apps.driving.locating import Control, Screen
from pcmcp_apps.model import AppError, Element, squeezed

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, JSHandle

_CONTROLS = Path(__file__).with_name("controls.js").read_text(encoding="utf-8")
# As the Back button would, so that the app keeps its state. Next.js does not listen for that.
_GO_WITHIN = """(address) => {
    if (window.next) return false;
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    dispatchEvent(new HashChangeEvent("hashchange"));
    return true;
}"""
_PRESSED_NODE = """({nodes}, at) => {
    const node = nodes[at], box = node.getBoundingClientRect();
    return (/checkbox|radio/.test(node.type) && box.width < 2 && node.labels[0]) || node;
}"""
_KEYS = {
    **{name.lower(): name for name in ("Enter", "Tab", "Escape", "Backspace", "Delete", "Space", "Home", "End")},
    **{name.lower(): name for name in ("PageUp", "PageDown", "Insert", "Shift", "Alt", "Control", "Meta")},
    **{spelt.lower(): f"Arrow{way}" for way in ("Up", "Down", "Left", "Right") for spelt in (way, f"Arrow{way}")},
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
    "return": "Enter",
    "esc": "Escape",
    "ctrl": "Control",
    "cmd": "Meta",
}


class Page:
    trusts_ids = False

    def __init__(self, tab: Tab, url: str) -> None:
        self.tab = tab
        self.has_loaded = False
        self._home = Url.parse(url)
        self._base = self._home.origin + self._home.path.removesuffix("index.html").rstrip("/")
        self._seen: JSHandle | None = None

    async def look(self) -> Screen:
        await self._open()
        if not self._is_home:
            return Screen(self.tab.url or "no page", "", is_elsewhere=True)
        if self._seen:
            await self._seen.dispose()
        self._seen = await self.tab.page.evaluate_handle(_CONTROLS)
        found = msgspec.json.decode(await self._seen.evaluate("seen => seen.json"))
        found["text"] = "\n".join([*(f"(Browser: {note})" for note in self.tab.take_notes()), found["text"]])
        place = unquote(self.tab.url.removeprefix(self._base).removeprefix(self._home.origin))
        return msgspec.convert(found | {"place": place or "/"}, Screen)

    async def go(self, route: Element, args: Mapping[str, Any]) -> None:
        values = {name: quote(str(args[name]), safe="") for name in route.holes}
        if not {".", "..", ""}.isdisjoint(values.values()):
            raise AppError("A part of a route cannot be empty, `.` or `..`.")
        address = self._base + route.label_with(values)
        await self._open()  # a plain file server knows no other address
        if self._is_home and await self.tab.page.evaluate(_GO_WITHIN, address):
            await self.tab.settle()
        else:
            await self.tab.goto(address)

    async def reveal(self, element: Element, screen: Screen) -> bool:
        return False

    async def press(self, control: Control) -> None:
        with self.tab.confirming():
            await (await self._node(control)).click()
            await self.tab.settle()

    async def fill(self, control: Control, text: str) -> None:
        await (await self._node(control)).fill(text)
        await self.tab.settle()

    async def choose(self, control: Control, choice: str) -> None:
        if not control.choices:  # a list that the app draws itself
            await self.press(control)
            options = [each for each in (await self.look()).controls if squeezed(each.title) == squeezed(choice)]
            if not options:
                raise AppError(f'The list was opened, and "{choice}" is not in it.')
            return await self.press(options[-1])
        at = next((at for at, each in enumerate(control.choices) if squeezed(each) == squeezed(choice)), None)
        if at is None:
            raise AppError(f'"{choice}" is not among its choices: {", ".join(control.choices[:50])}.')
        await (await self._node(control)).select_option(
            index=control.choices.index(choice) if choice in control.choices else at
        )
        return await self.tab.settle()

    async def key(self, key: str) -> None:
        names = [_KEYS.get(name.lower(), name if len(name) == 1 else "") for name in key.split("+")]
        if not all(names):
            raise AppError(f"There is no key {key}. Give a character, or join these with +: {', '.join(_KEYS)}.")
        if names == ["F5"]:  # the browser's own keys do nothing without its window
            await self.tab.page.reload()
        else:
            await self.tab.page.keyboard.press("+".join(names))
        await self.tab.settle()

    @property
    def _is_home(self) -> bool:
        return bool(self.tab.url) and origin_of(self.tab.url) == self._home.origin

    async def _open(self) -> None:
        """At first, and in place of the browser's own page for an error."""
        if not self.tab.url:
            await self.tab.goto(str(self._home))
            self.has_loaded = True

    async def _node(self, control: Control) -> "ElementHandle":
        assert self._seen
        node = (await self._seen.evaluate_handle(_PRESSED_NODE, control.handle)).as_element()
        assert node
        return node
