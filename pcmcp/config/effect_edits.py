"""Judges an edit to `effects` without knowing the tools. No I/O.

A tool takes its exact entry, else the first glob that matches, else an effect of its own that could be anything.
So an entry is safe only if it is at least the highest effect that a tool it matches may have now, and `x: write`
is not safe while `x` may be destructive. Where two globs cannot be told apart, they are taken to overlap.
"""

import re
from fnmatch import fnmatchcase

from pcmcp.config.model import Effect

Effects = dict[str, Effect]

_RANK: dict[Effect, int] = {"read": 0, "write": 1, "destructive": 2}
_WILDCARD = re.compile(r"[*?\[\]]")


def tighten_effects(running: Effects, edited: Effects) -> tuple[Effects, list[str]]:
    """As much of the edit as lowers no tool's effect, and a line for each part that could."""
    names, held_names = _tighten_names(running, edited)
    globs, held_globs = _tighten_globs(_globs(running), _globs(edited))
    held = held_names + held_globs
    return (names | globs if held else edited), held


def _tighten_names(running: Effects, edited: Effects) -> tuple[Effects, list[str]]:
    kept: Effects = {}
    held = []
    for name in (key for key in running | edited if not _WILDCARD.search(key)):
        now, wanted = _look_up(running, name), _look_up(edited, name)
        if _RANK[wanted or "read"] >= _RANK[now or "destructive"]:
            kept[name] = wanted or running[name]
            continue
        held.append(_set(name, wanted) if wanted else _dropped(name, running[name]))
        if now:
            kept[name] = now
    return kept, held


def _tighten_globs(running: Effects, edited: Effects) -> tuple[Effects, list[str]]:
    """The edit's safe globs go first, in its order. The running ones stay behind them for all other tools."""
    ahead: Effects = {}
    behind = running
    held = []
    for glob, wanted in edited.items():
        if any(_covers(earlier, glob) for earlier in ahead):
            continue
        least = _RANK[_highest(behind, glob)]
        effect = wanted
        if _RANK[wanted] < least:
            held.append(_set(glob, wanted))
            if glob not in behind or _RANK[behind[glob]] < least:
                continue
            effect = behind[glob]
        ahead[glob] = effect
        behind = {other: its_effect for other, its_effect in behind.items() if not _covers(glob, other)}
    for glob, effect in behind.items():
        if effect != "read" and not any(_covers(other, glob) for other in edited):
            held.append(_dropped(glob, effect))
    return ahead | behind, held


def _highest(globs: Effects, pattern: str) -> Effect:
    """The highest effect that these globs may leave a tool that matches the pattern."""
    possible = []
    for glob, effect in globs.items():
        if _may_overlap(glob, pattern):
            possible.append(effect)
        if _covers(glob, pattern):
            return max(possible, key=_RANK.__getitem__)
    return "destructive"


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


def _globs(effects: Effects) -> Effects:
    return {key: effect for key, effect in effects.items() if _WILDCARD.search(key)}


def _look_up(effects: Effects, name: str) -> Effect | None:
    return effects.get(name) or next((effect for key, effect in effects.items() if fnmatchcase(name, key)), None)


def _set(key: str, effect: Effect) -> str:
    return f"treat {key} as {effect}, which may lower a tool's effect"


def _dropped(key: str, effect: Effect) -> str:
    return f"stop treating {key} as {effect}"
