"""Drops the oldest records. A sealed `prune` record says where the chain now starts."""

import json
import time

from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.vault.audit.chain import OPERATOR, START, Chain, Link

KEPT_DAYS = 30
_BATCH = 20_000  # gateways wait while the lock is held
_OLDEST = "SELECT mac, id, at, kind, caller, tool, detail FROM audit ORDER BY id LIMIT ?"


def prune_batch(db: Db, chain: Chain, older_than: float) -> int:
    """Drop some of the records that are more than `older_than` seconds old, and return how many."""
    if older_than < KEPT_DAYS * 86400:
        raise PcmcpError(f"The last {KEPT_DAYS} days are always kept. Give an age of {KEPT_DAYS}d or more.")
    cutoff = (time.time() - older_than) * 1e6
    last = start = last_pruned(db)
    # Only a prefix can go, even if the clock was set back and an old date follows a young one.
    for mac, *fields in list(db.execute(_OLDEST, (_BATCH,))):
        if mac != chain.seal(last.mac, *fields):  # a back-dated record must not vanish under a good seal
            raise PcmcpError(f"Record {fields[0]} does not verify, so pruning stops before it. Run: pcmcp audit verify")
        if fields[1] >= cutoff:
            break
        last = Link(fields[0], mac)
    if last != start:
        chain.append(db, "prune", OPERATOR, through=last.id, mac=last.mac.hex())
        db.execute("DELETE FROM audit WHERE id <= ?", (last.id,))
        db.execute("DELETE FROM audit_subjects WHERE record <= ?", (last.id,))
    return last.id - start.id


def last_pruned(db: Db) -> Link:
    # The two inequalities select the index of events.
    detail = db.execute(
        "SELECT detail FROM audit INDEXED BY events_by_time "
        "WHERE kind <> 'call' AND kind <> 'outcome' AND kind = 'prune' ORDER BY id DESC LIMIT 1"
    ).get
    try:
        return Link(int(json.loads(detail)["through"]), bytes.fromhex(json.loads(detail)["mac"])) if detail else START
    except (ValueError, LookupError, TypeError):  # altered, which its seal will show
        return START
