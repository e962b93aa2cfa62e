"""A server that keeps state, run once for each caller and stopped when that caller has left it idle."""

import asyncio
import time
from typing import Any, Literal, cast

from pcmcp import limits
from pcmcp.children.child import Child, Listing, State, Surroundings
from pcmcp.children.supervised import SupervisedChild
from pcmcp.config.model import Server
from pcmcp.errors import Refusal
from pcmcp.wire.eras import Era
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import Caller, Requester


class PerCallerChild(SupervisedChild):
    """It stands for its copies in the catalog, and has no process of its own."""

    def __init__(self, origin: str, server: Server, surroundings: Surroundings) -> None:
        super().__init__(origin, server, surroundings)
        self._copies: dict[str, _Copy] = {}

    def serving(self, caller: Caller) -> Child:
        if (copy := self._copies.get(caller.name)) is None:
            self._make_room()
            copy = self._copies[caller.name] = _Copy(self, caller)
            self._work.spawn(self._stop_when_idle(caller.name, copy))
        copy.policy, copy.used_at = self.policy, time.monotonic()
        return copy

    @property
    def state(self) -> State:
        return "running" if any(copy.state == "running" for copy in self._copies.values()) else super().state

    async def start(self, era: Era) -> None:
        """Only to be listed."""
        lister = _Copy(self, None)
        try:
            await lister.start(era)
        finally:
            self._closing.spawn(lister.close())

    def unwatch(self, uri: str) -> None:
        for copy in self._copies.values():
            copy.unwatch(uri)

    def host_changed(self, what: Literal["roots", "log_level"]) -> None:
        for copy in self._copies.values():
            copy.host_changed(what)

    async def settle(self) -> None:
        for copy in list(self._copies.values()):
            await copy.settle()

    async def close(self) -> None:
        for caller in list(self._copies):
            self._stop(caller)
        await super().close()

    def _make_room(self) -> None:
        if self._closed:
            raise Refusal("child_unavailable", f"{self.origin} was changed or removed in the config.")
        if len(self._copies) >= limits.PROCESSES_PER_SERVER:
            raise Refusal(
                "child_unavailable",
                f"{self.origin} is running for {len(self._copies)} callers, which is the limit. Try again later.",
            )

    async def _stop_when_idle(self, caller: str, copy: "_Copy") -> None:
        while (left := copy.used_at + self.policy.idle - time.monotonic()) > 0 or copy.is_busy:  # noqa: ASYNC110
            await asyncio.sleep(min(max(left, 0.25), 1))  # `idle` may be edited
        self._stop(caller)

    def _stop(self, caller: str) -> None:
        if copy := self._copies.pop(caller, None):
            self._closing.spawn(copy.close())


class _Copy(SupervisedChild):
    def __init__(self, original: PerCallerChild, caller: Caller | None) -> None:
        surroundings = cast(Surroundings, _InPlaceOf(original))
        super().__init__(original.origin, Server(original.launch, original.policy), surroundings)
        self.listing, self.log = original.listing, original.log
        self.used_at = time.monotonic()
        self._last_user = Requester(caller) if caller else None  # so its notices are never taken for everyone's
        self._calls = 0

    @property
    def is_busy(self) -> bool:
        return bool(self._calls or self.watched) or self.state == "starting"

    async def request(self, method: str, params: Json, requester: Requester) -> Result:
        self._calls += 1
        try:
            return await super().request(method, params, requester)
        finally:
            self._calls, self.used_at = self._calls - 1, time.monotonic()


class _InPlaceOf:
    """Surroundings in which what a copy lists, and how it fails, is the original's. So each copy meets the pins."""

    def __init__(self, original: PerCallerChild) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original.surroundings, name)

    async def listed(self, copy: Child, _: Listing | None, announced: str | None = None) -> None:
        original = self._original
        before, original.listing, original.problem = original.listing, copy.listing, None
        await original.surroundings.listed(original, before, announced)

    async def failed(self, copy: Child) -> None:
        self._original.problem = copy.problem
        await self._original.surroundings.failed(self._original)
