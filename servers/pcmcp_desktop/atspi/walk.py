"""Reads a tree a level at a time, asking only about what is shown, and only what its role can tell."""

import re
import time
from collections import deque
from dataclasses import dataclass

from pcmcp_desktop import roles
from pcmcp_desktop.atspi import protocol
from pcmcp_desktop.atspi.asker import Asker
from pcmcp_desktop.atspi.bus import Call
from pcmcp_desktop.atspi.protocol import Address, Is, addresses, count_of, states_of, text_of
from pcmcp_desktop.model import Node, Scope, State, has_gone

# An application works through whatever it was sent, even after we have stopped waiting.
_NODES_AT_ONCE = 150
_MOST_COLUMNS = 30
_MOST_LEVELS = 120
_CLASS_NAME = re.compile(r"(?:Gtk|Adw|Hdy)[A-Z]\w+")
_LEAVES = roles.FIELDS | {"label", "image", "slider", "progress", "terminal"}
_NAMED_LEAVES = roles.BUTTONS | {"checkbox", "radio", "header", "cell", "link"}
_STATES: tuple[tuple[Is, State], ...] = (
    (Is.CHECKED, "checked"),
    (Is.INDETERMINATE, "mixed"),
    (Is.EXPANDED, "expanded"),
    (Is.FOCUSED, "focused"),
)


@dataclass(slots=True)
class Handle:
    """A node's, with what the application last said of it."""

    address: Address
    number: int = 0
    states: Is = Is(0)  # noqa: RUF009  it is immutable
    name: str | None = None
    """None where it was not asked for."""


