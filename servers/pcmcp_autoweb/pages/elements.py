"""Small questions about one element: its attributes, whether it shows, and what it says."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from pcmcp_autoweb.pages.nesting import tags

Node = LexborNode
Attributes = dict[str, str]

TEXT_NODE = "-text"
_NEVER_SHOWN = tags("-comment audio canvas datalist head iframe noembed noframes noscript script style template title")
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_HIDING_CLASSES = tags("hidden d-none is-hidden tw-hidden gt-hidden")
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_CAPTION_NODES = 40
_CAPTION_LENGTH = 200


def attributes_of(node: Node) -> Attributes:
    return {name: value or "" for name, value in node.attributes.items()}


def is_hidden(tag: str | None, attributes: Attributes) -> bool:
    """As far as can be told without style sheets."""
    if tag in _NEVER_SHOWN or attributes.get("hidden", "until-found") != "until-found":
        return True
    classes = attributes.get("class", "")
    if not _HIDING_CLASSES.isdisjoint(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes):
        return True
    return "style" in attributes and bool(_HIDING_STYLE.search(attributes["style"]))


def descendants(root: Node, enters: Callable[[Node], bool]) -> Iterator[Node]:
    """In tree order. A node that is not entered is still given."""
    pending = [root.first_child]
    while pending:
        if (node := pending.pop()) is not None:
            yield node
            pending.append(node.next)
            if (child := node.first_child) is not None and enters(node):
                pending.append(child)


def caption(root: Node, leaving_out: str = "") -> str:
    """The start of an element's visible text, on one line."""
    words = []
    for node in islice(descendants(root, lambda node: node.tag != leaving_out and _is_read_out(node)), _CAPTION_NODES):
        if node.tag == TEXT_NODE:
            words.append(node.text_content or "")
        elif node.tag in ("img", "svg"):
            words.append(f" {node.attrs.get('alt') or node.attrs.get('aria-label') or ''} ")
        elif node.tag in ("br", "button", "div", "p", "td", "th"):
            words.append(" ")
    return one_line("".join(words))


def _is_read_out(node: Node) -> bool:
    return node.tag not in ("select", "textarea") and not is_hidden(node.tag, attributes_of(node))


def one_line(text: str, length: int = _CAPTION_LENGTH) -> str:
    """Cut between words, since half a secret would no longer be recognised as one."""
    text = " ".join(text.split(maxsplit=length)[:length])
    return text if len(text) <= length else text[: length + 1].rpartition(" ")[0] + "…"
