"""The views of a layout, and the items of a menu, that a person can act on. No I/O."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from xml.etree.ElementTree import Element as Node

from pcmcp_apps.android_xml.resources import LINE, Resources
from pcmcp_apps.model import Element, Kind

# By how a class's name ends, since apps and libraries subclass the platform's widgets. The first that fits decides.
_KINDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("field", re.compile(r"(?:EditText|AutoCompleteTextView|SearchView)$")),
    ("checkbox", re.compile(r"(?:CheckBox|Switch|SwitchCompat|SwitchMaterial|ToggleButton|CheckedTextView)$")),
    ("select", re.compile(r"Spinner$")),
    ("button", re.compile(r"(?:Button|Chip|TabItem)$")),
)
_NEARBY_VIEWS = 30


class Views:
    def __init__(self, resources: Resources, root: Node, file: str, screens: tuple[str, ...]) -> None:
        self.unresolved: list[str] = []
        self._resources, self._root, self._file, self._screens = resources, root, file, screens
        self._parents = {child: parent for parent in root.iter() for child in parent}
        self._captions = {_id(node, "labelFor"): node for node in root.iter() if "labelFor" in node.attrib}
        neighbours = (pair for parent in root.iter() for pair in pairwise(parent))
        self._after_text = {node: before for before, node in neighbours if before.tag.endswith("TextView")}

    def of_layout(self) -> Iterator[Element]:
        for node in self._root.iter():
            if kind := self._kind(node):
                choices = self._resources.texts(node.get("entries", ""))
                yield from self._element(kind, node, self._label(kind, node), choices=choices)

    def of_menu(self) -> Iterator[Element]:
        for node in self._root.iter("item"):
            above = self._parents.get(node)
            while above is not None and above.tag != "item":
                above = self._parents.get(above)
            parent = "" if above is None else self._text(above, "title")
            yield from self._element("button", node, self._text(node, "title"), menu=parent)

    def _kind(self, node: Node) -> Kind | None:
        widget = node.get("class", "") if node.tag == "view" else node.tag
        if kind := next((kind for kind, pattern in _KINDS if pattern.search(widget)), None):
            return kind
        ripples = any("selectableItemBackground" in node.get(name, "") for name in ("background", "foreground"))
        is_clickable = self._resources.styled(node, "clickable") == "true" or "onClick" in node.attrib or ripples
        return "button" if is_clickable and not widget.endswith(("SeekBar", "Slider")) else None

    def _label(self, kind: Kind, node: Node) -> str:
        caption = self._captions.get(_id(node)) if _id(node) else None
        places = [(caption, "text")] if caption is not None else []
        if kind == "field":
            wrapper = self._parents.get(node, node)
            places += [(node, "hint"), (node, "queryHint"), (wrapper if "InputLayout" in wrapper.tag else node, "hint")]
        places += [(node, "prompt" if kind in ("field", "select") else "text"), (node, "contentDescription")]
        places += [(inner, "text") for inner in islice(node.iter(), 1, _NEARBY_VIEWS)]
        if kind in ("field", "select", "checkbox") and _id(node) and node in self._after_text:  # found by its id
            places.append((self._after_text[node], "text"))
        return next(filter(None, (self._text(holder, name) for holder, name in places)), "")

    def _text(self, node: Node, attribute: str) -> str:
        value = self._resources.styled(node, attribute) or ""
        text = self._resources.text(value)
        if text is None:
            self.unresolved.append(f"{self._file}:{node.get(LINE)}: {value[:100]} is not among the app's strings")
        return text or ""

    def _element(
        self, kind: Kind, node: Node, label: str, choices: tuple[str, ...] = (), menu: str | None = None
    ) -> Iterator[Element]:
        """`menu` is None for a view, and for an item it is the title of the item above it, if any."""
        source = f"{self._file}:{node.get(LINE)}"
        marks = ({"id": _id(node)} if _id(node) else {}) | ({} if menu is None else {"menu": menu})
        if label or _id(node):
            yield Element(kind, label, source=source, screens=self._screens, marks=marks, choices=choices)
        else:
            self.unresolved.append(f"{source}: this {node.tag.rpartition('.')[2]} has neither a label nor an id")


def _id(node: Node, attribute: str = "id") -> str:
    return node.get(attribute, "").rpartition("/")[2]
