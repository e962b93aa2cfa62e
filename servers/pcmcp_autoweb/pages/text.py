"""A page as Markdown-like text.

Nothing is escaped, wrapped or inserted within a word, so that a secret on the page can still be recognised.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import ClassVar

from pcmcp_autoweb.pages import options, urls
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.elements import TEXT_NODE, Attributes, Node, attributes_of, is_hidden
from pcmcp_autoweb.pages.lines import Lines
from pcmcp_autoweb.pages.nesting import tags

_Steps = Iterator[bool]
"""Writes what opens an element, yields whether its children are to be written, then writes what closes it."""

_NEWLINES = {
    **dict.fromkeys(tags("address br caption dd details div dt figcaption legend summary tr"), 1),
    **dict.fromkeys(
        tags("article aside blockquote dialog dl fieldset figure footer form header hr main nav p section"), 2
    ),
    **dict.fromkeys(tags("label td th"), 0),
}
_UNSHOWN_INPUTS = tags("hidden password file image")
_DEEPEST_INDENT = 8


def text_of(document: Document) -> str:
    return _Writer(document).run()


class _Writer:
    def __init__(self, document: Document) -> None:
        self._document, self._lines = document, Lines()
        self._origin = urls.origin_of(document.address)
        outer_tables = (document.around(table.parent).table for table in document.tree.css("table"))
        self._layout_tables = {table.mem_id for table in outer_tables if table is not None}
        self._lists: list[Iterator[str]] = []
        self._rows: list[int] | None = None
        """The number of cells in each row so far, within a table of data."""
        self._on_one_line = self._preformatted = 0

    def run(self) -> str:
        # A stack in place of recursion: pages nest more deeply than Python does.
        pending: list[Node | _Steps | None] = [self._document.tree.body]
        while pending:
            item = pending.pop()
            if isinstance(item, Node):
                pending.append(item.next)
                if item.tag == TEXT_NODE:
                    (self._lines.write_verbatim if self._preformatted else self._lines.write)(item.text_content or "")
                elif item.is_element_node and not is_hidden(item.tag, attributes := attributes_of(item)):
                    steps = self._WRITERS.get(item.tag or "", _Writer._plain)(self, item, attributes)
                    pending += (steps, item.first_child if next(steps) else None)
            elif item is not None:
                next(item, None)
        return str(self._lines)

    def _part(self, newlines: int) -> None:
        if self._on_one_line or self._lines.marker:
            newlines = 0
        self._lines.part(min(newlines, 1) if self._lists else newlines)

    def _plain(self, node: Node, attributes: Attributes) -> _Steps:
        newlines = _NEWLINES.get(node.tag or "")
        if newlines is not None:
            self._part(newlines)
        yield node.tag != "dialog" or "open" in attributes
        if newlines is not None:
            self._part(newlines)

    def _marked(self, marker: str, newlines: int) -> _Steps:
        self._part(newlines)
        if not self._on_one_line:
            self._lines.marker = marker
        yield True
        self._lines.marker = ""
        self._part(newlines)

    def _heading(self, node: Node, _: Attributes) -> _Steps:
        return self._marked("#" * int((node.tag or "h1")[1]) + " ", 2)

    def _list(self, node: Node, attributes: Attributes) -> _Steps:
        self._lines.marker = ""
        self._part(2)
        start = attributes.get("start", "")
        numbers = count(int(start) if start.isdecimal() and len(start) < 10 else 1)
        self._lists.append(f"{number}. " if node.tag == "ol" else "- " for number in numbers)
        yield True
        self._lists.pop()
        self._part(2)

    def _item(self, _node: Node, _: Attributes) -> _Steps:
        indent = "  " * min(len(self._lists) - 1, _DEEPEST_INDENT)
        return self._marked(indent + (next(self._lists[-1]) if self._lists else "- "), 1)

    def _bracketed(self, closing: str, fallback: str) -> _Steps:
        lines = self._lines
        lines.opening += "["
        self._on_one_line += 1
        yield True
        self._on_one_line -= 1
        if lines.opening:
            lines.write(fallback)
        if lines.opening:
            lines.opening = lines.opening[:-1]
        else:
            lines.attach(closing)

    def _link(self, node: Node, attributes: Attributes) -> _Steps:
        reference = attributes.get("href", "#")
        target = None if reference.startswith("#") else self._document.resolve(reference)
        if target is None and not reference.startswith(("mailto:", "tel:")):
            return self._plain(node, attributes)
        target = target or reference
        path = target.removeprefix(self._origin)
        is_local = path.startswith("/") and not path.startswith("//")
        return self._bracketed(f"]({path if is_local else target})", _spoken(attributes))

    def _button(self, _node: Node, attributes: Attributes) -> _Steps:
        self._part(0)
        yield from self._bracketed("]", _spoken(attributes))
        self._part(0)

    def _image(self, _node: Node, attributes: Attributes) -> _Steps:
        if alternative := attributes.get("alt") or attributes.get("aria-label"):
            self._lines.write(f" {alternative} ")
        yield False

    def _input(self, _node: Node, attributes: Attributes) -> _Steps:
        kind = attributes.get("type", "").lower()
        if kind in ("checkbox", "radio"):
            self._lines.write(" [x] " if "checked" in attributes else " [ ] ")
        elif kind not in _UNSHOWN_INPUTS and attributes.get("value"):
            self._lines.write(f" [{attributes['value']}] ")
        yield False

    def _select(self, node: Node, attributes: Attributes) -> _Steps:
        if chosen := ", ".join(option.label for option in options.of_select(node, attributes) if option.selected):
            self._lines.write(f" [{chosen}] ")
        yield False

    def _verbatim(self, node: Node, _: Attributes) -> _Steps:
        is_fenced = node.first_child is not None and not self._on_one_line and not self._preformatted
        self._part(2)
        if is_fenced:
            self._lines.write_verbatim("```\n")
        self._preformatted += 1
        yield True
        self._preformatted -= 1
        if is_fenced:
            self._lines.attach("\n```")
        self._part(2)

    def _table(self, node: Node, attributes: Attributes) -> _Steps:
        is_layout = node.mem_id in self._layout_tables or attributes.get("role") == "presentation"
        self._part(2)
        self._rows = None if is_layout or self._on_one_line else []
        yield True
        self._rows = None
        self._part(2)

    def _row(self, _node: Node, _: Attributes) -> _Steps:
        self._part(1)
        if (rows := self._rows) is not None:
            rows.append(0)
        yield True
        if rows and rows[-1]:
            self._lines.write(" |")
            if len(rows) == 1:
                self._lines.attach("\n" + "| --- " * rows[0] + "|")
        self._part(1)

    def _cell(self, node: Node, attributes: Attributes) -> _Steps:
        if not self._rows:
            yield from self._plain(node, attributes)
            return
        self._rows[-1] += 1
        self._lines.write(" | ")
        self._on_one_line += 1
        yield True
        self._on_one_line -= 1

    _WRITERS: ClassVar[dict[str, Callable[["_Writer", Node, Attributes], _Steps]]] = {
        **dict.fromkeys(tags("h1 h2 h3 h4 h5 h6"), _heading),
        **dict.fromkeys(tags("ul ol menu"), _list),
        **dict.fromkeys(tags("img svg"), _image),
        **dict.fromkeys(tags("pre textarea"), _verbatim),
        **dict.fromkeys(tags("td th"), _cell),
        "a": _link,
        "button": _button,
        "input": _input,
        "li": _item,
        "select": _select,
        "table": _table,
        "tr": _row,
    }


def _spoken(attributes: Attributes) -> str:
    """What stands for an icon."""
    return attributes.get("aria-label") or attributes.get("title", "")
