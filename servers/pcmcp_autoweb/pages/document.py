"""A parsed page, and what each element inherits from those around it."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace
from pcmcp_net.messages import WebError
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from pcmcp_autoweb.pages import limits, markup, urls
from pcmcp_autoweb.pages.elements import Node, caption

_LONGEST_BASE = 4_096  # it is copied into every link


class Surroundings(Struct, frozen=True):
    """The nearest enclosing element of each kind, counting the element itself."""

    form: Node | None = None
    label: Node | None = None
    legend: Node | None = None
    """That of the nearest fieldset."""
    row: Node | None = None
    table: Node | None = None
    direction: str = "ltr"
    is_disabled: bool = False
    was_disabled: bool = False
    """Outside the nearest fieldset, which is what holds within its legend."""
    is_foreign: bool = False


_KINDS = {"form": "form", "label": "label", "tr": "row", "li": "row", "table": "table"}
_IS_FOREIGN = {"svg": True, "math": True, "foreignobject": False, "mtext": False}


class Document:
    def __init__(self, url: str, html: str, charset: str) -> None:
        address = urls.resolve(url, url)
        if address is None:
            raise WebError("A page needs an absolute http or https address.")
        limits.SIZE.check(len(html))
        self.url, self.address, self.charset = url, urls.without_fragment(address), charset
        self.tree = _parse(html)
        self._surroundings: dict[int, Surroundings] = {}
        self._captions: dict[int, str] = {}

    @cached_property
    def title(self) -> str:
        titles = (node for node in self.tree.css("title") if not self.around(node).is_foreign)
        return self.caption(next(titles, None))

    @cached_property
    def by_id(self) -> dict[str | None, Node]:
        return {node.id: node for node in reversed(self.tree.css("[id]")) if node.id}

    @cached_property
    def base(self) -> str:
        node = self.tree.css_first("base[href]")
        base = urls.resolve(self.address, node.attrs.get("href") or "", self.charset) if node else None
        return base if base and len(base) <= _LONGEST_BASE else self.address

    def resolve(self, reference: str) -> str | None:
        return urls.resolve(self.base, reference, self.charset)

    def meta(self, attribute: str, name: str) -> list[str]:
        return [node.attrs.get("content") or "" for node in self.tree.css(f'meta[{attribute}="{name}" i]')]

    def caption(self, node: Node | None) -> str:
        if node is None:
            return ""
        if node.mem_id not in self._captions:
            self._captions[node.mem_id] = caption(node)
        return self._captions[node.mem_id]

    def captions(self, ids: str) -> str:
        """Of the elements that an attribute such as `aria-labelledby` names."""
        return " ".join(filter(None, (self.caption(self.by_id.get(name)) for name in ids.split()[:4])))

    def around(self, node: Node | None) -> Surroundings:
        """Each ancestor is looked at once, however many elements share it."""
        unknown = []
        while node is not None and node.is_element_node and node.mem_id not in self._surroundings:
            unknown.append(node)
            node = node.parent
        found = (node is not None and self._surroundings.get(node.mem_id)) or Surroundings()
        for element in reversed(unknown):
            found = self._surroundings[element.mem_id] = _within(element, found)
        return found


def _parse(html: str) -> LexborHTMLParser:
    try:
        # Without events a select is parsed in linear time. With scripting, <noscript> is inert, as for most people.
        return LexborHTMLParser(markup.prepare(html), options=LexborDocumentOptions.WO_EVENTS, scripting=True)
    except SelectolaxError:
        raise WebError("The page is too large to read: the parser ran out of memory.") from None


def _within(node: Node, outer: Surroundings) -> Surroundings:
    tag = (node.tag or "").lower()
    if (direction := node.attrs.get("dir") or "").lower() in ("ltr", "rtl", "auto"):
        outer = replace(outer, direction=direction)
    if tag in _IS_FOREIGN:
        return replace(outer, is_foreign=_IS_FOREIGN[tag])
    if tag in _KINDS:
        return replace(outer, **{_KINDS[tag]: node})
    if tag == "fieldset":
        legend = next((child for child in node.iter() if child.tag == "legend"), None)
        is_disabled = outer.is_disabled or "disabled" in node.attrs
        return replace(outer, legend=legend, is_disabled=is_disabled, was_disabled=outer.is_disabled)
    if outer.legend is not None and outer.legend.mem_id == node.mem_id:
        return replace(outer, is_disabled=outer.was_disabled)
    return outer
