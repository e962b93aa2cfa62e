"""A scripted server that speaks exactly one era over one transport, and shares no code with the gateway.

Usage: fidelity_child.py OPTIONS_JSON. Everything it receives goes to the `journal` file. Over HTTP it prints its port.
"""

import itertools
import json
import os
import queue
import select
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OPTIONS = json.loads(sys.argv[1])
NAME, MODERN = OPTIONS["name"], OPTIONS["era"] == "modern"
SCHEME = NAME.replace("_", "-")
KEY = "io.modelcontextprotocol/"
LEVELS = ["debug", "info", "notice", "warning", "error"]
ODD = {"x-unknown": {"kept": [1, None, 2.5]}, "_meta": {"example.com/mark": NAME}}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}
PAGE = 3

journal = Path(OPTIONS["journal"]).open("ab", buffering=0)  # noqa: SIM115
peers = {}
question_ids = itertools.count(1000)
meeting = threading.Barrier(4)


def note(entry):
    journal.write(json.dumps(entry).encode() + b"\n")


def encode(message):
    return message if isinstance(message, bytes) else json.dumps(message, ensure_ascii=False).encode()


class Failure(Exception):
    pass


class Peer:
    """One client."""

    def __init__(self, send):
        self.send = send
        self.ready = MODERN
        self.level = "info"
        self.watched = set()
        self.listens = {}
        self.running = {}
        self.questions = {}

    def receive(self, message, send):
        note(message)
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self.questions.pop(message["id"]).put(message)
        elif "id" in message:
            call = self.running[message["id"]] = Call(self, message, send)
            threading.Thread(target=call.run, daemon=True).start()
            return call
        elif method == "notifications/cancelled" and params["requestId"] in self.running:
            self.running[params["requestId"]].cancelled.set()
        elif method == "notifications/initialized":
            self.ready = True

    def announce(self, method, params, wanted):
        if not MODERN and (wanted or params["uri"] in self.watched):
            self.send({"jsonrpc": "2.0", "method": method, "params": params})
        for call, agreed in list(self.listens.items()):
            if agreed.get(wanted) if wanted else params["uri"] in agreed.get("resourceSubscriptions", []):
                call.notify(method, {**params, "_meta": {KEY + "subscriptionId": call.id}})


