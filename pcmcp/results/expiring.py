"""A map whose entries expire, and whose size is bounded. No I/O."""

import time
from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class ExpiringMap(Generic[V]):
    def __init__(self, most_entries: int, most_size: int) -> None:
        self.most_size = most_size
        self._most_entries = most_entries
        self._entries: dict[Hashable, tuple[V, int, float]] = {}  # oldest first
        self._size = 0

    def get(self, key: Hashable) -> V | None:
        entry = self._entries.get(key)
        return entry[0] if entry and entry[2] > time.monotonic() else None

    def put(self, key: Hashable, value: V, size: int, seconds: float) -> None:
        now = time.monotonic()
        self._drop(key)
        if size > self.most_size:
            return
        self._entries[key] = value, size, now + seconds
        self._size += size
        while True:
            oldest, (_, _, expires) = next(iter(self._entries.items()))
            if expires > now and len(self._entries) <= self._most_entries and self._size <= self.most_size:
                return
            self._drop(oldest)

    def _drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= entry[1]
