"""The vault's tools. None of them grants, approves, loosens or reveals anything."""

import json
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from pcmcp.builtin import Builtin, Context, define_tool
from pcmcp.config.model import GrantTerms, Scope
from pcmcp.config.units import parse_duration, parse_rate
from pcmcp.errors import Refusal
from pcmcp.gate.desk import Desk
from pcmcp.vault.audit.reading import Query
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester


class _Tool(NamedTuple):
    run: Callable[[Desk, Json], Awaitable[Any]]
    description: str
    properties: Json
    required: Sequence[str] = ()
    read_only: bool = True


def _text(description: str) -> Json:
    return {"type": "string", "minLength": 1, "maxLength": 500, "description": description}


async def _request_grant(desk: Desk, args: Json) -> Any:
    terms = GrantTerms(
        args["capability"],
        scope=Scope(tool=args.get("tool")),
        uses=int(args["uses"]) if "uses" in args else None,
        ttl=parse_duration(args["ttl"]) if "ttl" in args else None,
        rate=parse_rate(args["rate"]) if "rate" in args else None,
    )
    return await desk.request_grant(terms, args.get("reason", "(no reason given)"))


async def _revoke(desk: Desk, args: Json) -> Any:
    await desk.revoke(args["grant_id"])
    return {"revoked": args["grant_id"]}


async def _query_audit(desk: Desk, args: Json) -> Any:
    since = time.time() - parse_duration(args["since"]) if "since" in args else None
    return await desk.calls(Query(args.get("tool"), args.get("status"), since=since, limit=int(args.get("limit", 20))))


_TOOLS = {
    "vault_list_secrets": _Tool(
        lambda desk, _: desk.secrets(),
        "List the stored secrets (saved passwords, keys and other credentials) by name, and the arguments in which "
        "you may send each as ${secret:NAME}. For a missing one, send that anyway: the refusal says how to store it.",
        {},
    ),
    "vault_list_grants": _Tool(lambda desk, _: desk.grants(), "List your grants and what is left of each.", {}),
    "vault_request_grant": _Tool(
        _request_grant,
        "Ask the person for a standing grant: one permission for a whole job, in place of an approval for each call. "
        "Pass on the `command` in the answer; only they can approve it.",
        {
            "capability": _text("Such as ORIGIN.write."),
            "reason": _text("Why you need it."),
            "tool": _text("Only for tools that match this origin:name glob."),
            "uses": {"type": "integer", "minimum": 1, "maximum": 10**9},
            "ttl": _text("Such as 1h."),
            "rate": _text("Such as 10/h."),
        },
        ["capability"],
        read_only=False,
    ),
    "vault_check_approval": _Tool(
        lambda desk, args: desk.approval(args["approval_id"]),
        "See whether an approval is pending, approved, denied, used or expired.",
        {"approval_id": _text("From a refusal, or from vault_request_grant.")},
        ["approval_id"],
    ),
    "vault_revoke_grant": _Tool(
        _revoke,
        "Give up one of your grants.",
        {"grant_id": _text("From vault_list_grants.")},
        ["grant_id"],
        read_only=False,
    ),
    "vault_query_audit": _Tool(
        _query_audit,
        "List your earlier calls from the audit log, newest first.",
        {
            "tool": _text("A name or glob."),
            "status": _text("ok, error, cancelled, unknown or a refusal code."),
            "since": _text("How far back, such as 2h."),
            "limit": {"type": "integer", "minimum": 1, "maximum": 200, "default": 20},
        },
    ),
}


def _definition(name: str, tool: _Tool) -> Json:
    hints = {"readOnlyHint": tool.read_only, "destructiveHint": False, "openWorldHint": False}
    return define_tool(name, tool.description, tool.properties, *tool.required, **hints)


class VaultChild(Builtin):
    tools = tuple(_definition(name, tool) for name, tool in _TOOLS.items())

    def __init__(self, context: Context) -> None:
        self._desk = context.desk

    async def invoke(self, name: str, args: Json, requester: Requester) -> str:
        try:
            return json.dumps(await _TOOLS[name].run(self._desk(requester.caller), args), ensure_ascii=False)
        except ValueError as error:
            schema = _definition(name, _TOOLS[name])["inputSchema"]
            raise Refusal("invalid_arguments", str(error), schema=schema) from None
