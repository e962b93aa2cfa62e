"""Checks the whole trail in one pass, in constant memory but for calls with no outcome."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from pcmcp.store import Db
from pcmcp.vault.audit.anchor import anchor_fault
from pcmcp.vault.audit.chain import Chain, Link, subjects
from pcmcp.vault.audit.pruning import last_pruned

_REPORTED_FAULTS = 20


@dataclass
class Verdict:
    records: int = 0
    unknown_outcomes: int = 0
    faults: list[str] = field(default_factory=list)

    def add(self, fault: str | None) -> None:
        if fault and len(self.faults) < _REPORTED_FAULTS:
            self.faults.append(fault)


def verify(db: Db, chain: Chain, anchored: Link | str) -> Verdict:
    """`anchored` must have been read before this snapshot began, or it could be ahead of it."""
    verdict, previous = Verdict(), last_pruned(db)
    copies = _Copies(verdict)
    # Read as bytes, so that even a value of the wrong type or encoding is reported and not raised.
    for number, at, *texts, mac, outcome in db.execute(
        "SELECT id, at, CAST(kind AS BLOB), CAST(caller AS BLOB), CAST(tool AS BLOB), CAST(detail AS BLOB), "
        "CAST(status AS BLOB), CAST(mac AS BLOB), outcome FROM audit ORDER BY id"
    ):
        kind, caller, tool, detail, status = (None if text is None else text.decode(errors="replace") for text in texts)
        if number != previous.id + 1:
            verdict.add(f"records {previous.id + 1} to {number - 1} are missing")
        elif mac != chain.seal(previous.mac, number, at, kind, caller, tool, detail):
            verdict.add(f"record {number} was altered or moved")
        else:
            copies.check(number, kind, msgspec.json.decode(detail or "{}"), (status, outcome))
        previous = Link(number, mac)
        verdict.records += 1
    copies.finish(db)
    verdict.add(anchor_fault(db, anchored))
    return verdict


class _Copies:
    """Holds what queries rely on (a call's status, the index of subjects) to the sealed records it came from."""

    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict
        self._open: dict[int, tuple[Any, Any]] = {}
        self._subjects = 0

    def check(self, number: int, kind: str | None, detail: dict[str, Any], copied: tuple[Any, Any]) -> None:
        self._subjects += sum(hash((subject, number)) for subject in set(subjects(detail)))
        if kind == "call" and detail["status"] == "unknown":
            self._open[number] = copied
        else:
            self._compare(number, copied, (detail.get("status"), None))
        if kind == "outcome" and detail["of"] in self._open:
            self._compare(detail["of"], self._open.pop(detail["of"]), (detail["status"], number))
        elif kind == "tampering":
            self._verdict.add(f"before record {number}, {detail['fault']}")

    def finish(self, db: Db) -> None:
        self._verdict.unknown_outcomes = len(self._open)
        if self._verdict.faults:  # a broken record would be reported again here, as a mismatch
            return
        for number, copied in self._open.items():
            self._compare(number, copied, ("unknown", None))
        if self._subjects != sum(map(hash, db.execute("SELECT subject, record FROM audit_subjects"))):
            self._verdict.add("the index of records by grant, secret and approval was altered")

    def _compare(self, number: int, copied: tuple[Any, Any], sealed: tuple[Any, Any]) -> None:
        if copied != sealed:
            self._verdict.add(f"the status of record {number} was altered, or its outcome removed")
