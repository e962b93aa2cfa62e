"""Appends records, each sealed together with the seal of the one before.

A call that runs has two: its intent (kind `call`, status `unknown`) and its outcome. A refused call has one.
The head is read inside the writer's transaction, so any number of processes extend one chain. Where writers work
side by side, each extends a lane: a chain of its own, in its own range of ids.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from pcmcp.store import Db

OPERATOR = "operator"
GATEWAY = "gateway"
LANE_IDS = 10**12

_HEAD = "SELECT id, mac FROM audit ORDER BY id DESC LIMIT 1"
_LAST_BELOW = "SELECT id, mac FROM audit WHERE id < ? ORDER BY id DESC LIMIT 1"
# An update, so that it waits for an earlier try whose commit is still in doubt.
_TAKE_OPEN = """UPDATE audit SET outcome = NULL
    WHERE id IN (SELECT CAST(value AS BIGINT) FROM json_each(?)) AND outcome IS NULL RETURNING id, mac"""
_SUBJECTS = frozenset({"grants", "secrets", "approval"})

_encode = msgspec.json.Encoder().encode


class Link(NamedTuple):
    id: int
    mac: bytes

    @property
    def lane(self) -> int:
        return self.id // LANE_IDS


Links = dict[int, Link]
"""One for each lane."""


class Ending(NamedTuple):
    intent: Link
    caller: str
    status: str
    detail: Mapping[str, Any] = {}


def start_of(lane: int) -> Link:
    return Link(lane * LANE_IDS, b"")


class Chain:
    def __init__(self, sign: Callable[[bytes], bytes]) -> None:
        self._sign = sign
        self.on_growth: Callable[[], None] = lambda: None

    def append(self, db: Db, kind: str, caller: str, tool: str | None = None, /, **detail: Any) -> Link:
        """`detail` must be free of secrets. Its `grants`, `secrets` and `approval` can be searched by."""
        return self._append_to(db, _head(db), kind, caller, tool, detail)

    def conclude(self, db: Db, endings: Sequence[Ending]) -> None:
        """Skips a call whose intent's commit failed, or that has its outcome from an earlier try at this one."""
        ids = _encode([ending.intent.id for ending in endings]).decode()
        still_open, head = set(db.execute(_TAKE_OPEN, (ids,))), _head(db)
        for intent, caller, status, detail in endings:
            if intent in still_open:
                still_open.remove(intent)
                head = self._append_to(db, head, "outcome", caller, None, {"of": intent.id, "status": status, **detail})
                db.execute("UPDATE audit SET status = ?, outcome = ? WHERE id = ?", (status, head[0], intent.id))

    def seal(self, previous: bytes, *fields: object) -> bytes:
        return self._sign(previous + _encode(fields))

    def _append_to(
        self, db: Db, head: tuple[int, bytes], kind: str, caller: str, tool: str | None, detail: dict[str, Any]
    ) -> Link:
        (last, previous), at, text = head, time.time_ns() // 1000, _encode(detail).decode()
        link = Link(last + 1, self.seal(previous, last + 1, at, kind, caller, tool, text))
        db.execute(
            "INSERT INTO audit (id, mac, at, kind, caller, tool, detail, status) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*link, at, kind, caller, tool, text, detail.get("status")),
        )
        for subject in () if _SUBJECTS.isdisjoint(detail) else subjects(detail):
            db.execute("INSERT INTO audit_subjects VALUES (?, ?) ON CONFLICT DO NOTHING", (subject, link.id))
        if lane := db.claim_lane():
            lane.head = link
        self.on_growth()
        return link


def heads(db: Db) -> Links:
    found, below = Links(), 2**63 - 1
    while last := db.execute(_LAST_BELOW, (below,)).get:
        link = Link(*last)
        found[link.lane], below = link, max(start_of(link.lane).id, -(2**63))
    return dict(sorted(found.items()))


def subjects(detail: Mapping[str, Any]) -> Iterator[str]:
    for grant in detail.get("grants", ()):
        yield f"grant:{grant}"
    for secret in detail.get("secrets", ()):
        yield f"secret:{secret}"
    if "approval" in detail:
        yield f"approval:{detail['approval']}"


def _head(db: Db) -> tuple[int, bytes]:
    if (lane := db.claim_lane()) is None:
        return db.execute(_HEAD).get or start_of(0)
    if lane.head is None:
        start, last = start_of(lane.number), db.execute(_LAST_BELOW, (start_of(lane.number + 1).id,)).get
        lane.head = last if last and last[0] > start.id else start
    head: tuple[int, bytes] = lane.head
    return head
