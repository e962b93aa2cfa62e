"""JSON-RPC with one child: matches answers to requests, and routes what else it says to the right host."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from msgspec import UNSET

from pcmcp import limits
from pcmcp.children.child import Surroundings
from pcmcp.children.log import ChildLog
from pcmcp.children.transport import Broken, Transport
from pcmcp.errors import Refusal, RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire import eras, jsonrpc
from pcmcp.wire.jsonrpc import Json, Malformed, Message, Oversized, RequestId, Result
from pcmcp.wire.requester import Requester

# A child applies new roots a moment after it is given them, and does not say when.
_ROOTS_APPLIED_SECONDS = 0.1
_ROOTS_ANSWER_SECONDS = 3.0
_TIMER_SLACK = 0.001


class Keeper(Protocol):
    """The supervisor, as a link sees it."""

    log: ChildLog
    surroundings: Surroundings

    def notified(self, method: str, params: Json) -> None: ...
    def lost(self, link: "Link", error: Broken) -> None: ...
    def given_roots(self, answer: Result) -> None: ...
    def input_schema(self, tool: Any) -> Any: ...


@dataclass(slots=True)
class _Outstanding:
    answer: asyncio.Future[Result]
    requester: Requester | None
    heard_at: float
    on_acknowledged: Callable[[], None] | None
    timeout: float | None


class Link:
    def __init__(self, transport: Transport, keeper: Keeper) -> None:
        self.transport = transport
        self.input_schema = keeper.input_schema
        self.failure: Broken | None = None
        self.callers: list[Requester] = []
        """Those with a request here, oldest first."""
        self.silent_since: float | None = None
        """Once a request is given up on: when that was last heard of. Any answer or progress clears it."""
        self._keeper = keeper
        self._surroundings = keeper.surroundings
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._outstanding: dict[RequestId, _Outstanding] = {}
        self._watch: tuple[float, asyncio.TimerHandle] | None = None
        self._work = Tasks()
        self._questions: dict[RequestId, tuple[asyncio.Task[None], Requester | None]] = {}
        self._roots_wanted = self._roots_owed = False
        self._roots_settled = asyncio.Event()
        self._roots_settled.set()

    async def request(
        self,
        method: str,
        params: Json,
        meta: Json,
        *,
        timeout: float | None,
        requester: Requester | None = None,
        on_acknowledged: Callable[[], None] | None = None,
    ) -> Result:
        """Raises TimeoutError after `timeout` seconds with neither an answer nor progress."""
        if self.failure:
            raise Broken(str(self.failure), undelivered=True)
        request_id = next(self._ids)
        if requester:  # asked for even when the host does not want it, since progress keeps a long call alive
            meta = {**meta, "progressToken": request_id}
        self.transport.send(jsonrpc.request(request_id, method, eras.with_meta(params, meta) if meta else params))
        call = _Outstanding(self._loop.create_future(), requester, self._loop.time(), on_acknowledged, timeout)
        self._outstanding[request_id] = call
        if timeout is not None:
            self._watch_until(call.heard_at + timeout)
        try:
            return await call.answer
        finally:
            # A handshake is never cancelled: an older server could take the notice for a first message.
            if self._outstanding.pop(request_id, None) and method not in ("initialize", "server/discover"):
                if requester and self.silent_since is None:
                    self.silent_since = call.heard_at
                with contextlib.suppress(Broken):
                    self.transport.abandon(request_id)

    def has_been_silent(self, seconds: float) -> bool:
        return self.silent_since is not None and self._loop.time() - self.silent_since >= seconds - _TIMER_SLACK

    def send(self, message: Json) -> None:
        with contextlib.suppress(Broken):
            self.transport.send(message)

    def announce_roots(self) -> None:
        if self._roots_wanted:
            self._roots_owed = False
            self._roots_settled.clear()
            self.send(jsonrpc.notification("notifications/roots/list_changed"))

    async def settle_roots(self, requester: Requester) -> None:
        """A child that started a moment ago may not know its roots yet, and would judge a call without them."""
        if self._roots_owed and requester.sole and requester.can_answer("roots/list", {}):
            self.announce_roots()
        if not self._roots_settled.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._roots_settled.wait(), _ROOTS_ANSWER_SECONDS)
            self._roots_settled.set()

    async def close(self) -> None:
        self._fail_all(Broken("it was stopped"))
        if self._watch:
            self._watch[1].cancel()
        await self._work.close()
        await self.transport.close()

    # The transport's side

    def receive(self, data: bytes | Oversized, about: RequestId | None = None) -> None:
        message = self._decode(data)
        if isinstance(message, Malformed):
            self._discard(message, data, about)
        elif message.method is None:
            self.silent_since = None
            self._settle(message.id, message.failure() if message.result is None else message.result)
        elif message.id is UNSET or message.id is None:
            self._notified(message.method, message.params or {}, about)
        else:
            owner = self._surroundings.owner
            requester = owner if owner and not self._waiting() else self._addressee(about)
            task = self._work.spawn(self._answer(message.id, message.method, message.params or {}, requester))
            self._questions[message.id] = task, requester

    def awaits(self, request_id: RequestId) -> bool:
        return request_id in self._outstanding

    def fail(self, request_id: RequestId, error: Exception) -> None:
        self._settle(request_id, error)

    def lose(self, error: Broken) -> None:
        known = self.failure
        self.failure = known or error
        if not error.undelivered:
            self._fail_all(error)
        if not known:
            self._keeper.lost(self, error)

    def _decode(self, data: bytes | Oversized) -> Message | Malformed:
        message = jsonrpc.decode(data)
        if isinstance(data, Oversized):
            return message
        if isinstance(message, Malformed):
            # By now the call has happened. Its result is worth more with a replaced character than lost.
            mended = jsonrpc.mend(data) or jsonrpc.mend(data[max(data.find(b'{"'), 0) :])
            if mended is None or isinstance(message := jsonrpc.decode(mended), Malformed):
                return message
            data = mended
        scrubbed = self._surroundings.scrub_json(data)
        return message if scrubbed is data else jsonrpc.decode(scrubbed)

    def _discard(self, message: Malformed, data: bytes | Oversized, about: RequestId | None) -> None:
        request_id = message.id if message.is_response and message.id is not None else about
        if request_id is None or not self.awaits(request_id):
            self._keeper.log.write([data])  # a banner, or a stray print
        elif message.too_large:
            self.fail(request_id, Refusal("too_large", f"The call ran, but its result was dropped. {message.reason}"))
        else:
            reason = self._surroundings.scrub_text(message.reason)
            self.fail(request_id, RpcError(jsonrpc.INTERNAL_ERROR, f"The server's answer was unreadable. {reason}"))

    def _settle(self, request_id: Any, outcome: Result | Exception) -> None:
        call = self._outstanding.pop(request_id, None)
        if call is None or call.answer.done():
            return
        if isinstance(outcome, Exception):
            call.answer.set_exception(outcome)
        else:
            call.answer.set_result(outcome)

    def _fail_all(self, error: Broken) -> None:
        self.failure = self.failure or error
        for request_id in list(self._outstanding):
            self._settle(request_id, error)

    def _watch_until(self, deadline: float) -> None:
        """One timer serves every request, as most are answered long before it is due."""
        if self._watch is None or deadline < self._watch[0]:
            if self._watch:
                self._watch[1].cancel()
            self._watch = deadline, self._loop.call_at(deadline, self._check_silence)

    def _check_silence(self) -> None:
        self._watch, now = None, self._loop.time()
        asked = {requester.host for _, requester in self._questions.values() if requester}
        for call in self._outstanding.values():
            if call.timeout is None or call.answer.done():
                continue
            if not self._surroundings.valve.is_open or (call.requester and call.requester.host in asked):
                call.heard_at = now  # it is waiting for us
            if call.heard_at + call.timeout - now > _TIMER_SLACK:
                self._watch_until(call.heard_at + call.timeout)
            else:
                call.answer.set_exception(TimeoutError())

    def _call(self, request_id: Any) -> _Outstanding | None:
        return self._outstanding.get(request_id) if isinstance(request_id, int | str) else None

    def _addressee(self, about: RequestId | None) -> Requester | None:
        """Whose call a message is about. Stdio does not say, so it must be clear from who is calling."""
        if (call := self._call(about)) and call.requester:
            return call.requester
        if len({requester.host for requester in self.callers}) != 1:
            return None
        asked = [requester for _, requester in self._questions.values()]
        callers = self._waiting() or self.callers
        return next((requester for requester in reversed(callers) if requester not in asked), callers[-1])

    def _waiting(self) -> list[Requester]:
        """Unlike `callers`, without those whose answer has just been read, and who can be asked nothing more."""
        return [call.requester for call in self._outstanding.values() if call.requester]

    def _notified(self, method: str, params: Json, about: RequestId | None) -> None:
        if method == "notifications/progress":
            if (call := self._call(params.get("progressToken"))) and call.requester:
                call.heard_at, self.silent_since = self._loop.time(), None
                call.requester.progress(params)
        elif method == "notifications/subscriptions/acknowledged":
            if (call := self._call(eras.meta_of(params).get(eras.SUBSCRIPTION, about))) and call.on_acknowledged:
                call.on_acknowledged()
        elif method == "notifications/cancelled":
            if isinstance(question := params.get("requestId"), int | str) and question in self._questions:
                self._questions.pop(question)[0].cancel()
        elif method in ("notifications/message", "notifications/elicitation/complete") and self.callers:
            if requester := self._addressee(about):
                requester.tell(method, eras.without_envelope(params))
        else:
            self._keeper.notified(method, eras.without_envelope(params))

    async def _answer(self, question: RequestId, method: str, params: Json, requester: Requester | None) -> None:
        outcome: Result | RpcError
        if method == "roots/list":
            self._roots_wanted = True
            self._roots_settled.clear()
        try:
            outcome = {} if method == "ping" else await put_question(requester, method, params)
        except RpcError as error:
            outcome = error
        finally:
            self._questions.pop(question, None)
        for call in self._outstanding.values():
            if requester and call.requester and call.requester.host == requester.host and method != "ping":
                call.heard_at = self._loop.time()
        self.send(jsonrpc.response(question, outcome))
        if method == "roots/list":
            self._roots_owed = isinstance(outcome, RpcError)
            if not isinstance(outcome, RpcError):
                self._keeper.given_roots(outcome)
            self._loop.call_later(0 if self._roots_owed else _ROOTS_APPLIED_SECONDS, self._roots_settled.set)


async def put_question(requester: Requester | None, method: str, params: Json) -> Result:
    """Ask a host what a child wants to know."""
    if requester is None:
        raise RpcError(jsonrpc.INVALID_REQUEST, f"The gateway cannot tell which client should answer this {method}.")
    try:
        async with asyncio.timeout(limits.INPUT_SECONDS):
            return await requester.ask(method, params)
    except TimeoutError:
        raise RpcError(jsonrpc.REFUSED, f"The client did not answer {method} in time.") from None
