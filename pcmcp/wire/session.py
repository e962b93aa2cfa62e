"""One host's messages, whatever carries them. Each request is served in the era that it is written in."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from pcmcp import limits
from pcmcp.errors import PcmcpError, RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire import eras, jsonrpc
from pcmcp.wire.exchange import Exchange, Line, Outlet
from pcmcp.wire.jsonrpc import Json, Malformed, Message, RequestId, Result
from pcmcp.wire.requester import Caller, Listener, Requester, Service

log = logging.getLogger(__name__)

# Children come and go while a host stays, so everything that one of them might offer is declared.
SERVER_CAPABILITIES = {
    "tools": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "prompts": {"listChanged": True},
    "completions": {},
    "logging": {},
    "extensions": {"io.modelcontextprotocol/ui": {}},
}
_LEGACY_NOTICES = {*eras.LIST_CHANGES.values(), "notifications/message", "notifications/elicitation/complete"}


@dataclass
class Front:
    """What all the sessions of one server share."""

    service: Service
    work: Tasks = field(default_factory=Tasks)
    parked: dict[str, Exchange] = field(default_factory=dict)


class Session:
    def __init__(self, front: Front, caller: Caller, outlet: Outlet | None, *, sole: bool = False) -> None:
        """`outlet` carries what belongs to no request."""
        self.caller = caller
        self._front = front
        self._service = front.service
        self._outlet = outlet
        self._sole = sole
        self._capabilities: Json = {}
        self._client_info: Any = None
        self._log_level = "info"
        self._listener = Listener(caller, self._notify, _LEGACY_NOTICES)
        self._lines: dict[RequestId, list[Line]] = {}
        self._questions: dict[RequestId, asyncio.Future[Result]] = {}
        self._question_ids = itertools.count(1)
        self._ended = asyncio.Event()

    @property
    def busy(self) -> bool:
        return bool(self._lines)

    def receive(self, message: Message | Malformed, outlet: Outlet) -> None:
        if isinstance(message, Malformed):
            self._reject(message, outlet)
        elif message.method is None:
            self._answered(message.id, message.failure() if message.result is None else message.result)
        elif message.id is UNSET or message.id is None:
            self._notified(message.method, message.params or {})
        else:
            try:
                self._begin(message.id, message.method, message.params or {}, outlet)
            except RpcError as error:
                outlet.finish(jsonrpc.response(message.id, error))

    def close(self) -> None:
        self._service.detach(self._listener)
        for exchange in self._exchanges():
            exchange.cancel()
        self.input_ended()

    def input_ended(self) -> None:
        """The host will send nothing more, so end what waits for it. Other requests may still be answered."""
        self._ended.set()
        parked = [exchange for exchange in self._front.parked.values() if exchange.host is self]
        for exchange in (*self._exchanges(), *parked):
            exchange.stop_asking()
        for question in list(self._questions):
            self._answered(question, RpcError(jsonrpc.REFUSED, "The client has gone."))

    async def ask(self, method: str, params: Json, outlet: Outlet | None = None) -> Result:
        """Send a legacy host a request, and wait for its answer."""
        outlet = outlet or self._outlet
        assert outlet is not None
        question = next(self._question_ids)
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._questions[question] = answer
        outlet.send(jsonrpc.request(question, method, params))
        try:
            return await answer
        finally:
            if self._questions.pop(question, None):
                outlet.send(jsonrpc.notification("notifications/cancelled", {"requestId": question}))

    def _exchanges(self) -> list[Exchange]:
        return [line.exchange for lines in self._lines.values() for line in lines if line.exchange]

    def _reject(self, message: Malformed, outlet: Outlet) -> None:
        error = RpcError(message.code, message.reason)
        if message.is_response and message.id in self._questions:
            self._answered(message.id, error)
        else:
            addressed = message.code != jsonrpc.PARSE_ERROR and not message.is_response
            outlet.finish(jsonrpc.response(message.id if addressed else None, error))

    def _answered(self, question: Any, outcome: Result | RpcError) -> None:
        answer = self._questions.pop(question, None)
        if answer is None or answer.done():
            return
        if isinstance(outcome, RpcError):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)

    def _notified(self, method: str, params: Json) -> None:
        if method == "notifications/cancelled" and isinstance(request_id := params.get("requestId"), int | str):
            match self._lines.get(request_id):
                case [Line(exchange=Exchange() as exchange)]:  # two requests under one id: there is no telling which
                    exchange.cancel()
        elif method in ("notifications/initialized", "notifications/roots/list_changed") and self._sole:
            # Roots can widen what a child may touch, so one host among many cannot set them for all.
            self._service.set_owner(_SessionOwner(self, self._capabilities))

    def _notify(self, method: str, params: Json) -> None:
        if self._outlet and (method != "notifications/message" or eras.is_logged(params.get("level"), self._log_level)):
            self._outlet.send(jsonrpc.notification(method, params))

    def _begin(self, request_id: RequestId, method: str, params: Json, outlet: Outlet) -> None:
        # Over HTTP each request has its own outlet, so a host that gives them all one id can still be served.
        if any(line.outlet is outlet for line in self._lines.get(request_id, ())):
            raise RpcError(jsonrpc.INVALID_REQUEST, "A request with this id is still running. Give each its own id.")
        meta = eras.meta_of(params)
        modern = method != "initialize" and (eras.VERSION in meta or eras.CAPABILITIES in meta)
        if modern or method == "server/discover":
            eras.check_envelope(meta)
        line = Line(request_id, outlet, meta.get("progressToken"), self._release)
        state = params.get("requestState")
        if modern and isinstance(state, str) and (parked := self._front.parked.get(state)):
            answers = parked.answers_in(self.caller, method, params)
            self._lines.setdefault(request_id, []).append(line)
            parked.resume(line, state, answers)
            return
        if len(self._front.work) >= limits.CALLS_IN_FLIGHT:
            raise RpcError(jsonrpc.REFUSED, f"{limits.CALLS_IN_FLIGHT} requests are in flight. Wait for some to end.")

        # A modern HTTP request has no session to speak of, so its caller stands for its host.
        host = self if self._outlet else self.caller
        exchange = Exchange(self.caller, host, method, eras.without_envelope(params), self.ask, self._front.parked)
        if modern:
            exchange.era, exchange.capabilities = "modern", meta[eras.CAPABILITIES]
            exchange.client_info, exchange.log_level = meta.get(eras.CLIENT_INFO), meta.get(eras.LOG_LEVEL)
        else:
            exchange.capabilities, exchange.client_info = self._capabilities, self._client_info
            exchange.log_level = self._log_level
        exchange.sole = self._sole
        exchange.connect(line)
        self._lines.setdefault(request_id, []).append(line)
        exchange.task = self._front.work.spawn(self._run(exchange, request_id))

    def _release(self, line: Line) -> None:
        if others := [other for other in self._lines.pop(line.id, ()) if other is not line]:
            self._lines[line.id] = others

    async def _run(self, exchange: Exchange, request_id: RequestId) -> None:
        outcome: Result | RpcError
        try:
            if handler := _OWN_METHODS.get((exchange.era, exchange.method)):
                outcome = await handler(self, exchange, request_id)
            else:
                outcome = await self._service.serve(exchange.method, exchange.params, exchange)
        except asyncio.CancelledError:
            exchange.cancel()  # when the whole front is closing, nothing else would end its response
            raise
        except RpcError as error:
            outcome = error
        except PcmcpError as error:
            outcome = RpcError(jsonrpc.INTERNAL_ERROR, str(error))
        except Exception:
            log.exception("Failed to serve %s", exchange.method)
            outcome = RpcError(jsonrpc.INTERNAL_ERROR, "PCMCP failed on this request. Its log has the details.")
        exchange.finish(outcome)

    async def _describe(self, exchange: Exchange) -> Result:
        instructions = await self._service.instructions(exchange)
        return {"capabilities": SERVER_CAPABILITIES} | ({"instructions": instructions} if instructions else {})

    async def _discover(self, exchange: Exchange, _: RequestId) -> Result:
        return {"supportedVersions": [eras.MODERN_VERSION], **await self._describe(exchange)}

    async def _initialize(self, exchange: Exchange, _: RequestId) -> Result:
        wanted, capabilities = exchange.params.get("protocolVersion"), exchange.params.get("capabilities", {})
        if not isinstance(wanted, str) or not isinstance(capabilities, dict):
            raise RpcError(jsonrpc.INVALID_PARAMS, "`protocolVersion` must be text and `capabilities` an object.")
        self._capabilities, self._client_info = capabilities, exchange.params.get("clientInfo")
        description = await self._describe(exchange)
        self._service.attach(self._listener)
        version = wanted if wanted in eras.LEGACY_VERSIONS else eras.LEGACY_VERSIONS[0]
        return {"protocolVersion": version, "serverInfo": eras.IDENTITY, **description}

    async def _ping(self, exchange: Exchange, _: RequestId) -> Result:
        return {}

    async def _set_level(self, exchange: Exchange, _: RequestId) -> Result:
        self._log_level = eras.check_log_level(exchange.params.get("level"))
        self._service.set_log_level(self._log_level)
        return {}

    async def _subscribe(self, exchange: Exchange, _: RequestId) -> Result:
        await self._service.watch(self._listener, text_param(exchange.params, "uri"), exchange)
        return {}

    async def _unsubscribe(self, exchange: Exchange, _: RequestId) -> Result:
        self._service.unwatch(self._listener, text_param(exchange.params, "uri"))
        return {}

    async def _listen(self, exchange: Exchange, request_id: RequestId) -> Result:
        wanted = exchange.params.get("notifications")
        uris = wanted.get("resourceSubscriptions") or [] if isinstance(wanted, dict) else None
        if not isinstance(wanted, dict) or not isinstance(uris, list) or not all(isinstance(u, str) for u in uris):
            raise RpcError(jsonrpc.INVALID_PARAMS, "`notifications` must be a subscription filter.")

        early: list[tuple[str, Json]] = []

        def notify(method: str, params: Json) -> None:
            exchange.notify(method, eras.with_meta(params, {eras.SUBSCRIPTION: request_id}))

        agreed: Json = {name: True for name in eras.LIST_CHANGES if wanted.get(name) is True}
        listener = Listener(self.caller, lambda *notice: early.append(notice), {eras.LIST_CHANGES[n] for n in agreed})
        # Attached at once, so that another stream's end leaves what this one watches. It is silent until acknowledged.
        self._service.attach(listener)
        try:
            for uri in uris:
                try:
                    await self._service.watch(listener, uri, exchange)
                except RpcError as error:  # the acknowledgement tells the host, by leaving it out
                    log.info("Cannot watch a resource: %s", error)
            if listener.watching:
                agreed["resourceSubscriptions"] = list(listener.watching)
            notify("notifications/subscriptions/acknowledged", {"notifications": agreed})
            listener.notify = notify
            while early:
                notify(*early.pop(0))
            await self._ended.wait()
            return {"_meta": {eras.SUBSCRIPTION: request_id}}
        finally:
            self._service.detach(listener)


class _SessionOwner(Requester):
    """A legacy host between requests."""

    def __init__(self, session: Session, capabilities: Json) -> None:
        super().__init__(session.caller, session)
        self.capabilities = capabilities
        self._session = session

    async def ask(self, method: str, params: Json) -> Result:
        return await (self._session.ask if self.can_answer(method, params) else super().ask)(method, params)


def text_param(params: Json, name: str) -> str:
    value = params.get(name)
    if not isinstance(value, str):
        raise RpcError(jsonrpc.INVALID_PARAMS, f"`{name}` must be text.")
    return value


_OWN_METHODS: dict[tuple[eras.Era, str], Callable[[Session, Exchange, RequestId], Coroutine[Any, Any, Result]]] = {
    ("legacy", "initialize"): Session._initialize,
    ("legacy", "ping"): Session._ping,
    ("legacy", "logging/setLevel"): Session._set_level,
    ("legacy", "resources/subscribe"): Session._subscribe,
    ("legacy", "resources/unsubscribe"): Session._unsubscribe,
    ("modern", "server/discover"): Session._discover,
    ("modern", "subscriptions/listen"): Session._listen,
}
