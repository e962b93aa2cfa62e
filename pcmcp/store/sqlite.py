"""The store as a file.

Operations run on the event loop, since one takes less time than a hop to a thread. Waiting for another
process's lock does not.
"""

import asyncio
import os
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import apsw

from pcmcp.errors import PcmcpError
from pcmcp.store.db import Db
from pcmcp.store.migrations import MIGRATIONS, check_format
from pcmcp.store.store import AFTER_FAILURE_SECONDS, LOCK_SECONDS, REVISIONS, Outcome, Store, Write

T = TypeVar("T")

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


class Connection(apsw.Connection):
    is_shared = False
    scan = apsw.Connection.execute

    def claim_lane(self) -> None:
        return None


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path
        self._db = connect(path)
        self._file = path.stat()
        self._synced = True
        self._overdue = False  # a write has failed, so later ones queue behind what is waiting

    async def read(self, operation: Callable[[Db], T]) -> T:
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with self._db:
                    return operation(self._db)
            except apsw.Error as error:
                if not isinstance(error, apsw.BusyError) or time.monotonic() > deadline:
                    raise explained(error, self._path) from error
            await asyncio.sleep(_lock_pause())

    async def write_alone(self, operation: Callable[[Db], T], *, durable: bool) -> T:
        if self._soon is None and not self._overdue:
            try:
                self._begin(durable)
                try:
                    value = operation(self._db)
                    self._db.execute("COMMIT")
                    return value
                finally:
                    self._end()
            except apsw.BusyError:
                pass
            except apsw.Error as error:
                self._overdue = True
                raise explained(error, self._path) from error
        return await self.write(operation, durable=durable)

    async def revisions(self) -> dict[str, int]:
        try:
            revisions = _revisions(self._db)  # one statement needs no transaction, and every call waits for this one
        except apsw.Error:
            revisions = await self.read(_revisions)
        check_format(revisions.get("format", 0), self._path)
        return revisions

    async def _close(self) -> None:
        self._db.close()

    def _flush(self) -> None:
        batch, self._overdue = self._take_batch(), False
        try:
            self._settle(batch, self._commit(batch))
        except (apsw.Error, PcmcpError) as error:
            locked = isinstance(error, apsw.BusyError)
            self._fail(batch, explained(error, self._path), patiently=locked)
            if self._queue:
                self._overdue = True
                self._flush_in(_lock_pause() if locked else AFTER_FAILURE_SECONDS)

    def _commit(self, batch: list[Write]) -> list[Outcome]:
        self._begin(any(write.durable for write in batch))
        try:
            outcomes = [self._attempt(write) for write in batch]
            self._db.execute("COMMIT")
            return outcomes
        finally:
            self._end()

    def _begin(self, durable: bool) -> None:
        self._check_file()
        if durable != self._synced:
            self._db.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL", can_cache=False)
            self._synced = durable
        self._db.execute("BEGIN IMMEDIATE")

    def _end(self) -> None:
        if self._db.in_transaction:
            self._db.execute("ROLLBACK")

    def _attempt(self, write: Write) -> Outcome:
        self._db.execute("SAVEPOINT operation")
        try:
            value = write.operation(self._db)
        except Exception as error:
            if isinstance(error, apsw.Error) and not isinstance(error, apsw.ConstraintError | apsw.TooBigError):
                raise
            self._db.execute("ROLLBACK TO operation; RELEASE operation")
            return None, explained(error, self._path) if isinstance(error, apsw.Error) else error
        self._db.execute("RELEASE operation")
        return value, None

    def _check_file(self) -> None:
        # SQLite goes on writing to a file that has been deleted, where nobody will ever read it.
        try:
            in_place = os.path.samestat(os.stat(self._path), self._file)  # noqa: PTH116  a call waits for this
        except OSError:
            in_place = False
        if not in_place:
            raise PcmcpError(f"The store {self._path} was moved or deleted while in use. Restart PCMCP.")


def connect(path: Path) -> Connection:
    """The store at its current format. One that is newer, foreign or damaged is left untouched."""
    try:
        if not path.exists():  # closing any descriptor of an open database would drop this process's locks on it
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        db = Connection(str(path))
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


def _revisions(db: Db) -> dict[str, int]:
    return dict(db.execute(REVISIONS))


def _lock_pause() -> float:
    return random.uniform(0.001, 0.004)  # spread, so that rivals do not all return together
