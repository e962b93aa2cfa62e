"""Vectors remembered on disk, shared by every process. It is only a cache: any trouble with it is a miss."""

import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

MAX_VECTORS = 30_000

_BUSY_SECONDS = 0.1
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER, used INTEGER);
CREATE INDEX IF NOT EXISTS by_use ON vectors (used);
"""


class VectorCache:
    """Holds no file open between calls, so another process may replace a damaged one."""

    def __init__(self, folder: Path, capacity: int = MAX_VECTORS) -> None:
        self._path = folder / "vectors-1.sqlite"
        self._capacity = capacity

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        among = f"key IN ({','.join('?' * len(keys))})"
        with self._database() as database:
            rows = database.execute(f"SELECT key, vector, checksum FROM vectors WHERE {among}", keys)
            for key, vector, checksum in rows:
                if key in keys and isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
                    found[key] = vector
            database.execute(f"UPDATE vectors SET used = ? WHERE {among} AND used < ?", (_hour(), *keys, _hour()))
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        rows = [(key, vector, zlib.crc32(key + vector), _hour()) for key, vector in vectors.items()]
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)
            database.execute(
                "DELETE FROM vectors WHERE rowid IN"
                " (SELECT rowid FROM vectors ORDER BY used, rowid LIMIT max(0, (SELECT count(*) FROM vectors) - ?))",
                (self._capacity,),
            )

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction. An error ends it quietly."""
        with closing(self._connect()) as database:
            try:
                with database:
                    yield database
            except sqlite3.Error as error:
                database.close()
                self._discard_if_damaged(error)

    def _connect(self) -> sqlite3.Connection:
        """Falls back to an empty database in memory."""
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = sqlite3.connect(self._path, timeout=_BUSY_SECONDS)
        except (OSError, sqlite3.Error):
            return sqlite3.connect(":memory:")
        try:
            database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            database.close()
            self._discard_if_damaged(error)
            return sqlite3.connect(":memory:")
        return database

    def _discard_if_damaged(self, error: sqlite3.Error) -> None:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            with suppress(OSError):
                self._path.unlink()


def _hour() -> int:
    """Coarse, so that reading the same vectors again seldom writes."""
    return int(time.time() // 3600)
