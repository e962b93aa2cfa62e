"""Whole operations on the store. An operation is a function of the database, and happens entirely or not at all.

Operations run on the event loop, since one takes less time than a hop to a thread. Waiting for another
process's lock does not. Writes that arrive together share one commit.
"""

import asyncio
import logging
import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import apsw

from pcmcp.errors import PcmcpError
from pcmcp.store.sqlite import LOCK_SECONDS, check_format, connect, explained

log = logging.getLogger(__name__)

Db = apsw.Connection
T = TypeVar("T")

_DEFER_SECONDS = 0.01
_AFTER_FAILURE_SECONDS = 1.0
_BACKLOG = 10_000


@dataclass(slots=True)
class _Write:
    operation: Callable[[Db], Any]
    done: asyncio.Future[Any] | None
    durable: bool
    deadline: float


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._db = connect(path)
        self._file = path.stat()
        self._synced = True
        self._overdue = False  # a write has failed, so later ones queue behind what is waiting
        self._queue: list[_Write] = []
        self._soon: asyncio.Handle | None = None
        self._later: asyncio.TimerHandle | None = None

    async def read(self, operation: Callable[[Db], T]) -> T:
        """Run `operation` on one snapshot."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with self._db:
                    return operation(self._db)
            except apsw.Error as error:
                if not isinstance(error, apsw.BusyError) or time.monotonic() > deadline:
                    raise explained(error, self._path) from error
            await asyncio.sleep(_lock_pause())

    async def write(self, operation: Callable[[Db], T], *, durable: bool = True) -> T:
        """Commit `operation`. Any commit survives a crash of the process; a `durable` one is also synced to disk."""
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()
        self._queue.append(_Write(operation, done, durable, time.monotonic() + LOCK_SECONDS))
        self._soon = self._soon or loop.call_soon(self._flush)
        return await done

    async def write_alone(self, operation: Callable[[Db], T], *, durable: bool) -> T:
        """`write`, for a caller who knows that no other is coming to share the commit. What is deferred stays so."""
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

    async def flush(self) -> None:
        """Commit what is deferred."""
        if self._queue:
            await self.write(lambda _: None, durable=False)

    def defer(self, operation: Callable[[Db], object]) -> None:
        """Commit `operation` with the next write, or in a few milliseconds. It is retried while the store fails."""
        if len(self._queue) >= _BACKLOG:  # the oldest are kept: they are the outcomes of calls that ran
            return log.error("A record was dropped, since %d are already waiting for the store.", _BACKLOG)
        self._queue.append(_Write(operation, None, False, 0))
        self._flush_in(_DEFER_SECONDS)

    @property
    def has_backlog(self) -> bool:
        return bool(self._queue)

    async def revisions(self) -> dict[str, int]:
        """How often each topic has been `touch`ed, by which a process knows that what it has cached is stale."""
        try:
            revisions = _revisions(self._db)  # one statement needs no transaction, and every call waits for this one
        except apsw.Error:
            revisions = await self.read(_revisions)
        check_format(revisions.get("format", 0), self._path)
        return revisions

    async def aclose(self) -> None:
        try:
            if self._queue:
                await self.write(lambda _: None)
        except PcmcpError as error:
            log.error("The last records were not saved. %s", error)
        finally:
            self._cancel_timers()
            self._db.close()

    def _flush(self) -> None:
        self._cancel_timers()
        batch = [write for write in self._queue if not (write.done and write.done.cancelled())]
        self._queue, self._overdue = [], False
        try:
            outcomes = self._commit(batch)
        except (apsw.Error, PcmcpError) as error:
            self._fail(batch, error)
            return
        for write, (value, failure) in zip(batch, outcomes, strict=True):
            if write.done is None:
                if failure:
                    log.error("A record could not be saved", exc_info=failure)
            elif failure:
                write.done.set_exception(failure)
            else:
                write.done.set_result(value)

    def _commit(self, batch: list[_Write]) -> list[tuple[Any, Exception | None]]:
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

    def _attempt(self, write: _Write) -> tuple[Any, Exception | None]:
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

    def _fail(self, batch: list[_Write], error: Exception) -> None:
        locked = isinstance(error, apsw.BusyError)
        for write in batch:
            if write.done is None or (locked and time.monotonic() < write.deadline):
                self._queue.append(write)
            else:
                write.done.set_exception(explained(error, self._path))
        if self._queue:
            self._overdue = True
            self._flush_in(_lock_pause() if locked else _AFTER_FAILURE_SECONDS)

    def _check_file(self) -> None:
        # SQLite goes on writing to a file that has been deleted, where nobody will ever read it.
        try:
            in_place = os.path.samestat(os.stat(self._path), self._file)  # noqa: PTH116  a call waits for this
        except OSError:
            in_place = False
        if not in_place:
            raise PcmcpError(f"The store {self._path} was moved or deleted while in use. Restart PCMCP.")

    def _flush_in(self, seconds: float) -> None:
        self._later = self._later or asyncio.get_running_loop().call_later(seconds, self._flush)

    def _cancel_timers(self) -> None:
        for timer in (self._soon, self._later):
            if timer:
                timer.cancel()
        self._soon = self._later = None


def _revisions(db: Db) -> dict[str, int]:
    return dict(db.execute("SELECT topic, number FROM revisions"))


def touch(db: Db, topic: str) -> None:
    db.execute("INSERT INTO revisions VALUES (?, 1) ON CONFLICT (topic) DO UPDATE SET number = number + 1", (topic,))


def setting(db: Db, name: str) -> bytes | None:
    value: bytes | None = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).get
    return value


def set_setting(db: Db, name: str, value: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))


def _lock_pause() -> float:
    return random.uniform(0.001, 0.004)  # spread, so that rivals do not all return together
