"""Background work with an owner."""

import asyncio
import logging
import os
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")


class Tasks:
    """Keeps tasks alive until they end or their owner closes. Unlike in a TaskGroup, one failure stops no other."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.get_running_loop().create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    async def wait(self, seconds: float | None = None) -> None:
        if others := self._running - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=seconds)

    async def close(self) -> None:
        for task in self._running - {asyncio.current_task()}:
            task.cancel()
        await self.wait()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)


def run(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, on uvloop where it exists."""
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:  # libuv aborts if it is given a closed stream's number
        pass
    os.close(spare)
    return uvloop.run(main)
