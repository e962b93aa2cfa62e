"""YAML, built from the parser's events. No I/O.

PyYAML's own composer has no bound on nesting or aliases, and its loader turns `no` into False and `007` into 7.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from pcmcp.config.document import TOO_DEEP, Items, Member, Mistake, Node, Outline, Pairs, Position, Scalar, check_limits

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map"))}
_CHARACTERS_PER_VALUE = 128  # long text counts as several values, since an alias can repeat it
_COMMA = re.compile(r"(?>\s|#.*)*+,")
_QUOTE_IT = "Put quotes around a value that starts with a symbol such as * @ ! or %, or holds ${...} or `: `."


def parse_yaml(text: str) -> Node:
    """The tree of a document. One that holds only comments is an empty mapping."""
    # Causes are dropped, because PyYAML's errors quote the file.
    try:
        return _Builder(yaml.parse(text, _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    except yaml.reader.ReaderError as error:
        lines = text.partition(chr(error.character))[0].split("\n")
        at = Position(len(lines), len(lines[-1]) + 1)
        raise Mistake(at, "there is an invisible control character here. Delete it.") from None


def outline_yaml(text: str, start: int | None = None) -> Outline | None:
    """The mapping that begins at `start`, or the outermost, in a text that `parse_yaml` accepts."""
    events = yaml.parse(text, _LOADER)
    mappings = (event for event in events if isinstance(event, yaml.MappingStartEvent))
    opening = next((event for event in mappings if start in (None, _offset(event.start_mark))), None)
    if opening is None:
        return None
    members = []
    while isinstance(key := next(events), yaml.ScalarEvent):
        value = next(events)
        begins, end = _offset(key.start_mark), _end_of(value, events)
        end = begins + len(text[begins:end].rstrip())  # a `|` block takes in the blank lines after it
        comma = _COMMA.match(text, end) if opening.flow_style else None
        members.append(Member(key.value, begins, min(_offset(value.start_mark), end), end, comma and comma.end() - 1))
    return Outline(_offset(opening.start_mark), _offset(key.end_mark), members, braced=bool(opening.flow_style))


def _end_of(event: yaml.Event, events: Iterator[yaml.Event]) -> int:
    end = _offset(event.end_mark)
    if isinstance(event, yaml.CollectionStartEvent):
        while isinstance(child := next(events), yaml.NodeEvent):
            end = _end_of(child, events)
        if event.flow_style:  # the end of a block is marked at whatever follows it, past any comments
            return _offset(child.end_mark)
    return end


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, tuple[Node, int]] = {}
        self._values = 0

    def document(self) -> Node:
        roots = (self._node(event, nesting=0) for event in self._events if isinstance(event, yaml.NodeEvent))
        filled = (root for root in roots if not isinstance(root, Scalar) or root.text)
        root = next(filled, Pairs(Position(1, 1), []))
        if second := next(filled, None):
            raise Mistake(second.at, "a second YAML document starts here. Remove the --- above it.")
        return root

    def _node(self, event: yaml.NodeEvent, nesting: int) -> Node:
        at = _position(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Mistake(at, f"this *alias has no finished &anchor above it. {_QUOTE_IT}")
            # An alias counts for all that it stands for, or a few lines could stand for billions of values.
            node, values = self._anchors[event.anchor]
            self._count(at, nesting, values)
            return node
        values_before = self._values
        self._count(at, nesting, 1 + len(getattr(event, "value", "")) // _CHARACTERS_PER_VALUE)
        node = self._content(event, at, nesting)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._values - values_before)
        return node

    def _content(self, event: yaml.NodeEvent, at: Position, nesting: int) -> Node:
        if getattr(event, "tag", None) not in _PLAIN_TAGS:
            raise Mistake(at, f"YAML !tags are not supported. {_QUOTE_IT}")
        if isinstance(event, yaml.ScalarEvent):
            return Scalar(at, event.value, quoted=bool(event.style))
        children = []
        while isinstance(child := next(self._events), yaml.NodeEvent):
            children.append(self._node(child, nesting + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return Items(at, children)
        return Pairs(at, _merged(list(zip(map(_key, children[::2]), children[1::2], strict=True))))

    def _count(self, at: Position, nesting: int, values: int) -> None:
        self._values += values
        check_limits(at, nesting=nesting, values=self._values)


def _key(node: Node) -> Scalar:
    if not isinstance(node, Scalar):
        raise Mistake(node.at, f"a key must be plain text. {_QUOTE_IT}")
    return node


def _merged(pairs: list[tuple[Scalar, Node]]) -> list[tuple[Scalar, Node]]:
    """Replace each `<<: *anchor` with those of its pairs that the mapping does not set itself."""
    taken = {key.text for key, _ in pairs}
    merged = []
    for key, value in pairs:
        if key.text != "<<" or key.quoted:
            merged.append((key, value))
            continue
        for source in value.items if isinstance(value, Items) else [value]:
            if not isinstance(source, Pairs):
                raise Mistake(key.at, "<< merges mappings only. Give it an *alias of one.")
            merged += [pair for pair in source.pairs if pair[0].text not in taken]
            taken.update(inherited.text for inherited, _ in source.pairs)
    return merged


def _explain(error: yaml.MarkedYAMLError, text: str) -> Mistake:
    at = _position(error.problem_mark)
    lines = text.split("\n")[: at.line]
    for number, line in enumerate(lines, 1):
        if space := re.match(r" *(?:-|[\w-]+:)?\xa0", line):
            return Mistake(Position(number, space.end()), "this is a no-break space. Type a plain one in its place.")
    if re.match(r" *\t", lines[-1]):
        return Mistake(at, "this line is indented with a tab. YAML takes only spaces.")
    if "nesting" in str(error.problem):  # libyaml looks ahead, and can reach its own limit before we reach ours
        return Mistake(at, TOO_DEEP)
    if error.context == "while scanning a quoted scalar":
        return Mistake(_position(error.context_mark), "this quote is never closed. Add its partner.")
    if "escape" in str(error.problem) or "hex" in str(error.problem):
        return Mistake(at, r"a backslash in double quotes starts an escape. Use single quotes, as in 'C:\Users'.")
    # The pure-Python parser quotes what it found; one character of punctuation is all that is safe to repeat.
    problem = re.sub(r" '(?!\W')[^' ]*'", " text", str(error.problem))
    return Mistake(at, f"this is not valid YAML ({problem}). Check the indentation and brackets. {_QUOTE_IT}")


def _position(mark: Any) -> Position:
    return Position(mark.line + 1, mark.column + 1)


def _offset(mark: Any) -> int:
    return int(mark.index)
