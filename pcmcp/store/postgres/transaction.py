"""Lets an operation, which is a plain function, wait for the server without holding up the event loop.

It runs in a greenlet, which hands a statement to the loop and is resumed with the rows. Round trips are what a call
costs, so a statement with no rows is not waited for, and a question about the state is not asked twice.
"""

import itertools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import greenlet

from pcmcp.errors import PcmcpError
from pcmcp.store.db import Db, Lane, Values
from pcmcp.store.postgres.dialect import TRAIL, Statement, translated
from pcmcp.store.postgres.session import Session, is_servers_fault

T = TypeVar("T")

_LOCKS = 0x50434D43  # "PCMC", the first half of each advisory lock's key
_LANES = 1000
_STATE_LOCK = f"SELECT pg_advisory_xact_lock({_LOCKS}, -1)"
_FREE_LANE = f"SELECT n FROM generate_series(0, {_LANES - 1}) AS n WHERE pg_try_advisory_xact_lock({_LOCKS}, n) LIMIT 1"
_MOST_UNSENT = 256
_FIRST_FETCH, _LARGEST_FETCH = 64, 4096


class Rows(list[Any]):
    @property
    def get(self) -> Any:
        values = [row[0] if len(row) == 1 else row for row in self]
        return values if len(values) > 1 else next(iter(values), None)


class Transaction:
    """The `Db` of one open transaction.

    A writer takes the one lock on state before it looks at anything but the audit trail, so operations that decide
    and spend are in sequence, as in SQLite. Each writer has a lane of the trail to itself, so appending waits for none.
    """

    is_shared = True

    def __init__(self, session: Session, *, writes: bool) -> None:
        self.changes = 0
        """How many statements may have changed something."""
        self._session = session
        self._writes = writes
        self._has_lock = False
        self._lane: Lane | None = None
        self._known: dict[Statement, dict[tuple[Any, ...], list[Any]]] = {}
        self._cursors = itertools.count()

    async def run(self, operation: Callable[[Db], T]) -> T:
        worker = greenlet.greenlet(operation)
        step = worker.switch(self)
        while not worker.dead:
            try:
                rows = await step
            except BaseException as error:  # noqa: BLE001  it is raised where the operation waits
                step = worker.throw(error)
            else:
                step = worker.switch(rows)
        value: T = step
        return value

    async def run_in_savepoint(self, operation: Callable[[Db], T]) -> T:
        """If it fails, the transaction is as it was, unless the connection is lost."""
        await self._session.run("SAVEPOINT operation")
        try:
            value = await self.run(operation)
            await self._session.run("RELEASE operation")
            return value
        except Exception as error:
            if is_servers_fault(error):
                raise
            self._session.withdraw()
            self._session.queue("ROLLBACK TO operation")
            await self._session.run("RELEASE operation")
            self._has_lock, self._lane, self._known = False, None, {}  # the locks that it took went with it
            raise

    def execute(self, sql: str, values: Values = (), /) -> Rows:
        statement = translated(sql)
        bound = statement.bound(values)
        if self._writes and not (self._has_lock or statement.is_trail_only):
            _wait(self._session.run(_STATE_LOCK))  # waited for, so that the operation reads the clock under it
            self._has_lock = True
        if statement.changes:
            self.changes += 1
            self._known = {it: rows for it, rows in self._known.items() if it.words.isdisjoint(statement.tables)}
        elif self._has_lock and statement.has_rows and statement.words.isdisjoint(TRAIL):
            known = self._known.setdefault(statement, {})  # under the lock, only this transaction changes the state
            if bound not in known:
                known[bound] = _wait(self._session.run(statement.sql, bound))
            return Rows(known[bound])
        self._session.queue(statement.sql, bound)
        is_due = statement.has_rows or self._session.unsent >= _MOST_UNSENT
        return Rows(_wait(self._session.send()) if is_due else ())

    def scan(self, sql: str, values: Values = (), /) -> Iterator[Any]:
        cursor, count = f"scan_{next(self._cursors)}", _FIRST_FETCH
        self.execute(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}", values)
        while len(rows := _wait(self._session.run(f"FETCH {count} FROM {cursor}"))) == count:
            yield from rows
            count = min(2 * count, _LARGEST_FETCH)
        yield from rows

    def claim_lane(self) -> Lane:
        if self._lane is None:
            if not (free := _wait(self._session.run(_FREE_LANE))):
                raise PcmcpError(f"{_LANES:,} gateways are writing to the store at once, which is the limit.")
            self._lane = Lane(free[0][0])
        return self._lane


def _wait(statement: Awaitable[list[Any]]) -> list[Any]:
    loop_side = greenlet.getcurrent().parent
    assert loop_side is not None
    rows: list[Any] = loop_side.switch(statement)
    return rows
