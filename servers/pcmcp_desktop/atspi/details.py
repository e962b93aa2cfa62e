"""Gives a walked tree the labels and values that toolkits keep somewhere other than a control's name."""

import html
import re
from collections.abc import Sequence
from typing import Any

from pcmcp_desktop import roles
from pcmcp_desktop.atspi import protocol
from pcmcp_desktop.atspi.asker import Asker
from pcmcp_desktop.atspi.bus import Call
from pcmcp_desktop.atspi.protocol import Address, Is, addresses, count_of, text_of
from pcmcp_desktop.model import Node, Rect

_PREVIEW = 256
_CAPTIONED = roles.FIELDS | roles.TOGGLES | {"dropdown", "slider"}
_BESIDE_A_CAPTION = roles.FIELDS | {"dropdown", "slider"}
_HINTED = roles.CONTROLS - roles.CHOICES - {"slider"}  # GTK describes a slider by its value
_TAG = re.compile(r"</?\w[^>]*>")


async def fill_in(ask: Asker, root: Node) -> None:
    for node in reversed(list(root.walk())):  # children first
        _absorb_children(node, ask.app.toolkit)
    nodes = list(root.walk())
    for node in nodes:
        if (
            node.role in _BESIDE_A_CAPTION
            and node.parent
            and node.label == node.parent.label
            and ask.app.toolkit == "qt"
        ):
            node.label = ""  # for want of a name, Qt lends it its box's
    await _find_captions(ask, _unnamed(nodes, _CAPTIONED), nodes)
    await _find_neighbours(ask, _unnamed(nodes, _BESIDE_A_CAPTION))
    await _find_placeholders(ask, _unnamed(nodes, roles.FIELDS))
    if ask.app.toolkit == "gtk4":
        await _find_submenus(ask, [node for node in nodes if node.role == "menuitem"])
    wordless = [node for node in nodes if node.role in _HINTED and not any(map(str.isalpha, node.label))]
    texts = [node for node in nodes if node.role in ("textfield", "spinbutton")]
    gauges = [node for node in nodes if node.role in ("slider", "progress")]
    tooltips, numbers = await ask.each(
        [
            [node.handle.address.get("Accessible.Description") for node in wordless],
            [node.handle.address.get("Value.CurrentValue") for node in gauges],
        ]
    )
    for node, tooltip in zip(wordless, tooltips, strict=True):
        plain = " ".join(html.unescape(_TAG.sub(" ", text_of(tooltip))).split())
        node.label, node.hint = (node.label, plain) if node.label else (plain, "")
    await _find_neighbours(ask, _unnamed(nodes, roles.TOGGLES))  # a switch, since an icon would have had a tooltip
    for node, number in zip(gauges, numbers, strict=True):
        node.value = f"{number:g}" if isinstance(number, float) else None
    for node, text in zip(texts, await read_texts(ask, texts, _PREVIEW), strict=True):
        node.role, node.value = "password" if text is None else node.role, text
    for node in nodes:
        if node.role == "dropdown":
            _share_with_entry(node)


async def read_texts(ask: Asker, nodes: Sequence[Node], length: int) -> list[str | None]:
    """None for what is masked. The role is asked for again, since a field may have hidden its password since."""
    sources: list[Address] = [node.handle.address for node in nodes]
    facts = await ask.each([[each.call("Accessible.GetRole"), each.get("Text.CharacterCount")] for each in sources])
    # To GTK 4, an end of -1 means no text at all.
    calls = [
        _text_calls(node, min(count, length), ask.app.toolkit) if count_of(count) and role != protocol.PASSWORD else []
        for node, (role, count) in zip(nodes, facts, strict=True)
    ]
    return [
        None if role == protocol.PASSWORD else _unless_masked(*map(text_of, replies))
        for (role, _), replies in zip(facts, await ask.each(calls), strict=True)
    ]


def _text_calls(node: Node, length: int, toolkit: str) -> list[Call]:
    """GTK 4 hands over a masked entry's text and marks it in no way. But it gives a line as that is drawn."""
    address: Address = node.handle.address
    may_be_masked = toolkit == "gtk4" and Is.MULTI_LINE not in node.handle.states
    drawn = address.call("Text.GetStringAtOffset", "iu", 0, protocol.BY_LINE)
    return [address.call("Text.GetText", "ii", 0, length), *[drawn] * may_be_masked]


def _unless_masked(text: str = "", drawn: str = "") -> str | None:
    return text if text.startswith(drawn[: len(text)]) else None


