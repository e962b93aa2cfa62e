"""Collects text into lines, collapsing white space as a browser does."""

import re

from pcmcp_autoweb.pages import limits

_SPACES = re.compile(r"[\t\n\f\r \xa0]+")


class Lines:
    """Breaks, spaces and openings wait for the text that follows, so empty elements leave no trace."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = self._newlines = 0
        self._space = False
        self.marker = ""
        """What starts the next line: a bullet, or the signs of a heading."""
        self.opening = ""
        """What stands directly before the next word."""

    def __str__(self) -> str:
        return "".join(self._pieces)

    def write(self, text: str) -> None:
        text = _SPACES.sub(" ", text)
        self._space |= text.startswith(" ")
        if words := text.strip(" "):
            self.write_verbatim(words)
            self._space = text.endswith(" ")

    def write_verbatim(self, text: str) -> None:
        gap = ("\n" * self._newlines or " " * self._space) if self._pieces else ""
        self.attach(gap + self.marker + self.opening + text)
        self._newlines, self._space, self.marker, self.opening = 0, False, "", ""

    def attach(self, text: str) -> None:
        """Directly after the last word, ahead of any waiting space."""
        self._length += len(text)
        limits.TEXT.check(self._length)
        self._pieces.append(text)

    def part(self, newlines: int) -> None:
        """Ends the line, or with no newlines the word."""
        self._newlines, self._space = max(self._newlines, newlines), True