class Walk:
    def __init__(self, ask: Asker, scope: Scope) -> None:
        self._ask = ask
        self._scope = scope
        self._toolkit = ask.app.toolkit
        self._pending: deque[Node] = deque()
        self._met: set[Address] = set()

    async def run(self, origin: Node | None) -> Node:
        address = origin.handle.address if origin else self._ask.window.handle.address
        root = self._root = self._meet(address, None)
        root.parent, root.position = (origin.parent, origin.position) if origin else (None, 0)
        deadline, left = time.monotonic() + self._scope.seconds, self._scope.nodes
        while self._pending and left > 0 and time.monotonic() < deadline:
            batch = [self._pending.popleft() for _ in range(min(len(self._pending), _NODES_AT_ONCE, left))]
            left -= len(batch)
            await self._descend(await self._identify(batch))
        if not root.role:
            raise has_gone(f"The {origin}" if origin else self._ask.window.name)
        for unread in self._pending:
            assert unread.parent
            unread.parent.cut = True
        for node in root.walk():
            node.children = [child for child in node.children if child.role]
        return root

    def _meet(self, address: Address, parent: Node | None, position: int = 0) -> Node:
        """A node with no role, which it keeps unless it turns out to be shown."""
        node = Node("", address.path, Handle(address), parent, position=position)
        if address not in self._met:  # a faulty tree has loops
            self._met.add(address)
            self._pending.append(node)
        if parent:
            parent.children.append(node)
        return node

    async def _identify(self, batch: list[Node]) -> list[Node]:
        calls = [[node.handle.address.call(f"Accessible.{m}") for m in ("GetState", "GetRole")] for node in batch]
        for node, (state, number) in zip(batch, await self._ask.each(calls), strict=True):
            handle = node.handle
            handle.states, handle.number = states_of(state), count_of(number)
            if Is.DEFUNCT not in handle.states and handle.number not in protocol.DECORATIONS and self._is_wanted(node):
                node.role = _role(node, node is self._root and not node.parent)
                node.states |= _states(node, self._toolkit)
        if self._toolkit == "gtk4":
            await self._drop_unplaced([node for node in batch if node.role and node is not self._root])
        return [node for node in batch if node.role]

    async def _drop_unplaced(self, nodes: list[Node]) -> None:
        """GTK 4 calls every page of a stack VISIBLE, but one that has never been in front has no size."""
        pages = [
            node for node in nodes if node.role not in roles.CLICKABLE and node.parent and node.parent.children[1:]
        ]
        areas = await self._ask.all(*(page.handle.address.extents(self._ask.app) for page in pages))
        placed = {page for page, area in zip(pages, areas, strict=True) if not area or any(area[2:])}
        laid_out = {page.parent for page in placed}
        for page in pages:
            if page not in placed and page.parent in laid_out:
                page.role = ""

    def _is_wanted(self, node: Node) -> bool:
        states = node.handle.states
        if node is self._root or Is.SHOWING in states:
            return True
        if self._toolkit == "gtk4":  # only its windows are ever SHOWING
            return Is.VISIBLE in states
        assert node.parent
        if self._scope.closed:  # GTK marks an item that is really hidden; Qt calls all of a closed menu's so
            return Is.VISIBLE in states or self._toolkit == "qt" or node.parent.role == "dropdown"
        if node.parent.role in roles.COLLECTIONS | {"row", "cell"}:
            return True
        is_scrolled_away = node.parent.role not in ("tab", "menu") and any(
            each.handle.number == protocol.VIEWPORT for each in node.ancestors()
        )
        if is_scrolled_away and Is.VISIBLE in states:
            node.states.add("offscreen")
        return "offscreen" in node.states

    async def _descend(self, nodes: list[Node]) -> None:
        named = [node for node in nodes if node.handle.number not in protocol.NAMELESS]
        holders = [node for node in nodes if node.role not in _NAMED_LEAVES and self._may_hold(node)]
        collections = [node for node in holders if _is_collection(node)]
        holders = [node for node in holders if not _is_collection(node)]
        names, broods = await self._ask.each(
            [[node.handle.address.get("Accessible.Name") for node in named], list(map(_children, holders))]
        )
        for node, name in zip(named, names, strict=True):
            node.handle.name = text_of(name)
            node.label = self._label(node.handle.name)
        # One with no name has it in a child, and an expander holds what it has opened.
        unnamed = [node for node in named if node.role in _NAMED_LEAVES and self._is_wrapper(node)]
        broods += await self._ask.all(*map(_children, unnamed))
        for node, brood in zip(holders + unnamed, broods, strict=True):
            self._adopt(node, addresses(brood))
        for node in collections:
            await self._rows(node)

    def _adopt(self, node: Node, children: list[Address]) -> None:
        if node.role == "menuitem" and children and self._toolkit != "gtk4":
            node.role = "menu"
        if node.role == "menu" and self._toolkit == "qt":
            node.states |= {"fills_late", "lingers"}
        if self._scope.closed and node.role == "menu" and node.label and node is not self._root:
            return
        if sum(1 for _ in node.ancestors()) > _MOST_LEVELS:
            node.cut, children = bool(children), []
        for position, address in enumerate(children):
            self._meet(address, node, position)

    def _may_hold(self, node: Node) -> bool:
        if self._scope.closed:
            return node.role not in _LEAVES
        if node.role == "menu" and self._toolkit == "gtk" and node.parent and node.parent.role in ("menubar", "menu"):
            return Is.SELECTED in node.handle.states  # it is open
        if _is_collection(node) and node.parent and node.parent.role == "dropdown":  # closed, whatever Qt says
            return False
        return node.role not in _LEAVES

    def _is_wrapper(self, node: Node) -> bool:
        # GTK 4's menu button is a shell around a real button and its menu.
        is_shell = self._toolkit == "gtk4" and node.role == "button" and Is.FOCUSABLE not in node.handle.states
        return is_shell or not node.label or "expanded" in node.states

    async def _rows(self, node: Node) -> None:
        """Never all of its children: asking for 30,000 keeps an application busy for minutes."""
        address = node.handle.address
        children, interfaces = await self._ask.all(
            address.get("Accessible.ChildCount"), address.call("Accessible.GetInterfaces")
        )
        is_grid = "org.a11y.atspi.Table" in (interfaces or ())
        size = (
            await self._ask.all(address.get("Table.NRows"), address.get("Table.NColumns")) if is_grid else [children, 1]
        )
        node.row_count, width = map(count_of, size)
        wanted = self._scope.rows
        if node.row_count <= len(wanted):  # the range is meant for some longer one
            wanted = range(node.row_count)
        rows, columns = range(wanted.start, min(wanted.stop, node.row_count)), range(min(width, _MOST_COLUMNS))
        rows = rows[: self._scope.nodes // 2 // max(len(columns), 1)]
        node.cut = len(rows) < node.row_count or len(columns) < width
        if not is_grid:
            calls = [[address.call("Accessible.GetChildAtIndex", "i", row)] for row in rows]
        else:
            calls = [[address.call("Table.GetAccessibleAt", "ii", row, column) for column in columns] for row in rows]
        positions = list(rows)
        if is_grid and width > 1:
            calls.insert(0, [address.call("Table.GetColumnHeader", "i", column) for column in columns])
            positions.insert(0, -1)
        for position, replies in zip(positions, await self._ask.each(calls), strict=True):
            cells, parent = addresses(list(filter(None, replies))), node
            if width > 1 and cells:
                parent = Node("row", f"{node.key}/{position}", Handle(address, states=node.handle.states), node)
                parent.position = position
                node.children.append(parent)
            for cell in cells:
                self._meet(cell, parent, position)

    def _label(self, name: str) -> str:
        name = name.strip()
        if self._toolkit != "gtk4":
            return name
        # It says a button's label twice, the first time with its mnemonic, and for no label the widget's class.
        for spelling in (name, name.replace("_", "", 1)):
            if spelling == f"{(half := spelling[: len(spelling) // 2])} {half}":
                return half
        return "" if _CLASS_NAME.fullmatch(name) else name


def _children(node: Node) -> Call:
    address: Address = node.handle.address
    return address.call("Accessible.GetChildren")


def _is_collection(node: Node) -> bool:
    return node.role in roles.COLLECTIONS or Is.MANAGES_DESCENDANTS in node.handle.states


def _role(node: Node, is_window: bool) -> str:
    role = protocol.ROLES.get(node.handle.number, "group")
    if is_window or role == "window":
        return "window" if is_window else "group"
    if Is.CHECKABLE in node.handle.states:
        return {"menuitem": "checkmenuitem", "button": "togglebutton"}.get(role, role)
    return role


def _states(node: Node, toolkit: str) -> set[State]:
    flags = node.handle.states
    states = {state for flag, state in _STATES if flag in flags}
    if Is.SELECTED in flags and node.role in roles.CHOICES:
        states.add("selected")
    # To GTK 3 a menu button is any other toggle button.
    if Is.HAS_POPUP in flags or node.handle.number == protocol.MENU_BUTTON or node.role == "togglebutton":
        states.add("has_menu")
    if Is.PRESSED in flags and node.role == "togglebutton":
        states.add("checked")
    # GTK 3's tabs are never SENSITIVE. GTK 4's controls still are in a container that is not.
    is_telling = Is.VISIBLE in flags if toolkit == "gtk4" else node.role in roles.CONTROLS
    if Is.SENSITIVE not in flags and is_telling and not (node.role == "tab" and toolkit.startswith("gtk")):
        states.add("disabled")
    if node.role in roles.FIELDS and (
        Is.READ_ONLY in flags or (Is.EDITABLE not in flags and node.role != "spinbutton")
    ):
        states.add("readonly")
    return states
