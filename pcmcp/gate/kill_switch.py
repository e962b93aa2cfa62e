"""Stops every call. It is a file, so that it works when the store does not, and a row too where replicas share one."""

import asyncio
import os
from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar

from pcmcp.errors import Refusal
from pcmcp.home import Home
from pcmcp.store.db import Db, revision, touch

T = TypeVar("T")

TOPIC = "stop"
"""Its revision is odd while the replicas are stopped, so every call learns it from the look that it takes anyway."""


def set_shared(db: Db, *, on: bool) -> None:
    if revision(db, TOPIC) % 2 != on:
        touch(db, TOPIC)


def is_on_in(revisions: Mapping[str, int]) -> bool:
    return revisions.get(TOPIC, 0) % 2 == 1


class KillSwitch:
    def __init__(self, home: Home) -> None:
        self.is_on_in_store = False
        self._home = home
        self._file = str(home.stop)
        self._killed: dict[asyncio.Task[Any], bool] = {}  # for each call in flight

    @property
    def in_flight(self) -> int:
        return len(self._killed)

    @property
    def cause(self) -> str | None:
        """Why it is on, and how to turn it off. None while it is off."""
        if os.environ.get("PCMCP_STOP", "").strip().lower() not in ("", "0", "false", "no", "off"):
            return "PCMCP_STOP is set. Only the person can lift it, by restarting PCMCP without that variable."
        try:
            os.lstat(self._file)
        except FileNotFoundError:
            if not self.is_on_in_store:
                return None
        except OSError as error:
            return f"its file cannot be checked ({error.strerror})."
        return f"the person stopped all calls. Only they can lift it, by running: {self._home.command('resume')}"

    def has_ended_this_task(self) -> bool:
        return any(killed for task, killed in self._killed.items() if task is asyncio.current_task())

    def check(self) -> None:
        if cause := self.cause:
            raise Refusal("kill_switch", f"The kill switch is on: {cause}")

    async def guard(self, work: Awaitable[T]) -> T:
        """Run `work`, unless `enforce` ends it."""
        task = asyncio.current_task()
        assert task is not None
        if task in self._killed:  # a call made by another, which guards them both
            return await work
        self._killed[task] = False
        try:
            return await work
        except asyncio.CancelledError:
            if not self._killed[task] or task.uncancel():  # someone else wants it ended too
                raise
            message = "The kill switch cancelled this call, which may already have taken effect. Do not repeat it."
            raise Refusal("kill_switch", message) from None
        finally:
            del self._killed[task]

    def enforce(self) -> None:
        if self._killed and self.cause:
            for task in [task for task, killed in self._killed.items() if not killed]:
                self._killed[task] = task.cancel()
