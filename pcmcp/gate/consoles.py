"""The consoles that are running: whether a person can see a held call, and which ports no web tool may reach."""

import time

import msgspec

from pcmcp.store import Db, set_setting

HEARTBEAT_SECONDS = 5.0

_WATCHED_SECONDS = 3 * HEARTBEAT_SECONDS
_LISTENING_SECONDS = 60.0  # longer, since a busy console must not fall open to web tools
_PREFIX = "console/"


class _Sign(msgspec.Struct, frozen=True):
    port: int
    seen: float
    has_page: bool
    version: int = 1


def announce(db: Db, port: int, *, has_page: bool) -> None:
    set_setting(db, f"{_PREFIX}{port}", msgspec.json.encode(_Sign(port, time.time(), has_page)))
    for sign in _signs(db):
        if sign.seen < time.time() - _LISTENING_SECONDS:  # it was killed
            withdraw(db, sign.port)


def withdraw(db: Db, port: int) -> None:
    db.execute("DELETE FROM settings WHERE name = ?", (f"{_PREFIX}{port}",))


def is_watched(db: Db) -> bool:
    return any(sign.has_page and sign.seen > time.time() - _WATCHED_SECONDS for sign in _signs(db))


def ports(db: Db) -> frozenset[int]:
    return frozenset(sign.port for sign in _signs(db) if sign.seen > time.time() - _LISTENING_SECONDS)


def _signs(db: Db) -> list[_Sign]:
    rows = db.execute("SELECT value FROM settings WHERE name LIKE ?", (f"{_PREFIX}%",))
    return [msgspec.json.decode(value, type=_Sign) for (value,) in rows]
