"""A child at a URL: streamable HTTP in both eras, and the older HTTP+SSE."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import httpx2

from pcmcp import limits
from pcmcp.children.oauth.bearer import Bearer
from pcmcp.children.transport import Broken, Receiver
from pcmcp.config.model import Remote
from pcmcp.tasks import Tasks
from pcmcp.wire import eras, headers, jsonrpc
from pcmcp.wire.jsonrpc import END_BYTES, Json, Message, Oversized, RequestId
from pcmcp.wire.valve import Valve

_EVENT_STREAM = "text/event-stream"
_POST_HEADERS = {"content-type": "application/json", "accept": f"application/json, {_EVENT_STREAM}"}
_CONNECT_SECONDS = 15
_RECONNECT_SECONDS = 1.0
_MAX_RECONNECT_SECONDS = 30.0
_REDIRECTS = 3


class _Remote:
    _receiver: Receiver
    _client: httpx2.AsyncClient

    def __init__(self, launch: Remote, valve: Valve, bearer: Bearer | None) -> None:
        self._launch = launch
        self._bearer = bearer
        self._valve = valve
        self._work = Tasks()
        self._notice: asyncio.Task[None] | None = None

    async def open(self, receiver: Receiver) -> None:
        self._receiver = receiver
        # Answers have the child's own `timeout`, and calls in flight their own limit.
        self._client = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS), limits=httpx2.Limits(max_connections=None)
        )

    def abandon(self, request_id: RequestId) -> None:
        self.send(jsonrpc.notification("notifications/cancelled", {"requestId": request_id}))

    def send(self, message: Json) -> None:
        self._spawn(message)

    async def close(self) -> None:
        await self._work.close()
        await self._client.aclose()

    async def _post(self, message: Json, request_id: RequestId | None) -> None:
        raise NotImplementedError

    def _spawn(self, message: Json) -> asyncio.Task[None]:
        request_id = message.get("id") if "method" in message else None
        task = self._work.spawn(self._deliver(message, request_id, after=self._notice))
        if "id" not in message:
            self._notice = task
        return task

    async def _deliver(self, message: Json, request_id: RequestId | None, after: asyncio.Task[None] | None) -> None:
        if after and not after.done():  # `initialized` must arrive before the requests that follow it
            await asyncio.wait([after], timeout=_CONNECT_SECONDS)
        try:
            await self._post(message, request_id)
        except Broken as error:
            if error.undelivered:
                self._receiver.lose(error)
            if request_id is not None:
                self._receiver.fail(request_id, error)

    @contextlib.asynccontextmanager
    async def _exchange(
        self, method: str, url: str | httpx2.URL, extra: dict[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """One HTTP exchange, with every failure as `Broken`. The URL may hold a key, so no message quotes it."""
        try:
            own = {name.lower(): value.encode() for name, value in (self._launch.headers | extra).items()}
            request = self._client.build_request(method, url, headers=list(own.items()), content=body)  # type: ignore[arg-type]
            response = await (self._send_logged_in(request, self._bearer) if self._bearer else self._send(request))
            async with contextlib.aclosing(response):
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Broken(f"it cannot be reached ({error or 'timed out'})", undelivered=True) from error
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, httpx2.UnsupportedProtocol) as error:
            raise Broken("its URL or one of its headers is not valid HTTP", undelivered=True) from error
        except httpx2.HTTPError as error:
            raise Broken(f"the connection to it failed ({error or type(error).__name__})") from error

    async def _send_logged_in(self, request: httpx2.Request, bearer: Bearer) -> httpx2.Response:
        if request.method == "DELETE":  # a farewell is not worth a renewal
            return await self._send(request, bearer.at_hand)
        response = await self._send(request, token := await bearer.token())
        if token and response.status_code == 401:  # turned away, so it is safe to send again
            await response.aclose()
            response = await self._send(request, await bearer.renewed(rejected=token))
        challenge = response.headers.get("www-authenticate", "")
        if objection := bearer.objection(response.status_code, challenge, had_token=bool(token)):
            await response.aclose()
            raise objection
        return response

    async def _send(self, request: httpx2.Request, token: str | None = None) -> httpx2.Response:
        if token:
            request.headers["authorization"] = f"Bearer {token}"
        response = await self._client.send(request, stream=True)
        for _ in range(_REDIRECTS):
            onward = response.next_request
            if not (onward and onward.method == request.method and _same_origin(onward.url, request.url)):
                break
            await response.aclose()
            response = await self._client.send(onward, stream=True)
        return response

    async def _events(self, response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]:
        async for event in httpx2.EventSource(response, max_event_size=limits.MESSAGE_BYTES):
            yield event
            await self._valve.opened()


class StreamableTransport(_Remote):
    def __init__(self, launch: Remote, valve: Valve, bearer: Bearer | None) -> None:
        super().__init__(launch, valve, bearer)
        self._session: dict[str, str] = {}
        self._posts: dict[RequestId, tuple[asyncio.Task[None], bool]] = {}

    def send(self, message: Json) -> None:
        task = self._spawn(message)
        if "method" in message and "id" in message:
            request_id = message["id"]
            self._posts[request_id] = task, _is_modern(message)
            task.add_done_callback(lambda _: self._posts.pop(request_id))

    def abandon(self, request_id: RequestId) -> None:
        if request_id in self._posts:
            task, modern = self._posts[request_id]
            task.cancel()  # in the modern era, hanging up is the cancellation
            if not modern:
                super().abandon(request_id)

    async def close(self) -> None:
        if headers.SESSION in self._session:
            with contextlib.suppress(Broken, TimeoutError):
                async with asyncio.timeout(1), self._exchange("DELETE", self._launch.url, self._session):
                    pass
        await super().close()

    async def _post(self, message: Json, request_id: RequestId | None) -> None:
        method, params = message.get("method"), message.get("params", {})
        own = self._session
        if method and _is_modern(message):
            schema = self._receiver.input_schema(params.get("name")) if method == "tools/call" else None
            own = headers.mirror(method, params, schema)
        stream = _Stream(request_id, handshake=method == "initialize")
        try:
            async with self._exchange(
                "POST", self._launch.url, _POST_HEADERS | own, jsonrpc.encode(message)
            ) as response:
                if stream.handshake and headers.SESSION in response.headers:
                    self._session[headers.SESSION] = response.headers[headers.SESSION]
                await self._read(response, stream, in_session=headers.SESSION in own and not stream.handshake)
        except Broken:
            if stream.last_id is None:
                raise
        if method == "notifications/initialized":
            self._work.spawn(self._listen())
        if request_id is not None:
            await self._resume(stream, request_id)

    async def _resume(self, stream: "_Stream", request_id: RequestId) -> None:
        """A legacy server may end a stream early, and expect to be polled for the rest."""
        while self._receiver.awaits(request_id):
            if stream.last_id is None:
                raise Broken("it ended its response without an answer")
            await asyncio.sleep(stream.retry)
            try:
                await self._get(stream)
            except Broken as error:
                raise Broken(str(error)) from error  # this request was delivered, whatever befell the poll

    async def _listen(self) -> None:
        """Keep open the stream on which a legacy server speaks first."""
        stream, pause = _Stream(None), _RECONNECT_SECONDS
        while True:
            try:
                await self._get(stream)
                pause = _RECONNECT_SECONDS
            except Broken as error:
                if error.undelivered and stream.opened:
                    return self._receiver.lose(error)
                if not stream.opened:  # it offers no such stream
                    return None
                pause = min(pause * 2, _MAX_RECONNECT_SECONDS)
            await asyncio.sleep(pause)

    async def _get(self, stream: "_Stream") -> None:
        resume = {"last-event-id": stream.last_id} if stream.last_id else {}
        async with self._exchange(
            "GET", self._launch.url, {"accept": _EVENT_STREAM, **self._session, **resume}
        ) as response:
            if response.is_success and not _is_event_stream(response):
                raise Broken("it answered GET with something other than an event stream")
            await self._read(response, stream, in_session=headers.SESSION in self._session)

    async def _read(self, response: httpx2.Response, stream: "_Stream", *, in_session: bool) -> None:
        if response.is_success and _is_event_stream(response):
            stream.opened = True
            async with contextlib.aclosing(self._events(response)) as events:  # type: ignore[type-var]
                async for event in events:
                    stream.last_id = event.id or stream.last_id
                    stream.retry = stream.retry if event.retry is None else event.retry / 1000
                    if event.data and event.event == "message":
                        self._receive(event.data.encode(), stream)
            return None
        await self._valve.opened()
        body = await _body(response)
        if response.is_success:
            if body and stream.about is not None:
                self._receive(body, stream)
            return None
        status, error = response.status_code, jsonrpc.decode(body)
        if in_session and (status == 404 or (status == 400 and isinstance(body, bytes) and b"session" in body.lower())):
            raise Broken("it no longer knows our session", undelivered=True)
        if status not in (401, 403) and isinstance(error, Message) and error.error and stream.about is not None:
            return self._receive(jsonrpc.encode(jsonrpc.response(stream.about, error.failure())), stream)
        raise _refused(response)

    def _receive(self, data: bytes | Oversized, stream: "_Stream") -> None:
        if stream.handshake and isinstance(answer := jsonrpc.decode(data), Message) and answer.result:
            self._session[headers.VERSION] = str(jsonrpc.member(answer.result, "protocolVersion"))
        self._receiver.receive(data, stream.about)


class SseTransport(_Remote):
    _endpoint: httpx2.URL

    async def open(self, receiver: Receiver) -> None:
        await super().open(receiver)
        told: asyncio.Future[httpx2.URL] = asyncio.get_running_loop().create_future()
        self._work.spawn(self._listen(told))
        self._endpoint = await told

    async def _listen(self, told: asyncio.Future[httpx2.URL]) -> None:
        try:
            async with self._exchange("GET", self._launch.url, {"accept": _EVENT_STREAM}) as response:
                if not response.is_success:
                    raise _refused(response)
                async for event in self._events(response):
                    if event.event == "endpoint" and not told.done():
                        endpoint = response.url.join(event.data)
                        if not _same_origin(endpoint, response.url):
                            raise Broken("it asked for messages, and so its headers, to go to another site")
                        told.set_result(endpoint)
                    elif event.data and event.event == "message":
                        self._receiver.receive(event.data.encode())
            raise Broken("it closed its event stream")
        except Broken as error:
            if told.done():
                self._receiver.lose(Broken(str(error)))
            else:
                told.set_exception(error)

    async def _post(self, message: Json, request_id: RequestId | None) -> None:
        async with self._exchange("POST", self._endpoint, _POST_HEADERS, jsonrpc.encode(message)) as response:
            await _body(response)
            if response.status_code == 404:
                raise Broken("it no longer knows our session", undelivered=True)
            if not response.is_success:
                raise _refused(response)


class _Stream:
    """Where one event stream has got to, across reconnections."""

    def __init__(self, about: RequestId | None, *, handshake: bool = False) -> None:
        self.about = about
        self.handshake = handshake
        self.opened = False
        self.last_id: str | None = None
        self.retry = _RECONNECT_SECONDS


async def _body(response: httpx2.Response) -> bytes | Oversized:
    parts, size = [], 0
    async for part in response.aiter_bytes():
        parts.append(part)
        size += len(part)
        if size > limits.MESSAGE_BYTES:
            return Oversized(parts[0][:END_BYTES], b"")
    return b"".join(parts)


def _refused(response: httpx2.Response) -> Broken:
    advice = "check the credentials in its `headers`" if response.status_code in (401, 403) else "check its `url`"
    reason = f"it answered HTTP {response.status_code}" + ("" if response.is_server_error else f"; {advice}")
    return Broken(reason, undelivered=response.status_code == 401)  # a 403 may be about one tool, not the connection


def _is_modern(message: Json) -> bool:
    return eras.VERSION in eras.meta_of(message.get("params", {}))


def _is_event_stream(response: httpx2.Response) -> bool:
    return bool(response.headers.get("content-type", "").lower().startswith(_EVENT_STREAM))


def _same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
