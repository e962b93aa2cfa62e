"""A web server on loopback that records what it is sent.

with WebServer() as server:
    server.routes["/"] = "<h1>Hello</h1>"
    server.routes["/login"] = lambda request: redirect("/", status=303)
    ...
    assert server.last("/login").body == b"name=ada"
"""

import ssl
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from pcmcp_net.messages import Reach


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)


@dataclass
class Reply:
    body: str | bytes | Iterable[bytes] = b""
    """An iterable is sent piece by piece, and ended by hanging up."""
    status: int = 200
    headers: dict[str, str | list[str]] = field(default_factory=dict)
    content_type: str = "text/html; charset=utf-8"


Route = Reply | str | Callable[[Request], Reply | str]


def redirect(location, status=302, headers=None):
    return Reply(status=status, headers={"Location": location, **(headers or {})})


def reach_of(*servers):
    return Reach(frozenset(server.origin for server in servers))


class WebServer:
    def __init__(self, routes=None, *, tls: ssl.SSLContext | None = None):
        self.routes: dict[str, Route] = dict(routes or {})
        """By path. `*` answers any other."""
        self.requests: list[Request] = []
        self.connections = 0
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._server.server_port
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, target="/"):
        return self.origin + target

    def last(self, path):
        return [request for request in self.requests if request.path == path][-1]

    def answer(self, request):
        self.requests.append(request)
        route = self.routes.get(request.path, self.routes.get("*", Reply("Not found", 404)))
        reply = route(request) if callable(route) else route
        return Reply(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def server_bind(self):
        """Without the base class's reverse look-up, which can take seconds."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.owner.connections += 1
        with suppress(OSError):  # Clients under test hang up on purpose.
            super().handle()

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.owner.answer(Request(self.command, self.requestline.split()[1], headers, body))
        content = reply.body.encode() if isinstance(reply.body, str) else reply.body
        is_whole = isinstance(content, bytes)
        framing = {"Content-Length": str(len(content))} if is_whole else {"Connection": "close"}
        self.send_response(reply.status)
        for name, values in {"Content-Type": reply.content_type, **framing, **reply.headers}.items():
            for value in [values] if isinstance(values, str) else values:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            for piece in [content] if is_whole else content:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass
