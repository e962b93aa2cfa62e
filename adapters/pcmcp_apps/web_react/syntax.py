"""Small readings of tree-sitter's nodes. No I/O."""

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTIONS = frozenset({"arrow_function", "function_expression", "function_declaration", "method_definition"})
CLASSES = frozenset({"class", "class_declaration"})
MARKUP = frozenset({"jsx_element", "jsx_self_closing_element"})

_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)


def text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: "Node | None") -> "list[Node]":
    return [child for child in node.named_children if child.type != "comment"] if node else []


def part(node: "Node", name: str) -> "Node | None":
    return node.child_by_field_name(name)


def key(node: "Node | None") -> str:
    """A name, whether or not it is quoted."""
    return text(node).strip("\"'")


def unescaped(source: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else " " if escape[4] in "nrt" else escape[4]

    return _ESCAPE.sub(character, source).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def markup_text(source: bytes) -> str:
    """As JSX reads it: white space with a line break in it is dropped at the ends, and is one space elsewhere."""
    lines = re.split(r"[ \t]*\n\s*", source.decode(errors="replace"))
    return html.unescape(" ".join(filter(None, lines)))


def outermost(node: "Node", kinds: frozenset[str]) -> "Iterator[Node]":
    """The nodes of these kinds within `node` that are within no other, in order."""
    pending = node.named_children[::-1]
    while pending:
        if (each := pending.pop()).type in kinds:
            yield each
        else:
            pending += each.named_children[::-1]
