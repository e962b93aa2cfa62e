"""The two tools that call others. A compact list is sent on every turn, so each word here is paid for."""

from pcmcp.catalog.names import INVOKE, READ
from pcmcp.wire.jsonrpc import Json

_CALL = {"name": {"type": "string"}, "args": {"type": "object"}}

INVOKE_TOOL: Json = {
    "name": INVOKE,
    "description": "Call any tool by name with its args, or an approved call by approval_id.",
    "inputSchema": {"type": "object", "properties": _CALL | {"approval_id": {"type": "string"}}},
    "annotations": {"destructiveHint": True},
}
READ_TOOL: Json = {
    "name": READ,
    "description": "Call a found tool whose effect is read.",
    "inputSchema": {"type": "object", "properties": _CALL, "required": ["name"]},
    "annotations": {"readOnlyHint": True},
}
