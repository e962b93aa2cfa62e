"""Operates controls through xa11y, which speaks UI Automation on Windows and the Accessibility API on macOS."""

from collections.abc import Callable

import xa11y

from pcmcp_desktop import roles
from pcmcp_desktop.model import DesktopError, Node, Scope, Window, has_gone
from pcmcp_desktop.portable import tree
from pcmcp_desktop.portable.calling import PATIENCE, Caller
from pcmcp_desktop.portable.screen import PortableScreen

# Pressing a control that opens a modal dialog may not return until that closes.
_REPLY_SECONDS = 1


class Portable:
    def __init__(self) -> None:
        self._call = Caller()
        self._screen = PortableScreen(self._call, self.windows)

    async def aclose(self) -> None:
        self._call.close()

    def screen(self) -> PortableScreen:
        return self._screen

    async def windows(self) -> list[Window]:
        try:
            return await self._call(_windows)
        except DesktopError as error:
            if error.code != "window_changed":
                raise
            advice = "Start PCMCP from the session of the user who is logged in."
            raise DesktopError("no_desktop", f"The desktop cannot be reached. {advice} {error}") from None

    async def snapshot(self, window: Window, scope: Scope, root: Node | None = None) -> Node:
        def read() -> Node:
            return tree.read(tree.again(root) if root else window.handle, root, scope)

        return await self._call(read, scope.seconds + PATIENCE)

    async def is_current(self, window: Window, node: Node) -> bool:
        return False  # it cannot ask about one element

    async def text(self, window: Window, node: Node, length: int) -> str:
        return (await self._call(lambda: tree.again(node).value) or "")[:length]

    async def press(self, window: Window, node: Node, *, double: bool = False) -> float:
        element = node.handle
        ways = [element.select] if node.role in roles.CHOICES else [element.toggle] * (node.role == "checkbox")
        if double or not await self._try(*ways, element.press):
            await self._click(window, node, 1 + double)
        return 0

    async def set_text(self, window: Window, node: Node, text: str, *, append: bool) -> bool:
        if append and node.role == "password":
            return False
        before = await self._call(lambda: tree.again(node).value or "") if append else ""
        return await self._try(lambda: node.handle.set_value(before + text))

    async def focus(self, window: Window, node: Node) -> None:
        if not await self._try(node.handle.focus):
            await self._click(window, node, 1)

    async def open(self, window: Window, node: Node) -> None:
        await self._screen.activate(window)
        if not await self._try(node.handle.expand, node.handle.press):
            await self._click(window, node, 1)

    async def close(self, window: Window, node: Node) -> None:
        if not await self._try(node.handle.collapse) and await self._screen.has_keyboard(window):
            await self._screen.press(["escape"])

    async def choose(self, window: Window, dropdown: Node, option: Node) -> bool:
        return False

    async def _try(self, *ways: Callable[[], None]) -> bool:
        """Each in turn, for as long as it is certain that none has acted."""
        for way in ways:
            try:
                await self._call(way, _REPLY_SECONDS)
            except DesktopError as error:
                if error.code == "unsupported":
                    continue
                if error.code != "not_responding":
                    raise
            return True
        return False

    async def _click(self, window: Window, node: Node, count: int) -> None:
        await self._screen.activate(window)
        if not (area := await self._call(lambda: tree.again(node).bounds)):
            raise has_gone(f"The {node}")
        x, y = area.x + area.width // 2, area.y + area.height // 2
        for view in (each.handle.bounds for each in node.ancestors() if each.role in roles.COLLECTIONS | {"window"}):
            if view and not (view.x <= x < view.x + view.width and view.y <= y < view.y + view.height):
                raise DesktopError("unsupported", f"The {node} takes only a real click, and is out of view.")
        await self._screen.click(x, y, count=count)


def _windows() -> list[Window]:
    found = {}
    for app in xa11y.App.list():
        try:
            elements: list[xa11y.Element] = app.windows()
        except xa11y.PlatformError:  # it has just quit
            continue
        for at, element in enumerate(each for each in elements if each.visible or each.minimized):
            key = f"{app.pid}/{element.stable_id or at}"
            is_dialog = element.modal or element.role != "window"
            found[key] = Window(
                key, element.name or "", app.name, app.pid or 0, element, element.active, element.modal, is_dialog
            )
    return list(found.values())
