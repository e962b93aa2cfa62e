"""A child that is a function in this process."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from pcmcp.catalog.manifests import Manifest
from pcmcp.children.child import Child, Listing, Surroundings
from pcmcp.children.descriptor import ChildDescriptor
from pcmcp.config.model import Policy
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import Requester

Invoker = Callable[[str, Json, Requester], Awaitable[Mapping[str, Any] | str]]


class InlineChild(Child):
    def __init__(
        self,
        origin: str,
        policy: Policy,
        manifest: Manifest,
        tools: Sequence[Mapping[str, Any]],
        invoker: Invoker,
        surroundings: Surroundings,
    ) -> None:
        super().__init__(origin, policy, manifest)
        self.listing = Listing(tools=msgspec.to_builtins([dict(tool) for tool in tools]), capabilities={"tools": {}})
        self._invoker = invoker
        self._surroundings = surroundings

    @classmethod
    def described_by(cls, descriptor: ChildDescriptor, surroundings: Surroundings) -> "InlineChild":
        def invoke(name: str, arguments: Json, _: Requester) -> Awaitable[Mapping[str, Any] | str]:
            return descriptor.invoker(name, arguments)

        try:
            keys = ("allow", "requires", "precedence", "effects", "destructive_labels")
            policy = msgspec.convert({key: getattr(descriptor, key) for key in keys}, Policy)
            if not all(isinstance(tool, Mapping) and tool.get("name") for tool in descriptor.tools):
                raise ValueError("each of its `tools` must be a mapping with a `name`")
            child = cls(descriptor.origin, policy, Manifest(), descriptor.tools, invoke, surroundings)
        except (msgspec.ValidationError, TypeError, ValueError) as error:
            raise PcmcpError(f"The descriptor of {descriptor.origin!r} is invalid: {error}.") from error
        child.folders = [Path()]  # its relative paths start wherever this process is at the time
        return child

    async def request(self, method: str, params: Json, requester: Requester) -> Result:
        if method != "tools/call":
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"{self.origin} has only tools.")
        rule = self.manifest.tools.get(params["name"])
        deadline = asyncio.timeout(None if rule and rule.composite else self.policy.timeout)  # each step has its own
        try:
            async with deadline:
                answer = await self._invoker(params["name"], params.get("arguments") or {}, requester)
            data = jsonrpc.encode(text_result(answer) if isinstance(answer, str) else dict(answer))
        except Refusal:
            raise
        except Exception as error:  # noqa: BLE001  a child's fault is its own error result, as it is for any server
            if deadline.expired():
                silence = f"{self.origin} gave no answer in {self.policy.timeout:g} s."
                raise Refusal("timeout", f"{silence} The call may or may not have taken effect.") from None
            data = jsonrpc.encode({**text_result(ascii(error)), "isError": True})
        return msgspec.json.decode(self._surroundings.scrub_json(data), type=dict[str, msgspec.Raw])


def text_result(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}
