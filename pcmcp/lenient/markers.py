"""Sets of fixed strings, to be found in text that arrives in pieces."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import groupby

from pcmcp.lenient.dialects import CALL_CLOSERS, DIALECTS, FRAMES, REASONING, RESULTS, SEQUENCE_END, TURN_ENDS

CALL_OPENERS = frozenset(pair.opener for dialect in DIALECTS for pair in (dialect.call, dialect.wrapper)) - {""}
LEFTOVERS = CALL_CLOSERS | TURN_ENDS | FRAMES | {*RESULTS.values(), *REASONING.values(), SEQUENCE_END}
ALL_MARKERS = CALL_OPENERS | LEFTOVERS | {*RESULTS, *REASONING, "<|start|>"}


class Markers:
    """The longest of them wins. `passing` is a pattern for stretches in which none is to be looked for."""

    def __init__(self, markers: Iterable[str], passing: str = "") -> None:
        self.all = frozenset(markers) - {""}
        self.longest = max(map(len, self.all), default=0)
        self._passing = passing
        # A scan that stopped at every `f` would be slow, so a marker that is a word is found by its last character.
        words = [marker for marker in self.all if marker[0].isalpha() and not marker[-1].isalpha()]
        self._word = words[0] if len(words) == 1 else ""

    # Most sets are never used, so these wait until one is.

    @cached_property
    def prefixes(self) -> frozenset[str]:
        return frozenset(marker[:length] for marker in self.all for length in range(1, len(marker)))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(any_of(self.all))

    @cached_property
    def _starts(self) -> re.Pattern[str]:
        return re.compile(any_of({marker[0] for marker in self.all}))

    @cached_property
    def _scan(self) -> re.Pattern[str]:
        branches = [f"{re.escape(self._word[-1])}(?<={re.escape(self._word)})(?P<word>)"] if self._word else []
        branches += [f"{self._passing}(?P<passing>)"] if self._passing else []
        return re.compile("|".join([*branches, *_branches(sorted(self.all - {self._word}))]) or "(?!)")

    def find(self, text: str, start: int, *, final: bool) -> tuple[int, str]:
        """Where the first marker is, and which. If none is certain yet: where one could be beginning, and ''."""
        resume = start
        while (found := self._scan.search(text, resume)) and found.lastgroup:
            resume = found.end()
            if found.lastgroup == "passing":
                start = resume
            elif resume - len(self._word) >= start:
                return resume - len(self._word), self._word
            elif found := self.pattern.match(text, found.start()):  # the word was read already, but not this
                break
        at = found.start() if found else len(text)
        if not final:
            start = max(start, len(text) - self.longest)
            while (begun := self._starts.search(text, start, at + 1)) is not None:
                if text[begun.start() :] in self.prefixes:
                    return begun.start(), ""
                start = begun.end()
        return at, found[0] if found else ""


ANY_MARKER = Markers(marker for marker in ALL_MARKERS if not marker.isalpha())
"""All but those that are ordinary words."""


@lru_cache(maxsize=1024)
def markers(*strings: str) -> Markers:
    return Markers(strings)


def any_of(strings: Iterable[str]) -> str:
    """A pattern for the longest of these, as a trie, so that a miss costs the same however many there are."""
    return f"(?:{'|'.join(_branches(sorted(set(strings)))) or '(?!)'})"


def _branches(ordered: list[str]) -> list[str]:
    branches = []
    for first, group in groupby(filter(None, ordered), key=lambda string: string[0]):
        rests = [string[1:] for string in group]
        if len(rests) == 1:
            branches.append(re.escape(first + rests[0]))
        else:
            branches.append(f"{re.escape(first)}(?:{'|'.join(_branches(rests))}){'' if rests[0] else '?'}")
    return branches
