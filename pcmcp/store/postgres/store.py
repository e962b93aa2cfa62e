"""One process's use of the database: a connection that writes, one that watches for changes, and a few that read."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from typing import Self, TypeVar

import psycopg

from pcmcp.errors import PcmcpError
from pcmcp.store.db import Db, revision
from pcmcp.store.migrations import MIGRATIONS, check_format
from pcmcp.store.postgres.dialect import statements_in
from pcmcp.store.postgres.session import Session, described, explained, is_servers_fault
from pcmcp.store.postgres.transaction import Transaction
from pcmcp.store.store import AFTER_FAILURE_SECONDS, LOCK_SECONDS, REVISIONS, Outcome, Store, Write
from pcmcp.tasks import Tasks

log = logging.getLogger(__name__)

T = TypeVar("T")
_Seen = dict[str, int] | PcmcpError

_READERS = 3
_WATCH_SECONDS = 5.0
_WRITE_SECONDS = 1.5 * LOCK_SECONDS
_WRITER_SETTINGS = (
    f"lock_timeout = '{LOCK_SECONDS:g}s'",
    f"idle_in_transaction_session_timeout = '{LOCK_SECONDS / 2:g}s'",  # a frozen replica must not keep the lock
    "synchronous_commit = on",  # the server can crash by itself, so here every commit is durable
    "enable_seqscan = off",  # a plan that was made for a short trail is kept while it grows
)


class PostgresStore(Store):
    is_shared = True

    def __init__(self, url: str) -> None:
        super().__init__(described(url))
        self._writer = Session(url, _WRITE_SECONDS, *_WRITER_SETTINGS)
        self._watcher = Session(url, _WATCH_SECONDS)
        self._readers: asyncio.LifoQueue[Session] = asyncio.LifoQueue()
        self._sessions = [self._writer, self._watcher]
        for _ in range(_READERS):
            self._sessions.append(reader := Session(url, 60))
            self._readers.put_nowait(reader)
        self._writing: asyncio.Task[None] | None = None
        self._in_flight: list[Write] = []
        self._look: asyncio.Task[_Seen] | None = None
        self._next_look: asyncio.Task[_Seen] | None = None
        self._work = Tasks()

    @classmethod
    async def open(cls, url: str) -> Self:
        store = cls(url)
        try:
            if await store.read(store._format) < len(MIGRATIONS):
                store._writer.patience = None  # a step may have to go through the whole trail
                await store.write(store._migrate)
                store._writer.patience = _WRITE_SECONDS
        except BaseException:
            await store.aclose()
            raise
        return store

    async def read(self, operation: Callable[[Db], T]) -> T:
        session = await self._readers.get()
        try:
            await session.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            value = await Transaction(session, writes=False).run(operation)
            await session.run("COMMIT")
            return value
        except BaseException as error:
            await session.aclose()
            if isinstance(error, psycopg.Error):
                raise explained(error, self.name) from error
            raise
        finally:
            self._readers.put_nowait(session)

    async def write(self, operation: Callable[[Db], T], *, durable: bool = True) -> T:
        done = self._enqueue(operation, durable)
        try:
            await asyncio.wait([done])
        except asyncio.CancelledError:
            # Too late to withdraw it, and its caller will act on what it did.
            while not done.done() and any(write.done is done for write in self._in_flight):
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([done])
            _ = done.cancel() or done.exception()
            raise
        return done.result()

    @property
    def has_backlog(self) -> bool:
        return bool(self._queue or self._in_flight)

    async def revisions(self) -> dict[str, int]:
        """Callers share a look, but only one that begins after they asked."""
        self._next_look = self._next_look or self._work.spawn(self._look_after(self._look))
        if isinstance(seen := await asyncio.shield(self._next_look), PcmcpError):
            raise PcmcpError(str(seen))
        check_format(seen.get("format", 0), self.name)
        return seen

    async def _look_after(self, earlier: asyncio.Task[_Seen] | None) -> _Seen:
        failure = await earlier if earlier and not earlier.done() else None
        self._look, self._next_look = self._next_look, None
        if isinstance(failure, PcmcpError):  # those who waited through one silence do not wait through another
            return failure
        try:
            return dict(await self._watcher.begin(REVISIONS))
        except Exception as error:  # noqa: BLE001  it is raised to all who wait
            await self._watcher.aclose()
            return explained(error, self.name)

    def _flush(self) -> None:
        self._cancel_timers()
        self._writing = self._writing or self._work.spawn(self._write_all())

    async def _write_all(self) -> None:
        doubt = ""
        try:
            while batch := self._take_batch():
                self._in_flight = batch
                outcomes = await self._run_together(batch) or await self._run_apart(batch)
                doubt = " The change may have been saved, so check before repeating it."
                await self._writer.run("COMMIT")
                doubt = ""
                self._settle(batch, outcomes)
        except Exception as error:  # whatever it is, those who wait must hear of it
            if not isinstance(error, psycopg.Error):
                log.exception("A commit failed")
            await self._writer.aclose()
            failure, waiting = explained(error, self.name), self._take_batch()
            self._fail(waiting, failure)
            self._fail(batch, PcmcpError(f"{failure}{doubt}"))
            if self._queue:
                self._flush_in(AFTER_FAILURE_SECONDS)
        self._writing, self._in_flight = None, []  # if it is cancelled, `_close` answers for these

    async def _run_together(self, batch: list[Write]) -> list[Outcome] | None:
        """None if an operation fails midway. That is rare, and savepoints would double the round trips."""
        db, outcomes = await self._begin(), list[Outcome]()
        try:
            for write in batch:
                changes = db.changes
                try:
                    outcomes.append((await db.run(write.operation), None))
                except Exception as error:
                    if isinstance(error, psycopg.Error) or db.changes != changes:
                        raise
                    outcomes.append((None, error))
            if self._writer.unsent:
                await self._writer.send()
        except Exception as error:
            if is_servers_fault(error):
                raise
            self._writer.withdraw()
            await self._writer.run("ROLLBACK")
            return None
        return outcomes

    async def _run_apart(self, batch: list[Write]) -> list[Outcome]:
        db, outcomes = await self._begin(), list[Outcome]()
        for write in batch:
            try:
                outcomes.append((await db.run_in_savepoint(write.operation), None))
            except Exception as error:
                if is_servers_fault(error):
                    raise
                outcomes.append((None, explained(error, self.name) if isinstance(error, psycopg.Error) else error))
        return outcomes

    async def _begin(self) -> Transaction:
        await self._writer.begin("BEGIN ISOLATION LEVEL READ COMMITTED")
        return Transaction(self._writer, writes=True)

    async def _close(self) -> None:
        await self._work.close()
        self._fail([*self._in_flight, *self._take_batch()], PcmcpError(f"The store {self.name} has been closed."))
        self._writing, self._in_flight = None, []
        for session in self._sessions:
            await session.aclose()

    def _format(self, db: Db) -> int:
        exists = db.execute(
            "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'revisions'"
        ).get
        version = revision(db, "format") if exists else 0
        check_format(version, self.name)
        return version

    def _migrate(self, db: Db) -> None:
        for step in MIGRATIONS[self._format(db) :]:  # another replica may have got here first
            for sql in statements_in(step):
                db.execute(sql)
        db.execute("DELETE FROM revisions WHERE topic = 'format'")
        db.execute("INSERT INTO revisions VALUES ('format', ?)", (len(MIGRATIONS),))
