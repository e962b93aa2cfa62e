"""Finds a model that answers for a role, among those of its route and no others."""

import asyncio
import collections
import contextlib
import logging
import math
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import NamedTuple, Self

from msgspec import structs

from pcmcp.errors import PcmcpError
from pcmcp_llm.health import FAILURES_TO_OPEN, Seat, Seating
from pcmcp_llm.messages import Event, ModelError, Reply, Request
from pcmcp_llm.models import Models
from pcmcp_llm.routes import Route, Settings
from pcmcp_llm.secrecy import Secrecy
from pcmcp_llm.splice import without_reasoning

log = logging.getLogger(__name__)


class Clock(NamedTuple):
    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    chance: Callable[[], float] = random.random


class Router:
    """Use it with `async with`. It remembers which providers are failing, so keep one for as long as you can."""

    def __init__(self, settings: Settings, secrecy: Secrecy, clock: Clock | None = None) -> None:
        self.settings = settings
        self.models = Models(secrecy)
        self._clock = clock or Clock()
        self._seating = Seating()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self.models.transport.aclose()

    def is_routed(self, role: str) -> bool:
        return self.settings.for_role(role) is not None

    def route(self, role: str) -> Route:
        if route := self.settings.for_role(role):
            return route
        raise PcmcpError(f"No model is set for {role}. Add one to the config, as in llm: {{default: ollama/qwen3}}")

    async def text(self, role: str, prompt: str, *, system: str = "") -> str:
        """One whole answer, without its reasoning. Raises a PcmcpError."""
        said = (("system", system), ("user", prompt))
        request = Request([{"role": who, "content": text} for who, text in said if text])
        reply = await self.complete(self.route(role), request)
        if reply.end.finish != "stop":
            raise ModelError(f"The answer of {reply.end.provider} was cut off ({reply.end.finish}). Ask for less.")
        return without_reasoning(reply.content)

    async def complete(self, route: Route, request: Request) -> Reply:
        return Reply.of([event async for event in self.stream(route, request, held=True)])

    async def stream(self, route: Route, request: Request, *, held: bool = False) -> AsyncGenerator[Event, None]:
        """A `held` reply is passed on only once it is whole, so it can fail over until then."""
        defaults = {key: value for key, value in route.options.items() if not _is_given(key, request)}
        request = structs.replace(request, options=request.options | defaults)
        seats = self._seating.in_turn(self.settings.allowed(route), route.strategy, self._clock.now())
        failures: dict[Seat, list[ModelError]] = collections.defaultdict(list)
        while True:
            seat, has_spoken = await self._next(route, seats, failures), False
            try:
                async with contextlib.aclosing(self._attempt(seat, request)) as events:
                    async for event in _once_whole(events) if held else events:
                        has_spoken = True
                        yield event
                return
            except ModelError as error:
                if has_spoken or not error.is_transient:
                    raise
                log.warning("%s", error)
                failures[seat].append(error)

    async def _next(self, route: Route, seats: list[Seat], failures: dict[Seat, list[ModelError]]) -> Seat:
        """The least tried of the seats that are ready. It waits out a short pause, but never an open breaker."""
        give_up_at = self._clock.now() + self.settings.max_wait
        while True:
            now, left = self._clock.now(), [seat for seat in seats if len(failures[seat]) <= self.settings.retries]
            if ready := [seat for seat in left if seat.breaker.admits(now)]:
                return min(ready, key=lambda seat: len(failures[seat]))
            soonest = min((seat.breaker.ready_at for seat in left if seat.breaker.state == "closed"), default=math.inf)
            if soonest > give_up_at:
                raise _exhausted(route, seats, failures, now)
            await self._clock.sleep(soonest - now)

    async def _attempt(self, seat: Seat, request: Request) -> AsyncGenerator[Event, None]:
        breaker, clock, began = seat.breaker, self._clock, self._clock.now()
        is_probe, is_first = breaker.state == "open", True
        breaker.asked()
        breaker.in_flight += 1
        try:
            address = await self.models.address(str(seat), seat.member.provider, seat.key)
            async with contextlib.aclosing(self.models.stream(seat.member, address, request)) as events:
                async for event in events:
                    if is_first:
                        seat.measure(clock.now() - began, clock.now())
                        is_first = False
                    yield event
            breaker.answered()
        except ModelError as error:
            # A request that is itself at fault says nothing of the provider.
            if error.is_transient or (error.is_bad_key and not seat.member.provider.problem):
                breaker.failed(clock.now(), error.retry_after if error.is_transient else 0, clock.chance())
                breaker.last_error = str(error)
            raise
        finally:
            breaker.in_flight -= 1
            if is_probe:
                breaker.abandoned()


async def _once_whole(events: AsyncIterator[Event]) -> AsyncIterator[Event]:
    for event in [event async for event in events]:
        yield event


def _is_given(option: str, request: Request) -> bool:
    spellings = (option, "max_completion_tokens") if option == "max_tokens" else (option,)
    return any(request.options.get(spelling) is not None for spelling in spellings)


def _exhausted(route: Route, seats: list[Seat], failures: dict[Seat, list[ModelError]], now: float) -> ModelError:
    def account(seat: Seat) -> str:
        if failures[seat]:
            return str(failures[seat][-1])
        why = "asked for a pause" if seat.breaker.state == "closed" else f"has failed {FAILURES_TO_OPEN} times in a row"
        return f"{seat} was not asked, since it {why}: {seat.breaker.last_error}"

    statuses = {errors[-1].status for errors in failures.values() if errors}
    wait = max(min(seat.breaker.ready_at for seat in seats) - now, 1)
    message = f"No model of {route.name} answered. {' '.join(map(account, seats))} Try again in {math.ceil(wait)}s."
    status = statuses.pop() if len(statuses) == 1 else 503
    return ModelError(message, status, code="no_provider", retry_after=wait)
