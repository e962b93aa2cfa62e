"""The bridge's HTTP front."""

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import Any

from pcmcp import limits
from pcmcp.errors import PcmcpError
from pcmcp.wire.access import Access
from pcmcp.wire.asgi import Mailbox, Receive, Rejected, Request, Send
from pcmcp.wire.requester import Caller
from pcmcp_llm.bridge.backends import Backend
from pcmcp_llm.bridge.requests import read_order
from pcmcp_llm.bridge.responses import Response, error_body, sent_event
from pcmcp_llm.messages import Event, ModelError, Problem, Reply

log = logging.getLogger(__name__)


class BridgeApp:
    """An ASGI application."""

    def __init__(self, backend: Backend, access: Access, prepare: Callable[[Caller], Awaitable[None]]) -> None:
        """`prepare` comes before each completion, and may refuse it."""
        self._backend = backend
        self._access = access
        self._prepare = prepare
        self._serving: set[asyncio.Task[Any] | None] = set()
        self._routes = {"/v1/chat/completions": ("POST", self._complete), "/v1/models": ("GET", self._list)}

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        request = Request(scope, receive, send)
        self._serving.add(task := asyncio.current_task())
        try:
            await self._serve(request)
        except Rejected as rejection:
            request.response_headers |= rejection.headers
            refusal = ModelError(rejection.body["error"]["message"], rejection.status)
            await request.respond(refusal.status, error_body(refusal))
        except PcmcpError as error:
            failure = _logged(error)
            if failure.retry_after is not None:
                request.response_headers["retry-after"] = str(math.ceil(failure.retry_after))
            await request.respond(failure.status, error_body(failure))
        finally:
            self._serving.discard(task)

    async def close(self) -> None:
        """Each request ends with its connection."""

    async def _serve(self, request: Request) -> None:
        caller = await self._admit(request)
        path = request.path if request.path.startswith("/v1/") else f"/v1{request.path}"
        if path not in self._routes:
            raise Rejected(404, f"Nothing is served here. The endpoints are {' and '.join(self._routes)}.")
        method, serve = self._routes[path]
        if request.method != method:
            raise Rejected(405, "This method is not served here.", allow=method)
        if len(self._serving) > limits.CALLS_IN_FLIGHT:
            raise Rejected(503, f"{limits.CALLS_IN_FLIGHT} requests are in flight. Try again later.", retry_after="5")
        await serve(request, caller)

    async def _admit(self, request: Request) -> Caller:
        # Where no token is needed, `Authorization` is the client's key for the upstream, and none of our business.
        hidden = ("authorization",) if self._access.anonymous else ()
        try:
            return await self._access.admit({name: it for name, it in request.headers.items() if name not in hidden})
        except Rejected as rejection:
            if rejection.status == 403:  # the gateway's advice names options that the bridge does not have
                raise Rejected(
                    403, "This Host or Origin is not allowed. Use localhost, and not from a web page."
                ) from None
            raise

    async def _list(self, request: Request, caller: Caller) -> None:
        await request.respond(200, await self._backend.listing(request.headers))

    async def _complete(self, request: Request, caller: Caller) -> None:
        # A browser can post a form across sites without asking first, but not JSON.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Rejected(415, "Send the request as application/json.")
        order = read_order(await request.body())
        await self._prepare(caller)
        answer = _stream if order.streams else _whole
        await request.while_connected(answer(request, Response(order), self._backend.stream(order, request.headers)))


async def _whole(request: Request, response: Response, events: AsyncGenerator[Event, None]) -> None:
    await request.respond(200, response.whole(Reply.of([_noted(event) async for event in events])))


async def _stream(request: Request, response: Response, events: AsyncGenerator[Event, None]) -> None:
    """The status waits for the first chunk, so that a request which fails before it gets a true one."""
    mailbox = Mailbox()

    async def produce() -> None:
        has_begun = False
        try:
            async with contextlib.aclosing(events):
                async for event in events:
                    for chunk in response.chunks(_noted(event)):
                        mailbox.post(chunk)
                    if mailbox.has_mail and not has_begun:
                        has_begun = True
                        await asyncio.sleep(0)  # the first token leaves before any that came with it are read
                    await mailbox.drained()
        except PcmcpError as error:
            if not has_begun:
                raise
            mailbox.post(sent_event(error_body(_logged(error))))
        finally:
            mailbox.finish(None)

    producing = asyncio.create_task(produce())
    try:
        while not await mailbox.wait():
            pass
        if mailbox.has_mail:
            await request.stream(mailbox)
        await producing
    finally:
        producing.cancel()


def _noted(event: Event) -> Event:
    if isinstance(event, Problem):
        log.warning("Not passed on as a call (%s): %s", event.flag, event.feedback)
    return event


def _logged(error: PcmcpError) -> ModelError:
    log.warning("%s", error)
    return error if isinstance(error, ModelError) else ModelError(str(error), 503)
