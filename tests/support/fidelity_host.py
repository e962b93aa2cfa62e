"""A host that speaks plain JSON in either era over any transport, so that no SDK hides what was sent.

Whatever it receives is checked against the official schema of its protocol version.
"""

import contextlib
import http.client
import itertools
import json
import queue
import socket
import subprocess
import threading
from urllib.parse import urljoin, urlsplit

from mcp_types import methods as schema

from tests.support.site import wait_until

KEY = "io.modelcontextprotocol/"
VERSIONS = {"legacy": "2025-11-25", "modern": "2026-07-28"}
CAPABILITIES = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {"listChanged": True}}
IDENTITY = {"name": "raw-host", "version": "1"}
ANSWERS = {
    "elicitation/create": {"action": "accept", "content": {"name": "Ada"}, "x-unknown": 1},
    "sampling/createMessage": {"role": "assistant", "model": "m", "content": {"type": "text", "text": "4"}, "x-y": 1},
    "roots/list": {"roots": [{"uri": "file:///project", "name": "project", "x-unknown": 1}]},
}
SECONDS = 30


class Host:
    def __init__(self, era):
        self.era, self.version = era, VERSIONS[era]
        self.capabilities = CAPABILITIES
        self.answers = dict(ANSWERS)
        """By method. One that is missing is never answered."""
        self.log_level = None
        self.notices, self.questions, self.faults = [], [], []
        self.unaddressed = queue.Queue()
        self._ids = (f"host-{n}" for n in itertools.count())
        self._responses = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        assert not self.faults

    def greet(self):
        if self.era == "modern":
            self.greeting = self.result("server/discover")
        else:
            hello = {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": IDENTITY}
            self.greeting = self.result("initialize", hello)
            self.notify("notifications/initialized")
        return self

    def notify(self, method, params=None):
        self.send({"jsonrpc": "2.0", "method": method, "params": params or {}})

    def message(self, method, params, request_id):
        if self.era == "modern":
            envelope = {"protocolVersion": self.version, "clientCapabilities": self.capabilities}
            envelope |= {"clientInfo": IDENTITY} | ({"logLevel": self.log_level} if self.log_level else {})
            params = {**params, "_meta": {KEY + key: v for key, v in envelope.items()} | params.get("_meta", {})}
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def begin(self, method, params=None, request_id=None):
        request_id = next(self._ids) if request_id is None else request_id
        self._responses.setdefault(request_id, queue.Queue())
        self.send(self.message(method, params or {}, request_id))
        return request_id

    def response(self, request_id):
        return self._responses.setdefault(request_id, queue.Queue()).get(timeout=SECONDS)

    def was_answered(self, request_id):
        return not self._responses[request_id].empty()

    def cancel(self, request_id):
        self.notify("notifications/cancelled", {"requestId": request_id})

    def request(self, method, params=None):
        """The last response, after any rounds of input."""
        more = {}
        for _ in range(10):
            response = self.response(self.begin(method, (params or {}) | more))
            if "error" in response:
                return response
            schema.validate_server_result(method, self.version, result := response["result"])
            if result.get("resultType") != "input_required":
                return response
            assert self.era == "modern"
            questions = result.get("inputRequests", {})
            self.questions += questions.values()
            more = {"inputResponses": {key: self.answers[asked["method"]] for key, asked in questions.items()}}
            more |= {"requestState": result["requestState"]} if "requestState" in result else {}
        raise AssertionError("the rounds never ended")

    def result(self, method, params=None):
        response = self.request(method, params)
        assert "result" in response, response
        return response["result"]

    def error(self, method, params=None):
        response = self.request(method, params)
        assert "error" in response, response
        return response["error"]

    def call(self, tool, /, **arguments):
        return self.result("tools/call", {"name": tool, "arguments": arguments})

    def said(self, tool, /, **arguments):
        """The JSON in a tool's text."""
        return json.loads(self.call(tool, **arguments)["content"][0]["text"])

    def listed(self, kind):
        method, items, params = "resources/templates/list" if kind == "resourceTemplates" else f"{kind}/list", [], {}
        while "nextCursor" in (page := self.result(method, params)):
            items, params = items + page[kind], {"cursor": page["nextCursor"]}
        return items + page[kind]

    def set_log_level(self, level):
        self.log_level = level
        if self.era == "legacy":
            self.result("logging/setLevel", {"level": level})

    def heard(self, method):
        return [notice.get("params", {}) for notice in self.notices if notice["method"] == f"notifications/{method}"]

    @contextlib.contextmanager
    def listening(self, *uris):
        """For changes to the lists and to these resources."""
        if self.era == "legacy":
            for uri in uris:
                self.result("resources/subscribe", {"uri": uri})
            yield None
            for uri in uris:
                self.result("resources/unsubscribe", {"uri": uri})
            return
        wanted = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}
        wanted |= {"resourceSubscriptions": list(uris)} if uris else {}
        stream = self.begin("subscriptions/listen", {"notifications": wanted})
        acknowledged = {"notifications": wanted, "_meta": {KEY + "subscriptionId": stream}}
        wait_until(lambda: acknowledged in self.heard("subscriptions/acknowledged"))
        yield stream
        self.cancel(stream)

    def _receive(self, data):
        try:
            message = json.loads(data.decode(), parse_constant=self.faults.append)
            if "method" not in message:
                self._responses.get(message["id"], self.unaddressed).put(message)
            elif "id" not in message:
                schema.parse_server_notification(message["method"], self.version, message.get("params"))
                self.notices.append(message)
            else:
                self.questions.append({"method": message["method"], "params": message.get("params", {})})
                if message["method"] in self.answers:
                    self.send({"jsonrpc": "2.0", "id": message["id"], "result": self.answers[message["method"]]})
                schema.parse_server_request(message["method"], self.version, message.get("params"))
        except (ValueError, KeyError) as error:
            self.faults.append((data[:300], error))


