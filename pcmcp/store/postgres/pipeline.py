"""Any number of statements in one round trip, by libpq's pipeline mode.

psycopg connects and converts values. Its cursors are not used, since each statement in one costs more CPU than the
server takes to run it, and cancelling one waits for a server that may be silent.
"""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg import pq
from psycopg.pq.abc import PGconn, PGresult

_PREPARED_STATEMENTS = 200
_PLANNED = (b"SELECT", b"INSERT", b"UPDATE", b"DELETE")


class Request(NamedTuple):
    sql: bytes
    types: tuple[int, ...] = ()
    values: Sequence[Any] | None = None
    formats: Sequence[int] | None = None


class Pipeline:
    def __init__(self, line: PGconn) -> None:
        line.enter_pipeline_mode()
        self._line = line
        self._prepared: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._numbers = itertools.count()

    async def exchange(self, requests: Sequence[Request]) -> PGresult:
        """The last result. The first statement to fail raises, and those after it are not run."""
        expected = [answer for request in requests for answer in self._send(request)]
        self._line.pipeline_sync()
        failure = None
        for preparing in expected:
            result = await self._result()
            await self._next()  # a None ends each statement's results
            if result.status in (pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.PIPELINE_ABORTED):
                failure = failure or _error_in(result)
                if preparing:
                    del self._prepared[preparing.sql, preparing.types]
        await self._result()  # of the sync
        if failure:
            raise failure
        return result

    def _send(self, request: Request) -> list[Request | None]:
        """For each answer that will come: the request, if it is the answer to preparing that."""
        key, answers = (request.sql, request.types), list[Request | None]()
        if key not in self._prepared and len(self._prepared) < _PREPARED_STATEMENTS and key[0].startswith(_PLANNED):
            self._prepared[key] = b"s%d" % next(self._numbers)
            self._line.send_prepare(self._prepared[key], request.sql, request.types)
            answers.append(request)
        if name := self._prepared.get(key):
            self._line.send_query_prepared(name, request.values, request.formats)
        else:
            self._line.send_query_params(request.sql, request.values, request.types or None, request.formats)
        return [*answers, None]

    async def _result(self) -> PGresult:
        if (result := await self._next()) is None:
            raise psycopg.OperationalError("the connection was lost")
        return result

    async def _next(self) -> PGresult | None:
        while self._line.is_busy():
            await self._ready(to_write=bool(self._line.flush()))
            self._line.consume_input()
        return self._line.get_result()

    async def _ready(self, *, to_write: bool) -> None:
        """Always to read too, or a server that is waiting to answer would never take the rest."""
        loop, socket, ready = asyncio.get_running_loop(), self._line.socket, asyncio.Event()
        if not self._line.is_busy():  # flushing can read
            return
        loop.add_reader(socket, ready.set)
        if to_write:
            loop.add_writer(socket, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(socket)
            loop.remove_writer(socket)


def _error_in(result: PGresult) -> psycopg.Error:
    kind: type[psycopg.Error] = psycopg.OperationalError
    with contextlib.suppress(KeyError):
        kind = psycopg.errors.lookup((result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode())
    message = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    return kind(message.decode(errors="replace"))
