"""Moves rows between a store of either kind and a snapshot, which is a store in one file."""

import contextlib
import itertools
import re
from collections.abc import Container, Iterator
from pathlib import Path

import apsw

from pcmcp.store.db import Db
from pcmcp.store.migrations import MIGRATIONS
from pcmcp.store.sqlite import Connection, connect, explained

_ROWS_AT_ONCE = 200
_OF_RUNNING_GATEWAYS = ("revisions", "gateways", "trusted_edits", "rounds", "relays")
_TABLES = [name for name in re.findall(r"CREATE TABLE (\w+)", "".join(MIGRATIONS)) if name not in _OF_RUNNING_GATEWAYS]


def save_snapshot(store: Db, path: Path) -> None:
    """`path` must be empty, or not exist."""
    with _opened(path) as snapshot:
        with snapshot:
            _replace_rows(store, snapshot, _TABLES)
        snapshot.pragma("journal_mode", "delete")  # one file, which can be read where it cannot be written


def load_snapshot(path: Path, store: Db, *, sparing: Container[str] = ()) -> None:
    with _opened(path) as snapshot:
        _replace_rows(snapshot, store, [table for table in _TABLES if table not in sparing])


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Connection]:
    try:
        with contextlib.closing(connect(path)) as snapshot:
            yield snapshot
    except apsw.Error as error:
        raise explained(error, path) from error


def _replace_rows(source: Db, target: Db, tables: list[str]) -> None:
    for table in tables:
        target.execute(f"DELETE FROM {table}")
        rows = source.scan(f"SELECT * FROM {table}")
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            places = ", ".join([f"({', '.join('?' * len(batch[0]))})"] * len(batch))
            target.execute(f"INSERT INTO {table} VALUES {places}", [value for row in batch for value in row])
