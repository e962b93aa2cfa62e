"""One HTTP exchange with a provider, with every fault as a ModelError. A URL may hold a key, so none is quoted."""

import asyncio
import contextlib
import email.utils
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, NamedTuple

import httpx2
import msgspec

from pcmcp.errors import PcmcpError
from pcmcp.text import duration
from pcmcp.version import __version__
from pcmcp.wire.access import is_loopback
from pcmcp_llm.apis import Decoder
from pcmcp_llm.apis.reading import Received, code_of, complaint
from pcmcp_llm.framing import Framing
from pcmcp_llm.loopback import LoopbackTransport
from pcmcp_llm.messages import ModelError

REPLY_BYTES = 64 * 1024 * 1024
_ERROR_BYTES = 64 * 1024
_CONNECT_SECONDS = 10.0
_DRAIN_SECONDS = 0.1
_IDLE_SECONDS = 4.0  # uvicorn and llama.cpp hang up after 5, and a request sent just then is lost
_LONGEST_RETRY_AFTER = 3600.0


class Address(NamedTuple):
    name: str
    """What a message calls it."""
    url: str
    headers: Mapping[str, str]
    timeout: float
    """For each event."""
    is_direct: bool


class Transport:
    def __init__(self) -> None:
        self._clients: dict[bool, httpx2.AsyncClient] = {}

    async def events(
        self, address: Address, path: str, body: bytes, decoder: Decoder
    ) -> AsyncGenerator[Received, None]:
        """Closing it hangs up, which is how a provider is told to stop."""
        async with self._exchange(address, path, body) as response:
            framing = Framing()
            async with contextlib.aclosing(_data(response, framing)) as source:
                while not decoder.is_over and (data := await _next_data(source, address.timeout)):
                    for event in decoder.feed(data):
                        yield event
                with contextlib.suppress(TimeoutError, httpx2.HTTPError):  # read to its end, a connection is kept
                    await _next_data(source, _DRAIN_SECONDS)
        if framing.document:
            for event in decoder.whole(framing.document):
                yield event
        for event in decoder.close():
            yield event

    async def fetch(self, address: Address, path: str) -> Any:
        async with self._exchange(address, path, None) as response, asyncio.timeout(address.timeout):
            return _json_or_text(await _read(response, REPLY_BYTES))

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def client(self, is_direct: bool) -> httpx2.AsyncClient:
        if is_direct not in self._clients:
            self._clients[is_direct] = _new_client(is_direct)
        return self._clients[is_direct]

    @contextlib.asynccontextmanager
    async def _exchange(self, address: Address, path: str, body: bytes | None) -> AsyncIterator[httpx2.Response]:
        base, mark, query = address.url.partition("?")
        url = f"{base.rstrip('/').removesuffix(path)}{path}{mark}{query}"
        headers = {"user-agent": f"pcmcp/{__version__}", "content-type": "application/json", **address.headers}
        try:
            # Not built by the client, which would add the cookies that another caller's key was given.
            request = httpx2.Request("POST" if body else "GET", url, headers=headers, content=body)
            async with asyncio.timeout(address.timeout):
                response = await self.client(address.is_direct).send(request, stream=True)
            async with contextlib.aclosing(response):
                if not response.is_success:
                    raise await _refusal(response)
                yield response
        except TimeoutError:
            message = f"sent nothing for {duration(address.timeout)}. If it is only slow, raise its timeout"
            raise ModelError(message, 504, code="stalled") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            message = f"cannot be reached ({str(error) or 'timed out'}). Check its URL, and that it is running"
            raise ModelError(message, code="unreachable") from None
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, httpx2.UnsupportedProtocol, UnicodeEncodeError):
            raise ModelError("has a URL, key or header that is not valid HTTP", 400) from None
        except httpx2.HTTPError as error:
            message = f"broke off before the reply was complete ({str(error) or type(error).__name__})"
            raise ModelError(message, code="stream_cut") from None


class _Direct(httpx2.AsyncHTTPTransport):
    """Past any proxy."""

    def __init__(self, limits: httpx2.Limits) -> None:
        super().__init__(limits=limits)
        self._loopback = LoopbackTransport(_IDLE_SECONDS)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.scheme == "http" and is_loopback(request.url.host):
            return await self._loopback.handle_async_request(request)
        return await super().handle_async_request(request)

    async def aclose(self) -> None:
        await self._loopback.aclose()
        await super().aclose()


def _new_client(is_direct: bool) -> httpx2.AsyncClient:
    limits = httpx2.Limits(max_connections=None, keepalive_expiry=_IDLE_SECONDS)
    try:
        return httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=limits,
            transport=_Direct(limits) if is_direct else None,
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise PcmcpError(
            f"The environment's proxy or certificates cannot be used ({error}). Check ALL_PROXY, HTTPS_PROXY and "
            "SSL_CERT_FILE."
        ) from None


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """Seconds, from a number of them, a date, or OpenAI's header in milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            date = email.utils.parsedate_tz(headers.get(name))
            seconds = email.utils.mktime_tz(date) - now if date and date[0] < 10_000 else math.nan
        if not math.isnan(seconds):
            return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
    return None


async def _data(response: httpx2.Response, framing: Framing) -> AsyncGenerator[str, None]:
    size = 0
    async for piece in response.aiter_bytes():
        _check_size(size := size + len(piece))
        for data in framing.feed(piece):
            yield data
    for data in framing.close():
        yield data


async def _next_data(source: AsyncIterator[str], seconds: float) -> str | None:
    """Comments do not count as a sign of life: a proxy goes on sending them for a model that has hung."""
    async with asyncio.timeout(seconds):
        return await anext(source, None)


async def _refusal(response: httpx2.Response) -> ModelError:
    status, body = response.status_code, ""
    if response.is_redirect:  # following it could take the conversation outside the route
        return ModelError(f"answered with a redirect ({status}), which is not followed. Give its final URL")
    with contextlib.suppress(TimeoutError, httpx2.HTTPError, ModelError):
        async with asyncio.timeout(_CONNECT_SECONDS):
            body = _json_or_text(await _read(response, _ERROR_BYTES))
    verb = "refused the key" if status == 401 else "answered"
    return ModelError(
        f"{verb} with {status}: {complaint(body) or response.reason_phrase}",
        status if status >= 400 else 502,
        code=code_of(body),
        retry_after=retry_after(response.headers, time.time()),
    )


async def _read(response: httpx2.Response, limit: int) -> bytes:
    content = bytearray()
    async for piece in response.aiter_bytes():
        content += piece
        _check_size(len(content), limit)
    return bytes(content)


def _check_size(size: int, limit: int = REPLY_BYTES) -> None:
    if size > limit:
        raise ModelError(f"sent a reply of over {limit >> 20} MiB. Set max_tokens", code="too_large")


def _json_or_text(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return content.decode(errors="replace")
