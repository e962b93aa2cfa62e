"""Appends records, each sealed together with the seal of the one before.

A call that runs has two: its intent (kind `call`, status `unknown`) and its outcome. A refused call has one.
The head is read inside the writer's transaction, so any number of processes extend one chain.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from pcmcp.store import Db

OPERATOR = "operator"
GATEWAY = "gateway"

_HEAD = "SELECT id, mac FROM audit ORDER BY id DESC LIMIT 1"
_SUBJECTS = frozenset({"grants", "secrets", "approval"})

_encode = msgspec.json.Encoder().encode


class Link(NamedTuple):
    id: int
    mac: bytes


START = Link(0, b"")


class Chain:
    def __init__(self, sign: Callable[[bytes], bytes]) -> None:
        self._sign = sign
        self.on_growth: Callable[[], None] = lambda: None

    def append(self, db: Db, kind: str, caller: str, tool: str | None = None, /, **detail: Any) -> Link:
        """`detail` must be free of secrets. Its `grants`, `secrets` and `approval` can be searched by."""
        (last, previous), at, text = db.execute(_HEAD).get or START, time.time_ns() // 1000, _encode(detail).decode()
        link = Link(last + 1, self.seal(previous, last + 1, at, kind, caller, tool, text))
        db.execute(
            "INSERT INTO audit (id, mac, at, kind, caller, tool, detail, status) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*link, at, kind, caller, tool, text, detail.get("status")),
        )
        for subject in () if _SUBJECTS.isdisjoint(detail) else subjects(detail):
            db.execute("INSERT OR IGNORE INTO audit_subjects VALUES (?, ?)", (subject, link.id))
        self.on_growth()
        return link

    def conclude(self, db: Db, intent: Link, caller: str, status: str, **detail: Any) -> None:
        if db.execute("SELECT mac FROM audit WHERE id = ?", (intent.id,)).get != intent.mac:
            return  # its commit failed, so the call never ran
        outcome = self.append(db, "outcome", caller, None, of=intent.id, status=status, **detail)
        db.execute("UPDATE audit SET status = ?, outcome = ? WHERE id = ?", (status, outcome.id, intent.id))

    def seal(self, previous: bytes, *fields: object) -> bytes:
        return self._sign(previous + _encode(fields))


def head(db: Db) -> Link:
    last = db.execute(_HEAD).get
    return Link(*last) if last else START


def subjects(detail: Mapping[str, Any]) -> Iterator[str]:
    for grant in detail.get("grants", ()):
        yield f"grant:{grant}"
    for secret in detail.get("secrets", ()):
        yield f"secret:{secret}"
    if "approval" in detail:
        yield f"approval:{detail['approval']}"
