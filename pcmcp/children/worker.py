"""A built-in's own process, for work that reads untrusted input or can hang. It has no key, and no way to the store."""

import os
import sys
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

import msgspec

from pcmcp.children.child import Surroundings
from pcmcp.children.supervised import SupervisedChild
from pcmcp.config.model import Command, Policy, Server
from pcmcp.errors import Refusal, RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire.jsonrpc import encode
from pcmcp.wire.requester import ANONYMOUS, Requester

T = TypeVar("T")

_HUNG_SECONDS = 100


class Answer(NamedTuple, Generic[T]):
    scrubbed: T
    verbatim: T
    """It may hold secrets, so it is only for what goes sealed into a locker and then back where it came from."""


class _Verbatim:
    """Surroundings that leave a child's messages as they came. Its log is still scrubbed."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings

    def __getattr__(self, name: str) -> Any:
        return getattr(self._surroundings, name)

    def scrub_json(self, data: bytes) -> bytes:
        return data

    def notified(self, *_: object) -> None:
        """A worker has nothing to tell the hosts."""


class Worker:
    def __init__(self, origin: str, surroundings: Surroundings, module: str, *variables: str) -> None:
        """`module` calls `serve_jobs`. It inherits what any child does, and `variables`."""
        env = {name: os.environ[name] for name in ("PYTHONPATH", *variables) if name in os.environ}
        # -P: a module in the working folder, which an agent may be able to write, must not shadow ours.
        launch = Command(sys.executable, ("-P", "-m", module), env, protocol="legacy")
        server = Server(launch, Policy(timeout=_HUNG_SECONDS))
        self._new_child = partial(SupervisedChild, origin, server, cast(Surroundings, _Verbatim(surroundings)))
        self._surroundings = surroundings
        self._child: SupervisedChild | None = None
        self._closing = Tasks()

    async def run(self, job: str, order: Any, answer: type[T]) -> Answer[T]:
        """Raises the job's own RpcError, or a Refusal."""
        child = self._child = self._child or self._new_child()
        try:
            result = await child.request(job, {"order": msgspec.to_builtins(order)}, Requester(ANONYMOUS))
        except RpcError as error:
            raise RpcError(error.code, self._surroundings.scrub_text(error.message)) from None
        except Refusal as refusal:
            if refusal.code == "timeout" and self._child is child:
                self._child = None
                self._closing.spawn(child.close())
            raise
        data = encode(result["answer"])
        verbatim, scrubbed = msgspec.json.decode(data, type=answer), self._surroundings.scrub_json(data)
        return Answer(verbatim if scrubbed is data else msgspec.json.decode(scrubbed, type=answer), verbatim)

    async def aclose(self) -> None:
        if self._child:
            self._closing.spawn(self._child.close())
        await self._closing.wait()
