"""What recent requests say of each provider and key, and so whom to ask next. No I/O: the clock is passed in."""

import collections
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pcmcp_llm.routes import Member, Strategy

FAILURES_TO_OPEN = 5
OPEN_SECONDS = 30.0
_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 8.0
_JITTER = 0.25
_SEATS = 4096
_LATENCY_SAMPLES = 9
_LATENCY_STALE_SECONDS = 300.0

State = Literal["closed", "open", "probing"]
_Signal = Literal["asked", "answered", "tripped", "abandoned"]

_TRANSITIONS: dict[tuple[State, _Signal], State] = {
    ("closed", "tripped"): "open",
    ("open", "asked"): "probing",
    ("open", "answered"): "closed",  # by a request from before it opened
    ("probing", "answered"): "closed",
    ("probing", "tripped"): "open",
    ("probing", "abandoned"): "open",
}


@dataclass
class Breaker:
    """For one provider and key. Once open it lets nothing through for a while, and then a single probe."""

    state: State = "closed"
    failures: int = 0
    """In a row."""
    ready_at: float = 0.0
    in_flight: int = 0
    last_error: str = ""

    def admits(self, now: float) -> bool:
        return self.state != "probing" and now >= self.ready_at

    def asked(self) -> None:
        self._signal("asked")

    def answered(self) -> None:
        self.failures = 0
        self._signal("answered")

    def abandoned(self) -> None:
        self._signal("abandoned")

    def failed(self, now: float, retry_after: float | None, chance: float) -> None:
        """`chance`, from 0 to 1, spreads out the callers who were turned away together."""
        self.failures += 1
        if retry_after is None:
            retry_after = min(_FIRST_BACKOFF_SECONDS * 2 ** min(self.failures - 1, 16), _LONGEST_BACKOFF_SECONDS)
        pause = retry_after * (1 + _JITTER * chance)
        if self.failures >= FAILURES_TO_OPEN:
            self._signal("tripped")
            pause = max(pause, OPEN_SECONDS)
        self.ready_at = max(self.ready_at, now + pause)

    def _signal(self, signal: _Signal) -> None:
        self.state = _TRANSITIONS.get((self.state, signal), self.state)


@dataclass(eq=False)
class Seat:
    """One way to an answer: a member of a route, with one of its provider's keys."""

    member: Member
    key: int
    breaker: Breaker
    _latencies: collections.deque[float] = field(default_factory=lambda: collections.deque(maxlen=_LATENCY_SAMPLES))
    _measured_at: float = 0.0

    def __str__(self) -> str:
        return f"{self.member} (key {self.key + 1})" if len(self.member.provider.keys) > 1 else str(self.member)

    def measure(self, seconds: float, now: float) -> None:
        if not self.latency(now):
            self._latencies.clear()
        self._latencies.append(seconds)
        self._measured_at = now

    def latency(self, now: float) -> float:
        """The median time to a first event. Zero if that is not known lately, so that it is measured again."""
        is_known = self._latencies and now - self._measured_at < _LATENCY_STALE_SECONDS
        return statistics.median(self._latencies) if is_known else 0.0


_COSTS: dict[Strategy, Callable[[Seat, float], float]] = {
    "round_robin": lambda seat, now: 0,
    "least_loaded": lambda seat, now: seat.breaker.in_flight,
    "lowest_latency": Seat.latency,
}


class Seating:
    def __init__(self) -> None:
        self._breakers: dict[tuple[str, int], Breaker] = collections.defaultdict(Breaker)
        self._seats: dict[tuple[str, int], Seat] = {}
        self._turns: collections.Counter[tuple[Seat, ...]] = collections.Counter()

    def in_turn(self, members: Sequence[Member], strategy: Strategy, now: float) -> list[Seat]:
        """Best first. Those that tie take turns."""
        if len(self._seats) > _SEATS:  # a client of the bridge can name any model
            self._seats.clear()
            self._turns.clear()
        seats = [self._seat(member, key) for member in members for key in range(len(member.provider.keys))]
        if strategy == "in_order":
            return seats
        ready = [seat for seat in seats if seat.breaker.admits(now)] or seats
        turn = self._turns[tuple(seats)] % len(ready)
        self._turns[tuple(seats)] += 1
        rotated = dict.fromkeys([*ready[turn:], *ready[:turn], *seats])
        return sorted(rotated, key=lambda seat: _COSTS[strategy](seat, now))

    def _seat(self, member: Member, key: int) -> Seat:
        if (seat := self._seats.get((str(member), key))) is None:
            seat = self._seats[str(member), key] = Seat(member, key, self._breakers[member.provider.name, key])
        return seat
