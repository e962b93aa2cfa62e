"""Checks the whole trail in one pass, in constant memory but for calls with no outcome."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from pcmcp.store import Db
from pcmcp.store.db import as_text
from pcmcp.vault.audit.anchor import anchor_fault
from pcmcp.vault.audit.chain import LANE_IDS, Chain, Link, Links, heads, start_of, subjects
from pcmcp.vault.audit.pruning import lane_starts

_REPORTED_FAULTS = 20
_LANE = """
    SELECT id, at, CAST(kind AS BLOB), CAST(caller AS BLOB), CAST(tool AS BLOB), CAST(detail AS BLOB),
        CAST(status AS BLOB), CAST(mac AS BLOB), outcome
    FROM audit WHERE id >= ? AND id <= ? ORDER BY id
"""

_Copied = tuple[Any, Any]
"""A call's status, and the id of its outcome."""
_Record = tuple[int, int, str | None, dict[str, Any], _Copied]


@dataclass
class Verdict:
    records: int = 0
    unknown_outcomes: int = 0
    faults: list[str] = field(default_factory=list)

    def add(self, fault: str | None) -> None:
        if fault and len(self.faults) < _REPORTED_FAULTS:
            self.faults.append(fault)


def verify(db: Db, chain: Chain, anchored: Links | str) -> Verdict:
    """`anchored` must have been read before this snapshot began, or it could be ahead of it."""
    verdict, starts = Verdict(), lane_starts(db)
    copies = _Copies(verdict, starts)
    lanes = [
        _sound_records(db, chain, starts.get(lane, start_of(lane)), head, verdict) for lane, head in heads(db).items()
    ]
    # By time, so that a call and its outcome are near each other even if they are in different lanes.
    for record in heapq.merge(*lanes):
        copies.check(*record[1:])
    copies.finish(db)
    verdict.add(anchor_fault(db, anchored))
    return verdict


def _sound_records(db: Db, chain: Chain, previous: Link, head: Link, verdict: Verdict) -> Iterator[_Record]:
    for number, at, *texts, mac, outcome in db.scan(_LANE, (max(start_of(head.lane).id, -(2**63)), head.id)):
        kind, caller, tool, detail, status = map(as_text, texts)
        if number != previous.id + 1:
            verdict.add(f"records {previous.id + 1} to {number - 1} are missing")
        elif mac != chain.seal(previous.mac, number, at, kind, caller, tool, detail):
            verdict.add(f"record {number} was altered or moved")
        else:
            yield at, number, kind, msgspec.json.decode(detail or "{}"), (status, outcome)
        previous = Link(number, mac)
        verdict.records += 1


class _Copies:
    """Holds what queries rely on (a call's status, the index of subjects) to the sealed records it came from."""

    def __init__(self, verdict: Verdict, starts: Links) -> None:
        self._verdict = verdict
        self._starts = starts
        self._open: dict[int, _Copied] = {}
        self._concluded: dict[int, _Copied] = {}
        self._subjects = 0

    def check(self, number: int, kind: str | None, detail: dict[str, Any], copied: _Copied) -> None:
        self._subjects += sum(hash((subject, number)) for subject in set(subjects(detail)))
        if kind == "call" and detail["status"] == "unknown":
            self._open[number] = copied
        else:
            self._compare(number, copied, (detail.get("status"), None))
        call = detail["of"] if kind == "outcome" else number
        if kind == "outcome" and not self._was_pruned(call):
            self._concluded[call] = detail["status"], number
        if call in self._open and call in self._concluded:
            self._compare(call, self._open.pop(call), self._concluded.pop(call))
        if kind == "tampering":
            self._verdict.add(f"before record {number}, {detail['fault']}")

    def finish(self, db: Db) -> None:
        self._open = {call: copied for call, copied in self._open.items() if not self._was_pruned(copied[1])}
        self._verdict.unknown_outcomes = len(self._open)
        if self._verdict.faults:  # a broken record would be reported again here, as a mismatch
            return
        for number, copied in self._open.items():
            self._compare(number, copied, ("unknown", None))
        for call in self._concluded:
            self._verdict.add(f"record {call} is missing, although its outcome is there")
        if self._subjects != sum(map(hash, db.scan("SELECT subject, record FROM audit_subjects"))):
            self._verdict.add("the index of records by grant, secret and approval was altered")

    def _was_pruned(self, number: object) -> bool:
        start = self._starts.get(number // LANE_IDS) if isinstance(number, int) else None
        return isinstance(number, int) and start is not None and number <= start.id

    def _compare(self, number: int, copied: _Copied, sealed: _Copied) -> None:
        if copied != sealed:
            self._verdict.add(f"the status of record {number} was altered, or its outcome removed")