class Call:
    def __init__(self, peer, message, send):
        self.peer, self.send = peer, send
        self.id, self.method, self.params = message["id"], message["method"], message.get("params", {})
        self.meta, self.arguments = self.params.get("_meta", {}), self.params.get("arguments", {})
        self.cancelled, self.done = threading.Event(), threading.Event()

    def run(self):
        try:
            if (result := self.result()) is not None:
                self.send({"jsonrpc": "2.0", "id": self.id, "result": result})
        except Failure as failure:
            self.send({"jsonrpc": "2.0", "id": self.id, "error": failure.args[0]})
        self.done.set()

    def result(self):
        if self.method == "server/discover" and OPTIONS.get("on_probe"):
            return os._exit(1) if OPTIONS["on_probe"] == "exit" else None
        if self.method not in METHODS:
            raise Failure({"code": -32601, "message": "Method not found"})
        if (KEY + "protocolVersion" in self.meta) != MODERN or self.peer.ready == (self.method == "initialize"):
            raise Failure({"code": -32600, "message": "Wrong era, or a handshake out of order"})
        result = METHODS[self.method](self)
        if MODERN and result is not None:
            cached = self.method.endswith(("/list", "/read", "/discover")) and "resultType" not in result
            meta = {**result.get("_meta", {}), KEY + "serverInfo": {"name": NAME, "version": "1"}}
            hints = {"ttlMs": 5000, "cacheScope": "public"} if cached else {}
            return {"resultType": "complete", **hints, **result, "_meta": meta}
        return result

    def notify(self, method, params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def asking(self, questions, then):
        """Put the questions one after another, in this era's way, and return `then(answers)`."""
        if not MODERN:
            return then([self.ask(question) for question in questions])
        answers = json.loads(self.params.get("requestState", "[]"))
        answers += self.params.get("inputResponses", {}).values()
        if len(answers) == len(questions):
            return then(answers)
        question = questions[len(answers)]
        if (needed := question["method"].partition("/")[0]) not in self.meta[KEY + "clientCapabilities"]:
            raise Failure({"code": -32021, "message": "Missing", "data": {"requiredCapabilities": {needed: {}}}})
        return {"resultType": "input_required", "inputRequests": {"q": question}, "requestState": json.dumps(answers)}

    def ask(self, question):
        question_id, answer = next(question_ids), queue.Queue()
        self.peer.questions[question_id] = answer
        self.send({"jsonrpc": "2.0", "id": question_id, **question})
        response = answer.get()
        return response.get("result", response.get("error"))


def said(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


# Tools


def echo(call):
    return said({"from": NAME, "pid": os.getpid(), "params": call.params})


def answer(call):
    if "error" in call.arguments:
        raise Failure(call.arguments["error"])
    return call.arguments["result"]


def spell(call):
    """Answers with a result of exactly these bytes, given in hex."""
    call.send(b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (encode(call.id), bytes.fromhex(call.arguments["hex"])))


def large(call):
    return {"content": [{"type": "text", "text": "é" * call.arguments["length"]}]}


def progress(call):
    for step in (1, 2, 3) if "progressToken" in call.meta else ():
        report = {"progress": step, "total": 3, "message": f"step {step}", **ODD}
        call.notify("notifications/progress", {"progressToken": call.meta["progressToken"], **report})
    return said("done")


def log(call):
    threshold = call.meta.get(KEY + "logLevel") if MODERN else call.peer.level
    for level in LEVELS[LEVELS.index(threshold) :] if threshold else ():
        call.notify("notifications/message", {"level": level, "logger": NAME, "data": {"at": level}, **ODD})
    return said("done")


def wait(call):
    call.cancelled.wait()
    note({"cancelled": call.id})


def meet(call):
    """Answers once four such calls are running."""
    meeting.wait(20)
    return said(call.arguments)


def ask(call):
    return call.asking(call.arguments["questions"], said)


def ask_next(call):
    """Over stdio, asks its question in the same write as the result of a later `release`."""
    result, send = releases.get(), call.send
    call.send = lambda question: send(encode(result) + b"\n" + encode(question))
    given = call.ask(call.arguments["question"])
    call.send = send
    return said(given)


def release(call):
    releases.put({"jsonrpc": "2.0", "id": call.id, "result": said("released")})


def sign_in(call):
    """Refuses each link once, until it has been opened."""
    if call.arguments["url"] in signed_in:
        return said("signed in")
    signed_in.add(call.arguments["url"])
    link = {"mode": "url", "url": call.arguments["url"], "message": "Sign in", "elicitationId": "e1"}
    raise Failure({"code": -32042, "message": "Sign in first", "data": {"elicitations": [link]}})


def touch(call):
    for peer in list(peers.values()):
        peer.announce("notifications/resources/updated", {"uri": call.arguments["uri"], "x-unknown": 1}, None)
    return said("done")


def end_streams(_):
    for peer in list(peers.values()):
        for stream in list(peer.listens):
            stream.cancelled.set()
    return said("done")


def grow(call):
    kind, name = call.arguments["kind"], call.arguments["name"]
    LISTS[kind].append(tool(name) if kind == "tools" else resource(f"{SCHEME}://{name}") | {"name": name})
    for peer in list(peers.values()):
        peer.announce(f"notifications/{kind}/list_changed", {}, f"{kind}ListChanged")
    return said("done")


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "x-unknown": 1}
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True, "x-unknown": 1}, **ODD}


def resource(uri):
    return {"uri": uri, "name": uri, **ODD}


signed_in, releases = set(), queue.Queue()
TOOLS = {f.__name__: f for f in (echo, answer, spell, large, progress, log, wait, meet, ask, sign_in, touch, grow)}
TOOLS |= {f.__name__: f for f in (ask_next, release, end_streams)}
LISTS = {
    "tools": [
        *map(tool, TOOLS),
        tool("routed", region={"type": "string", "x-mcp-header": "Region"}),
        tool("write") | {"annotations": {}},
    ],
    "prompts": [{"name": name, "arguments": [{"name": "who"}], **ODD} for name in ("shared", f"{NAME}_own")],
    "resources": [resource(uri) for uri in ("shared://readme", *(f"{SCHEME}://note/{n}" for n in range(4)))],
    "resourceTemplates": [
        {"uriTemplate": f"{scheme}://item/{{id}}", "name": "item", **ODD} for scheme in ("shared", SCHEME)
    ],
}


# Methods


def paged(key):
    def page(call):
        start = int(call.params.get("cursor", 0))
        end = start + PAGE
        more = {"nextCursor": str(PAGE if OPTIONS.get("stuck") else end)} if end < len(LISTS[key]) else {}
        return {key: LISTS[key][start:end], **more}

    return page


def read(call):
    uri = call.params["uri"]
    if "missing" in uri:
        raise Failure({"code": -32602 if MODERN else -32002, "message": "Resource not found", "data": {"uri": uri}})
    return call.asking(
        [{"method": "roots/list", "params": {}}] if "asking" in uri else [],
        lambda answers: {"contents": [{"uri": uri, "text": json.dumps([NAME, uri, *answers]), **ODD}], **ODD},
    )


def get_prompt(call):
    def prompt(answers):
        text = json.dumps([NAME, call.params["name"], call.arguments, *answers])
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}, **ODD}], **ODD}

    return call.asking([{"method": "roots/list", "params": {}}] if call.arguments.get("who") == "?" else [], prompt)


def complete(call):
    reference = call.params["ref"]
    values = [NAME, reference.get("name") or reference["uri"], call.params["argument"]["value"]]
    return {"completion": {"values": values, "hasMore": True, **ODD}, **ODD}


