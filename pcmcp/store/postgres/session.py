"""One connection, made when it is needed and again after it breaks."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import AdaptersMap, Buffer, Loader, PyFormat, Transformer
from psycopg.conninfo import conninfo_to_dict

from pcmcp.errors import PcmcpError
from pcmcp.store.postgres.pipeline import Pipeline, Request
from pcmcp.store.store import LOCK_SECONDS

_DEFAULTS = {"connect_timeout": "5", "application_name": "pcmcp", "keepalives_idle": "10"}
_SETTINGS = ("jit = off",)  # compiling takes longer than any query of ours


class Silence(psycopg.OperationalError):
    """The server has not answered in time."""


class Session:
    def __init__(self, url: str, patience: float | None, *settings: str) -> None:
        self.patience = patience
        """How many seconds an answer may take."""
        self._options: Any = _DEFAULTS | _parsed(url) | {"client_encoding": "UTF8"}
        self._settings = (*_SETTINGS, *settings)
        self._connection: psycopg.AsyncConnection[Any] | None = None
        self._pipeline: Pipeline | None = None
        self._unsent: list[Request] = []
        adapters = AdaptersMap(psycopg.adapters)
        adapters.register_loader("numeric", _NumberLoader)
        self._converter = Transformer(adapters)

    @property
    def unsent(self) -> int:
        return len(self._unsent)

    async def begin(self, sql: str) -> list[Any]:
        """A first statement, which is safe to send again if the server has restarted since the last."""
        if self._connection:
            try:
                return await self.run(sql)
            except Silence:
                raise
            except psycopg.OperationalError:
                await self.aclose()
        self._connection = await psycopg.AsyncConnection.connect(autocommit=True, **self._options)
        self._pipeline = Pipeline(self._connection.pgconn)
        for setting in self._settings:
            self.queue(f"SET {setting}")
        await self.send()
        return await self.run(sql)

    def queue(self, sql: str, values: Sequence[Any] = ()) -> None:
        """It goes with the next statement that is waited for."""
        converter = self._converter
        dumped = converter.dump_sequence(values, [PyFormat.AUTO] * len(values))
        self._unsent.append(Request(sql.encode(), converter.types or (), dumped, converter.formats))

    def withdraw(self) -> None:
        self._unsent.clear()

    async def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        self.queue(sql, values)
        return await self.send()

    async def send(self) -> list[Any]:
        """The rows of the last statement in the queue."""
        requests, self._unsent = self._unsent, []
        if self._pipeline is None:
            raise psycopg.OperationalError("the connection is closed")
        try:
            async with asyncio.timeout(self.patience):
                result = await self._pipeline.exchange(requests)
        except TimeoutError:
            raise Silence(f"no answer in {self.patience:g} s") from None
        self._converter.set_pgresult(result)
        return self._converter.load_rows(0, result.ntuples, tuple)

    async def aclose(self) -> None:
        """Whatever is not committed is rolled back."""
        connection, self._connection, self._pipeline, self._unsent = self._connection, None, None, []
        if connection:
            await connection.close()


def described(url: str) -> str:
    """Without its user or password."""
    parts = _parsed(url)
    port = f":{parts['port']}" if "port" in parts else ""
    schema = re.search(r"search_path=(\S+)", parts.get("options", ""))
    return f"postgresql://{parts.get('host', '')}{port}/{parts.get('dbname', '')}" + (
        f" ({schema[1]})" if schema else ""
    )


def explained(error: Exception, store: str) -> PcmcpError:
    cause = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return PcmcpError(f"The store {store} has been locked by another program for {LOCK_SECONDS:g} s.")
    if isinstance(error, psycopg.OperationalError) and is_servers_fault(error):
        return PcmcpError(f"The store {store} cannot be reached ({cause}). Service resumes as soon as it can be.")
    return PcmcpError(f"The store {store} failed ({cause}).")


def is_servers_fault(error: Exception) -> bool:
    """Rather than the operation's, which would fail again however well the server is."""
    own = psycopg.DataError | psycopg.IntegrityError | psycopg.ProgrammingError | psycopg.errors.ProgramLimitExceeded
    return isinstance(error, psycopg.Error) and not isinstance(error, own)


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
