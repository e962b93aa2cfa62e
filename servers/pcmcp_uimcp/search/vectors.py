"""Vectors remembered on disk, shared by every process. It is only a cache: any trouble with it is a miss."""

import sqlite3
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

MAX_VECTORS = 30_000

_BUSY_SECONDS = 0.1
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}  # the last: not our table
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER, used INTEGER);
CREATE INDEX IF NOT EXISTS by_use ON vectors (used);
"""
_TRIM = """
DELETE FROM vectors WHERE rowid IN
    (SELECT rowid FROM vectors ORDER BY used, rowid LIMIT max(0, (SELECT count(*) FROM vectors) - ?))
"""


class VectorCache:
    """Holds no file open between calls, so another process may replace a damaged one."""

    def __init__(self, folder: Path, capacity: int = MAX_VECTORS) -> None:
        self._path = folder / "vectors-1.sqlite"
        self._capacity = capacity

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}

        def read(database: sqlite3.Connection) -> None:
            among = f"key IN ({','.join('?' * len(keys))})"
            rows = database.execute(f"SELECT key, vector, checksum FROM vectors WHERE {among}", keys)
            for key, vector, checksum in rows:
                if key in keys and isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
                    found[key] = vector
            database.execute(f"UPDATE vectors SET used = ? WHERE {among} AND used < ?", (_hour(), *keys, _hour()))

        self._attempt(read)
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            rows = [(key, vector, zlib.crc32(key + vector), _hour()) for key, vector in vectors.items()]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)
            database.execute(_TRIM, (self._capacity,))

        self._attempt(write)

    def _attempt(self, transaction: Callable[[sqlite3.Connection], None]) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as database, database:
                    database.executescript(_SCHEMA)
                    transaction(database)
            except (sqlite3.Error, UnicodeDecodeError) as error:
                # An error without a code is Python's, over bytes in the file that are not text.
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGED:
                    self._path.unlink()


def _hour() -> int:
    """Coarse, so that reading the same vectors again seldom writes."""
    return int(time.time() // 3600)
