"""Which neighbours belong together: they pass values, are seldom used apart, or meet more than luck explains."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pcmcp_automcp.inference.calls import Call
from pcmcp_automcp.inference.chance import at_least
from pcmcp_automcp.inference.leads import STRAY_READS, Leads

Tools = tuple[str, ...]
Occurrence = tuple[Call, ...]
Place = tuple[int, ...]
"""The indexes of some units that follow one another."""

IN_ONE_SESSION = 3
MAX_LENGTH = 8

_STRAY_WEIGHT = 0.75  # of an occurrence that has any
_LUCK = 0.005  # the false patterns of one length that noise may be expected to yield
_LUCK_IF_ALWAYS = 0.05  # for a step that is beside every occurrence of a routine
COHESION = 0.85  # a pattern that takes in this share of its tools' calls needs no other evidence
_COMPANY = 0.4  # the share of a routine's occurrences that a further step must be beside
_NEARBY = 16
_RARE = 12  # a value in more calls than this ties no two of them together
_SAMPLE = 30


class Unit:
    def __init__(self, calls: Occurrence, thread: int) -> None:
        self.calls, self.thread = calls, thread
        self.tools = tuple(call.tool for call in calls)
        self.is_lone_read = len(calls) == 1 and calls[0].effect == "read"

    @cached_property
    def given(self) -> frozenset[int]:
        return frozenset().union(*(call.given for call in self.calls))

    @cached_property
    def offered(self) -> frozenset[int]:
        return frozenset().union(*(call.offered for call in self.calls))


class Pattern(NamedTuple):
    kinds: tuple[Tools, ...]
    places: list[Place]

    @property
    def rank(self) -> tuple[float, Place]:
        return -sum(1 if _is_unbroken(place) else _STRAY_WEIGHT for place in self.places), self.places[0]


class Habits:
    """What is usual in a caller's arguments."""

    def __init__(self, calls: Sequence[Call]) -> None:
        held_by = Counter(value for call in calls for value in call.given)
        self.common = {value for value, count in held_by.items() if count > _RARE}
        uses = Counter(setting for call in calls for setting in call.settings)
        self.manners = {
            call: hash((call.tool, *(it if uses[it] >= IN_ONE_SESSION else it[:2] for it in call.settings)))
            for call in calls
        }
        """How each call uses its tool: the names of its arguments, and the values that it often has."""


