"""The other end of a built-in's `Worker`: a stdio server whose methods are jobs."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, get_type_hints

import msgspec

from pcmcp.errors import RpcError
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import ANONYMOUS, Caller, Listener, Requester
from pcmcp.wire.stdio import serve_stdio
from pcmcp.wire.valve import Valve

Job = Callable[[Any], Awaitable[Any]]
"""Takes one argument, `order`, which is decoded to its annotated type."""


async def serve_jobs(jobs: Mapping[str, Job], expected: type[Exception]) -> None:
    """The message of an `expected` error goes back to the gateway. Any other error is logged."""
    await serve_stdio(_Jobs(jobs, expected), ANONYMOUS, Valve())


class _Jobs:
    def __init__(self, jobs: Mapping[str, Job], expected: type[Exception]) -> None:
        self._jobs = {name: (job, get_type_hints(job)["order"]) for name, job in jobs.items()}
        self._expected = expected

    async def serve(self, method: str, params: Json, requester: Requester) -> Result:
        if method not in self._jobs:
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"There is no job {method}.")
        job, kind = self._jobs[method]
        try:
            return {"answer": await job(msgspec.convert(params["order"], kind))}
        except self._expected as error:
            raise RpcError(jsonrpc.REFUSED, str(error)) from None

    # A worker has none of the rest of a Service.

    async def instructions(self, requester: Requester) -> None: ...
    def input_schema(self, caller: Caller, tool: str) -> None: ...
    def attach(self, listener: Listener) -> None: ...
    def detach(self, listener: Listener) -> None: ...
    async def watch(self, listener: Listener, uri: str, requester: Requester) -> None: ...
    def unwatch(self, listener: Listener, uri: str) -> None: ...
    def set_log_level(self, level: str) -> None: ...
    def set_owner(self, owner: Requester) -> None: ...
