"""The gateway, for a Python program."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pcmcp.catalog.names import INVOKE
from pcmcp.children.descriptor import ChildDescriptor
from pcmcp.children.inline import text_result
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.runtime import Options, Runtime
from pcmcp.text import as_name
from pcmcp.wire import jsonrpc
from pcmcp.wire.requester import Caller, Requester

PathLike = str | os.PathLike[str]


class Gateway:
    """The same catalog, gate and audit trail as `pcmcp serve`. Use it with `async with`."""

    def __init__(
        self,
        config: PathLike | None = None,
        *,
        home: PathLike | None = None,
        caller: str = "local",
        children: Iterable[ChildDescriptor] = (),
        workspace: PathLike | None = None,
        unattended: bool = False,
    ) -> None:
        try:
            self._caller = Caller(as_name(caller))
        except ValueError as error:
            raise PcmcpError(f"Invalid caller: {error}.") from None
        self._options = Options(_path(config), _path(home), _path(workspace), unattended, tuple(children))
        self._exits = contextlib.AsyncExitStack()
        self._runtime: Runtime | None = None

    async def __aenter__(self) -> Self:
        if self._runtime:
            raise PcmcpError("This Gateway is already open.")
        self._runtime = await self._exits.enter_async_context(Runtime.open(self._options))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._runtime = None
        await self._exits.aclose()

    async def tools(self) -> list[dict[str, Any]]:
        """The tools, as a host would list them."""
        listed = await self._serve("tools/list", {})
        tools: list[dict[str, Any]] = jsonrpc.copied(listed["tools"])
        return tools

    async def invoke(self, name: str, args: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call a tool and return its MCP result. A refusal, or a child's protocol error, is a result with `isError`."""
        try:
            call = _as_sent({"name": name, "args": dict(args) if isinstance(args, Mapping) else args})
            return jsonrpc.plain(await self._serve("tools/call", {"name": INVOKE, "arguments": call}))
        except (Refusal, RpcError) as error:
            return {**text_result(jsonrpc.encode(error.body()).decode()), "isError": True}

    async def _serve(self, method: str, params: jsonrpc.Json) -> jsonrpc.Result:
        if self._runtime is None:
            raise PcmcpError("This Gateway is not open. Use it as `async with Gateway() as gateway:`.")
        store = self._runtime.vault.store
        result = await self._runtime.service.serve(method, params, Requester(self._caller))
        with contextlib.suppress(PcmcpError):  # the program may now block the loop, and with it the outcome's timer
            await store.flush()
        return result


def _as_sent(call: jsonrpc.Json) -> Any:
    """A copy in JSON's own types, so that the gate sees what the child will, and the program cannot change it after."""
    try:
        return json.loads(json.dumps(call, ensure_ascii=False, allow_nan=False).encode().decode())
    except (TypeError, ValueError, RecursionError) as error:
        raise Refusal("invalid_arguments", f"The call cannot be written as JSON: {error}.") from error


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)