class Neighbours:
    """The units at one stage of joining, indexed by their tools."""

    def __init__(self, units: Sequence[Unit], habits: Habits, leads: Leads) -> None:
        self._units = units
        self._habits, self._common = habits, habits.common
        self._leads = leads
        self._where: dict[Tools, list[int]] = defaultdict(list)
        for index, unit in enumerate(units):
            self._where[unit.tools].append(index)
        self._recurring_kinds = sum(len(indexes) >= IN_ONE_SESSION for indexes in self._where.values())

    def shortest_patterns(self) -> list[Pattern]:
        """Among common tools no pair may stand out, while a longer run of them does."""
        level = self._extended({(kind,): [(index,) for index in at] for kind, at in self._where.items()}, STRAY_READS)
        for _ in range(MAX_LENGTH - 1):
            if found := [pattern for kinds, places in level.items() if (pattern := self._admitted(kinds, places))]:
                return found
            level = self._extended({kinds: list(filter(_is_unbroken, places)) for kinds, places in level.items()}, 0)
        return []

    def _extended(
        self, level: dict[tuple[Tools, ...], list[Place]], strays: int
    ) -> dict[tuple[Tools, ...], list[Place]]:
        longer = defaultdict(list)
        for kinds, places in level.items():
            followers = self._leads.get(kinds[-1][-1])
            for place in places if followers and len(places) >= IN_ONE_SESSION else ():
                for index in self._successors(place[-1], strays):
                    if (kind := self._units[index].tools)[0] in (followers or ()):
                        longer[*kinds, kind].append((*place, index))
        return {kinds: places for kinds, places in longer.items() if len(places) >= IN_ONE_SESSION}

    def _successors(self, at: int, strays: int) -> Iterator[int]:
        first = self._units[at]
        for index, unit in enumerate(self._units[at + 1 : at + 2 + strays], at + 1):
            if unit.thread != first.thread:
                return
            yield index
            if not unit.is_lone_read or unit.tools == first.tools:
                return

    def _admitted(self, kinds: tuple[Tools, ...], places: list[Place]) -> Pattern | None:
        if _is_loop(sum(kinds, ())) or len(places := _apart(places)) < IN_ONE_SESSION:
            return None
        linked = self._linked(kinds, places) if len(kinds) == 2 else []
        if linked and self._are_luck(kinds, len(places), len(places) - len(linked)):
            return Pattern(kinds, linked)
        is_routine = linked or self._is_cohesive(kinds, places) or self._is_too_frequent(kinds, places)
        if not is_routine and len(kinds) == 2:
            return Pattern(kinds, alike) if (alike := self._in_one_manner(kinds, places)) else None
        return Pattern(kinds, places) if is_routine else None

    def _in_one_manner(self, kinds: tuple[Tools, ...], places: list[Place]) -> list[Place]:
        """Common tools that meet when one is used in a certain way, and then nearly always, belong together."""
        pairs = [(self._manners[one], self._manners[two]) for one, two in places]
        ((usual, hits),) = Counter(pairs).most_common(1)
        fewer, more = sorted(self._manner_counts[manner] for manner in usual)
        uses = [len(self._where[kind]) for kind in kinds]
        if hits < max(IN_ONE_SESSION, COHESION * fewer) or fewer + more == sum(uses):  # then it tells nothing new
            return []
        alike = [place for place, pair in zip(places, pairs, strict=True) if pair == usual]
        reach = 1 if all(map(_is_unbroken, alike)) else STRAY_READS
        rivals = sum(count >= IN_ONE_SESSION for count in self._manner_counts.values())
        chance = reach * more / max(len(self._units) - max(uses), 1)
        return alike if at_least(hits, fewer, chance) < _LUCK / rivals**2 else []

    @cached_property
    def _manners(self) -> list[tuple[Tools, int]]:
        return [(unit.tools, self._habits.manners[unit.calls[0]]) for unit in self._units]

    @cached_property
    def _manner_counts(self) -> Counter[tuple[Tools, int]]:
        return Counter(self._manners)

    def _is_cohesive(self, kinds: tuple[Tools, ...], places: list[Place]) -> bool:
        """Among a few tools, passing over stray reads would make any read seem to belong with its neighbour."""
        reads = [self._units[at].is_lone_read for at in places[0]]
        weight = 0 if all(reads) else _STRAY_WEIGHT if any(reads) else 1
        count = sum(1 if _is_unbroken(place) else weight for place in places)
        most = count * len(kinds) / COHESION
        return most >= sum(len(self._where[kind]) for kind in set(kinds)) and most >= sum(map(self._uses, set(kinds)))

    def _uses(self, kind: Tools) -> int:
        """With repeats, if its arguments never vary. Without them, any use of two such tools would be a routine."""
        units = [self._units[at] for at in self._where[kind]]
        is_fixed = len(kind) == 1 and all(unit.calls[0].arguments == units[0].calls[0].arguments for unit in units)
        return len(units) + sum(is_fixed and unit.calls[0].was_repeated for unit in units)

    def _is_too_frequent(self, kinds: tuple[Tools, ...], places: list[Place]) -> bool:
        allowed: float = _LUCK / self._recurring_kinds ** len(kinds)
        if routines := [len(self._where[kind]) for kind in kinds if len(kind) > 1]:
            if len(places) < _COMPANY * min(routines):
                return False
            luck = _LUCK_IF_ALWAYS if len(places) == max(routines) else _LUCK
            allowed = luck / 2 / self._recurring_kinds ** (len(kinds) - 1)
        unbroken = sum(map(_is_unbroken, places))

        def is_surprising(shares: dict[Tools, float]) -> bool:
            reads = sum(share for kind, share in shares.items() if self._units[self._where[kind][0]].is_lone_read)
            reach = sum(reads**strays for strays in range(STRAY_READS + 1))
            tails = self._tail(kinds, unbroken, shares), self._tail(kinds, len(places), shares, reach)
            return min(tails) < allowed

        return is_surprising(self._shares) and is_surprising(self._shares_near(places))

    def _tail(self, kinds: tuple[Tools, ...], hits: int, shares: dict[Tools, float], boost: float = 1) -> float:
        """From each of its routines in turn, or else its calls, and by the least surprised. None follows itself."""
        has_routine = any(len(kind) > 1 for kind in kinds)

        def chance(before: Sequence[Tools], after: Sequence[Tools]) -> float:
            return math.prod(
                shares[kind] / (1 if kind == last else max(1 - shares[last], shares[kind]))
                for last, kind in zip(before, after, strict=True)
            )

        return max(
            at_least(
                hits,
                len(self._where[kind]),
                boost * chance(kinds[at:-1], kinds[at + 1 :]) * chance(kinds[1 : at + 1], kinds[:at]),
            )
            for at, kind in enumerate(kinds)
            if len(kind) > 1 or not has_routine
        )

    @cached_property
    def _shares(self) -> dict[Tools, float]:
        return {kind: len(indexes) / len(self._units) for kind, indexes in self._where.items()}

    def _shares_near(self, places: list[Place]) -> dict[Tools, float]:
        """Work comes in phases, and the tools of one phase often meet without forming a routine."""
        nearby = Counter(
            unit.tools
            for first, *_, last in places
            for unit in (*self._units[max(first - _NEARBY, 0) : first], *self._units[last + 1 : last + 1 + _NEARBY])
        )
        return {kind: max(share, nearby[kind] / max(nearby.total(), 1)) for kind, share in self._shares.items()}

    def _linked(self, kinds: tuple[Tools, ...], places: list[Place]) -> list[Place]:
        """The places where the second unit uses a value of the first, if luck would not give so many."""
        shared = [(self._units[one].offered & self._units[two].given) - self._common for one, two in places]
        recurrences = Counter(value for values in shared for value in values)
        fixed = {value for value, count in recurrences.items() if count > max(len(places) / 2, 1)}
        linked = [place for place, values in zip(places, shared, strict=True) if values - fixed]
        if len(linked) < IN_ONE_SESSION:
            return []
        firsts, seconds = (self._where[kind][-_SAMPLE:] for kind in kinds)
        strangers = [(one, two) for one in firsts for two in seconds if not 0 < two - one <= STRAY_READS + 1]
        flukes = sum(
            bool((self._units[one].offered & self._units[two].given) - self._common - fixed) for one, two in strangers
        )
        by_luck = (flukes + 1) / (len(strangers) + 2)
        tail = self._tail(kinds, len(linked), self._shares, by_luck * (STRAY_READS + 1))
        tail = min(tail, at_least(len(linked), len(places), by_luck))
        return linked if tail < _LUCK / self._recurring_kinds**2 else []

    def _are_luck(self, kinds: tuple[Tools, ...], found: int, unlinked: int) -> bool:
        """Whether the two tools, being also used apart, would have met this often by accident."""
        firsts, seconds = (len(self._where[kind]) - found for kind in kinds)
        chance = seconds * (STRAY_READS + 1) / len(self._units)
        return min(firsts, seconds) > 0 and at_least(unlinked, firsts + unlinked, chance) > _LUCK


def _apart(places: list[Place]) -> list[Place]:
    """Those that do not overlap."""
    kept: list[Place] = []
    for place in sorted(places):
        if not kept or place[0] > kept[-1][-1]:
            kept.append(place)
    return kept


def _is_unbroken(place: Place) -> bool:
    return place[-1] - place[0] == len(place) - 1


def _is_loop(tools: Tools) -> bool:
    """Whether it is only something shorter, done again."""
    return any(tools == tools[:period] * (len(tools) // period) for period in range(1, len(tools) // 2 + 1))
