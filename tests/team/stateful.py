"""A legacy server that remembers a note, says which process it is, and can be slow."""

import json
import os
import sys
import threading
import time
from pathlib import Path

notes, writing = [], threading.Lock()
TOOLS = [{"name": "note", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}]


def say(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(request_id, params):
    arguments, meta = params.get("arguments", {}), params.get("_meta", {})
    if gate := arguments.get("wait_for"):
        Path(f"{gate}.{arguments['text']}").touch()
        while not Path(gate).exists():
            time.sleep(0.01)
    if "progressToken" in meta:
        progress = {"progressToken": meta["progressToken"], "progress": 1, "message": arguments.get("text", "")}
        say(method="notifications/progress", params=progress)
    notes.extend(filter(None, [arguments.get("text")]))
    answer = {"notes": notes, "pid": os.getpid(), "traceparent": meta.get("traceparent")}
    say(id=request_id, result={"content": [{"type": "text", "text": json.dumps(answer)}]})


for line in sys.stdin:
    match json.loads(line):
        case {"method": "initialize", "id": request_id}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "stateful", "version": "1"}}
            say(id=request_id, result={"protocolVersion": "2025-06-18", **about})
        case {"method": "tools/list", "id": request_id}:
            say(id=request_id, result={"tools": TOOLS})
        case {"method": "tools/call", "id": request_id, "params": params}:
            threading.Thread(target=call, args=(request_id, params), daemon=True).start()
        case {"method": _, "id": request_id}:
            say(id=request_id, error={"code": -32601, "message": "Method not found"})
