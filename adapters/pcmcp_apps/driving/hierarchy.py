"""What `uiautomator dump` says is on an Android screen. No I/O."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element as Node

from pcmcp_apps.android_xml.resources import parsed
from pcmcp_apps.driving.locating import Control, Screen
from pcmcp_apps.model import AppError, Kind

_DOCUMENT = re.compile(r"<hierarchy\b.*</hierarchy>", re.DOTALL)
_BOUNDS = re.compile(r"\[(-?\d{1,6}),(-?\d{1,6})\]\[(-?\d{1,6}),(-?\d{1,6})\]")


def screen_in(dump: str, package: str | None) -> Screen | None:
    """Only the app's own views count. A debug build's id is the app's with a suffix."""
    if not (document := _DOCUMENT.search(dump)):
        return None
    try:
        root = parsed(re.sub(r"&#(?:[0-8]|1[124-9]|2\d|3[01]|5[5-7]\d{3});", "", document[0]))  # it writes these too
    except AppError:
        return None
    everything = list(root.iter("node"))
    nodes = [node for node in everything if not package or f"{node.get('package', package)}.".startswith(f"{package}.")]
    place = next((node.get("package", "") for node in (*nodes, *everything)), "") or "an empty screen"
    parents = {child: parent for parent in everything for child in parent}
    controls = [_control(node, centre, parents) for node in nodes if (centre := _centre(node))]
    focused = (node for node in nodes if node.get("focused") == "true" and _kind(node) != "field")
    return Screen(
        place,
        "\n".join(_texts(nodes)),
        tuple(control for control in controls if control.names or control.marks),
        tuple(name for node in focused for name in _texts(node.iter())),
        is_elsewhere=not nodes,
    )


def _control(node: Node, centre: tuple[int, int], parents: dict[Node, Node]) -> Control:
    kind, text = _kind(node), node.get("text", "")
    names = [node.get("hint", ""), text, node.get("content-desc", "")]
    if kind == "field" and node.get("password") == "true":
        names.remove(text)
    identity = node.get("resource-id", "").rpartition("/")[2]
    if identity and not any(names) and node.get("clickable") == "true":
        names = _texts(node.iter())[:1]  # a row is called what its first line says
    values: dict[Kind, str | bool] = {
        "field": text,
        "checkbox": node.get("checked") == "true",
        "select": " ".join(_texts(node.iter())),
    }
    return Control(
        kind,
        tuple(filter(None, names)),
        {"id": identity} if identity else {},
        _row(node, parents),
        values.get(kind),
        is_enabled=node.get("enabled") != "false",
        is_password=node.get("password") == "true",
        handle=centre,
    )


def _kind(node: Node) -> Kind:
    """Any other view counts as a button, since a tap on a label reaches the clickable view around it."""
    widget = node.get("class", "")
    if widget.endswith(("EditText", "AutoCompleteTextView")):
        return "field"
    if node.get("checkable") == "true" and not widget.endswith("RadioButton"):
        return "checkbox"
    return "select" if widget.endswith("Spinner") else "button"


def _row(node: Node, parents: dict[Node, Node]) -> str:
    around = node
    while around in parents:
        around = parents[around]
        if _texts(each for each in around.iter() if each is not node and each.get("clickable") != "true"):
            break
    return " ".join(_texts(around.iter()))[:300]


def _texts(nodes: Iterable[Node]) -> list[str]:
    plain = (node for node in nodes if node.get("password") != "true")
    return [text for node in plain if (text := node.get("text") or node.get("content-desc"))]


def _centre(node: Node) -> tuple[int, int] | None:
    if not (bounds := _BOUNDS.fullmatch(node.get("bounds", ""))):
        return None
    left, top, right, bottom = map(int, bounds.groups())
    return ((left + right) // 2, (top + bottom) // 2) if left < right and top < bottom else None