def listen(call):
    agreed = call.peer.listens[call] = call.params["notifications"]
    acknowledgement = {"notifications": agreed, "_meta": {KEY + "subscriptionId": call.id}}
    call.notify("notifications/subscriptions/acknowledged", acknowledgement)
    call.cancelled.wait()
    del call.peer.listens[call]
    for uri in agreed.get("resourceSubscriptions", []):
        note({"unwatched": uri})


def unsubscribe(call):
    call.peer.watched.discard(call.params["uri"])
    note({"unwatched": call.params["uri"]})
    return {}


GREETING = {"capabilities": CAPABILITIES, "instructions": f"Use {NAME} with care."}
METHODS = {
    "tools/list": paged("tools"),
    "prompts/list": paged("prompts"),
    "resources/list": paged("resources"),
    "resources/templates/list": paged("resourceTemplates"),
    "tools/call": lambda call: TOOLS.get(call.params["name"], echo)(call),
    "resources/read": read,
    "prompts/get": get_prompt,
    "completion/complete": complete,
}
if MODERN:
    METHODS["server/discover"] = lambda _: {"supportedVersions": ["2026-07-28"], **GREETING}
    METHODS["subscriptions/listen"] = listen
else:
    METHODS |= {
        "initialize": lambda _: {
            "protocolVersion": "2025-11-25",
            "serverInfo": {"name": NAME, "version": "1"},
            **GREETING,
        },
        "logging/setLevel": lambda call: setattr(call.peer, "level", call.params["level"]) or {},
        "resources/subscribe": lambda call: call.peer.watched.add(call.params["uri"]) or {},
        "resources/unsubscribe": unsubscribe,
    }


# Transports


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def parse_request(self):
        if not super().parse_request():
            return False
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        token = OPTIONS.get("token_file") and Path(OPTIONS["token_file"]).read_text()
        if token and self.headers.get("authorization") != f"Bearer {token}":
            self.reply(401, {"www-authenticate": "Bearer"})
            return False
        return True

    def reply(self, status, headers=()):
        self.send_response(status)
        for header in dict(headers).items():
            self.send_header(*header)
        self.end_headers()

    def stream(self, mail, ended=lambda: False, headers=()):
        """Whether it reached the end before the client hung up."""
        self.reply(200, {"content-type": "text/event-stream", **dict(headers)})
        while not (ended() and mail.empty()):
            try:
                item = mail.get(timeout=0.02)
                self.wfile.write(item.encode() if isinstance(item, str) else b"data: %b\n\n" % encode(item))
            except queue.Empty:
                if select.select([self.connection], [], [], 0)[0]:
                    return False
            except OSError:
                return False
        return True

    def new_peer(self):
        mail, session = queue.Queue(), uuid.uuid4().hex
        peers[session] = Peer(mail.put)
        peers[session].mail = mail
        return session


class Streamable(Handler):
    def do_GET(self):
        if peer := self.peer():
            self.stream(peer.mail)

    def do_DELETE(self):
        self.reply(200 if peers.pop(self.headers.get("mcp-session-id"), None) else 404)

    def do_POST(self):
        message, mail = json.loads(self.body), queue.Queue()
        note({"headers": {name.lower(): value for name, value in self.headers.items()}, "of": message.get("id")})
        session = self.new_peer() if MODERN or message.get("method") == "initialize" else None
        if not (peer := peers.get(session) or self.peer()):
            return
        if call := peer.receive(message, mail.put):
            ended = self.stream(mail, call.done.is_set, {} if MODERN or not session else {"mcp-session-id": session})
            if MODERN and not ended:
                call.cancelled.set()
        else:
            self.reply(202)
        if MODERN:
            del peers[session]

    def peer(self):
        session = self.headers.get("mcp-session-id")
        return peers.get(session) or self.reply(404 if session else 400)


class Sse(Handler):
    def do_GET(self):
        session = self.new_peer()
        peers[session].mail.put(f"event: endpoint\ndata: /messages?{session}\n\n")
        self.stream(peers[session].mail)
        del peers[session]

    def do_POST(self):
        if peer := peers.get(self.path.partition("?")[2]):
            peer.receive(json.loads(self.body), peer.send)
        self.reply(202 if peer else 404)


def serve_stdio():
    def send(message):
        with writing:
            sys.stdout.buffer.write(encode(message) + b"\n")
            sys.stdout.buffer.flush()

    writing = threading.Lock()
    peer = peers["stdio"] = Peer(send)
    for line in sys.stdin.buffer:
        peer.receive(json.loads(line), send)


def serve_http():
    ThreadingHTTPServer.request_queue_size = 64
    handler = Sse if OPTIONS["transport"] == "sse" else Streamable
    server = ThreadingHTTPServer(("127.0.0.1", OPTIONS.get("port", 0)), handler)
    print(server.server_port, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()  # so that it ends with the test that started it


(serve_stdio if OPTIONS["transport"] == "stdio" else serve_http)()
os._exit(0)
