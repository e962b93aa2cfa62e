"""JSON with comments and trailing commas, as VS Code writes it. No I/O."""

import json
import re
from collections.abc import Iterator

from pcmcp.config.document import Items, Member, Mistake, Node, Outline, Pairs, Position, Scalar, check_limits

# Beyond JSON's own spaces: the no-break space, which comes with a snippet copied from a web page.
_GAP = re.compile(r"(?>[ \t\r\n\xa0]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r'"(?>[^"\\\n]+|\\.)*+"')
_LITERAL = re.compile(r"(?:true|false|null|-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)(?![\w.])")
_STRINGS = json.JSONDecoder(strict=False)
_STRICT = json.JSONDecoder()


def parse_jsonc(text: str) -> Node:
    """The tree of a document. One that holds only comments is an empty mapping."""
    return _Parser(text).document()


def parse_jsonc_at(text: str, start: int) -> Node:
    """The tree of one value within a document."""
    return _Parser(text, start).value(nesting=0)


def outline_jsonc(text: str, start: int | None = None) -> Outline | None:
    """The mapping that begins at `start`, or the whole document's. None if something else is there."""
    parser = _Parser(text, start or 0)
    outline = parser.outline()
    if outline and start is None:
        parser.check_ended()
    return outline


class _Parser:
    """Recursive descent. Between steps, the offset rests on the next character that means something."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._offset = self._end_of_token = 0
        self._line = 1
        self._line_start = 0
        self._values = 0
        self._advance(start)

    def document(self) -> Node:
        root = self.value(nesting=0) if self._next else Pairs(self._at, [])
        self.check_ended()
        return root

    def check_ended(self) -> None:
        if self._next:
            raise Mistake(self._at, "the JSON has ended, but the file goes on. Look for a } too many above this.")

    def outline(self) -> Outline | None:
        at, start = self._at, self._offset
        if not self._take("{"):
            return None
        members = [self._member() for _ in self._members(at, "}")]
        return Outline(start, self._end_of_token, members)

    def _member(self) -> Member:
        start, key, value_start = self._offset, self._key(), self._offset
        try:  # a host may keep megabytes of its own beside the servers, and nearly always as strict JSON
            self._advance(_STRICT.raw_decode(self._text, value_start)[1])
        except (ValueError, RecursionError):
            self.value(nesting=1)
        return Member(key.text, start, value_start, self._end_of_token, self._offset if self._next == "," else None)

    def value(self, nesting: int) -> Node:
        at = self._at
        self._values += 1
        check_limits(at, nesting=nesting, values=self._values)
        if self._take("{"):
            return Pairs(at, [(self._key(), self.value(nesting + 1)) for _ in self._members(at, "}")])
        if self._take("["):
            return Items(at, [self.value(nesting + 1) for _ in self._members(at, "]")])
        if self._next == '"':
            return self._string()
        if literal := _LITERAL.match(self._text, self._offset):
            self._advance(literal.end())
            return Scalar(at, literal[0])
        raise Mistake(at, 'expected a value. Text goes in straight double quotes, like "this".')

    def _members(self, opened: Position, closer: str) -> Iterator[None]:
        """Stop at each member of a mapping or list, and consume the punctuation around them."""
        while not self._take(closer):
            if not self._next:
                raise Mistake(opened, f"this bracket is never closed. Add its {closer}.")
            yield
            if not self._take(",") and self._next not in (closer, ""):
                raise Mistake(self._at, f"expected a comma or {closer} before this.")

    def _key(self) -> Scalar:
        if self._next != '"':
            raise Mistake(self._at, 'expected a key in straight double quotes, like "this".')
        key = self._string()
        if not self._take(":"):
            raise Mistake(self._at, "expected a colon after the key.")
        return key

    def _string(self) -> Scalar:
        at = self._at
        string = _STRING.match(self._text, self._offset)
        if not string:
            raise Mistake(at, 'this text is not closed on its line. End it with ", and write each backslash twice.')
        try:
            text = _STRINGS.decode(string[0]) if "\\" in string[0] else string[0][1:-1]
        except ValueError:
            raise Mistake(at, r'this text has a lone backslash. Write each one twice, as in "C:\\Users".') from None
        self._advance(string.end())
        return Scalar(at, text, quoted=True)

    def _take(self, punctuation: str) -> bool:
        found = self._next == punctuation
        if found:
            self._advance(self._offset + 1)
        return found

    def _advance(self, end_of_token: int) -> None:
        gap = _GAP.match(self._text, end_of_token)
        assert gap, "the pattern matches an empty gap too"
        if line_ends := self._text.count("\n", self._offset, gap.end()):
            self._line += line_ends
            self._line_start = self._text.rindex("\n", self._offset, gap.end()) + 1
        self._end_of_token, self._offset = gap.span()
        if self._text.startswith("/*", self._offset):
            raise Mistake(self._at, "this comment is never closed. End it with */.")

    @property
    def _next(self) -> str:
        return self._text[self._offset : self._offset + 1]

    @property
    def _at(self) -> Position:
        return Position(self._line, self._offset - self._line_start + 1)
