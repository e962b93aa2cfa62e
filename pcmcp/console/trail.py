"""A period of the trail in slices, in a time that hardly grows with it.

Counts are exact, and come from the indexes alone. Whole records are read only for a sample of each slice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any, get_args

from pcmcp.errors import RefusalCode
from pcmcp.store import Db
from pcmcp.vault.audit import reading
from pcmcp.vault.audit.reading import Entry, Query

SLICES = 60
SAMPLE = 1500
REFUSALS = get_args(RefusalCode)

# Each is the condition of a partial index, which is used only by a query that repeats it.
_ENDED = "kind = 'call' AND status <> 'unknown'"
_OPEN = "kind = 'call' AND status = 'unknown'"
_RECORDS_IN_A_MILLISECOND = 1000


@dataclass
class Slice:
    calls: int
    refused: int
    sample: list[Entry]


def slices(db: Db, since: float, until: float, tool: str | None, caller: str | None) -> list[Slice]:
    edges = [int((since + (until - since) * step / SLICES) * 1e6) for step in range(SLICES + 1)]
    tools = None if tool is None else [known for known in _tools(db) if _is_named(known, tool)]
    if tools == []:
        return [Slice(0, 0, []) for _ in range(SLICES)]
    windows = [_Window(db, start, end, tools, caller) for start, end in pairwise(edges)]
    counts = [window.count(_ENDED) + window.count(_OPEN) for window in windows]
    share = _fair_share(counts, SAMPLE)
    return [
        Slice(calls, window.refused(), window.sample(share)) if calls else Slice(0, 0, [])
        for window, calls in zip(windows, counts, strict=True)
    ]


def page(db: Db, query: Query, after: tuple[str, int] | None) -> list[Entry]:
    """`after` is the time and id of the last entry of the page before."""
    if after is None or query.limit is None:
        return list(reading.search(db, query))
    # A time is given to the millisecond, so the search starts just above it and passes over what has been shown.
    until = datetime.fromisoformat(after[0]).timestamp() + 0.002
    entries: list[Entry] = []
    has_passed = False
    for entry in reading.search(db, replace(query, until=until, limit=query.limit + _RECORDS_IN_A_MILLISECOND)):
        if has_passed or entry["time"] < after[0]:
            entries.append(entry)
        has_passed = has_passed or entry["id"] == after[1]
        if len(entries) == query.limit:
            break
    return entries


@dataclass
class _Window:
    db: Db
    start: int
    end: int
    tools: Sequence[str] | None
    caller: str | None

    def count(self, condition: str, *values: str) -> int:
        return int(self._select("count(*)", condition, values).get)

    def refused(self) -> int:
        # Under a filter by tool each call's status is read, and ruling out the common one first is much quicker.
        return self.count(f"{_ENDED} AND status <> 'ok' AND status IN ({_marks(REFUSALS)})", *REFUSALS)

    def sample(self, size: int) -> list[Entry]:
        newest = [row for kind in (_ENDED, _OPEN) for row in self._select("at, id", kind, (), size)]
        found = (reading.record(self.db, number) for _, number in sorted(newest)[-size:])
        return list(filter(None, found))

    def _select(self, columns: str, condition: str, values: Sequence[str], newest: int | None = None) -> Any:
        sql = f"SELECT {columns} FROM audit WHERE {condition} AND at >= ? AND at < ?"
        if self.tools:
            sql += f" AND tool IN ({_marks(self.tools)})"
        if self.caller:
            sql += " AND caller = ?"
        if newest:
            sql += f" ORDER BY at DESC LIMIT {newest:d}"
        return self.db.execute(sql, (*values, self.start, self.end, *(self.tools or ()), *filter(None, [self.caller])))


def _fair_share(counts: Sequence[int], budget: int) -> int:
    """The most that any slice may give to the sample. What quiet slices leave goes to the busy ones."""
    for done, count in enumerate(sorted(counts)):
        if count > (share := budget // (len(counts) - done)):
            return share
        budget -= count
    return max(counts)


def _tools(db: Db) -> Iterator[str]:
    """One index probe for each, where DISTINCT would read every record."""
    ended, tool = set(), ""
    while tool := db.execute(f"SELECT min(tool) FROM audit WHERE {_ENDED} AND tool > ?", (tool,)).get:
        ended.add(tool)
    yield from ended | {tool for (tool,) in db.execute(f"SELECT tool FROM audit WHERE {_OPEN}") if tool}


def _is_named(tool: str, pattern: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in (tool, tool.partition(":")[2]))


def _marks(values: Sequence[str]) -> str:
    return ", ".join("?" * len(values))
