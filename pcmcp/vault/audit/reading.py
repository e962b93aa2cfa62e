"""Queries on the trail. A call and its outcome come back as one entry."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from pcmcp.store import Db
from pcmcp.store.db import as_text
from pcmcp.text import moment
from pcmcp.vault.audit.chain import heads, start_of
from pcmcp.vault.audit.pruning import lane_starts

Entry = dict[str, Any]

# Each condition is that of a partial index, which SQLite uses only if the query repeats it.
CALLS = "kind = 'call' AND status <> 'unknown'"
OPEN_CALLS = "kind = 'call' AND status = 'unknown'"
_ABOUT = "SELECT 1 FROM audit_subjects WHERE subject = :subject AND record = audit.id"
_RARE = 20_000
_ENTRIES_AT_ONCE = 100
_EVENTS = "kind <> 'call' AND kind <> 'outcome'"
# Cast, so that a trail with a mangled record can still be read.
_ENTRY = """
    SELECT a.id, CAST(a.at AS INTEGER), CAST(a.detail AS BLOB), CAST(o.detail AS BLOB),
        CAST(a.kind AS BLOB), CAST(a.caller AS BLOB), CAST(a.tool AS BLOB)
    FROM audit a LEFT JOIN audit o ON o.id = a.outcome
"""
# One index probe for each distinct tool, where DISTINCT would read every record.
_TOOLS = f"""
    WITH RECURSIVE seen(tool) AS (
        SELECT min(tool) FROM audit INDEXED BY calls_by_tool WHERE {CALLS}
        UNION ALL
        SELECT (SELECT min(tool) FROM audit INDEXED BY calls_by_tool WHERE {CALLS} AND tool > seen.tool)
        FROM seen WHERE tool IS NOT NULL
    ) SELECT tool FROM seen WHERE tool IS NOT NULL
    UNION SELECT tool FROM audit INDEXED BY open_calls WHERE {OPEN_CALLS} AND tool IS NOT NULL
"""


@dataclass(frozen=True)
class Query:
    tool: str | None = None
    """`origin:name`, a bare name, or a glob of either."""
    status: str | None = None
    caller: str | None = None
    since: float | None = None
    until: float | None = None
    subject: str | None = None
    """`grant:ID`, `secret:NAME` or `approval:ID`. Asking by one includes its events."""
    events: bool = False
    limit: int | None = 50


def search(db: Db, query: Query) -> Iterator[Entry]:
    """Newest first."""
    newest = itertools.islice(heapq.merge(*_matches(db, query), reverse=True), query.limit and min(query.limit, 2**62))
    while numbers := [number for _, number in itertools.islice(newest, _ENTRIES_AT_ONCE)]:
        rows = db.execute(f"{_ENTRY} WHERE a.id IN ({', '.join('?' * len(numbers))})", numbers)
        found = {row[0]: row for row in rows}
        yield from (_entry(*found[number]) for number in numbers)


def record(db: Db, number: int) -> Entry | None:
    found = db.execute(f"{_ENTRY} WHERE a.id = ?", (number,)).get if 0 < number < 2**63 else None
    return _entry(*found) if found else None


def tools_used(db: Db, caller: str, calls: int) -> list[str]:
    """Of a caller's latest successful calls, newest first. It looks no further back than the latest of anyone's."""
    source = f"audit INDEXED BY calls_by_status WHERE {CALLS} AND status = 'ok'"
    latest = f"SELECT id, caller FROM {source} ORDER BY at DESC LIMIT ?"
    sql = f"SELECT (SELECT tool FROM audit WHERE id = latest.id) FROM ({latest}) AS latest WHERE caller = ? LIMIT ?"
    return [tool for (tool,) in db.execute(sql, (calls * 10, caller, calls))]


def tools_named(db: Db, pattern: str) -> list[str]:
    """Of those in the trail."""
    return [tool for (tool,) in db.execute(_TOOLS) if _is_named(tool, pattern)]


def has_calls(db: Db) -> bool:
    """Whether this home has ever served a call. Pruning does not make it new again."""
    return bool(db.execute("SELECT 1 FROM audit WHERE kind = 'call' LIMIT 1").get or lane_starts(db))


def _matches(db: Db, query: Query) -> Iterator[Iterator[tuple[int, int]]]:
    """Streams of (time, id), each newest first and read from an index that covers it."""
    filters = {
        "status = :status": query.status,
        "caller = :caller": query.caller,
        "at >= :since": query.since,
        "at <= :until": query.until,
    }
    wanted = "".join(f" AND {clause}" for clause, value in filters.items() if value is not None)

    tools = None if query.tool is None else tools_named(db, query.tool)
    values = vars(query) | {"since": _microseconds(query.since), "until": _microseconds(query.until)}

    def stream(source: str, condition: str, tool: str | None = None, order: str = "at DESC") -> Iterator[Any]:
        sql = f"SELECT CAST(at AS INTEGER), id FROM {source} WHERE {condition}{wanted} ORDER BY {order}"
        return db.scan(sql, values | {"tool": tool})

    among = "" if tools is None else " AND tool IN (SELECT value FROM json_each(:tool))"
    listed = msgspec.json.encode(tools).decode()
    if query.status and _is_rare(db, query.status):  # then its own index is the shortest way, whatever else is asked
        about = f" AND EXISTS ({_ABOUT})" if query.subject else ""
        yield stream("audit INDEXED BY open_calls", OPEN_CALLS + among + about, listed)
        yield stream("audit INDEXED BY calls_by_status", CALLS + among + about, listed)
        return
    if query.subject:
        for lane, head in heads(db).items():  # ids are in order of time only within a lane
            within = f"subject = :subject AND record > {start_of(lane).id} AND record <= {head.id}"
            yield stream("audit_subjects CROSS JOIN audit", f"id = record AND {within}{among}", listed, "record DESC")
        return
    yield stream("audit INDEXED BY open_calls", OPEN_CALLS + among, listed)
    if tools is not None:
        yield from (stream("audit INDEXED BY calls_by_tool", f"{CALLS} AND tool = :tool", tool) for tool in tools)
    else:
        yield stream(f"audit INDEXED BY {'calls_by_status' if query.status else 'calls_by_time'}", CALLS)
    if query.events:
        yield stream("audit INDEXED BY events_by_time", _EVENTS + among, listed)


def _microseconds(moment: float | None) -> int | None:
    return None if moment is None else int(max(-(2**62), min(moment * 1e6, 2**62)))


def _is_rare(db: Db, status: str) -> bool:
    sql = f"SELECT 1 FROM audit INDEXED BY calls_by_status WHERE {CALLS} AND status = ? LIMIT 1 OFFSET {_RARE}"
    return not db.execute(sql, (status,)).get


def _is_named(tool: str, pattern: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in (tool, tool.partition(":")[2]))


def _entry(number: int, at: int, detail: bytes | str, outcome: bytes | str | None, *names: object) -> Entry:
    kind, caller, tool = map(as_text, names)
    entry = {"id": number, "time": moment(max(at, 0) / 1e6), "kind": kind, "caller": caller, "tool": tool}
    try:
        entry |= msgspec.json.decode(detail, type=Entry) | msgspec.json.decode(outcome or "{}", type=Entry)
    except (msgspec.DecodeError, UnicodeDecodeError):
        entry["damaged"] = True
    entry.pop("of", None)
    return entry
