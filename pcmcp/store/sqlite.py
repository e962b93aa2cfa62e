"""Opens the SQLite file, and says what its failures mean."""

import os
import time
from pathlib import Path

import apsw

from pcmcp.errors import PcmcpError
from pcmcp.store.migrations import MIGRATIONS

LOCK_SECONDS = 10.0

_DAMAGED = "is damaged, or is not a PCMCP store. Restore it from a backup, or move it aside to start afresh"
_EXPLANATIONS: dict[type[Exception], str] = {
    apsw.BusyError: f"has been locked by another program for {LOCK_SECONDS:g} s. Close that program",
    apsw.FullError: "cannot grow, because the disk is full. Free some space",
    apsw.IOError: "cannot be written or read. Check the disk, and that it has space",
    apsw.ReadOnlyError: "is read-only. Check its permissions",
    apsw.CantOpenError: "cannot be opened. Check its permissions",
    apsw.CorruptError: _DAMAGED,
    apsw.NotADBError: _DAMAGED,
}


def connect(path: Path) -> apsw.Connection:
    """The store at its current format. One that is newer, foreign or damaged is left untouched."""
    try:
        if not path.exists():  # closing any descriptor of an open database would drop this process's locks on it
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        db = apsw.Connection(str(path))
    except (OSError, apsw.Error) as error:
        raise PcmcpError(f"The store {path} cannot be opened ({error}). Check its permissions.") from error
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            _prepare(db, path)
            return db
        except (apsw.Error, PcmcpError) as error:
            if not isinstance(error, apsw.BusyError) or time.monotonic() > deadline:
                db.close()
                raise explained(error, path) from error
            time.sleep(0.005)


def explained(error: Exception, path: Path) -> PcmcpError:
    if isinstance(error, PcmcpError):
        return PcmcpError(str(error))
    return PcmcpError(f"The store {path} {_EXPLANATIONS.get(type(error), f'failed ({error})')}.")


def check_format(version: int, path: Path) -> None:
    if version > len(MIGRATIONS):
        raise PcmcpError(
            f"The store {path} is from a newer PCMCP (format {version}; this one reads up to {len(MIGRATIONS)}). "
            "Upgrade PCMCP."
        )


def _prepare(db: apsw.Connection, path: Path) -> None:
    version, tables = db.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version"
    ).get
    check_format(version, path)
    if tables and not version:
        raise apsw.NotADBError
    if not version:
        db.pragma("page_size", 1024)  # each call waits while whole pages are written
    db.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST").fetchall()
    db.pragma("cache_size", -512)  # KiB. Calls touch only the ends of the trail, and the system caches the file too.
    if version < len(MIGRATIONS):
        db.execute("BEGIN IMMEDIATE")
        version = db.pragma("user_version")  # another process may have got here first
        check_format(version, path)
        for step in MIGRATIONS[version:]:
            db.execute(step)
        db.pragma("user_version", len(MIGRATIONS))
        db.execute("INSERT OR REPLACE INTO revisions VALUES ('format', ?)", (len(MIGRATIONS),))
        db.execute("COMMIT")
