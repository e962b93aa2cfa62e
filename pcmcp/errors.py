"""Three errors, sorted by who can put them right.

PcmcpError   the operator: a bad config, key or store. Commands print it and exit.
Refusal      the agent: a call that did not run, or did not finish. It becomes a tool result.
RpcError     a peer: a JSON-RPC error, ours or relayed.
"""

from typing import Any, Literal

RefusalCode = Literal[
    "tool_not_found",
    "invalid_arguments",
    "approval_required",
    "denied",
    "kill_switch",
    "quarantined",
    "child_unavailable",
    "timeout",
    "too_large",
]


class PcmcpError(Exception):
    """Something that the operator must fix. The message names the cause and the fix."""


class Refusal(Exception):
    """Why a call has no result. The message says what to do next."""

    admitted = False
    """Whether the call had passed the gate, and so may have run."""

    def __init__(self, code: RefusalCode, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def body(self) -> dict[str, Any]:
        return {"error": self.code, "message": self.message, **self.details}


class RpcError(Exception):
    """A JSON-RPC error object. Members beyond `code` and `message` are kept as they came."""

    def __init__(self, code: int, message: str, /, **members: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.members = members

    def body(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.members}
