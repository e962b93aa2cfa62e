"""The tools that choose from a menu or a dropdown, opening it only where the toolkit makes that necessary."""

import contextlib
from collections.abc import Sequence
from itertools import pairwise

from pcmcp_desktop import matching, roles
from pcmcp_desktop.acting import EFFECT_SECONDS, press, read_until
from pcmcp_desktop.aftermath import Aftermath
from pcmcp_desktop.model import DesktopError, Node, Scope, Window, quoted
from pcmcp_desktop.pace import attempts
from pcmcp_desktop.seat import Seat

_ITEMS = Scope(range(1000), closed=True)


async def select_menu_item(seat: Seat, window: Window, path: Sequence[str], read_back: bool = True) -> str:
    seat.require_operable(window)
    tree, node = await seat.find(
        window, path[0], roles.MENU_ITEMS, roles.MENU_ITEMS | roles.BUTTONS, recall=not read_back
    )
    aftermath, trail = Aftermath(seat, window, tree), [node]
    async with _Opened(seat, window, tree) as opened:
        for asked, wanted in pairwise(path):
            matching.require_seen_by_gate(node, asked, seat.labels)
            seat.require_operable(window, node)
            if not _opens(node):  # trying would press it
                message = f"The {node} has no items. End the path there, or start it at a menu."
                raise DesktopError("not_found", message, candidates=matching.candidates([node]), tree_complete=True)
            trail.append(node := await opened.item(trail, wanted))
        if node.role == "menu":
            message = f"{quoted(node.label)} is a menu. Add one of its items to the path."
            items = await opened.items(trail)
            raise DesktopError("ambiguous", message, candidates=[item.label for item in items[:60]], tree_complete=True)
        matching.require_seen_by_gate(node, path[-1], seat.labels)
        seat.require_operable(window, node)
        if "lingers" in trail[0].states:
            await opened.close()
        await press(seat, window, node, path[-1])
        opened.forget()
    done = f"Selected {' > '.join(quoted(step.label) for step in trail)}"
    return await aftermath.account(done) if read_back else f"{done} in {window.name}."


async def select_dropdown(seat: Seat, window: Window, option: str, label: str = "", ref: str | None = None) -> str:
    seat.require_operable(window)
    tree, dropdown = await seat.find(window, label, frozenset({"dropdown"}), ref=ref)
    seat.require_operable(window, dropdown)
    if dropdown.value and dropdown.value.strip() == option.strip():
        return f"The {dropdown} is already {quoted(dropdown.value)} in {window.name}."
    aftermath = Aftermath(seat, window, tree)
    async with _Opened(seat, window, tree) as opened:
        node = await opened.item([dropdown], option)
        matching.require_seen_by_gate(node, option, seat.labels)
        seat.require_operable(window, node)
        if not await seat.backend.choose(window, dropdown, node):
            await opened.open([dropdown])
            node = await opened.item([dropdown], node.label)
            await press(seat, window, node, option)
        now = await read_until(seat, window, dropdown, lambda now: now.value == node.label)
        if now and now.value != node.label:
            raise DesktopError("no_effect", f"The {dropdown} is {quoted(now.value or '')}, not {quoted(node.label)}.")
        opened.forget()
    return await aftermath.account(f"Set {dropdown} to {quoted(node.label)}", but=dropdown, patient=False)


def _opens(node: Node) -> bool:
    is_on_a_bar = node.parent is not None and node.parent.role == "menubar"
    return node.role == "menu" or "has_menu" in node.states or is_on_a_bar


class _Opened:
    """The menus that one call has opened. They are closed again if it fails, since an open one holds the keyboard."""

    def __init__(self, seat: Seat, window: Window, tree: Node) -> None:
        self._seat = seat
        self._window = window
        self._there_before = {node.key for node in tree.walk()}
        self._open: list[Node] = []
        self._offered: list[Node] = []

    async def __aenter__(self) -> "_Opened":
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is DesktopError:  # and not when cancelled, after which no input may be sent
            with contextlib.suppress(DesktopError):
                await self.close()

    async def item(self, trail: Sequence[Node], label: str) -> Node:
        """The item of the last menu in `trail`."""
        menu = trail[-1]
        if menu not in self._open and menu.role in ("menu", "dropdown") and "fills_late" not in menu.states:
            found = matching.exact_matches(await self._listed(menu), label)
            if len(found) == 1 and not found[0].is_disabled:
                return found[0]
        items = await self.items(trail)
        return matching.choose([items], label, complete=len(items) < len(_ITEMS.rows))

    async def items(self, trail: Sequence[Node]) -> list[Node]:
        await self.open(trail)
        async for _ in attempts(EFFECT_SECONDS):
            if items := await self._listed(trail[-1]) or await self._appeared():
                break
        else:
            message = f"The {trail[-1]} shows no items with labels. See computer_screenshot, or ask the person."
            raise DesktopError("not_found", message, candidates=[], tree_complete=False)
        self._offered = items
        return items

    async def open(self, trail: Sequence[Node]) -> None:
        for menu in trail[len(self._open) :]:
            self._open.append(menu)
            self._there_before |= {item.key for item in self._offered}  # the last level's are not this one's
            await self._seat.backend.open(self._window, menu)

    async def close(self) -> None:
        while self._open:
            await self._seat.backend.close(self._window, self._open.pop())

    def forget(self) -> None:
        """Choosing an item has closed them."""
        self._open.clear()

    async def _listed(self, menu: Node) -> list[Node]:
        if menu.role in roles.BUTTONS:
            return []
        found, pending = [], (await self._seat.read(self._window, menu, _ITEMS)).children[::-1]
        while pending:
            node = pending.pop()
            if node.role in roles.MENU_ITEMS | roles.CHOICES and node.label:
                found.append(node)
            else:
                pending += reversed(node.children)
        return found

    async def _appeared(self) -> list[Node]:
        """A button's menu is not among its children, but somewhere in the window."""
        tree = await self._seat.read(self._window)
        new = [node for node in tree.walk() if node.key not in self._there_before]
        return [node for node in new if node.role in roles.CLICKABLE and node.label]
