"""Whole operations on the store. An operation is a function of the database, and happens entirely or not at all.

Operations that write take effect as if one after another, and those that arrive together share one commit.
An operation may be run again, if its batch is.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pcmcp.errors import PcmcpError
from pcmcp.store.db import Db

log = logging.getLogger(__name__)

T = TypeVar("T")
Outcome = tuple[Any, Exception | None]

LOCK_SECONDS = 10.0
AFTER_FAILURE_SECONDS = 1.0
REVISIONS = "SELECT topic, number FROM revisions"

_DEFER_SECONDS = 0.01
_BACKLOG = 10_000


@dataclass(slots=True)
class Write:
    operation: Callable[[Db], Any]
    done: asyncio.Future[Any] | None
    """None if it is deferred."""
    durable: bool
    deadline: float


class Store(ABC):
    is_shared = False
    """Whether gateways with homes of their own use it too."""

    def __init__(self, name: str) -> None:
        self.name = name
        """Where it is, with no password."""
        self._queue: list[Write] = []
        self._gathered: dict[object, list[Any]] = {}
        self._soon: asyncio.Handle | None = None
        self._later: asyncio.TimerHandle | None = None

    @abstractmethod
    async def read(self, operation: Callable[[Db], T]) -> T:
        """Run `operation` on one snapshot."""

    async def write(self, operation: Callable[[Db], T], *, durable: bool = True) -> T:
        """Commit `operation`. Any commit survives a crash of the process; a `durable` one is also synced to disk."""
        return await self._enqueue(operation, durable)

    async def write_alone(self, operation: Callable[[Db], T], *, durable: bool) -> T:
        """`write`, for a caller who knows that no other is coming to share the commit."""
        return await self.write(operation, durable=durable)

    def defer(self, operation: Callable[[Db], object]) -> None:
        """Commit `operation` with the next write, or in a few milliseconds. It is retried while the store fails."""
        if len(self._queue) >= _BACKLOG:  # the oldest are kept: they are the outcomes of calls that ran
            return log.error("A record was dropped, since %d are already waiting for the store.", _BACKLOG)
        self._queue.append(Write(operation, None, False, 0))
        self._flush_in(_DEFER_SECONDS)

    def defer_item(self, operation: Callable[[Db, list[T]], object], item: T) -> None:
        """`defer`, for an operation that is run once on all the items that have gathered for it."""
        if operation in self._gathered:
            return self._gathered[operation].append(item)
        items = [item]
        if len(self._queue) < _BACKLOG:
            self._gathered[operation] = items
        return self.defer(lambda db: operation(db, items))

    async def flush(self) -> None:
        """Commit what is deferred."""
        if self.has_backlog:
            await self.write(lambda _: None, durable=False)

    @property
    def has_backlog(self) -> bool:
        return bool(self._queue)

    @abstractmethod
    async def revisions(self) -> dict[str, int]:
        """How often each topic has been `touch`ed, by which a process knows that what it has cached is stale."""

    async def aclose(self) -> None:
        try:
            if self.has_backlog:
                await self.write(lambda _: None)
        except PcmcpError as error:
            log.error("The last records were not saved. %s", error)
        finally:
            self._cancel_timers()
            await self._close()

    @abstractmethod
    def _flush(self) -> None:
        """Commit the queue, or begin to."""

    @abstractmethod
    async def _close(self) -> None: ...

    def _enqueue(self, operation: Callable[[Db], T], durable: bool) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()
        self._queue.append(Write(operation, done, durable, time.monotonic() + LOCK_SECONDS))
        self._soon = self._soon or loop.call_soon(self._flush)
        return done

    def _take_batch(self) -> list[Write]:
        """Cancelling a write that is still in the queue withdraws it."""
        self._cancel_timers()
        self._gathered.clear()
        batch, self._queue = [write for write in self._queue if not (write.done and write.done.cancelled())], []
        return batch

    def _settle(self, batch: list[Write], outcomes: list[Outcome]) -> None:
        for write, (value, failure) in zip(batch, outcomes, strict=True):
            if write.done is None:
                if failure:
                    log.error("A record could not be saved", exc_info=failure)
            elif failure:
                write.done.set_exception(failure)
            else:
                write.done.set_result(value)

    def _fail(self, batch: list[Write], error: PcmcpError, *, patiently: bool = False) -> None:
        """What is deferred goes back to the head of the queue. So, `patiently`, does what still has time."""
        again = []
        for write in batch:
            if write.done is None or (patiently and time.monotonic() < write.deadline):
                again.append(write)
            else:
                write.done.set_exception(PcmcpError(str(error)))
        self._queue[:0] = again

    def _flush_in(self, seconds: float) -> None:
        self._later = self._later or asyncio.get_running_loop().call_later(seconds, self._flush)

    def _cancel_timers(self) -> None:
        for timer in (self._soon, self._later):
            if timer:
                timer.cancel()
        self._soon = self._later = None
