"""Single HTTP exchanges over guarded connections, with the library's errors turned into ours."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpcore2

from pcmcp_net.guard import Network, Stream, dial
from pcmcp_net.messages import Reach, WebError
from pcmcp_net.origins import Url


@cache
def _tls_context() -> ssl.SSLContext:
    """The system's trust store, or SSL_CERT_FILE. Loading it takes longer than a request, so it is shared."""
    return httpcore2.default_ssl_context()


class _GuardedBackend(httpcore2.AsyncNetworkBackend):
    """Serves one origin: a backend is not told the scheme, which the guard needs."""

    def __init__(self, url: Url, reach: Reach, network: Network) -> None:
        self._url, self._reach, self._network = url, reach, network

    async def connect_tcp(self, *_: object, **__: object) -> Stream:
        return await dial(self._url, self._reach, self._network)


class Transport:
    def __init__(self, reach: Reach, network: Network) -> None:
        self._reach, self._network = reach, network
        self._pools: dict[str, httpcore2.AsyncConnectionPool] = {}

    @asynccontextmanager
    async def exchange(
        self, method: str, url: Url, headers: list[tuple[bytes, bytes]], body: bytes | None
    ) -> AsyncIterator[httpcore2.Response]:
        target = httpcore2.URL(scheme=url.scheme, host=url.host.strip("[]"), port=url.port, target=url.target)
        # The library's own messages can quote the request, so they are neither repeated nor chained.
        try:
            async with self._pool_for(url).stream(method, target, headers=headers, content=body) as response:
                yield response
        except (httpcore2.ConnectError, ssl.SSLError) as error:
            raise WebError(f"No secure connection to {url.origin}: {_tls_cause(error)}.") from None
        except (httpcore2.NetworkError, httpcore2.TimeoutException, OSError):
            raise WebError(f"The connection to {url.origin} broke before its answer was complete.") from None
        except httpcore2.RemoteProtocolError:
            raise WebError(f"{url.origin} hung up early, or sent something that is not valid HTTP.") from None
        except httpcore2.LocalProtocolError:
            raise WebError(f"The request to {url.origin} is not valid HTTP, so it was not sent.") from None

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()

    def _pool_for(self, url: Url) -> httpcore2.AsyncConnectionPool:
        if url.origin not in self._pools:
            self._pools[url.origin] = httpcore2.AsyncConnectionPool(
                ssl_context=_tls_context() if url.scheme == "https" else None,
                keepalive_expiry=2,
                network_backend=_GuardedBackend(url, self._reach, self._network),
            )
        return self._pools[url.origin]


def _tls_cause(error: Exception) -> str:
    cause = error.args[0] if isinstance(error, httpcore2.ConnectError) and error.args else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        reason = getattr(cause, "verify_message", "it is not trusted").rstrip(".")
        return f"its certificate was refused ({reason}). For a private authority, set SSL_CERT_FILE"
    return "the TLS handshake failed. If the site does not use TLS, its address starts with http://"
