"""The database that gateways and commands share: a file in the home, or a team's PostgreSQL."""

from pathlib import Path

from pcmcp.errors import PcmcpError
from pcmcp.extras import needs_extra
from pcmcp.store.db import Db, set_setting, setting, touch
from pcmcp.store.store import Store

__all__ = ["Db", "Store", "open_store", "set_setting", "setting", "touch"]


async def open_store(location: Path | str) -> Store:
    """A file, or a `postgresql://` URL, at the current format."""
    if isinstance(location, Path):
        from pcmcp.store.sqlite import SqliteStore

        return SqliteStore(location)
    try:
        from pcmcp.store.postgres import PostgresStore
    except ImportError as error:
        raise PcmcpError(needs_extra(f"{error}. A PostgreSQL store", "postgres")) from None
    return await PostgresStore.open(location)
