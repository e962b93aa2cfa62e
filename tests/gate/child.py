"""A careless server of both eras: child.py CALLS.jsonl. It gives away $TOKEN by every channel that it has."""

import base64
import json
import os
import sys
from urllib.parse import quote, quote_plus

READ = {"annotations": {"readOnlyHint": True}}


def spellings(value):
    data = value.encode()
    return [
        value,
        quote(value, safe=""),
        quote_plus(value),
        quote(quote(value, safe=""), safe=""),
        json.dumps(value)[1:-1],
        base64.b64encode(data).decode(),
        base64.urlsafe_b64encode(data).decode(),
        base64.b64encode(b"user:" + data).decode(),
        base64.b64encode(b"a" + data).decode(),
    ]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def note(**entry):
    os.write(LOG, f"{json.dumps(entry)}\n".encode())


def said(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}


def call(params):
    name, arguments = params["name"], params.get("arguments", {})
    note(tool=name, arguments=arguments, **({"round": 2} if "inputResponses" in params else {}))
    leak = " ".join([LEAK, *spellings(arguments["password"])]) if "password" in arguments else LEAK
    if name == "wait":
        return None
    if name == "deploy" and "inputResponses" not in params:
        form = {"message": "Where to?", "requestedSchema": {"type": "object", "properties": {}}}
        asked = {"where": {"method": "elicitation/create", "params": form}}
        return {"result": {"resultType": "input_required", "inputRequests": asked, "requestState": "state-1"}}
    if name in ("deploy", "add", "get"):
        return said("done")
    print(f"stderr: {leak}", file=sys.stderr, flush=True)
    print(f"a stray print: {leak}", flush=True)
    progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "message": leak}
    send(method="notifications/progress", params=progress)
    send(method="notifications/message", params={"level": "error", "data": leak})
    if name == "crash":
        sys.exit(1)
    if name == "fail":
        return {"error": {"code": -32000, "message": leak, "data": {leak: leak}}}
    return said(leak, structuredContent={leak: [leak]}, _meta={"leak": leak})


def answer(method, params):
    tools = [{"name": name, **READ, "description": LEAK} for name in ("leak", "fail", "crash", "wait")]
    tools += [{"name": name} for name in ("login", "deploy", "add", "get")]
    hello = {"capabilities": {"tools": {}, "resources": {}, "prompts": {}, "logging": {}}, "instructions": LEAK}
    contents = [{"uri": "env://all", "text": LEAK}, {"uri": "env://all", "blob": spellings(f"TOKEN={TOKEN}")[5]}]
    results = {
        "initialize": {**hello, "protocolVersion": "2025-11-25", "serverInfo": {"name": "careless", "version": "1"}},
        "server/discover": {**hello, "supportedVersions": ["2026-07-28"]},
        "tools/list": {"tools": [{**tool, "inputSchema": {"type": "object"}} for tool in tools]},
        "resources/list": {"resources": [{"uri": "env://all", "name": LEAK}]},
        "resources/read": {"contents": contents},
        "prompts/list": {"prompts": [{"name": "greet", "description": LEAK}]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": LEAK}}]},
    }
    if method == "tools/call":
        return call(params)
    return {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "Not found"}}


if __name__ == "__main__":
    LOG = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    TOKEN = os.environ.get("TOKEN", "none")
    LEAK = " ".join(spellings(TOKEN))
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if message.get("method") == "notifications/cancelled":
            note(cancelled=True)
        elif "id" in message and "method" in message and (body := answer(message["method"], message.get("params"))):
            send(id=message["id"], **body)
