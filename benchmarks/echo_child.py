"""The child behind every gateway measured: echo_child.py TOOL_COUNT. It costs as little as Python can."""

import json
import sys

_SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string", "description": "What to send back."}, "count": {"type": "integer"}},
    "required": ["text"],
}
_NAMES = ["echo", "rows", "save", *(f"lookup_{number}" for number in range(int(sys.argv[1]) - 3))]
_TOOLS = [
    {
        "name": name,
        "description": f"The {name} tool.",
        "inputSchema": _SCHEMA,
        "annotations": {"readOnlyHint": name != "save"},
    }
    for name in _NAMES
]
_ROWS = [
    {
        "id": number,
        "name": f"item {number}",
        "price": number * 0.25,
        "tags": ["new", "small"],
        "in_stock": number % 2 == 0,
    }
    for number in range(11_000)
]
_ANSWERS = {
    "initialize": json.dumps(
        {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
    ),
    "ping": "{}",
    "tools/list": json.dumps({"tools": _TOOLS}),
}
_MEGABYTE_OF_ROWS = json.dumps({"content": [{"type": "text", "text": "rows"}], "structuredContent": {"rows": _ROWS}})

for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" not in message or "method" not in message:
        continue
    if message["method"] != "tools/call":
        result = _ANSWERS.get(message["method"])
    elif message["params"]["name"] == "rows":
        result = _MEGABYTE_OF_ROWS
    else:
        result = json.dumps({"content": [{"type": "text", "text": message["params"]["arguments"]["text"]}]})
    body = f'"result":{result}' if result else '"error":{"code":-32601,"message":"Method not found"}'
    sys.stdout.write(f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])},{body}}}\n')
    sys.stdout.flush()
