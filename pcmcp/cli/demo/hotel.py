"""The demo's web site: one login form, on loopback."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs

PASSWORD = "pastel-de-nata-1837"

_FORM = """<title>Hotel</title><form method="post"><label>Guest <input name="guest" required></label>
<label>Password <input name="password" type="password" required></label><button>Log in</button></form>"""
# It is careless with the password, so that the demo can show that being caught.
_WELCOME = f"<title>Hotel</title><p>Room 12 is yours. You logged in with {PASSWORD}."


class _Desk(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._answer(200, _FORM)

    def do_POST(self) -> None:
        fields = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        self._answer(*((200, _WELCOME) if fields.get("password") == [PASSWORD] else (403, _FORM)))

    def log_message(self, *_: object) -> None:
        """The demo's output is its own."""

    def _answer(self, status: int, page: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page.encode())))
        self.end_headers()
        self.wfile.write(page.encode())


@contextlib.contextmanager
def running() -> Iterator[str | None]:
    """Its address, or None in a sandbox that has no loopback."""
    with contextlib.ExitStack() as closing:
        try:
            # Not an HTTPServer, whose reverse look-up of its own name can take seconds.
            server = closing.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Desk))
            port = server.server_address[1]
            socket.create_connection(("127.0.0.1", port), timeout=2).close()
        except OSError:
            url = None
        else:
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            closing.callback(server.shutdown)
            url = f"http://127.0.0.1:{port}/"
        yield url
