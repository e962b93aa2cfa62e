"""Finds whole routines, by joining neighbours that belong together until none do.

Each call starts as a unit of its own. Units that follow one another more than luck explains are joined, the most
frequent first, and the search starts again on the shorter sequence. A call is in one unit only, so a routine's
fragments and rotations are gone once it has formed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from pcmcp_automcp.inference.calls import Call
from pcmcp_automcp.inference.leads import Leads
from pcmcp_automcp.inference.patterns import COHESION, IN_ONE_SESSION, Habits, Neighbours, Occurrence, Tools, Unit

ACROSS_SESSIONS = 5


def find_routines(threads: Iterable[Sequence[Call]], leads: Leads) -> dict[Tools, list[Occurrence]]:
    units = [Unit((call,), number) for number, thread in enumerate(threads) for call in thread]
    follower = {one.calls[0]: other.calls[0] for one, other in pairwise(units)}
    habits = Habits([unit.calls[0] for unit in units])
    units = _joined(units, habits, leads)
    # What is left of a fragment was joined on the strength of the whole, and must now stand by itself.
    found = _recurring(units)
    wholes = {tools for tools in found if not any(tools != other and _is_within(tools, other) for other in found)}
    if wholes != found.keys():
        parts = [[unit] if unit.tools in wholes else [Unit((it,), unit.thread) for it in unit.calls] for unit in units]
        found = _recurring(_joined([unit for part in parts for unit in part], habits, leads))
    completed = [_with_regular_reads(occurrences, follower) for occurrences in found.values()]
    return {tuple(call.tool for call in seen[0]): seen for seen in completed if frequency(seen) == 1}


def frequency(occurrences: Sequence[Occurrence]) -> float:
    """1 when a routine has recurred often enough."""
    sessions = Counter(calls[0].session for calls in occurrences if calls[0].session == calls[-1].session)
    return min(1.0, max(len(occurrences) / ACROSS_SESSIONS, max(sessions.values(), default=0) / IN_ONE_SESSION))


def _recurring(units: Sequence[Unit]) -> dict[Tools, list[Occurrence]]:
    found = defaultdict(list)
    for unit in units:
        found[unit.tools].append(unit.calls)
    return {tools: seen for tools, seen in found.items() if len(tools) > 1 and frequency(seen) == 1}


def _with_regular_reads(occurrences: list[Occurrence], follower: dict[Call, Call]) -> list[Occurrence]:
    """A read that was passed over as a stray, but is in the same gap nearly every time, is a step."""

    def strays(calls: Occurrence) -> Iterator[tuple[tuple[int, str], Call]]:
        for gap, (call, last) in enumerate(pairwise(calls)):
            while (call := follower[call]) is not last:
                yield (gap, call.tool), call

    passed = [dict(strays(calls)) for calls in occurrences]
    counts = Counter(place for each in passed for place in each)
    regular = [place for place, count in counts.items() if count >= COHESION * len(occurrences)]
    return [
        tuple(it for gap, call in enumerate(calls) for it in (call, *(each[at] for at in regular if at[0] == gap)))
        for calls, each in zip(occurrences, passed, strict=True)
        if each.keys() >= set(regular)
    ]


def _joined(units: list[Unit], habits: Habits, leads: Leads) -> list[Unit]:
    while patterns := Neighbours(units, habits, leads).shortest_patterns():
        joined: dict[int, Unit | None] = {}
        contested: set[Tools] = set()
        for pattern in sorted(patterns, key=lambda pattern: pattern.rank):
            # One that shares a unit with a stronger pattern waits to be judged on what that leaves.
            if contested.isdisjoint(pattern.kinds):
                for place in pattern.places:
                    span = range(place[0], place[-1] + 1)
                    if joined.keys().isdisjoint(span):
                        calls = tuple(call for index in place for call in units[index].calls)
                        joined |= dict.fromkeys(span) | {place[0]: Unit(calls, units[place[0]].thread)}
            contested.update(pattern.kinds)
        units = [kept for index, unit in enumerate(units) if (kept := joined.get(index, unit))]
    return units


def _is_within(part: Tools, whole: Tools) -> bool:
    return any(whole[start : start + len(part)] == part for start in range(len(whole)))
