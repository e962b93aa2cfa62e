"""The console over HTTP: the door, then a static file or an action."""

import contextlib
import logging
from collections.abc import AsyncGenerator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from pcmcp.console.api import ACTIONS
from pcmcp.console.console import Console
from pcmcp.console.door import Door
from pcmcp.errors import PcmcpError
from pcmcp.wire.asgi import Receive, Rejected, Request, Send

log = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PUBLIC = ("/css/base.css", "/icon.svg")  # what the locked page needs
_KEY_SLOT = b'<meta name="key" content="%b">'
_HEADERS = {
    # With no trusted type allowed, the browser refuses any string that would become markup or script.
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class _Reply(msgspec.Struct):
    status: int
    body: bytes | AsyncGenerator[bytes, None]
    type: str = "application/json"
    headers: dict[str, str] = {}


class ConsoleApp:
    def __init__(self, console: Console, door: Door) -> None:
        self._console = console
        self._door = door
        self._files = {  # read now, so that no request names a path
            f"/{path.relative_to(_STATIC).as_posix()}": _Reply(200, path.read_bytes(), _TYPES[path.suffix])
            for path in _STATIC.rglob("*")
            if path.suffix in _TYPES
        }

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        request = Request(scope, receive, send)
        reply = await self._answer(request)
        headers = {**_HEADERS, "content-type": f"{reply.type}; charset=utf-8", **reply.headers}
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": pairs})
        if isinstance(reply.body, bytes):
            await send({"type": "http.response.body", "body": reply.body})
        else:
            await request.while_connected(_stream(reply.body, send))

    async def close(self) -> None:
        self._console.pulse.close()

    async def _answer(self, request: Request) -> _Reply:
        door, path = self._door, request.path or "/index.html"
        if not door.is_own_origin(request.headers):
            return _failure(403, "The console answers only its own page, at the address that it printed.")
        if path.startswith("/api/"):
            if not (door.has_cookie(request.headers) and door.has_key(request.headers)):
                return _failure(401, "This browser is not logged in. Run `pcmcp console` for a new link.")
            return await self._act(path.removeprefix("/api/"), request)
        if request.method != "GET":
            return _failure(405, "Pages are read with GET.")
        if path == "/login" and door.redeem(dict(parse_qsl(request.query)).get("code", "")):
            page = (_STATIC / "index.html").read_bytes().replace(_KEY_SLOT % b"", _KEY_SLOT % door.key.encode())
            return _Reply(200, page, "text/html", {"set-cookie": door.set_cookie})
        if path not in _PUBLIC and not door.has_cookie(request.headers):
            return msgspec.structs.replace(self._files["/locked.html"], status=401)
        if path == "/login":
            return _Reply(303, b"", headers={"location": "/"})
        return self._files.get(path) or _failure(404, "The console has no such page.")

    async def _act(self, name: str, request: Request) -> _Reply:
        if name not in ACTIONS:
            return _failure(404, "The console has no such action.")
        if request.method != "POST":
            return _failure(405, "Actions are sent with POST.")
        try:
            answer = await ACTIONS[name](self._console, await request.body())
            if isinstance(answer, AsyncGenerator):
                return _Reply(200, answer, "application/x-ndjson")
            return _Reply(200, msgspec.json.encode(answer))
        except Rejected as rejected:
            return _failure(rejected.status, rejected.body["error"]["message"])
        except PcmcpError as error:
            return _failure(400, str(error))
        except Exception:
            log.exception("The console's action %s failed", name)
            return _failure(500, "The console failed at this. Its terminal has the details.")


async def _stream(chunks: AsyncGenerator[bytes, None], send: Send) -> None:
    """One that fails is left unfinished, so that the page does not take a part for the whole."""
    async with contextlib.aclosing(chunks):
        async for chunk in chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


def _failure(status: int, message: str) -> _Reply:
    return _Reply(status, msgspec.json.encode({"error": message}))
