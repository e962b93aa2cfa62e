"""A small legacy server: echo_server.py TOOLS.json CALLS.jsonl. An argument `reply` sets the text of the answer."""

import json
import sys
from pathlib import Path

tools, calls = map(Path, sys.argv[1:3])


def call(params):
    received = {"tool": params["name"], "arguments": params.get("arguments", {})}
    with calls.open("a") as log:
        log.write(json.dumps(received) + "\n")
    return {"content": [{"type": "text", "text": received["arguments"].get("reply", json.dumps(received))}]}


METHODS = {
    "initialize": lambda _: {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "echo", "version": "1"},
    },
    "tools/list": lambda _: {"tools": json.loads(tools.read_text())},
    "tools/call": call,
}

for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" in message and "method" in message:
        if handler := METHODS.get(message["method"]):
            body = {"result": handler(message.get("params"))}
        else:
            body = {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
