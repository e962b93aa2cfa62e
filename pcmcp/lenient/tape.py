"""The text so far, and a place in it.

Readers are generators that yield when they need more text. Each method here waits until its answer can no longer
change, so nothing built on them can depend on where the chunks were cut. No method scans the same text twice.
"""

import re
from collections.abc import Generator
from typing import TypeVar

from pcmcp.lenient import bounds
from pcmcp.lenient.markers import Markers

T = TypeVar("T")
Reading = Generator[None, None, T]

_SPACE = re.compile(r"[\s\ufeff]*")


class Tape:
    def __init__(self) -> None:
        self.ended = False
        self.ran_out = False
        """Whether a reader has wanted text from beyond the end."""
        self._text = ""
        self._index = 0
        self._base = 0  # the offset of `_text` in the reply
        self._behind: list[str] = []  # what came before `_text`, back to `kept`
        self.kept = 0
        """The offset from which text can be read again."""

    @property
    def at(self) -> int:
        return self._base + self._index

    @property
    def length(self) -> int:
        return self._base + len(self._text)

    def append(self, chunk: str) -> None:
        if self._index:
            self._behind.append(self._text[: self._index])
            self._base += self._index
        self._text, self._index = self._text[self._index :] + chunk, 0

    def forget(self) -> None:
        self._behind.clear()
        self.kept = self._base + self._index

    def rewind(self, offset: int) -> None:
        if offset < self._base:
            pieces = [self._text]
            while offset < self._base:
                piece, wanted = self._behind.pop(), self._base - offset
                if len(piece) > wanted:
                    self._behind.append(piece[:-wanted])
                pieces.append(piece[-wanted:])
                self._base -= len(pieces[-1])
            self._text = "".join(reversed(pieces))
        self._index = offset - self._base

    def since(self, offset: int) -> str:
        end = self.at
        self.rewind(offset)
        start, self._index = self._index, end - self._base
        return self._text[start : self._index]

    def skip(self, pattern: re.Pattern[str]) -> None:
        """Takes what the pattern matches of the text so far."""
        if found := pattern.match(self._text, self._index):
            self._index = found.end()

    def peek(self, count: int = 1) -> Reading[str]:
        while len(self._text) - self._index < count and not self.ended:
            yield
        text = self._text[self._index : self._index + count]
        self.ran_out |= not text
        return text

    def take(self, markers: Markers) -> Reading[str]:
        """The marker that is next, or ''."""
        if not markers.all:
            return ""
        while True:
            ahead = self._text[self._index : self._index + markers.longest]
            undecided = not ahead or (len(ahead) < markers.longest and ahead in markers.prefixes)
            if not undecided or self.ended:
                break
            yield
        if found := markers.pattern.match(ahead):
            self._index += found.end()
            return found[0]
        self.ran_out |= undecided
        return ""

    def sees(self, markers: Markers) -> Reading[str]:
        """The marker that is next after any white space, or ''. Takes nothing."""
        start = self.at
        yield from self.space()
        marker = yield from self.take(markers)
        self.rewind(start)
        return marker

    def run(self, characters: re.Pattern[str], limit: int = bounds.NAME_CHARACTERS) -> Reading[str]:
        """Takes characters of one class, up to the limit."""
        pieces = []
        while True:
            found = characters.match(self._text, self._index, self._index + limit)
            assert found  # the pattern ends in `*`
            pieces.append(found[0])
            self._index = found.end()
            limit -= len(found[0])
            if self._index < len(self._text) or not limit:
                break
            if self.ended:
                self.ran_out = True
                break
            yield
        return "".join(pieces)

    def space(self) -> Reading[str]:
        return self.run(_SPACE, bounds.LOOKAHEAD)

    def advance(self, markers: Markers) -> tuple[str, str]:
        """Takes the text up to a marker, and the marker, or else as much as is sure to be no part of one."""
        at, marker = markers.find(self._text, self._index, final=self.ended)
        text, self._index = self._text[self._index : at], at + len(marker)
        return text, marker

    def seek(self, markers: Markers) -> Reading[str]:
        """Goes past the next marker, and returns it. At the end of the reply, returns ''."""
        while True:
            at, marker = markers.find(self._text, self._index, final=self.ended)
            self._index = at + len(marker)
            if marker or self.ended:
                return marker
            yield

    def until(self, markers: Markers, limit: int) -> Reading[tuple[str, str]]:
        """The text before the next marker, and the marker. If none starts within the limit, takes nothing."""
        start = self.at
        while True:
            stop = start - self._base + limit + markers.longest
            window = self._text[self._index : stop]
            final = self.ended or stop <= len(self._text)
            at, marker = markers.find(window, 0, final=final)
            self._index += at + len(marker)
            if marker:
                return self.since(start)[: -len(marker)], marker
            if final:
                self.ran_out |= stop > len(self._text)
                self.rewind(start)
                return "", ""
            yield
