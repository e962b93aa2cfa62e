"""xa11y's elements as our nodes. It blocks."""

import time
from collections import deque

import xa11y

from pcmcp_desktop import roles
from pcmcp_desktop.model import Node, Scope, State

_PREVIEW = 256
_ROLES = {
    **{role: role for role in ("button", "link", "menu", "tab", "list", "table", "slider", "image", "heading")},
    "check_box": "checkbox",
    "radio_button": "radio",
    "switch": "togglebutton",
    "combo_box": "dropdown",
    "text_field": "textfield",
    "text_area": "textfield",
    "spin_button": "spinbutton",
    "static_text": "label",
    "menu_bar": "menubar",
    "menu_item": "menuitem",
    "tab_group": "tabs",
    "toolbar": "toolbar",
    "list_item": "listitem",
    "tree_item": "listitem",
    "table_row": "row",
    "table_cell": "cell",
    "progress_bar": "progress",
    "status": "statusbar",
    "web_area": "document",
}
_DECORATIONS = ("scroll_bar", "scroll_thumb", "separator", "tooltip")
_LEAVES = roles.FIELDS | {"label", "image", "slider", "progress", "terminal"}


def read(element: xa11y.Element, origin: Node | None, scope: Scope) -> Node:
    root = _node(element, origin.parent if origin else None, origin.position if origin else 0)
    if origin:
        if root.role == "dropdown":
            root.value = root.value or root.label
        root.label, root.key = origin.label or root.label, origin.key
    else:
        root.role = "window"
    pending, deadline, left = deque([root]), time.monotonic() + scope.seconds, scope.nodes
    while pending:
        node = pending.popleft()
        is_closed = node.role == "dropdown" or (node.role in roles.MENU_ITEMS and "expanded" not in node.states)
        if node.role in _LEAVES or (is_closed and node.label and not (scope.closed and node is root)):
            _mark_menu(node)
        elif left <= 0 or time.monotonic() > deadline or (node.role == "table" and node is not root):
            node.cut = True  # xa11y gives all of a table's cells or none, so that waits until it is asked for
        else:
            _adopt(node, scope)
            left -= len(node.children)
            pending += node.children
    return root


def again(node: Node) -> xa11y.Element:
    """An element is a snapshot, so a fresh one must be found among its parent's children."""
    element: xa11y.Element = node.handle
    siblings = node.parent.handle.children() if node.parent else ()
    return next((each for at, each in enumerate(siblings) if _key(each, node.parent, at) == node.key), element)


def _adopt(node: Node, scope: Scope) -> None:
    found = list(enumerate(node.handle.children()))
    if node.role in roles.COLLECTIONS and len(found) > len(scope.rows):
        node.row_count, node.cut, found = len(found), True, found[scope.rows.start : scope.rows.stop]
    for position, element in found:
        if element.role not in _DECORATIONS and (element.visible or scope.closed):
            node.children.append(child := _node(element, node, position))
            # It has no labelled-by relation, so the caption just before a field must do.
            before = node.children[-2:][0]
            if child.role in roles.FIELDS | {"dropdown"} and before.role == "label":
                is_named_for_value = child.role == "dropdown" and not child.value
                child.value = child.label if is_named_for_value else child.value
                child.label = before.label if is_named_for_value else child.label or before.label


def _mark_menu(node: Node) -> None:
    if node.role == "menuitem" and node.handle.children():
        node.role = "menu"


def _node(element: xa11y.Element, parent: Node | None, position: int) -> Node:
    native = " ".join(str(value) for key, value in element.raw.items() if "role" in key or "class" in key).lower()
    role = _ROLES.get(element.role, "group")
    if "password" in native or "secure" in native:
        role = "password"
    elif "terminal" in native or "termcontrol" in native:
        role = "terminal"
    node = Node(role, _key(element, parent, position), element, parent, (element.name or "").strip(), position=position)
    if role == "label":
        node.label = node.label or element.value or ""
    elif role in ("textfield", "spinbutton", "dropdown", "slider", "progress"):
        node.value = element.value and element.value[:_PREVIEW]
    if role in roles.CLICKABLE | roles.FIELDS and not node.label:
        node.label = element.description or ""
    holding: dict[State, object] = {
        "disabled": role in roles.CONTROLS - {"tab"} and not element.enabled,
        "readonly": role in ("textfield", "password") and not element.editable,
        "checked": element.checked == "on",
        "mixed": element.checked == "mixed",
        "selected": role in roles.CHOICES and element.selected,
        "expanded": element.expanded,
        "has_menu": element.expanded is not None,
        "focused": element.focused,
    }
    node.states = {state for state, holds in holding.items() if holds}
    return node


def _key(element: xa11y.Element, parent: Node | None, position: int) -> str:
    """An id is not always there, nor always unique."""
    return f"{parent.key if parent else ''}/{element.stable_id or ''}:{position}"
