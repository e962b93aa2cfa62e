"""xa11y's calls block, and have no time limit of their own."""

import asyncio
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import xa11y

from pcmcp_desktop.model import DesktopError

T = TypeVar("T")

PATIENCE = 6
_PERMISSION = (
    "In System Settings, under Privacy & Security, allow Accessibility and Screen Recording for the application that "
    "starts PCMCP, then restart it."
    if sys.platform == "darwin"
    else "Run PCMCP as the user who is logged in, and no less elevated than the application."
)


class Caller:
    """Makes them on one thread, as COM wants. A thread that hangs is left behind, and holds up no later call."""

    def __init__(self) -> None:
        self._jobs = _start_thread()

    async def __call__(self, work: Callable[[], T], seconds: float = PATIENCE) -> T:
        jobs, done = self._jobs, Future[T]()
        jobs.put((work, done))
        try:
            return await asyncio.wait_for(asyncio.wrap_future(done), seconds)
        except TimeoutError:
            if jobs is self._jobs:
                self.close()
                self._jobs = _start_thread()
            message = "An application is not responding. Give it time with wait_for, or ask the person to look at it."
            raise DesktopError("not_responding", message) from None
        except xa11y.PermissionDeniedError as error:
            raise DesktopError("no_desktop", f"The system refuses access ({error}). {_PERMISSION}") from None
        except (xa11y.ActionNotSupportedError, xa11y.AccessibilityNotEnabledError) as error:
            raise DesktopError("unsupported", f"{error}. Use computer_screenshot and computer_click.") from None
        except xa11y.XA11yError as error:
            raise DesktopError("window_changed", f"{error}. See what is there now with list_windows.") from None

    def close(self) -> None:
        self._jobs.put(None)


def _start_thread() -> queue.SimpleQueue[Any]:
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        for work, done in iter(jobs.get, None):
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(work())
                except Exception as error:  # noqa: BLE001  it is raised again in the caller
                    done.set_exception(error)

    threading.Thread(target=serve, daemon=True).start()  # an executor's thread would be waited for at exit
    return jobs
