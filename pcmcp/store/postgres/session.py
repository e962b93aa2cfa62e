"""One connection, made when it is needed and again after it breaks."""

import asyncio
import contextlib
import os
import re
import socket
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.conninfo import conninfo_to_dict

from pcmcp.errors import PcmcpError
from pcmcp.store.store import LOCK_SECONDS

_DEFAULTS = {"connect_timeout": "5", "application_name": "pcmcp", "keepalives_idle": "10", "client_encoding": "UTF8"}


class Session:
    def __init__(self, url: str, patience: float | None, *settings: str) -> None:
        """A statement that takes longer than `patience` seconds breaks the connection."""
        self._options = _DEFAULTS | _parsed(url)
        self._patience = patience
        self._settings = settings
        self._cursor: psycopg.AsyncRawCursor[Any] | None = None

    async def begin(self, sql: str) -> list[Any]:
        """A first statement, which is safe to send again if the server has restarted since the last."""
        if self._cursor:
            with contextlib.suppress(psycopg.OperationalError):
                return await self.run(sql)
            await self.aclose()
        options: Any = self._options
        connection = await psycopg.AsyncConnection.connect(autocommit=True, **options)
        connection.adapters.register_loader("numeric", _NumberLoader)
        self._cursor = psycopg.AsyncRawCursor(connection)
        for setting in self._settings:
            await self.run(f"SET {setting}")
        return await self.run(sql)

    async def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        if (cursor := self._cursor) is None:
            raise psycopg.OperationalError("the connection is closed")
        watchdog = self._patience and asyncio.get_running_loop().call_later(self._patience, self._hang_up)
        try:
            await cursor.execute(sql, values or None)
            return await cursor.fetchall() if cursor.rownumber is not None else []
        finally:
            if watchdog:
                watchdog.cancel()

    async def aclose(self) -> None:
        """Whatever is not committed is rolled back."""
        cursor, self._cursor = self._cursor, None
        if cursor:
            await cursor.connection.close()

    def _hang_up(self) -> None:
        # Cancelling would ask the silent server to cancel too, and wait for that.
        with contextlib.suppress(OSError, psycopg.Error):
            if self._cursor:
                with socket.socket(fileno=os.dup(self._cursor.connection.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)


def described(url: str) -> str:
    """Without its user or password."""
    parts = _parsed(url)
    port = f":{parts['port']}" if "port" in parts else ""
    schema = re.search(r"search_path=(\S+)", parts.get("options", ""))
    return f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}" + (
        f" ({schema[1]})" if schema else ""
    )


def explained(error: psycopg.Error, store: str) -> PcmcpError:
    cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return PcmcpError(f"The store {store} has been locked by another program for {LOCK_SECONDS:g} s.")
    if isinstance(error, psycopg.OperationalError) and not is_operations_fault(error):
        return PcmcpError(f"The store {store} cannot be reached ({cause}). Service resumes as soon as it can be.")
    return PcmcpError(f"The store {store} failed ({cause}).")


def is_operations_fault(error: psycopg.Error) -> bool:
    """Whether the same operation would fail again, however well the server is."""
    own = psycopg.DataError | psycopg.IntegrityError | psycopg.ProgrammingError | psycopg.errors.ProgramLimitExceeded
    return isinstance(error, own)


def _parsed(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):  # its message would repeat the password
        raise PcmcpError(
            "The store's URL cannot be read. Write postgresql://USER:PASSWORD@HOST/DATABASE, with any other "
            "characters than letters and digits percent-encoded."
        ) from None


class _NumberLoader(Loader):
    """A sum is an int or a float, as in SQLite, and not a Decimal."""

    def load(self, data: Buffer) -> int | float:
        return float(text) if b"." in (text := bytes(data)) else int(text)
