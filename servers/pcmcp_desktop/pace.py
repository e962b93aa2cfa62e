"""How often input may be sent, and how long to look for its effect."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable

from pcmcp_desktop.model import DesktopError

GAP_SECONDS = 0.05
PER_MINUTE = 300
_REACTION_SECONDS = 0.4  # GTK's file chooser enables Save 0.15 s after a name is typed


class Pace:
    def __init__(self, clock: Callable[[], float] = time.monotonic, per_minute: int = PER_MINUTE) -> None:
        self.turn = asyncio.Lock()
        """Held through an action, since there is one pointer and one keyboard."""
        self._clock = clock
        self._started: deque[float] = deque(maxlen=per_minute)
        self._settles_at = 0.0
        self._calm_at = 0.0

    def admit(self) -> float:
        """Counts an action, and returns the seconds for which it must wait."""
        now = self._clock()
        if len(self._started) == self._started.maxlen and (wait := self._started[0] + 60 - now) > 0:
            message = f"There have been {len(self._started)} actions in a minute. Wait {wait:.0f} s, then repeat."
            raise DesktopError("rate_limited", message)
        start = max(now, self._started[-1] + GAP_SECONDS) if self._started else now
        self._started.append(start)
        return start - now

    def expect_effect_in(self, seconds: float) -> None:
        self._settles_at = self._clock() + seconds

    def note_action(self) -> None:
        self._calm_at = self._clock() + _REACTION_SECONDS

    @property
    def reaction_left(self) -> float:
        """The seconds for which an application may yet enable or show a control because of the last action."""
        return max(self._calm_at - self._clock(), 0)

    async def settled(self) -> None:
        """Waits until a toolkit has acted on the last press. A second one before then would be lost."""
        if (wait := self._settles_at - self._clock()) > 0:
            await asyncio.sleep(wait)


async def attempts(seconds: float, longest_pause: float = 0.05) -> AsyncIterator[None]:
    """Yields at once, then ever less often, and a last time when `seconds` have passed."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while True:
        left = deadline - time.monotonic()
        yield
        if left <= 0:
            return
        await asyncio.sleep(max(min(pause, deadline - time.monotonic()), 0))
        pause = min(pause * 2, longest_pause)
