"""The choices of a select, and of the menus that scripts build around a hidden input."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pcmcp_autoweb.pages import limits
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.elements import TEXT_NODE, Attributes, Node, attributes_of, caption, descendants, one_line
from pcmcp_autoweb.pages.model import Option

_SPACES = re.compile(r"[\t\n\f\r ]+")
_SEVERAL_ROWS = re.compile(r"\s*\+?0*(?:[2-9]|1\d)", re.A)
_MENU_WORDS = re.compile(r"dropdown|select|combo|picker|listbox|menu|option|\bitem\b|radio", re.I)
_MENU_DEPTH = 6


def of_select(select: Node, attributes: Attributes) -> tuple[Option, ...]:
    found = list(_option_elements(select))
    enabled = [index for index, (_, _, is_disabled) in enumerate(found) if not is_disabled]
    selected = [index for index, (_, own, _) in enumerate(found) if "selected" in own]
    if "multiple" not in attributes:
        is_list_box = _SEVERAL_ROWS.match(attributes.get("size", ""))
        selected = selected[-1:] or ([] if is_list_box else enabled[:1])
    chosen = set(selected)
    return tuple(_option(*found[index][:2], index in chosen) for index in enabled)


def menus(document: Document) -> dict[int, list[Node]]:
    """The `data-value` items of each widget, by the `mem_id` of the one hidden input that it holds."""
    items = document.tree.css("[data-value]:not(input, option, select, textarea)")
    limits.OPTIONS.check(len(items))
    inputs = defaultdict(list)
    for hidden in document.tree.css('input[type="hidden" i][name]') if items else ():
        if hidden.parent is not None:
            inputs[hidden.parent.mem_id].append(hidden.mem_id)
    widgets: dict[int, tuple[Node, list[Node]]] = {}
    for item in items:
        widget = next((node for node in _near_ancestors(item) if node.mem_id in inputs), None)
        if widget is not None and len(inputs[widget.mem_id]) == 1:
            widgets.setdefault(inputs[widget.mem_id][0], (widget, []))[1].append(item)
    return {hidden: held for hidden, (widget, held) in widgets.items() if any(map(_is_menu, (widget, *held)))}


def allows_several(hidden: Node) -> bool:
    widget = attributes_of(hidden.parent or hidden)
    return "multiple" in (*widget.get("class", "").split(), widget.get("data-selection-mode"))


def of_menu(items: list[Node], current: list[str]) -> tuple[Option, ...]:
    usable = (item for item in items if "disabled" not in (item.attrs.get("class") or "").split())
    labels = {item.attrs.get("data-value") or "": caption(item, leaving_out="small") for item in usable}
    chosen = set(current)
    return tuple(Option(value, labels.get(value, ""), value in chosen) for value in labels | dict.fromkeys(current))


def _option_elements(select: Node) -> Iterator[tuple[Node, Attributes, bool]]:
    """Each with its attributes and whether it is disabled."""
    disabled = set()
    for node in descendants(select, lambda node: node.tag not in ("option", "select", "datalist")):
        if node.tag == TEXT_NODE or node.parent is None:
            continue
        if node.parent.mem_id in disabled or (node.tag in ("option", "optgroup") and "disabled" in node.attrs):
            disabled.add(node.mem_id)
        if node.tag == "option":
            yield node, attributes_of(node), node.mem_id in disabled


def _option(node: Node, attributes: Attributes, selected: bool) -> Option:
    parts = descendants(node, lambda inner: inner.tag not in ("script", "select"))
    text = _SPACES.sub(" ", "".join(part.text_content or "" for part in parts)).strip(" ")
    return Option(attributes.get("value", text), one_line(attributes.get("label") or text), selected)


def _near_ancestors(node: Node) -> Iterator[Node]:
    for _ in range(_MENU_DEPTH):
        if node.parent is None or node.parent.tag in ("form", "body"):
            return
        node = node.parent
        yield node


def _is_menu(node: Node) -> bool:
    return bool(_MENU_WORDS.search(f"{node.attrs.get('class')} {node.attrs.get('role')}"[:500]))
