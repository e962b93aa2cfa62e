"""HTTP/1.1 to a server on this machine.

What httpx's own transport spends on a request is lost in a network's latency. On loopback, with a new connection, it
would be half of all that the bridge adds. This one needs no TLS, proxy or resolver.
"""

import asyncio
import collections
import re
from collections.abc import AsyncIterator, Callable
from functools import partial

import httptools
import httpx2

_HEAD_BYTES = 100 * 1024
_UNREAD_PIECES = 16
_LOCALHOST = ("127.0.0.1", "::1")
_FIELD = re.compile(rb"[\w!#$%&'*+.^`|~-]+: [^\0\r\n]*")


class _Connection(asyncio.Protocol):
    """One exchange at a time. The `on_` methods are the parser's callbacks."""

    _socket: asyncio.Transport

    def __init__(self) -> None:
        self.expiry: asyncio.TimerHandle | None = None
        self._parser = httptools.HttpResponseParser(self)
        self._news = asyncio.Event()
        self._pieces: collections.deque[bytes] = collections.deque()
        self._fault: httpx2.TransportError | None = None
        self._reset()

    @property
    def is_reusable(self) -> bool:
        return self._is_complete and self._keeps_alive and not (self._pieces or self._socket.is_closing())

    async def ask(self, message: bytes) -> tuple[int, list[tuple[bytes, bytes]]]:
        """The response's status and headers."""
        self._reset()
        self._socket.write(message)
        while not self._status:
            await self._wait()
        return self._status, self._headers

    async def body(self) -> AsyncIterator[bytes]:
        while self._pieces or not self._is_complete:
            if self._pieces:
                yield self._pieces.popleft()
            else:
                await self._wait()

    def close(self) -> None:
        self._socket.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = transport  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        if self._is_complete:  # nothing was asked, so this must not pass for the next answer
            return self.close()
        self.received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._fail(f"not valid HTTP: {error}")
        if not self._status and self.received > _HEAD_BYTES:
            self._fail("its headers are too long")
        if len(self._pieces) > _UNREAD_PIECES and not (self._is_complete or self._fault):
            self._socket.pause_reading()
        self._news.set()

    def connection_lost(self, error: Exception | None) -> None:
        is_framed = any(name.lower() in (b"content-length", b"transfer-encoding") for name, _ in self._headers)
        if self._status and not (is_framed or error or self._fault):
            self._is_complete = True
        self._fail("the connection was closed")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name, value.strip()))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) < 200:  # the real answer follows
            self._headers.clear()
        else:
            self._status = status

    def on_body(self, piece: bytes) -> None:
        self._pieces.append(piece)

    def on_message_complete(self) -> None:
        self._is_complete, self._keeps_alive = bool(self._status), self._parser.should_keep_alive()

    def _reset(self) -> None:
        self._status = self.received = 0
        self._headers: list[tuple[bytes, bytes]] = []
        self._is_complete = self._keeps_alive = False

    def _fail(self, reason: str) -> None:
        self._fault = self._fault or httpx2.RemoteProtocolError(reason)
        self._news.set()
        self.close()

    async def _wait(self) -> None:
        if self._fault:
            raise self._fault
        self._socket.resume_reading()
        self._news.clear()
        await self._news.wait()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, connection: _Connection, release: Callable[[], None]) -> None:
        self._connection = connection
        self._release = release

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._connection.body()

    async def aclose(self) -> None:
        self._release()


class LoopbackTransport(httpx2.AsyncBaseTransport):
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._idle: dict[bytes, list[_Connection]] = collections.defaultdict(list)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        message, idle = _written(request), self._idle[request.url.netloc]
        if kept := _taken(idle):
            try:
                return await self._exchange(kept, message, idle)
            except httpx2.RemoteProtocolError:
                if kept.received:  # else the server hung up on an idle connection just as it was taken
                    raise
        return await self._exchange(await _connect(request.url.host, request.url.port or 80), message, idle)

    async def aclose(self) -> None:
        for idle in self._idle.values():
            while connection := _taken(idle):
                connection.close()

    async def _exchange(self, connection: _Connection, message: bytes, idle: list[_Connection]) -> httpx2.Response:
        try:
            status, headers = await connection.ask(message)
        except BaseException:
            connection.close()
            raise
        body = _Body(connection, partial(self._release, connection, idle))
        return httpx2.Response(status, headers=headers, stream=body)

    def _release(self, connection: _Connection, idle: list[_Connection]) -> None:
        if not connection.is_reusable:
            return connection.close()

        def expire() -> None:
            idle.remove(connection)
            connection.close()

        idle.append(connection)
        connection.expiry = asyncio.get_running_loop().call_later(self._idle_seconds, expire)


def _taken(idle: list[_Connection]) -> _Connection | None:
    while idle:
        connection = idle.pop()
        assert connection.expiry
        connection.expiry.cancel()
        if connection.is_reusable:
            return connection
    return None


async def _connect(host: str, port: int) -> _Connection:
    for address in _LOCALHOST if host == "localhost" else (host,):
        try:
            return (await asyncio.get_running_loop().create_connection(_Connection, address, port))[1]
        except (OSError, OverflowError):
            continue
    raise httpx2.ConnectError(f"port {port} takes no connection")


def _written(request: httpx2.Request) -> bytes:
    fields = [b"%b: %b" % field for field in request.headers.raw]
    if not all(map(_FIELD.fullmatch, fields)):
        raise httpx2.LocalProtocolError("A header is not valid.")
    start = b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path)
    return b"\r\n".join([start, *fields, b"", request.content])
