"""A proxy on loopback through which a tab makes every connection, so that each is dialled by the guard."""

import asyncio
import hmac
import secrets
from base64 import b64encode
from collections.abc import Callable, Coroutine
from contextlib import suppress

import httpcore2
from msgspec import structs

from pcmcp.tasks import Tasks
from pcmcp_net.chromium.fence import Fence
from pcmcp_net.guard import Network, Stream, dial
from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url

USER = "pcmcp"
NOWHERE = "nowhere.invalid"
"""Where the browser is told to send its own traffic, which is dropped without a look-up or a note."""

_CHUNK = 65536
_HEAD_SECONDS = 30
_MAX_HEAD = 256 * 1024
_CHALLENGE = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\n"
    b'Proxy-Authenticate: Basic realm="pcmcp"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
)
_FOR_THE_PROXY = (b"proxy-authorization", b"proxy-connection", b"connection")
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, httpcore2.NetworkError)


class Proxy:
    """Asks for a password, or any local program could borrow a site's reach."""

    def __init__(self, fence: Fence, network: Network, on_failure: Callable[[Url, WebError], None]) -> None:
        self.password = secrets.token_urlsafe()
        self.address = ""
        self._fence, self._network, self._on_failure = fence, network, on_failure
        self._server: asyncio.Server | None = None
        self._tasks = Tasks()
        self._destinations: dict[asyncio.StreamWriter, Url] = {}

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_MAX_HEAD)
        self.address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def cut(self, *, sparing: str | None = None) -> None:
        """Ends the connections that were let through under earlier rules."""
        for browser, url in list(self._destinations.items()):
            if url.origin != sparing:
                browser.transport.abort()

    async def aclose(self) -> None:
        if self._server:
            self._server.close()
        await self._tasks.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(*_BROKEN, WebError):  # Hanging up is how the browser learns of a failure.
                async with asyncio.timeout(_HEAD_SECONDS):
                    head = _Head(await reader.readuntil(b"\r\n\r\n"))
                expected = b"Basic " + b64encode(f"{USER}:{self.password}".encode())
                if hmac.compare_digest(head.value(b"proxy-authorization"), expected):
                    await self._relay(head, reader, writer)
                else:
                    writer.write(_CHALLENGE)
        finally:
            self._destinations.pop(writer, None)
            writer.close()

    async def _relay(self, head: "_Head", reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        is_tunnel = head.method == "CONNECT"
        url = self._tunnel_url(head.target) if is_tunnel else Url.parse(head.target)
        if url.host == NOWHERE:
            return
        self._destinations[writer] = url
        try:
            self._fence.check_connection(url)
            site = await dial(url, self._fence.reach, self._network)
        except WebError as error:
            self._on_failure(url, error)
            raise
        try:
            if is_tunnel:
                writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                await _until_one_ends(_upload(reader, site), _download(site, writer))
            else:
                await site.write(head.for_site())
                body = _upload_one_body(reader, site, int(head.value(b"content-length") or 0))
                await _until_one_ends(body, _download_one_answer(site, writer))
        finally:
            await site.aclose()

    def _tunnel_url(self, authority: str) -> Url:
        """A tunnel names no scheme, and carries ws:// too. Either scheme on one host and port is the same socket."""
        secure = Url.parse(f"https://{authority}")
        plain = structs.replace(secure, scheme="http")
        return plain if self._fence.knows(plain.origin) and not self._fence.knows(secure.origin) else secure


class _Head:
    def __init__(self, raw: bytes) -> None:
        start, *self._lines = raw.removesuffix(b"\r\n\r\n").split(b"\r\n")
        self.method, self.target, _ = start.decode().split(" ")

    def value(self, name: bytes) -> bytes:
        return next((line.partition(b":")[2].strip() for line in self._lines if _name(line) == name), b"")

    def for_site(self) -> bytes:
        start = f"{self.method} /{self.target.partition('://')[2].partition('/')[2]} HTTP/1.1".encode()
        kept = [line for line in self._lines if _name(line) not in _FOR_THE_PROXY]
        return b"\r\n".join([start, *kept, b"Connection: close", b"", b""])


def _name(line: bytes) -> bytes:
    return line.partition(b":")[0].lower()


async def _upload(browser: asyncio.StreamReader, site: Stream) -> None:
    while chunk := await browser.read(_CHUNK):
        await site.write(chunk)


async def _upload_one_body(browser: asyncio.StreamReader, site: Stream, length: int) -> None:
    while length > 0 and (chunk := await browser.read(min(length, _CHUNK))):
        length -= len(chunk)
        await site.write(chunk)
    await browser.read(1)  # Anything more is a further request, perhaps for another site, and ends the connection.


async def _download(site: Stream, browser: asyncio.StreamWriter) -> None:
    while (chunk := await site.read(_CHUNK)) and not browser.is_closing():
        browser.write(chunk)
        await browser.drain()


async def _download_one_answer(site: Stream, browser: asyncio.StreamWriter) -> None:
    """Tells the browser not to use this connection again, whatever the site says."""
    start = b""
    while b"\n" not in start and len(start) < _MAX_HEAD and (chunk := await site.read(_CHUNK)):
        start += chunk
    if not browser.is_closing():
        browser.write(start.replace(b"\n", b"\nConnection: close\r\n", 1))
        await _download(site, browser)


async def _until_one_ends(*directions: Coroutine[None, None, None]) -> None:
    tasks = [asyncio.create_task(direction) for direction in directions]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
