"""What the store remembers of children between runs: their lists, their failures and their pins."""

import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from pcmcp.catalog.pins import Pins
from pcmcp.children.child import Listing
from pcmcp.store import Db, touch

_LAUNCHES_PER_ORIGIN = 8  # one origin may be launched differently by each host's config


class Memory(NamedTuple):
    listing: Listing | None = None
    problem: str | None = None


def recall(db: Db, origin: str, launch: str) -> Memory:
    row = db.execute("SELECT listing, problem FROM listings WHERE origin = ? AND launch = ?", (origin, launch)).get
    return Memory(row[0] and msgspec.json.decode(row[0], type=Listing), row[1]) if row else Memory()


def remember(db: Db, origin: str, launch: str, memory: Memory) -> None:
    listing = memory.listing and msgspec.json.encode(memory.listing)
    db.execute(
        "DELETE FROM listings WHERE origin = ?1 AND launch NOT IN "
        "(SELECT launch FROM listings WHERE origin = ?1 AND launch <> ?2 ORDER BY updated DESC LIMIT ?3)",
        (origin, launch, _LAUNCHES_PER_ORIGIN - 1),
    )
    db.execute("INSERT INTO listings VALUES (?, ?, ?, ?, ?)", (origin, launch, time.time(), memory.problem, listing))


def bring_forward(db: Db, origin: str, launch: str) -> None:
    """Make this the launch whose listing `latest_listings` gives, and so the one that the operator reviews."""
    db.execute(
        "UPDATE listings SET updated = ?3 WHERE origin = ?1 AND launch = ?2 "
        "AND updated < (SELECT max(updated) FROM listings WHERE origin = ?1)",
        (origin, launch, time.time()),
    )


def latest_listings(db: Db) -> dict[str, Listing]:
    latest = dict(db.execute("SELECT origin, listing FROM listings WHERE listing IS NOT NULL ORDER BY updated"))
    return {origin: msgspec.json.decode(latest[origin], type=Listing) for origin in sorted(latest)}


def pins_of(db: Db, origin: str) -> Pins:
    stored = db.execute("SELECT pins FROM pins WHERE origin = ?", (origin,)).get
    return msgspec.json.decode(stored, type=Pins) if stored else Pins()


def change_pins(db: Db, origin: str, change: Callable[[Pins], Pins]) -> Pins:
    before = pins_of(db, origin)
    if (after := change(before)) != before:
        db.execute(
            "INSERT INTO pins VALUES (?, ?) ON CONFLICT (origin) DO UPDATE SET pins = excluded.pins",
            (origin, msgspec.json.encode(after)),
        )
        touch(db, "pins")
    return after
