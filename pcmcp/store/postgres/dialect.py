"""The few ways in which our SQL is spelt differently for PostgreSQL. No I/O."""

import itertools
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pcmcp.store.db import Values

_TRAIL = frozenset({"audit", "audit_subjects"})
_TABLE = re.compile(r"\b(?:FROM|INTO|JOIN|UPDATE|TABLE)\s+(\w+)")
_PARAMETER = re.compile(r"'[^']*'|\?(?P<number>\d*)|(?<![:\w]):(?P<name>[a-z_]+)")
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
    is_trail_only: bool

    def bound(self, values: Values) -> Sequence[Any]:
        return [values[name] for name in self.names] if isinstance(values, Mapping) else values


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
    return Statement(sql, tuple(names), not sql.startswith("SELECT"), _TRAIL.issuperset(_TABLE.findall(sql)))
