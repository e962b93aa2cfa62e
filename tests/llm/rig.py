"""A model provider on loopback that follows a script, and a bridge in front of it."""

import contextlib
import json
import queue
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.site import serving

DONE = "[DONE]"
CUT = object()
"""Drops the connection."""
HANG = object()
"""Sends nothing more, until the client hangs up."""
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


def function(name, *required, **properties):
    properties = {key: {"type": kind} for key, kind in properties.items()}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"type": "function", "function": {"name": name, "description": f"Does {name}.", "parameters": parameters}}


PING = function("ping", "host", host="string", count="integer")
ASK = [{"role": "user", "content": "Is db-1 up?"}]


def hermes(tool, /, **arguments):
    return f"<tool_call>{json.dumps({'name': tool, 'arguments': arguments})}</tool_call>"


def delta(finish=None, **fields):
    return {"model": "served", "choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def piece(index=None, id=None, name=None, arguments=None, **more):
    given = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}, **more}
    return delta(tool_calls=[{key: value for key, value in given.items() if value is not None}])


def ending(finish="stop"):
    return [delta(finish), {"choices": [], "usage": USAGE}, DONE]


def says(text, finish="stop", size=5):
    pieces = [delta(content=text[at : at + size]) for at in range(0, len(text), size)]
    return [delta(role="assistant", content=""), *pieces, *ending(finish)]


def calls(tool, /, **arguments):
    return [piece(0, f"call_{tool}", tool, json.dumps(arguments)), *ending("tool_calls")]


class Plain(NamedTuple):
    """An answer that is not a stream."""

    status: int
    body: object
    headers: dict = {}  # noqa: RUF012


def fails(status, message="It failed.", **headers):
    return Plain(status, {"error": {"message": message}}, {k.replace("_", "-"): v for k, v in headers.items()})


class Seen(NamedTuple):
    path: str
    headers: dict
    body: dict
    connection: int


class Provider:
    """Each request takes the next answer of the script, and the last is repeated.

    An answer is a `Plain`, a list of events, or a function from the body to one of those.
    An event is JSON, text for a `data` line, raw bytes, `CUT`, `HANG`, or a `threading.Event` to wait for.
    """

    def __init__(self, *script):
        self.play(*script)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def play(self, *script):
        self._script, self.seen, self.hang_ups = list(script), [], queue.Queue()
        return self

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def last(self):
        return self.seen[-1].body

    def answer(self, seen):
        self.seen.append(seen)
        answer = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        return answer(seen.body) if callable(answer) else answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        provider = self.server.provider
        hang_ups = provider.hang_ups
        answer = provider.answer(Seen(self.path, headers, body, self.client_address[1]))
        if isinstance(answer, Plain):
            data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
            self._begin(
                answer.status, {"content-type": "application/json", "content-length": len(data)} | answer.headers
            )
            return self.wfile.write(data)
        self._begin(200, {"content-type": "text/event-stream; charset=utf-8", "transfer-encoding": "chunked"})
        for event in answer:
            if event is CUT or event is HANG:
                self.close_connection = True
                if event is HANG:
                    with contextlib.suppress(ConnectionError):
                        self.connection.recv(1)
                    hang_ups.put(True)
                return None
            if isinstance(event, threading.Event):
                event.wait(30)
            else:
                data = event if isinstance(event, bytes) else _framed(event)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        return self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


def _framed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


@contextlib.contextmanager
def nobody():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@contextlib.contextmanager
def bridge(log, *options, env=None):
    """Yields its URL."""
    with serving(log, "bridge", *options, env=env) as (url, process):
        yield url
    assert process.returncode == 0
