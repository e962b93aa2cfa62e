"""Guarded HTTP that keeps cookies and follows redirects as a browser does, within limits of time and size."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from typing import Self

from pcmcp_net.bodies import Body
from pcmcp_net.cookies import Cookie, Jar
from pcmcp_net.guard import SYSTEM_NETWORK, Network
from pcmcp_net.hops import REDIRECTS, Hop
from pcmcp_net.leaks import carries, values_in, with_credentials, without_credentials
from pcmcp_net.messages import Credentials, Fetched, Outgoing, Reach, WebError
from pcmcp_net.origins import Url, origin_of
from pcmcp_net.transport import Transport

DEFAULT_MAX_BYTES = 10 * 2**20
DEFAULT_SECONDS = 30.0
MAX_REDIRECTS = 20
_MAX_VISITS = 2
"""A sign-in may come back to where it began, with a session that only the server has changed."""


class WebClient:
    """One job's way to the web. Nothing is opened until the first request."""

    def __init__(
        self,
        reach: Reach,
        *,
        credentials: Credentials | None = None,
        cookies: Sequence[Cookie] = (),
        network: Network = SYSTEM_NETWORK,
    ) -> None:
        self._transport = Transport(reach, network)
        self._credentials = credentials
        self._jar = Jar(cookies)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.aclose()

    @property
    def cookies(self) -> list[Cookie]:
        """Includes what was set before a request failed."""
        return self._jar.live(time.time())

    async def send(
        self,
        outgoing: Outgoing,
        *,
        max_bytes: int = DEFAULT_MAX_BYTES,
        confined: bool = False,
        timeout: float = DEFAULT_SECONDS,
    ) -> Fetched:
        """The answer at the end of the redirects, whatever its status. Nothing is ever retried.

        `confined` says that the request holds a secret, so no part of it may reach any origin but its own.
        """
        first = Hop.first(outgoing)
        try:
            async with asyncio.timeout(timeout):
                return await self._follow(first, max_bytes, confined)
        except TimeoutError:
            raise WebError(f"{first.url.origin} is too slow: no complete answer within {timeout:g} s.") from None

    async def _follow(self, first: Hop, max_bytes: int, confined: bool) -> Fetched:
        hop = first
        visits: Counter[tuple[str, Url]] = Counter()
        for _ in range(MAX_REDIRECTS + 1):
            visits[hop.method, hop.url] += 1
            if visits[hop.method, hop.url] > _MAX_VISITS:
                raise WebError(f"{hop.url.origin} redirects in a loop. It may want a login that it does not have.")
            fetched = await self._exchange(hop, max_bytes)
            if not _is_redirect(fetched.status, fetched.headers):
                return fetched
            hop = hop.redirected(fetched.status, self._destination(hop.url, fetched.headers["location"]))
            if confined:
                _check_confinement(first, hop)
        raise WebError(f"{first.url.origin} redirects in a loop, or more than {MAX_REDIRECTS} times.")

    async def _exchange(self, hop: Hop, max_bytes: int) -> Fetched:
        credentials = self._credentials_for(hop.url)
        url = with_credentials(hop.url, credentials) if credentials else hop.url
        sent = hop.wire_headers(self._jar.for_request(hop.url, time.time()), credentials)
        async with self._transport.exchange(hop.method, url, sent, hop.body) as response:
            headers = self._take_headers(response.headers, hop.url)
            content = b""
            if hop.method != "HEAD" and not _is_redirect(response.status, headers):
                body = Body(hop.url.origin, headers, max_bytes)
                async for chunk in response.aiter_stream():
                    body.feed(chunk)
                content = body.finish()
        return Fetched(str(self._cleaned(hop.url)), hop.method, response.status, headers, content)

    def _take_headers(self, received: list[tuple[bytes, bytes]], url: Url) -> dict[str, str]:
        """Cookies go to the jar, and not to the caller, who may show the headers to a model."""
        headers: dict[str, str] = {}
        for raw_name, raw_value in received:
            name, value = raw_name.decode().lower(), _text(raw_value)
            if name == "set-cookie":
                self._jar.receive(value, url, time.time())
            elif name in headers and name not in ("location", "content-type"):
                headers[name] += f", {value}"
            else:
                headers[name] = value
        return headers

    def _destination(self, url: Url, location: str) -> Url:
        try:
            return self._cleaned(url.join(location))
        except WebError as error:
            raise WebError(f"{url.origin} redirected to an address that cannot be followed. {error}") from None

    def _credentials_for(self, url: Url) -> Credentials | None:
        return self._credentials if self._credentials and origin_of(self._credentials.origin) == url.origin else None

    def _cleaned(self, url: Url) -> Url:
        return without_credentials(url, self._credentials) if self._credentials else url


def _is_redirect(status: int, headers: dict[str, str]) -> bool:
    return status in REDIRECTS and "location" in headers


def _check_confinement(first: Hop, hop: Hop) -> None:
    if hop.url.origin == first.url.origin:
        return
    if hop.body or carries(hop.url.authority + hop.url.target, values_in(first.url, first.body)):
        raise WebError(
            f"{first.url.origin} received the request, then redirected its contents to another origin. "
            "The request holds a secret, so the redirect was not followed."
        )


def _text(header_value: bytes) -> str:
    try:
        return header_value.decode()
    except UnicodeDecodeError:
        return header_value.decode("latin-1")
