"""The streamable HTTP front, for both eras, and the older HTTP+SSE one."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from msgspec import UNSET

from pcmcp import limits
from pcmcp.errors import RpcError
from pcmcp.wire import eras, headers, jsonrpc
from pcmcp.wire.access import Access
from pcmcp.wire.asgi import Mailbox, Receive, Rejected, Request, Send
from pcmcp.wire.jsonrpc import Json, Malformed, Message
from pcmcp.wire.requester import Caller, Service
from pcmcp.wire.session import Front, Session

_MODERN_STATUS = {jsonrpc.METHOD_NOT_FOUND: 404, jsonrpc.MISSING_CAPABILITY: 400, jsonrpc.UNSUPPORTED_VERSION: 400}


class _SharedMailbox(Mailbox):
    """A session's own stream, which outlives any one request."""

    def finish(self, response: Json | None) -> None:
        if response is not None:
            self.send(response)

    def close(self) -> None:
        super().finish(None)


@dataclass
class _Held:
    session: Session
    mailbox: _SharedMailbox
    streaming: bool = False


class HttpApp:
    """An ASGI application."""

    def __init__(self, service: Service, access: Access, *, sse: bool) -> None:
        self._front = Front(service)
        self.is_draining = False
        self.passed_on: Callable[[Caller, Message], Awaitable[Json | None]] = _not_passed_on
        """The response, if a request is for another replica to answer."""
        self._access = access
        self._sessions: dict[str, _Held] = {}  # least recently used first
        self.routes: dict[tuple[str, str], Callable[[Request, Caller], Awaitable[None]]] = (
            {("GET", "/sse"): self._open_sse, ("POST", "/messages"): self._post_sse}
            if sse
            else {("POST", "/mcp"): self._post, ("GET", "/mcp"): self._get, ("DELETE", "/mcp"): self._delete}
        )

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        request = Request(scope, receive, send)
        try:
            caller = await self._access.admit(request.headers)
            if route := self.routes.get((request.method, request.path)):
                return await route(request, caller)
            if allowed := [method for method, path in self.routes if path == request.path]:
                raise Rejected(405, "This method is not served here.", allow=", ".join(allowed))
            raise Rejected(404, f"Nothing is served here. The endpoint is {next(iter(self.routes))[1]}.")
        except Rejected as rejection:
            request.response_headers |= rejection.headers
            await request.respond(rejection.status, rejection.body)

    async def close(self) -> None:
        for session_id in list(self._sessions):
            self._end(session_id)
        await self._front.work.close()

    async def answer(self, caller: Caller, method: str, params: Json) -> Json:
        """A modern request that came to another replica. What is said before the response is dropped."""
        session, mailbox = Session(self._front, caller, None), Mailbox()
        try:
            session.receive(Message("2.0", id=0, method=method, params=params), mailbox)
            await mailbox.outcome()
        finally:
            session.close()
        return mailbox.response or jsonrpc.response(0, RpcError(jsonrpc.INTERNAL_ERROR, "The call was cancelled."))

    async def _post(self, request: Request, caller: Caller) -> None:
        message = await self._read_message(request)
        version = request.headers.get(headers.VERSION)
        enveloped = isinstance(message, Message) and eras.VERSION in eras.meta_of(message.params or {})
        if isinstance(message, Message) and (enveloped or version not in (None, *eras.LEGACY_VERSIONS)):
            if message.method == "initialize" and not enveloped:
                return await self._initialize(request, caller, message)
            if not enveloped and version != eras.MODERN_VERSION:
                supported = [eras.MODERN_VERSION, *eras.LEGACY_VERSIONS]
                raise Rejected(400, eras.unsupported(version, supported), None if message.id is UNSET else message.id)
            return await self._post_modern(request, caller, message)
        if isinstance(message, Malformed):
            if message.is_response:  # whoever awaits it must not wait for ever
                self._held(request.headers.get(headers.SESSION), caller).session.receive(message, Mailbox())
            addressee = None if message.code == jsonrpc.PARSE_ERROR or message.is_response else message.id
            raise Rejected(400, RpcError(message.code, message.reason), addressee)
        if message.method == "initialize":
            return await self._initialize(request, caller, message)
        await _relay(request, self._held(request.headers.get(headers.SESSION), caller).session, message, {})

    async def _post_modern(self, request: Request, caller: Caller, message: Message) -> None:
        if message.method is None or message.id is UNSET:
            return await request.respond(202)
        params = message.params or {}
        meta, name = eras.meta_of(params), params.get("name")
        try:
            if eras.VERSION in meta and eras.CAPABILITIES in meta:
                is_call = message.method == "tools/call" and isinstance(name, str)
                schema = self._front.service.input_schema(caller, str(name)) if is_call else None
                headers.check_mirror(request.headers, message.method, params, schema)
            eras.check_envelope(meta)
        except RpcError as error:
            raise Rejected(400, error, message.id) from None
        if message.method == "initialize":
            raise Rejected(404, RpcError(jsonrpc.METHOD_NOT_FOUND, "This revision has no `initialize`."), message.id)
        if response := await self.passed_on(caller, message):
            return await request.respond(200, response)
        session = Session(self._front, caller, None)
        try:
            await _relay(request, session, message, _MODERN_STATUS)
        finally:
            session.close()  # in this era, hanging up is how a client cancels

    async def _initialize(self, request: Request, caller: Caller, message: Message) -> None:
        session_id, held = self._begin(caller)
        request.response_headers[headers.SESSION] = session_id
        await _relay(request, held.session, message, {})

    async def _get(self, request: Request, caller: Caller) -> None:
        if headers.SESSION not in request.headers:
            raise Rejected(405, "Only a session has a stream to GET. POST requests instead.", allow="POST")
        held = self._held(request.headers[headers.SESSION], caller)
        if held.streaming:
            raise Rejected(409, "This session's stream is already open.")
        await _stream(request, held)

    async def _delete(self, request: Request, caller: Caller) -> None:
        self._held(request.headers.get(headers.SESSION), caller)
        self._end(request.headers[headers.SESSION])
        await request.respond(200)

    async def _open_sse(self, request: Request, caller: Caller) -> None:
        session_id, held = self._begin(caller)
        held.mailbox.post(f"event: endpoint\ndata: /messages?session_id={session_id}\n\n".encode())
        try:
            await _stream(request, held)
        finally:
            self._end(session_id)

    async def _post_sse(self, request: Request, caller: Caller) -> None:
        held = self._held(next(iter(parse_qs(request.query).get("session_id", ())), None), caller)
        message = await self._read_message(request)
        if isinstance(message, Message) and message.method and message.id is not UNSET:
            await held.mailbox.drained()
        held.session.receive(message, held.mailbox)
        await request.respond(202)

    async def _read_message(self, request: Request) -> Message | Malformed:
        # A browser can post a form across sites without asking first, but not JSON.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Rejected(415, "Send the message as application/json.")
        message = jsonrpc.decode(await request.body())
        if self.is_draining and isinstance(message, Message) and _is_new_work(message):
            reason = "This gateway is shutting down, so nothing ran. Send the request again."
            raise Rejected(503, reason, message.id, retry_after="1", connection="close")
        return message

    def _begin(self, caller: Caller) -> tuple[str, _Held]:
        if len(self._sessions) >= limits.HTTP_SESSIONS:
            # Most clients never end their session. One that comes back gets a 404, and starts another.
            idle = (key for key, held in self._sessions.items() if not (held.streaming or held.session.busy))
            if (oldest := next(idle, None)) is None:
                raise Rejected(503, f"{limits.HTTP_SESSIONS} sessions are in use. Try again later.", retry_after="5")
            self._end(oldest)
        mailbox, session_id = _SharedMailbox(), secrets.token_urlsafe(24)
        self._sessions[session_id] = _Held(Session(self._front, caller, mailbox), mailbox)
        return session_id, self._sessions[session_id]

    def _held(self, session_id: str | None, caller: Caller) -> _Held:
        if session_id is None:
            raise Rejected(400, f"No session. Send `initialize` first, or use protocol {eras.MODERN_VERSION}.")
        held = self._sessions.get(session_id)
        if held is None or held.session.caller != caller:
            raise Rejected(404, "This session has ended. Send `initialize` again.")
        self._sessions[session_id] = self._sessions.pop(session_id)
        return held

    def _end(self, session_id: str) -> None:
        if held := self._sessions.pop(session_id, None):
            held.session.close()
            held.mailbox.close()


async def _not_passed_on(caller: Caller, message: Message) -> None:
    return None


def _is_new_work(message: Message) -> bool:
    """Rather than an answer, a notification, or the next round of a call that has begun."""
    return message.method is not None and message.id is not UNSET and "requestState" not in (message.params or {})


async def _relay(request: Request, session: Session, message: Message, statuses: Mapping[int, int]) -> None:
    """Answer with plain JSON when the response is all there is to say, else with an event stream."""
    mailbox = Mailbox()
    session.receive(message, mailbox)
    if message.method is None or message.id is UNSET:
        return await request.respond(202)

    async def answer() -> None:
        accepted = request.headers.get("accept", "*/*")
        streams = "text/event-stream" in accepted or "*/*" in accepted
        await (mailbox.wait() if streams else mailbox.outcome())
        if mailbox.response is not None and not (streams and mailbox.has_mail):
            await request.respond(statuses.get(mailbox.response.get("error", {}).get("code"), 200), mailbox.response)
        else:
            await request.stream(mailbox)

    await request.while_connected(answer())


async def _stream(request: Request, held: _Held) -> None:
    held.streaming = True
    try:
        await request.while_connected(request.stream(held.mailbox))
    finally:
        held.streaming = False
