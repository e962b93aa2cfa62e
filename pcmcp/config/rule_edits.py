"""Judges an edit to `effects` or `tiers` without knowing the tools. No I/O.

A tool takes its exact entry, else the first glob that matches, else a value of its own. An entry is safe only if it
is at least as strict as any tool that it matches may be now, so `x: write` is not safe while `x` may be destructive.
Where two globs cannot be told apart, they are taken to overlap.
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

from pcmcp.config.model import Effect, Tier

Word = TypeVar("Word", bound=str)

_WILDCARD = re.compile(r"[*?\[\]]")


@dataclass(frozen=True)
class Rules(Generic[Word]):
    """One kind of table from tool names and globs to words."""

    strictness: dict[Word, int]
    strictest_unlisted: int
    """How strict a tool that no entry matches may be. It may also be as loose as 0."""
    risk: str

    def tighten(self, running: dict[str, Word], edited: dict[str, Word]) -> tuple[dict[str, Word], list[str]]:
        """As much of the edit as loosens no tool, and a line for each part that could."""
        names, held_names = self._tighten_names(running, edited)
        globs, held_globs = self._tighten_globs(_globs(running), _globs(edited))
        held = [
            f"treat {key} as {edited[key]}, {self.risk}" if key in edited else f"stop treating {key} as {running[key]}"
            for key in held_names + held_globs
        ]
        return (names | globs if held else edited), held

    def _tighten_names(self, running: dict[str, Word], edited: dict[str, Word]) -> tuple[dict[str, Word], list[str]]:
        kept, held = {}, []
        for name in (key for key in running | edited if not _WILDCARD.search(key)):
            now, wanted = _look_up(running, name), _look_up(edited, name)
            least = self.strictness[now] if now else self.strictest_unlisted
            safe = (self.strictness[wanted] if wanted else 0) >= least
            if not safe:
                held.append(name)
            if word := wanted if safe and wanted else running.get(name):
                kept[name] = word
        return kept, held

    def _tighten_globs(self, running: dict[str, Word], edited: dict[str, Word]) -> tuple[dict[str, Word], list[str]]:
        """The edit's safe globs go first, in its order. The running ones stay behind them for all other tools."""
        ahead: dict[str, Word] = {}
        reachable = running
        held = []
        for glob, wanted in edited.items():
            if any(_covers(earlier, glob) for earlier in ahead):
                continue
            least = self._strictest(reachable, glob)
            if self.strictness[wanted] < least:
                held.append(glob)
            if safe := [word for word in (wanted, reachable.get(glob)) if word and self.strictness[word] >= least]:
                ahead[glob] = safe[0]
                reachable = {other: word for other, word in reachable.items() if not _covers(glob, other)}
        for glob, word in reachable.items():
            if self.strictness[word] and not any(_covers(other, glob) for other in edited):
                held.append(glob)
        return ahead | {glob: word for glob, word in running.items() if glob not in ahead}, held

    def _strictest(self, globs: dict[str, Word], pattern: str) -> int:
        """How strict these globs may leave a tool that matches the pattern."""
        strictest = 0
        for glob, word in globs.items():
            if _may_overlap(glob, pattern):
                strictest = max(strictest, self.strictness[word])
            if _covers(glob, pattern):
                return strictest
        return max(strictest, self.strictest_unlisted)


EFFECTS = Rules[Effect]({"read": 0, "write": 1, "destructive": 2}, 2, "which may lower a tool's effect")
TIERS = Rules[Tier]({"always": 0, "summoned": 0, "archived": 1}, 0, "which may bring a tool out of the archive")


def _covers(wide: str, narrow: str) -> bool:
    """Whether every name that matches `narrow` is sure to match `wide`."""
    start, star, end = wide.partition("*")
    if wide == narrow or not star or _WILDCARD.search(start + end):
        return wide == narrow
    narrow_start, narrow_end = _fixed_ends(narrow)
    return narrow_start.startswith(start) and narrow_end.endswith(end)


def _may_overlap(one: str, other: str) -> bool:
    (start, end), (other_start, other_end) = _fixed_ends(one), _fixed_ends(other)
    starts_agree = start.startswith(other_start) or other_start.startswith(start)
    return starts_agree and (end.endswith(other_end) or other_end.endswith(end))


def _fixed_ends(glob: str) -> tuple[str, str]:
    parts = _WILDCARD.split(glob)
    return parts[0], parts[-1]


def _globs(rules: dict[str, Word]) -> dict[str, Word]:
    return {key: word for key, word in rules.items() if _WILDCARD.search(key)}


def _look_up(rules: dict[str, Word], name: str) -> Word | None:
    return rules.get(name) or next((word for key, word in rules.items() if fnmatchcase(name, key)), None)
