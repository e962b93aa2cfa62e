"""Back-pressure from a slow host to the children that feed it."""

import asyncio
from collections.abc import Callable


class Valve:
    """While it is shut, nothing is read from children, so their output waits in their own pipes and sockets."""

    def __init__(self) -> None:
        self.followers: set[Callable[[bool], None]] = set()
        self._open = asyncio.Event()
        self._open.set()

    @property
    def is_open(self) -> bool:
        return self._open.is_set()

    def turn(self, is_open: bool) -> None:
        if is_open != self.is_open:
            (self._open.set if is_open else self._open.clear)()
            for follow in self.followers:
                follow(is_open)

    async def opened(self) -> None:
        await self._open.wait()
