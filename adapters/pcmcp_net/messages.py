"""Requests, responses and whom they may reach, as plain values. No I/O."""

from msgspec import Struct


class WebError(Exception):
    """Why a site, a document or a request cannot be used. The message names the cause and the fix."""


class Outgoing(Struct, frozen=True):
    method: str
    url: str
    headers: dict[str, str] = {}
    body: bytes | None = None


class Fetched(Struct, frozen=True):
    url: str
    """After redirects."""
    method: str
    """Of the last request, so a page that came by GET can be fetched again."""
    status: int
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes


class Credentials(Struct, frozen=True):
    """What is added to each request to one origin, and to no other."""

    origin: str
    headers: dict[str, str] = {}
    query: dict[str, str] = {}
    cookies: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"Credentials({self.origin!r})"


class Reach(Struct, frozen=True):
    """Which private addresses may be connected to. Public ones always may, and metadata addresses never."""

    private_origins: frozenset[str] = frozenset()
    any_private: bool = False
    barred_ports: frozenset[int] = frozenset()
    """Those of PCMCP's consoles, which nothing opens on a private address."""