class StdioHost(Host):
    def __init__(self, era, argv, **options):
        super().__init__(era)
        self._process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self._writing = threading.Lock()
        self._reader = _in_background(lambda: [self._receive(line) for line in self._process.stdout])

    def send(self, message):
        with self._writing:
            self._process.stdin.write(_encoded(message) + b"\n")
            self._process.stdin.flush()

    def close(self):
        self._process.stdin.close()
        try:
            self._process.wait(SECONDS)
        finally:
            self._process.kill()
        self._reader.join(SECONDS)
        self._process.stdout.close()


class _RemoteHost(Host):
    def __init__(self, era, url, headers=None):
        super().__init__(era)
        self.url, self.headers = url, dict(headers or {})
        self._open = []

    def close(self):
        for stream in self._open:
            _hang_up(stream)

    def _start(self, method, url, headers, body=None):
        connection = _send(method, url, self.headers | headers, body)
        self._open.append(connection.sock)
        return connection

    def _read(self, response):
        with contextlib.suppress(OSError, http.client.HTTPException), response:
            if response.headers.get("content-type") != "text/event-stream":
                return (body := response.read()) and self._receive(body)
            for line in response:
                if line.startswith(b"data: {") and line.endswith(b"\n"):
                    self._receive(line[6:])


class HttpHost(_RemoteHost):
    def __init__(self, *args):
        super().__init__(*args)
        self._streams = {}

    def greet(self):
        super().greet()
        if self.era == "legacy":
            stream = self._start("GET", self.url, {"accept": "text/event-stream"}).getresponse()
            assert stream.status == 200
            _in_background(lambda: self._read(stream))
        return self

    def mirror(self, message):
        headers = {"mcp-protocol-version": self.version}
        if self.era == "modern" and isinstance(message, dict):
            named = message["params"].get("name") or message["params"].get("uri")
            headers |= {"mcp-method": message["method"]} | ({"mcp-name": named} if named else {})
        return headers

    def send(self, message):
        def read():
            with contextlib.suppress(OSError), contextlib.closing(connection):
                response = connection.getresponse()
                if session := response.headers.get("mcp-session-id"):
                    self.headers["mcp-session-id"] = session
                self._read(response)

        connection = self._start("POST", self.url, self.mirror(message), _encoded(message))
        if isinstance(message, dict) and "method" in message and "id" in message:
            self._streams[message["id"]] = connection.sock
            _in_background(read)
        else:
            read()

    def cancel(self, request_id):
        if self.era == "modern":
            _hang_up(self._streams[request_id])
        else:
            super().cancel(request_id)

    def close(self):
        if "mcp-session-id" in self.headers:
            fetch("DELETE", self.url, self.headers)
        super().close()


class SseHost(_RemoteHost):
    def __init__(self, *args):
        super().__init__(*args)
        stream = self._start("GET", self.url, {"accept": "text/event-stream"}).getresponse()
        assert stream.readline() == b"event: endpoint\n"
        self.endpoint = urljoin(self.url, stream.readline().decode().removeprefix("data: ").strip())
        _in_background(lambda: self._read(stream))

    def send(self, message):
        assert fetch("POST", self.endpoint, self.headers, message).status == 202


def fetch(method, url, headers, message=None):
    """One HTTP exchange. The response has a `body`, unless it is a stream."""
    with contextlib.closing(_send(method, url, headers, message and _encoded(message))) as connection:
        connection.sock.settimeout(SECONDS)
        with connection.getresponse() as response:
            response.body = None if response.headers.get("content-type") == "text/event-stream" else response.read()
    return response


def _send(method, url, headers, body):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    usual = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    connection.request(method, parts._replace(scheme="", netloc="").geturl(), body, usual | headers)
    return connection


def _encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def _hang_up(stream):
    with contextlib.suppress(OSError):
        stream.shutdown(socket.SHUT_RDWR)


def _in_background(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
