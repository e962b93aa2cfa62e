"""One process's use of the database: a connection that writes, one that watches for changes, and a few that read."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Self, TypeVar

import psycopg

from pcmcp.errors import PcmcpError
from pcmcp.store.db import Db, revision
from pcmcp.store.migrations import MIGRATIONS, check_format
from pcmcp.store.postgres.session import Session, described, explained, is_operations_fault
from pcmcp.store.postgres.transaction import Transaction
from pcmcp.store.store import AFTER_FAILURE_SECONDS, LOCK_SECONDS, REVISIONS, Outcome, Store, Write
from pcmcp.tasks import Tasks

T = TypeVar("T")

_READERS = 3
_WATCH_SECONDS = 5.0
_WRITE_SECONDS = 1.5 * LOCK_SECONDS
_WRITER_SETTINGS = (
    f"lock_timeout = '{LOCK_SECONDS:g}s'",
    f"idle_in_transaction_session_timeout = '{LOCK_SECONDS / 2:g}s'",  # a frozen replica must not keep the lock
    "synchronous_commit = on",  # the server can crash by itself, so here every commit is durable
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
        self._watching = asyncio.Lock()
        self._next_look: asyncio.Task[dict[str, int] | PcmcpError] | None = None
        self._work = Tasks()

    @classmethod
    async def open(cls, url: str) -> Self:
        store = cls(url)
        try:
            if await store.read(store._format) < len(MIGRATIONS):
                await store.write(store._migrate)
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
        self._next_look = self._next_look or self._work.spawn(self._look())
        if isinstance(seen := await asyncio.shield(self._next_look), PcmcpError):
            raise PcmcpError(str(seen))
        check_format(seen.get("format", 0), self.name)
        return seen

    async def _look(self) -> dict[str, int] | PcmcpError:
        async with self._watching:
            self._next_look = None
            try:
                return dict(await self._watcher.begin(REVISIONS))
            except psycopg.Error as error:
                await self._watcher.aclose()
                return explained(error, self.name)

    def _flush(self) -> None:
        self._cancel_timers()
        self._writing = self._writing or self._work.spawn(self._write_all())

    async def _write_all(self) -> None:
        try:
            while batch := self._take_batch():
                self._in_flight = batch
                self._settle(batch, await self._commit(batch))
        except psycopg.Error as error:
            await self._writer.aclose()
            self._fail([*batch, *self._take_batch()], explained(error, self.name))
            if self._queue:
                self._flush_in(AFTER_FAILURE_SECONDS)
        finally:
            self._writing, self._in_flight = None, []

    async def _commit(self, batch: list[Write]) -> list[Outcome]:
        """Savepoints would double the round trips. So the rare operation that fails midway has the rest run again."""
        failed: dict[int, Exception] = {}
        while (outcomes := await self._attempt(batch, failed)) is None:
            await self._writer.run("ROLLBACK")
        await self._writer.run("COMMIT")
        return outcomes

    async def _attempt(self, batch: list[Write], failed: dict[int, Exception]) -> list[Outcome] | None:
        await self._writer.begin("BEGIN ISOLATION LEVEL READ COMMITTED")
        db, outcomes = Transaction(self._writer, writes=True), list[Outcome]()
        for index, write in enumerate(batch):
            changes = db.changes
            try:
                outcomes.append((None, failed[index]) if index in failed else (await db.run(write.operation), None))
            except psycopg.Error as error:
                if not is_operations_fault(error):
                    raise
                failed[index] = explained(error, self.name)
                return None
            except Exception as error:  # noqa: BLE001  it is raised to whoever waits for this write
                if db.changes != changes:
                    failed[index] = error
                    return None
                outcomes.append((None, error))
        return outcomes

    async def _close(self) -> None:
        await self._work.close()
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
            db.execute(step)
        db.execute("DELETE FROM revisions WHERE topic = 'format'")
        db.execute("INSERT INTO revisions VALUES ('format', ?)", (len(MIGRATIONS),))
