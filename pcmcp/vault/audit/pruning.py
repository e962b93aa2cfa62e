"""Drops the oldest records. A sealed `prune` record says where each lane now starts."""

import json
import time

from pcmcp.errors import PcmcpError
from pcmcp.store import Db, touch
from pcmcp.vault.audit.chain import OPERATOR, Chain, Link, Links, heads, start_of

KEPT_DAYS = 30
_BATCH = 20_000  # gateways wait while the lock is held
_OLDEST = "SELECT mac, id, at, kind, caller, tool, detail FROM audit WHERE id > ? AND id < ? ORDER BY id LIMIT ?"


def prune_batch(db: Db, chain: Chain, older_than: float) -> int:
    """Drop some of the records that are more than `older_than` seconds old, and return how many."""
    if older_than < KEPT_DAYS * 86400:
        raise PcmcpError(f"The last {KEPT_DAYS} days are always kept. Give an age of {KEPT_DAYS}d or more.")
    touch(db, "pruning")  # so that two commands take turns
    cutoff, starts, lanes = (time.time() - older_than) * 1e6, lane_starts(db), heads(db)
    for lane, head in lanes.items():
        start = starts.get(lane, start_of(lane))
        # A lane goes on from its head, so that stays, unless the record of this pruning is sure to follow it.
        end = head.id if db.is_shared or len(lanes) > 1 else head.id + 1
        if (last := _last_before(db, chain, start, end, cutoff)) != start:
            starts[lane] = last
            chain.append(db, "prune", OPERATOR, through={link.id: link.mac.hex() for link in starts.values()})
            dropped = start_of(lane).id, last.id
            db.execute("DELETE FROM audit WHERE id > ? AND id <= ?", dropped)
            db.execute("DELETE FROM audit_subjects WHERE record > ? AND record <= ?", dropped)
            return last.id - start.id
    return 0


def lane_starts(db: Db) -> Links:
    """The last record that was dropped, in each lane that has been pruned."""
    starts = Links()
    # The two inequalities select the index of events.
    for (detail,) in db.execute(
        "SELECT CAST(detail AS BLOB) FROM audit INDEXED BY events_by_time "
        "WHERE kind <> 'call' AND kind <> 'outcome' AND kind = 'prune'"
    ):
        try:
            links = [Link(int(number), bytes.fromhex(mac)) for number, mac in json.loads(detail)["through"].items()]
        except (ValueError, LookupError, TypeError, AttributeError):  # altered, which its seal will show
            continue
        starts |= {link.lane: max(link, starts.get(link.lane, link)) for link in links}
    return starts


def _last_before(db: Db, chain: Chain, start: Link, end: int, cutoff: float) -> Link:
    last = start
    # Only a prefix can go, even if the clock was set back and an old date follows a young one.
    for mac, *fields in list(db.execute(_OLDEST, (start_of(start.lane).id, end, _BATCH))):
        if mac != chain.seal(last.mac, *fields):  # a back-dated record must not vanish under a good seal
            raise PcmcpError(f"Record {fields[0]} does not verify, so pruning stops before it. Run: pcmcp audit verify")
        if fields[1] >= cutoff:
            break
        last = Link(fields[0], mac)
    return last
