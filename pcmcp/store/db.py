"""What an operation is handed. Its SQL must mean the same to SQLite and to PostgreSQL."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Values = Sequence[Any] | Mapping[str, Any]
"""For `?` or `?1`, or for `:name`."""


class Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...

    @property
    def get(self) -> Any:
        """None for no row, and a row of one column as its value."""


@dataclass(slots=True)
class Lane:
    """A chain of the audit trail that no other transaction is extending."""

    number: int
    head: Any = None
    """For the chain to keep, while the transaction lasts."""


class Db(Protocol):
    @property
    def is_shared(self) -> bool:
        """Whether writers on other machines may be at work beside this one."""

    def execute(self, sql: str, values: Values = (), /) -> Rows: ...

    def scan(self, sql: str, values: Values = (), /) -> Iterator[Any]:
        """Rows that are fetched as they are wanted, for a result of any size."""

    def claim_lane(self) -> Lane | None:
        """None where there is only one writer at a time."""


def touch(db: Db, topic: str) -> None:
    db.execute(
        "INSERT INTO revisions VALUES (?, 1) ON CONFLICT (topic) DO UPDATE SET number = revisions.number + 1", (topic,)
    )


def revision(db: Db, topic: str) -> int:
    return int(db.execute("SELECT number FROM revisions WHERE topic = ?", (topic,)).get or 0)


def setting(db: Db, name: str) -> bytes | None:
    value: bytes | None = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).get
    return value


def set_setting(db: Db, name: str, value: bytes) -> None:
    db.execute(
        "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", (name, value)
    )


def as_text(stored: object) -> str | None:
    """Of a column that was `CAST(... AS BLOB)`, since in SQLite a tampered value can be of any type or encoding."""
    return stored.decode(errors="replace") if isinstance(stored, bytes) else None if stored is None else str(stored)
