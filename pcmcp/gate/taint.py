"""Marks a caller that has just read injected instructions."""

import re
import time

from pcmcp.gate.detect.arguments import Arguments
from pcmcp.store import Db
from pcmcp.vault.audit.chain import OPERATOR, Chain

TAINT_SECONDS = 15 * 60

_URL = re.compile(r"(?:http|ws|ftp)s?:[/\\]", re.IGNORECASE)


def holds_url(arguments: Arguments) -> bool:
    return (":/" in arguments.text or ":\\" in arguments.text) and _URL.search(arguments.text) is not None


def taint(db: Db, chain: Chain, caller: str, tool: str, record: int, sign: str) -> None:
    cause = f"the result of {tool} (audit record {record}) held injected instructions ({sign})"
    db.execute(
        "INSERT INTO taints VALUES (?, ?, ?) "
        "ON CONFLICT (caller) DO UPDATE SET until = excluded.until, cause = excluded.cause",
        (caller, time.time() + TAINT_SECONDS, cause),
    )
    chain.append(db, "taint", caller, tool, call=record, sign=sign)


def taint_of(db: Db, caller: str) -> str | None:
    row = db.execute("SELECT cause, until FROM taints WHERE caller = ?", (caller,)).get
    return str(row[0]) if row and row[1] > time.time() else None


def tainted(db: Db) -> dict[str, str]:
    return dict(db.execute("SELECT caller, cause FROM taints WHERE until > ?", (time.time(),)))


def clear(db: Db, chain: Chain, caller: str) -> None:
    db.execute("DELETE FROM taints WHERE caller = ?", (caller,))
    chain.append(db, "clearing", OPERATOR, cleared=caller)
