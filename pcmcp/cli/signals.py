"""Ends a command that serves by cancelling it, so that it closes what it has opened."""

import asyncio
import signal
import sys
from typing import Any


def cancel_on_signals(task: asyncio.Task[Any] | None = None) -> None:
    task = task or this_task()
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, cancel_once, task)


def cancel_once(task: asyncio.Task[Any]) -> None:
    if not task.cancelling():
        task.cancel()


def this_task() -> asyncio.Task[Any]:
    task = asyncio.current_task()
    assert task
    return task
