"""The gateway's tools, as a model is offered them."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from pcmcp.catalog.names import FIND, INVOKE, READ
from pcmcp.errors import PcmcpError, RpcError
from pcmcp.gate.approvals import Approval
from pcmcp.runtime import Runtime
from pcmcp.text import clipped
from pcmcp.wire import jsonrpc
from pcmcp.wire.requester import Caller, Requester
from pcmcp_llm.chat.agent import Outcome
from pcmcp_llm.messages import Call, Json

RESULT_CHARACTERS = 100_000

Approver = Callable[[Approval], Awaitable[bool]]
"""Puts a held call to the person, records the answer, and says whether it was yes."""


class GatewayTools:
    def __init__(self, runtime: Runtime, caller: Caller, approver: Approver | None) -> None:
        self._runtime = runtime
        self._requester = Requester(caller)
        self._approver = approver
        self._found: dict[str, Json] = {}

    async def instructions(self) -> str:
        return await self._runtime.service.instructions(self._requester) or ""

    async def offered(self) -> tuple[list[Json], list[Json]]:
        listed = await self._runtime.service.serve("tools/list", {}, self._requester)
        # `pcmcp_read` spares a host's own prompts, and there are none here.
        tools = [_function(tool) for tool in jsonrpc.copied(listed["tools"]) if tool["name"] != READ]
        return tools, list(self._found.values())

    async def run(self, call: Call) -> Outcome:
        outcome = await self._invoke({"name": call.name, "args": call.arguments})
        if call.name == FIND:
            self._remember(_as_object(outcome.text).get("tools") or [])
        if self._approver and (approval := await self._held(outcome)):
            if not await self._approver(approval):
                outcome = _refusal("denied", "The person said no. Do not try it again, or in another way.")
            elif approval.request.grant:
                outcome = Outcome("The person has granted it.")
            else:  # by id, so that only the call which the person saw can run
                outcome = await self._invoke({"approval_id": approval.id})
        if cause := self._runtime.gate.kill_switch.cause:
            raise PcmcpError(f"The kill switch is on: {cause}")
        return outcome

    async def _invoke(self, arguments: Json) -> Outcome:
        params = {"name": INVOKE, "arguments": jsonrpc.copied(arguments)}
        try:
            result = jsonrpc.plain(await self._runtime.service.serve("tools/call", params, self._requester))
        except RpcError as error:
            return Outcome(jsonrpc.encode(error.body()).decode(), is_error=True)
        with contextlib.suppress(PcmcpError):  # a question at the terminal may now keep the outcome waiting
            await self._runtime.vault.store.flush()
        return Outcome(clipped(_text_of(result), RESULT_CHARACTERS), result.get("isError") is True)

    async def _held(self, outcome: Outcome) -> Approval | None:
        """Any server can write an id, so the person is shown what the store has under it."""
        if not isinstance(approval_id := _as_object(outcome.text).get("approval_id"), str):
            return None
        approval = await self._runtime.vault.store.read(lambda db: self._runtime.gate.approvals.get(db, approval_id))
        is_ours = approval and approval.state == "pending" and approval.caller == self._requester.caller.name
        return approval if is_ours else None

    def _remember(self, found: list[Json]) -> None:
        """Models call what they have found directly, however they are told to go through the invoker."""
        routes = self._runtime.directory.catalog(self._requester.caller).tools.routes
        for tool in found:
            bare = tool["name"].partition(":")[2]
            owns_bare = bare in routes and routes[bare].id == tool["name"]
            for name in (tool["name"], bare) if owns_bare else (tool["name"],):
                self._found[name] = _function(tool | {"name": name})


def _function(tool: Json) -> Json:
    # OpenAI refuses an object's schema that has no `properties`.
    parameters = {"type": "object", "properties": {}, **(tool.get("inputSchema") or {})}
    function = {"name": tool["name"], "description": tool.get("description") or "", "parameters": parameters}
    return {"type": "function", "function": function}


def _text_of(result: Json) -> str:
    content = result.get("content")
    parts = [_block_text(block) for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    if not parts and "structuredContent" in result:
        parts = [jsonrpc.encode(result["structuredContent"]).decode()]
    return "\n".join(parts) or ("It failed, and gave no reason." if result.get("isError") else "Done, with no output.")


def _block_text(block: Json) -> str:
    inner: Any = block.get("resource") if isinstance(block.get("resource"), dict) else block
    if isinstance(text := inner.get("text"), str):
        return text
    return f"[{block.get('type')}, not shown: {inner.get('uri') or inner.get('mimeType')}]"


def _as_object(text: str) -> Json:
    try:
        return msgspec.json.decode(text, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return {}


def _refusal(code: str, message: str) -> Outcome:
    return Outcome(jsonrpc.encode({"error": code, "message": message}).decode(), is_error=True)
