"""Finds where a bracketed value ends, without reading it, so that a marker in one of its strings stays data."""

import re
from functools import cache
from typing import Literal, NamedTuple

from pcmcp.lenient.markers import ALL_MARKERS, Markers, markers
from pcmcp.lenient.tape import Reading, Tape

_DEPTH = {"{": 1, "[": 1, "(": 1, "}": -1, "]": -1, ")": -1}
_STRING_BODY = {quote: re.compile(rf"(?>[^\\{quote}]++|\\.)*+", re.DOTALL) for quote in "'\""}
# A quote opens a string only where one can stand. A stray one then spoils its own call and not the next.
_BEFORE_STRING = re.compile(r"(?:[{\[(,:=+%]\s*[rRuUfFbB]{0,2}|['\"]\s+)\Z")


class Extent(NamedTuple):
    text: str
    commas: list[int]
    """Where in the text its own members are divided."""
    end: Literal["closed", "marker", "reply"]

    def items(self) -> list[str]:
        stops = [*self.commas, len(self.text) - (self.end == "closed")]
        items = [self.text[start + 1 : stop] for start, stop in zip([0, *self.commas], stops, strict=True)]
        return items if items[-1].strip() else items[:-1]


def extent(tape: Tape, raw_quote: str = "") -> Reading[Extent]:
    """From the bracket or quote that is next. Stops short of a marker that is outside any string."""
    start, depth, before, tokens = tape.at, 0, ",", _tokens(raw_quote)
    commas: list[int] = []
    while True:
        text, token = tape.advance(tokens)
        before = _tail(before + text) if text else before
        if not token:
            if tape.ended:
                return Extent(tape.since(start), commas, "reply")
            yield
            continue
        if token in _DEPTH:
            depth += _DEPTH[token]
        elif token == ",":
            commas += [tape.at - 1 - start] * (depth == 1)
        elif token == raw_quote:
            yield from tape.seek(markers(raw_quote))
        elif token not in _STRING_BODY:
            tape.rewind(tape.at - len(token))
            return Extent(tape.since(start), commas, "marker")
        elif _BEFORE_STRING.search(before) and not (yield from _string(tape, token)):
            return Extent(tape.since(start), commas, "reply")
        if depth <= 0:
            return Extent(tape.since(start), commas, "closed")
        before = token


def _string(tape: Tape, quote: str) -> Reading[bool]:
    """From just after its first quote. False if the reply ends first."""
    closer = quote + (yield from tape.take(markers(quote * 2)))
    while True:
        tape.skip(_STRING_BODY[quote])
        character = yield from tape.peek()
        if character == quote and (yield from tape.take(markers(closer, quote))) == closer:
            return True
        if not character or (character == "\\" and (yield from tape.peek(2)) == "\\"):
            yield from tape.take(markers("\\"))
            return False


def _tail(text: str) -> str:
    """As much as `_BEFORE_STRING` looks at."""
    return " ".join(text.split())[-4:] + " " * text[-1].isspace()


@cache
def _tokens(raw_quote: str) -> Markers:
    # One that starts with `]` would keep a finished list waiting for the next character.
    stops = [marker for marker in ALL_MARKERS if marker[0] in "<["]
    return Markers([*_DEPTH, ",", *_STRING_BODY, raw_quote, *stops])
