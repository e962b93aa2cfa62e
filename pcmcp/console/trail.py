"""A period of the trail in slices, in a time that hardly grows with it.

Counts are exact, and come from the indexes alone. Records are read only for a sample of each slice. It takes four
statements whatever the period, since on a shared store each is a round trip.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple, get_args

import msgspec

from pcmcp.errors import RefusalCode
from pcmcp.store import Db
from pcmcp.store.db import as_text
from pcmcp.vault.audit import reading
from pcmcp.vault.audit.reading import CALLS, OPEN_CALLS, Entry, Query

SLICES = 60
SAMPLE = 1500

# Ruling out the common status first is much quicker where each call's is read.
_REFUSED = f"status <> 'ok' AND status IN {get_args(RefusalCode)}"
# Cast, so that a trail with a mangled record can still be read.
_SAMPLED = """
    SELECT CAST(a.at AS INTEGER), a.id, CAST(a.caller AS BLOB), CAST(a.tool AS BLOB), CAST(a.status AS BLOB),
        CAST(a.detail AS BLOB), CAST(o.detail AS BLOB)
    FROM audit a LEFT JOIN audit o ON o.id = a.outcome
    WHERE a.id IN (SELECT CAST(value AS BIGINT) FROM json_each(?))
"""
_RECORDS_IN_A_MILLISECOND = 1000
_NEAR_A_MACRO = 2000


class Call(NamedTuple):
    microsecond: int
    id: int
    caller: str | None
    tool: str | None
    status: str | None
    latency_ms: float | None
    """None unless it ran, with no wait for a person's answer."""


@dataclass
class Slice:
    calls: int = 0
    refused: int = 0
    sample: list[Call] = field(default_factory=list)


class _Detail(msgspec.Struct):
    duration_ms: float | None = None
    approval: str | None = None


_read_detail = msgspec.json.Decoder(_Detail).decode


def slices(db: Db, since: float, until: float, tool: str | None, caller: str | None) -> list[Slice]:
    start, width = round(since * 1e6), max(1, round((until - since) * 1e6 / SLICES))
    found = {start + step * width: Slice() for step in range(SLICES)}
    tools = [] if tool is None else reading.tools_named(db, tool)
    if tools or tool is None:
        selection = _Selection(db, width, tools, caller)
        found |= selection.counted(list(found))
        share = _fair_share([each.calls for each in found.values()], SAMPLE)
        newest = selection.newest([began for began, each in found.items() if each.calls], share)
        for call in sorted(_call(*row) for row in db.execute(_SAMPLED, (f"[{','.join(newest)}]",))):
            sample = found[call.microsecond - (call.microsecond - start) % width].sample
            sample.append(call)
            del sample[:-share]
    return list(found.values())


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


def steps(db: Db, call: Entry) -> list[Entry]:
    """The calls that this one made, in order. They began while it ran, and one with no outcome may still be running."""
    began = int(datetime.fromisoformat(call["time"]).timestamp() * 1e6) - 10_000
    ended = began + int(call["duration_ms"] * 1000) + 20_000 if "duration_ms" in call else 2**62
    near = "SELECT at, id, detail FROM audit WHERE {} AND at >= ? AND at <= ? AND caller = ? ORDER BY at LIMIT ?"
    sql = f"SELECT at, id FROM ({near}) AS near WHERE detail LIKE ?"
    values = began, ended, call["caller"], _NEAR_A_MACRO, f'%"parent":{call["id"]}%'
    likely = sorted(row for kind in (CALLS, OPEN_CALLS) for row in db.execute(sql.format(kind), values))
    return [step for _, number in likely if (step := reading.record(db, number)) and step.get("parent") == call["id"]]


@dataclass
class _Selection:
    """The calls that fit the filters, in slices that are known by the microsecond at which they begin."""

    db: Db
    width: int
    tools: Sequence[str]
    caller: str | None

    def counted(self, starts: list[int]) -> dict[int, Slice]:
        ended = self._source(CALLS)
        if self.tools:  # their index has each call's status, so one pass counts both
            both = f"SELECT count(*) || ',' || count(*) FILTER (WHERE {_REFUSED}) {ended}"
        else:  # the index by time has none, and the one by status has few refusals
            both = f"SELECT (SELECT count(*) {ended}) || ',' || (SELECT count(*) {ended} AND {_REFUSED})"
        rows = self._for_each(starts, [both, f"SELECT count(*) {self._source(OPEN_CALLS)}"])
        counts = ((began, *map(int, pair.split(",")), still_open) for began, pair, still_open in rows)
        return {began: Slice(calls + still_open, refused) for began, calls, refused, still_open in counts}

    def newest(self, starts: list[int], size: int) -> list[str]:
        """Lists of ids, with commas: up to `size` of each slice's ended calls, and as many of its open ones."""
        listed = "SELECT string_agg(CAST(id AS TEXT), ',') FROM (SELECT id {} ORDER BY at DESC LIMIT {:d}) AS newest"
        rows = self._for_each(starts, [listed.format(self._source(kind), size) for kind in (CALLS, OPEN_CALLS)])
        return [ids for _, *lists in rows for ids in lists if ids]

    def _source(self, condition: str) -> str:
        sql = f"FROM audit WHERE {condition} AND at >= began AND at < began + {self.width:d}"
        if self.tools:
            sql += f" AND tool IN ({', '.join(f'?{place}' for place, _ in enumerate(self.tools, 2))})"
        return f"{sql} AND caller = ?{len(self.tools) + 2}" if self.caller else sql

    def _for_each(self, starts: list[int], subqueries: list[str]) -> Any:
        columns = ", ".join(f"({each})" for each in subqueries)
        sql = f"SELECT began, {columns} FROM (SELECT CAST(value AS BIGINT) AS began FROM json_each(?1)) AS slices"
        return self.db.execute(sql, (json.dumps(starts), *self.tools, *filter(None, [self.caller])))


def _call(at: int, number: int, *stored: Any) -> Call:
    caller, tool, status = map(as_text, stored[:3])
    return Call(at, number, caller, tool, status, _latency(*stored[3:]) if status in ("ok", "error") else None)


def _latency(intent: bytes | str, outcome: bytes | str | None) -> float | None:
    try:
        first, last = _read_detail(intent), _read_detail(outcome or intent)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return None if first.approval or last.approval else last.duration_ms


def _fair_share(counts: Sequence[int], budget: int) -> int:
    """The most that any slice may give to the sample. What quiet slices leave goes to the busy ones."""
    for done, count in enumerate(sorted(counts)):
        if count > (share := budget // (len(counts) - done)):
            return share
        budget -= count
    return max(counts)