def _absorb_children(node: Node, toolkit: str) -> None:
    inside = list(node.walk())[1:] if node.role in roles.CLICKABLE | {"dropdown"} else []
    if node.role == "dropdown":
        _name_dropdown(node, inside, toolkit)
    elif node.role == "tab" and toolkit == "gtk4":  # a notebook calls each of them "Tab"
        node.label = " ".join(each.label for each in inside if each.role == "label") or node.label
    elif node.role in roles.BUTTONS and "expanded" in node.states and Is.FOCUSABLE in node.handle.states:  # an expander
        node.label = node.label or next((each.label for each in inside if each.role == "label"), "")
    elif node.role == "button" and any(each.role in roles.BUTTONS for each in inside):
        inner = next(each for each in inside if each.role in roles.BUTTONS)
        node.role, node.label, inner.label = "group", "", inner.label or node.label
        inner.states.add("has_menu")
    elif node.role in roles.CLICKABLE - {"tab", "menu"}:
        words = [each for each in inside if each.role in ("label", "cell") and each.label]
        node.label = node.label or " ".join(each.label for each in words)
        if not any(each.role in roles.CONTROLS - {"cell"} for each in inside):
            node.children = []
        elif len(fields := [each for each in inside if each.role in _BESIDE_A_CAPTION]) == 1:  # a row of settings
            fields[0].label = fields[0].label or node.label


def _name_dropdown(node: Node, inside: list[Node], toolkit: str) -> None:
    if toolkit in ("gtk", "qt"):  # they name it after what it holds
        node.value, node.label = node.label, ""
        node.children = [child for child in node.children if child.role != "list" or child.children]
    elif face := next((each for each in inside if each.role in roles.BUTTONS), None):
        node.value = face.label.removeprefix("(None)").strip()  # GTK 4's placeholder, if that has ever been shown
        face.role, face.label = "group", ""
    elif (face := next((each for each in inside if each.role == "list"), None)) and len(face.children) == 1:
        node.value, face.role, face.children = face.children[0].label, "group", []


def _share_with_entry(dropdown: Node) -> None:
    for entry in (each for each in dropdown.walk() if each.role == "textfield" and each.parent is dropdown):
        entry.label, dropdown.value = entry.label or dropdown.label, entry.value


async def _find_captions(ask: Asker, unnamed: list[Node], everything: list[Node]) -> None:
    relations = await ask.all(*(node.handle.address.call("Accessible.GetRelationSet") for node in unnamed))
    sources = [_related(reply, protocol.LABELLED_BY) for reply in relations]
    # Qt has everything in a box labelled by the box.
    known = {node.handle.address: "" if node.role == "group" else node.label for node in everything}
    unknown = [address for found in sources for address in found if address not in known]
    if ask.app.toolkit != "gtk4":  # it would give a class's name
        names = await ask.all(*(address.get("Accessible.Name") for address in unknown))
        known |= zip(unknown, map(text_of, names), strict=True)
    for node, found in zip(unnamed, sources, strict=True):
        node.label = " ".join(known.get(address, "") for address in found).strip()


async def _find_placeholders(ask: Asker, unnamed: list[Node]) -> None:
    replies = await ask.all(*(node.handle.address.call("Accessible.GetAttributes") for node in unnamed))
    for node, attributes in zip(unnamed, replies, strict=True):
        node.label = text_of(attributes.get("placeholder-text")).strip() if isinstance(attributes, dict) else ""


async def _find_submenus(ask: Asker, items: list[Node]) -> None:
    """GTK 4's closed submenu is not its item's child, but something that the item controls."""
    relations = await ask.all(*(item.handle.address.call("Accessible.GetRelationSet") for item in items))
    for item, reply in zip(items, relations, strict=True):
        if _related(reply, protocol.CONTROLLER_FOR):
            item.states.add("has_menu")


async def _find_neighbours(ask: Asker, unnamed: list[Node]) -> None:
    """Many a form only puts a caption beside its field, and the order of a grid's children says nothing of that."""
    groups = {
        node: [each for each in node.parent.children if each.role == "label" and 0 < len(each.label) < 60]
        for node in unnamed
        if node.parent
    }
    placed = list({each: None for node, captions in groups.items() if captions for each in (node, *captions)})
    replies = await ask.all(*(node.handle.address.extents(ask.app) for node in placed))
    areas = {node: Rect(*reply) for node, reply in zip(placed, replies, strict=True) if reply}
    for node in groups.keys() & areas.keys():
        gaps = [(gap, each.label) for each in groups[node] if each in areas and (gap := _gap(areas[each], areas[node]))]
        node.label = min(gaps)[1] if gaps else ""


def _gap(caption: Rect, field: Rect) -> tuple[int, int] | None:
    """Less for one on the left than for one above, and nothing for one that a person would not take for its own."""
    left, above = field.x - caption.x - caption.width, field.y - caption.y - caption.height
    if field.height > 3 * caption.height:
        return None
    if left >= 0 and field.y <= caption.centre[1] < field.y + field.height:
        return 0, left
    return (1, above) if 0 <= above < caption.height and abs(field.x - caption.x) < caption.height else None


def _unnamed(nodes: list[Node], kind: frozenset[str]) -> list[Node]:
    return [node for node in nodes if node.role in kind and not node.label]


def _related(relations: Any, how: int) -> list[Address]:
    return [each for kind, targets in relations or () if kind == how for each in addresses(targets)]
