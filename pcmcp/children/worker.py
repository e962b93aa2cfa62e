"""A built-in's own process, for work that reads untrusted input or can hang. It has no key, and no way to the store."""

import os
import sys
from functools import partial
from typing import Any, TypeVar

import msgspec

from pcmcp.children.child import Surroundings
from pcmcp.children.supervised import SupervisedChild
from pcmcp.config.model import Command, Policy, Server
from pcmcp.errors import Refusal
from pcmcp.tasks import Tasks
from pcmcp.wire.jsonrpc import member
from pcmcp.wire.requester import ANONYMOUS, Requester

T = TypeVar("T")

_HUNG_SECONDS = 100


class Worker:
    def __init__(self, origin: str, surroundings: Surroundings, module: str, *variables: str) -> None:
        """`module` calls `serve_jobs`. It inherits what any child does, and `variables`."""
        env = {name: os.environ[name] for name in ("PYTHONPATH", *variables) if name in os.environ}
        # -P: a module in the working folder, which an agent may be able to write, must not shadow ours.
        launch = Command(sys.executable, ("-P", "-m", module), env, protocol="legacy")
        self._new_child = partial(SupervisedChild, origin, Server(launch, Policy(timeout=_HUNG_SECONDS)), surroundings)
        self._child: SupervisedChild | None = None
        self._closing = Tasks()

    async def run(self, job: str, order: Any, answer: type[T]) -> T:
        """Raises the job's own RpcError, or a Refusal. The answer has been scrubbed of secrets."""
        child = self._child = self._child or self._new_child()
        try:
            result = await child.request(job, {"order": msgspec.to_builtins(order)}, Requester(ANONYMOUS))
        except Refusal as refusal:
            if refusal.code == "timeout" and self._child is child:
                self._child = None
                self._closing.spawn(child.close())
            raise
        return msgspec.convert(member(result, "answer"), answer)

    async def aclose(self) -> None:
        if self._child:
            self._closing.spawn(self._child.close())
        await self._closing.wait()
