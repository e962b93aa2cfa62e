"""A legacy server that misbehaves to order: unruly_server.py FOLDER.

FOLDER/plan.json, read at each use, says what it lists and how it starts. What it does with a call is chosen by the
arguments, whatever the tool. Its starts and calls are noted in FOLDER/events.jsonl.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

folder = Path(sys.argv[1])
writing = threading.Lock()


def plan():
    return json.loads((folder / "plan.json").read_text())


def note(**event):
    with (folder / "events.jsonl").open("a") as events:
        events.write(json.dumps(event) + "\n")


def write(line):
    with writing:
        sys.stdout.buffer.write(line.encode("utf-8", "surrogateescape") + b"\n")
        sys.stdout.buffer.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def send_text(request_id, result):
    write(f'{{"jsonrpc":"2.0","id":{request_id},"result":{result}}}')


def fork_worker(daemon):
    """Returns the id of a process that ignores SIGTERM and keeps our pipes open."""
    told, tell = os.pipe()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if daemon:
            os.setsid()
            if os.fork():
                os._exit(0)
        os.write(tell, b"%d" % os.getpid())
        time.sleep(60)
        os._exit(0)
    return int(os.read(told, 20))


def act(params, wanted):
    sys.stderr.write(wanted.get("stderr", "") * wanted.get("times", 1))
    sys.stderr.flush()
    if "print" in wanted:
        write("\n".join([wanted["print"]] * wanted.get("times", 1)))
    if "exit" in wanted:
        os._exit(wanted["exit"])
    if wanted.get("announce"):
        send(method="notifications/tools/list_changed")
    for step in range(wanted.get("steps", 0)):
        time.sleep(0.1)
        send(method="notifications/progress", params={**params["_meta"], "progress": step})
    for _ in range(wanted.get("megabytes_of_logs", 0)):
        send(method="notifications/message", params={"level": "error", "data": "x" * 2**20})
    time.sleep(wanted.get("sleep", 0))


def call(request_id, params):
    global calls
    calls += 1
    wanted = params.get("arguments", {})
    answer = {"origin": folder.name, "tool": params["name"], "pid": os.getpid(), "calls": calls}
    act(params, wanted)
    if "result" in wanted:
        return send_text(request_id, wanted["result"])
    if "fork" in wanted:
        answer["workers"] = [fork_worker(daemon=False), fork_worker(daemon=True)]
    if "env" in wanted:
        answer["env"] = dict(os.environ)
    if "size" in wanted:
        answer["padding"] = "x" * wanted["size"]
    if "echo" in wanted:
        answer["echo"] = wanted["echo"]
    if wanted.get("then") == "close stdin":
        os.close(0)
    send(id=request_id, result={"content": [{"type": "text", "text": json.dumps(answer)}]})
    if wanted.get("then") == "exit":
        os._exit(0)
    if "then" in wanted:
        time.sleep(60)


def list_tools(request_id, params):
    now = plan()
    time.sleep(now.get("list_delay", 0))
    if "tools_text" in now:
        return send_text(request_id, f'{{"tools":{now["tools_text"]}}}')
    if now.get("list_fails"):
        return send(id=request_id, error={"code": -32603, "message": "not yet"})
    cursor = {"stuck": "same", "endless": params.get("cursor", "") + "x"}.get(now.get("cursor"))
    send(id=request_id, result={"tools": now["tools"], **({"nextCursor": cursor} if cursor else {})})


def serve(request_id, method, params):
    if method == "initialize":
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {"listChanged": True}, "prompts": {}}}
        send(id=request_id, result={**hello, "instructions": plan().get("instructions")})
    elif method == "tools/list":
        list_tools(request_id, params)
    elif method == "prompts/list":
        send(id=request_id, result={"prompts": [{"name": folder.name}]})
    elif method == "tools/call":
        note(call=params["name"])
        if params.get("arguments", {}).get("aside"):
            threading.Thread(target=call, args=(request_id, params), daemon=True).start()
        else:
            call(request_id, params)
    elif method != "server/discover" or "probe" not in start:
        send(id=request_id, error={"code": -32601, "message": "Method not found"})
    elif start["probe"] == "exit":
        sys.exit("unknown method")
    elif start["probe"] == "hang":
        time.sleep(60)


calls, start = 0, plan()
note(start=os.getpid())
if "banner" in start:
    write(start["banner"])
if "crash" in start:
    sys.exit(start["crash"])
time.sleep(start.get("delay", 0))
if start.get("mute"):
    sys.stdin.buffer.read()
for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" in message and "method" in message:
        serve(message["id"], message["method"], message.get("params", {}))
    elif message.get("method") == "notifications/cancelled":
        note(cancelled=message["params"]["requestId"])
if start.get("linger"):
    time.sleep(60)
