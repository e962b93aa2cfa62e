"""Back-pressure from a slow host to the children that feed it."""

import asyncio
from collections.abc import Callable


class Valve:
    """While it is shut, nothing is read from children, so their output waits in their own pipes and sockets."""

    def __init__(self) -> None:
        self._followers: set[Callable[[bool], None]] = set()
        self._open = asyncio.Event()
        self._open.set()

    @property
    def is_open(self) -> bool:
        return self._open.is_set()

    def follow(self, follower: Callable[[bool], None]) -> None:
        """Tell `follower` whether it is open, now and at each turn."""
        self._followers.add(follower)
        follower(self.is_open)

    def unfollow(self, follower: Callable[[bool], None]) -> None:
        self._followers.discard(follower)

    def turn(self, is_open: bool) -> None:
        if is_open != self.is_open:
            (self._open.set if is_open else self._open.clear)()
            for follower in self._followers:
                follower(is_open)

    async def opened(self) -> None:
        await self._open.wait()
