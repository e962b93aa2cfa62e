"""The few facts of the store that the console polls for, without unsealing anything."""

import time

from pcmcp.store import Db


def pending_approvals(db: Db) -> dict[str, float]:
    """When each was asked for, by id, oldest first."""
    sql = "SELECT id, created FROM approvals WHERE expires > ? AND state = 'pending' ORDER BY created"
    return dict(db.execute(sql, (time.time(),)))


def answered_approvals(db: Db, limit: int) -> list[str]:
    sql = "SELECT id FROM approvals WHERE state <> 'pending' ORDER BY created DESC LIMIT ?"
    return [approval_id for (approval_id,) in db.execute(sql, (limit,))]


def last_listed(db: Db) -> float | None:
    updated: float | None = db.execute("SELECT max(updated) FROM listings").get
    return updated
