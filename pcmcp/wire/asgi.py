"""HTTP plumbing for the fronts: a request, and the outlets that turn messages into a response."""

import asyncio
import collections
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pcmcp import limits
from pcmcp.errors import RpcError
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]

_KEEP_ALIVE_SECONDS = 15
_CHUNK_BYTES = 256 * 1024
_EVENT_STREAM = {"content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no"}


class Rejected(Exception):
    """Ends a request with an HTTP error status."""

    def __init__(self, status: int, error: str | RpcError, request_id: Any = None, **headers: str) -> None:
        self.status = status
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}
        failure = error if isinstance(error, RpcError) else RpcError(jsonrpc.INVALID_REQUEST, error)
        self.body = jsonrpc.response(request_id, failure)


class Mailbox:
    """An outlet that holds messages until a response carries them off."""

    def __init__(self) -> None:
        self.response: Json | None = None
        self.finished = False
        self._arrival = asyncio.Event()
        self._waiting: collections.deque[bytes] = collections.deque()
        self._size = 0
        self._room = asyncio.Event()

    @property
    def has_mail(self) -> bool:
        return bool(self._waiting)

    @property
    def is_full(self) -> bool:
        return self._size > limits.UNREAD_BYTES

    def send(self, message: Json) -> None:
        # Children are shared, so they cannot be paused for one slow reader. It loses what it can do without.
        if self.is_full and message.get("method") in ("notifications/progress", "notifications/message"):
            return
        event = b"event: message\ndata: %b\n\n" % jsonrpc.encode(message)
        # Most clients never open a session's stream, nor end the session. One unread notice of a change says it all.
        may_merge = "id" not in message and (self.is_full or message.get("method", "").endswith("/list_changed"))
        if not (may_merge and event in self._waiting):
            self.post(event)

    def post(self, event: bytes) -> None:
        self._waiting.append(event)
        self._size += len(event)
        self._arrival.set()

    def finish(self, response: Json | None) -> None:
        self.response, self.finished = response, True
        self._arrival.set()
        self._room.set()

    def take(self) -> bytes:
        event = self._waiting.popleft()
        self._size -= len(event)
        self._room.set()
        return event

    async def drained(self) -> None:
        while self.is_full and not self.finished:
            self._room.clear()
            await self._room.wait()

    async def outcome(self) -> None:
        """Wait for the response, dropping what comes before it."""
        while not self.finished:
            if self.has_mail:
                self.take()
            await self.wait()

    async def wait(self) -> bool:
        """Whether there is news, or just a silence long enough for a keep-alive."""
        if not (self._waiting or self.finished):
            self._arrival.clear()
            timer = asyncio.get_running_loop().call_later(_KEEP_ALIVE_SECONDS, self._arrival.set)
            try:
                await self._arrival.wait()
            finally:
                timer.cancel()
        return bool(self._waiting or self.finished)


class Request:
    def __init__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["path"].rstrip("/")
        self.query: str = scope["query_string"].decode("latin-1")
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            # Repeats are joined, as HTTP defines, so that no check sees one copy while a proxy saw the other.
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1").strip()
            self.headers[name] = f"{self.headers[name]}, {value}" if name in self.headers else value
        self.response_headers: dict[str, str] = {}
        self._receive = receive
        self._send = send

    async def body(self) -> bytes:
        too_large = Rejected(413, f"The message is larger than {limits.MESSAGE_BYTES >> 20} MiB. Send less at a time.")
        if int(self.headers.get("content-length", 0)) > limits.MESSAGE_BYTES:
            raise too_large
        parts, size = [], 0
        while True:
            event = await self._receive()
            if event["type"] == "http.disconnect":
                raise Rejected(400, "The request was cut short.")
            parts.append(event.get("body", b""))
            size += len(parts[-1])
            if size > limits.MESSAGE_BYTES:
                raise too_large
            if not event.get("more_body"):
                return b"".join(parts)

    async def respond(self, status: int, body: Json | None = None) -> None:
        await self.respond_with(status, b"" if body is None else jsonrpc.encode(body), "application/json")

    async def respond_with(self, status: int, data: bytes, content_type: str) -> None:
        kind = {"content-type": content_type} if data else {}
        await self._start(status, {"content-length": str(len(data)), **kind})
        await self._write(data, last=True)

    async def stream(self, mailbox: Mailbox) -> None:
        """Respond with an event stream that ends when the mailbox is finished."""
        await self._start(200, _EVENT_STREAM)
        if not mailbox.has_mail:
            await self._write(b": open\n\n")
        while mailbox.has_mail or not mailbox.finished:
            if not await mailbox.wait():
                await self._write(b": keep-alive\n\n")
            elif mailbox.has_mail:
                await self._write(mailbox.take())
        if mailbox.response is not None:
            mailbox.send(mailbox.response)
        await self._write(mailbox.take() if mailbox.has_mail else b"", last=True)

    async def while_connected(self, work: Awaitable[None]) -> None:
        """Run `work`, but give it up if the client hangs up."""

        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            scope.reschedule(0)

        try:
            async with asyncio.timeout(None) as scope:
                watcher = asyncio.create_task(watch())
                try:
                    await work
                finally:
                    watcher.cancel()
        except TimeoutError:
            pass

    async def _start(self, status: int, headers: Mapping[str, str]) -> None:
        pairs = [(name.encode(), value.encode()) for name, value in {**headers, **self.response_headers}.items()]
        await self._send({"type": "http.response.start", "status": status, "headers": pairs})

    async def _write(self, data: bytes, *, last: bool = False) -> None:
        # The server waits for the socket to drain between pieces, which keeps its own buffer small.
        for start in range(0, len(data) or 1, _CHUNK_BYTES):
            more = not last or start + _CHUNK_BYTES < len(data)
            await self._send(
                {"type": "http.response.body", "body": data[start : start + _CHUNK_BYTES], "more_body": more}
            )
