"""The few ways in which our SQL is spelt differently for PostgreSQL. No I/O."""

import itertools
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pcmcp.store.db import Values

TRAIL = frozenset({"audit", "audit_subjects"})

_TABLE = re.compile(r"\b(?:FROM|INTO|JOIN|UPDATE|TABLE)\s+(\w+)")
_PARAMETER = re.compile(r"'[^']*'|\?(?P<number>\d*)|(?<![:\w]):(?P<name>[a-z_]+)")
_STATEMENT = re.compile(r"(?:--.*|'[^']*'|[^;])+")
_SPELLINGS = (
    (r" INDEXED BY \w+", ""),
    (r"CAST\(([\w.]+) AS (?:BLOB|INTEGER)\)", r"\1"),  # a guard against values of the wrong type, which cannot be here
    (r"json_each\((\$\d+)\)", r"json_array_elements_text(CAST(\1 AS JSON))"),
    (r"\s+WITHOUT ROWID", ""),
    (r"\bINTEGER\b", "BIGINT"),
    (r"\bREAL\b", "DOUBLE PRECISION"),
    (r"\bBLOB\b", "BYTEA"),
    (r"(?<!AS )\bTEXT\b", 'TEXT COLLATE "C"'),  # by code point, as SQLite compares
)


class Statement(NamedTuple):
    sql: str
    names: tuple[str, ...]
    changes: bool
    has_rows: bool
    is_trail_only: bool
    tables: frozenset[str]
    words: frozenset[str]
    """All of them, so that no table is missed, however it is joined."""

    def bound(self, values: Values) -> tuple[Any, ...]:
        listed = [values[name] for name in self.names] if isinstance(values, Mapping) else values
        if self.changes:
            return tuple(listed)
        # Text cannot hold a NUL here, so a search for one finds nothing.
        return tuple(None if isinstance(value, str) and "\0" in value else value for value in listed)


@lru_cache(maxsize=512)
def translated(sql: str) -> Statement:
    names: list[str] = []
    positions = itertools.count(1)

    def numbered(found: re.Match[str]) -> str:
        if name := found["name"]:
            names.extend([] if name in names else [name])
            return f"${names.index(name) + 1}"
        return found[0] if found["number"] is None else f"${found['number'] or next(positions)}"

    sql = _PARAMETER.sub(numbered, sql.strip())
    for ours, theirs in _SPELLINGS:
        sql = re.sub(ours, theirs, sql)
    tables, words = frozenset(_TABLE.findall(sql)), frozenset(re.findall(r"\w+", sql))
    changes = not (sql.startswith(("SELECT", "WITH", "DECLARE")) and words.isdisjoint(("INSERT", "UPDATE", "DELETE")))
    has_rows = "RETURNING" in words or not (changes or sql.startswith("DECLARE"))
    return Statement(sql, tuple(names), changes, has_rows, tables <= TRAIL, tables, words)


def statements_in(script: str) -> list[str]:
    return [sql for sql in _STATEMENT.findall(script) if sql.strip()]
