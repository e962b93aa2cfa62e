"""The scripts that have run to their end, for the planner to learn from. Each caller has its own."""

from typing import Literal

import msgspec
from msgspec import Struct

from pcmcp.locker import Locker

KEPT_RUNS = 100
_LONGEST_SCRIPT = 10_000
_LEAST_SIMILARITY = 0.5


class EarlierRun(Struct, frozen=True):
    version: Literal[1]
    run: str
    target: str
    goal: str
    script: str


class History:
    def __init__(self, locker: Locker) -> None:
        self._locker = locker

    async def note(self, caller: str, run: EarlierRun) -> None:
        def add(stored: bytes | None) -> bytes:
            others = [each for each in _runs(stored) if (each.target, each.script) != (run.target, run.script)]
            return msgspec.json.encode([run, *others][:KEPT_RUNS])

        if len(run.script) <= _LONGEST_SCRIPT:
            await self._locker.change({f"scripts/{caller}": add}, relist=False)

    async def most_similar(self, caller: str, target: str, goal: str) -> tuple[EarlierRun, float] | None:
        """By its goal, or by its script if it had none. Of equals, the latest."""
        runs = [run for run in _runs(await self._locker.get(f"scripts/{caller}")) if run.target == target]
        best = max(
            ((run, similarity(goal, run.goal or run.script)) for run in runs), key=lambda it: it[1], default=None
        )
        return best if best and best[1] >= _LEAST_SIMILARITY else None


def similarity(goal: str, text: str) -> float:
    from rapidfuzz import fuzz, utils

    # The first is perfect whenever one's words are among the other's, however much else that says.
    measures = fuzz.token_set_ratio, fuzz.token_sort_ratio
    return sum(measure(goal, text, processor=utils.default_process) for measure in measures) / 200


def _runs(stored: bytes | None) -> list[EarlierRun]:
    return msgspec.json.decode(stored or b"[]", type=list[EarlierRun])
