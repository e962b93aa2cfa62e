"""Loads the built-in children. Each is a manifest, whose `entry` makes its tools from a narrow context."""

import logging
import pkgutil
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

from msgspec import structs

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.effects import lookup
from pcmcp.catalog.manifests import Manifest, ToolRule, builtin_manifests
from pcmcp.children.child import Surroundings
from pcmcp.children.inline import InlineChild
from pcmcp.children.worker import Worker
from pcmcp.config.fields import Field
from pcmcp.config.model import Policy, Tier
from pcmcp.gate.call import Witnessed
from pcmcp.gate.desk import Desk
from pcmcp.locker import Locker
from pcmcp.presentation import Presentation
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import Caller, Requester

log = logging.getLogger(__name__)


class Invoke(Protocol):
    async def __call__(self, name: str, args: Json, requester: Requester, run: str | None = None) -> Result:
        """Calls any tool through the gate. Its record names the call that it is part of, and `run`.

        Raises a Refusal, or the child's RpcError. The result's members are raw, for `jsonrpc.plain`. With a modern
        requester, a child may answer that it needs input: see `eras.needs_input`.
        """


class Foresee(Protocol):
    async def __call__(
        self,
        name: str,
        args: Json,
        requester: Requester,
        unknown: Collection[str] = (),
        promised: Counter[str] | None = None,
    ) -> None:
        """Raises the Refusal that a call would meet now, and spends nothing.

        An approval that it asks for is used by the call itself. While any argument is `unknown`, it looks only for
        standing authority, and lets a destructive call pass, to be held in its turn. `promised` counts the uses of
        each grant that earlier calls will take, and this call's are added to it.
        """


@dataclass(frozen=True)
class Context:
    """All that a built-in is handed. Nothing here loosens the gate."""

    desk: Callable[[Caller], Desk]
    catalog: Callable[[Requester], Awaitable[Catalog]]
    catalog_with: Callable[[Collection[str], Requester], Awaitable[Catalog]]
    """It waits only for the servers that could have the tools of these names."""
    invoke: Invoke
    foresee: Foresee
    presentation: Presentation
    locker: Locker
    worker: Callable[..., Worker]
    """Takes a module, and the names of further variables that it needs."""
    catch_up: Callable[[], Awaitable[None]]
    """Returns once this gateway has applied what the built-in has changed in its locker."""
    cache: Path
    """A folder for what can be made again."""
    config_path: Path
    """The file may not exist."""
    llm: Field | None
    """Its `llm` section, as it stood when this gateway started."""
    gateway: str
    """This gateway's id."""
    gateways: Callable[[], Awaitable[Container[str]]]
    """The ids of those that are running on this store."""


class Builtin:
    tools: Sequence[Mapping[str, Any]]
    rules: Mapping[str, ToolRule] = {}
    """What its manifest would say of the tools that it makes as it runs."""
    subjects: tuple[str, ...] = ()
    policy: Policy = Policy()
    """What the config says of it now."""
    borrows: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """By origin, the other built-ins' tools that it cannot do without. They are served with it when it runs alone."""

    async def invoke(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        """An MCP tool result, or its text. The call has passed the gate, and `args` fit the tool's schema."""
        raise NotImplementedError

    def unwrap(self, name: str, args: Json) -> tuple[str, Json] | None:
        """If this tool only calls another of its tools: that call, which the gate then judges in its place.

        It is also shown each name that is in no list, which it may claim in the same way.
        """
        return None

    async def complete(self, name: str, args: Json, requester: Requester) -> Json:
        """The arguments with the defaults that the gate must see. No authority is checked yet: reveal nothing."""
        return args

    def witness(self, call: Witnessed) -> None:
        """Any child has answered a call, whose caller is waiting for this to return."""

    async def reload(self) -> None:
        """Its locker may have changed. If its tools have, it sets `tools` to a new object."""

    def status(self) -> str | None:
        """A line for `pcmcp status`."""
        return None

    def activity(self) -> str | None:
        """What replaces that line while this gateway runs. It is asked for several times a second."""
        return None

    async def reminder(self) -> str | None:
        """A line for `pcmcp status`, if something in its locker is waiting for the operator."""
        return None

    async def aclose(self) -> None:
        pass


def define_tool(
    name: str, description: str, properties: Json, *required: str, closed: bool = True, **hints: bool
) -> Json:
    """A `closed` tool refuses arguments that it does not know. `hints` are its annotations."""
    schema: Json = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(required)
    if closed:
        schema["additionalProperties"] = False
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def borrowed_by(origin: str, switched_on: Mapping[str, Policy]) -> dict[str, Policy]:
    """The policies under which those that lend to a built-in offer the tools that it borrows, and do nothing else."""
    policies = {}
    for lender, tools in pkgutil.resolve_name(str(builtin_manifests()[origin].entry)).borrows.items():
        if policy := switched_on.get(lender):
            tiers: dict[str, Tier] = {tool: lookup(policy.tiers, tool) or "summoned" for tool in tools}
            policies[lender] = structs.replace(policy, tiers=tiers | {"*": "archived"}, record=False)
    return policies


class Builtins:
    """Each is made when it is first switched on, and keeps its state through edits to the config."""

    def __init__(self, context_for: Callable[[str], Context], surroundings: Surroundings) -> None:
        self.loaded: dict[str, Builtin] = {}
        self._witnesses: list[Builtin] = []
        self._context_for = context_for
        self._surroundings = surroundings

    async def children(self, switched_on: Mapping[str, Policy]) -> list[InlineChild]:
        manifests = {origin: known for origin, known in builtin_manifests().items() if origin in switched_on}
        for origin, manifest in manifests.items():
            if origin not in self.loaded:
                builtin: Builtin = pkgutil.resolve_name(str(manifest.entry))(self._context_for(origin))
                builtin.policy = switched_on[origin]
                await builtin.reload()
                self.loaded[origin] = builtin
            self.loaded[origin].policy = switched_on[origin]
        self._witnesses = [
            builtin
            for origin, builtin in self.loaded.items()
            if origin in manifests and builtin.policy.record and type(builtin).witness is not Builtin.witness
        ]
        return [self._child(manifest, switched_on[origin]) for origin, manifest in manifests.items()]

    async def reload(self) -> bool:
        """Whether any has new tools."""
        before = [builtin.tools for builtin in self.loaded.values()]
        for builtin in self.loaded.values():
            await builtin.reload()
        return any(builtin.tools is not tools for builtin, tools in zip(self.loaded.values(), before, strict=True))

    def witness(self, call: Witnessed) -> None:
        for builtin in self._witnesses:
            try:
                builtin.witness(call)
            except Exception:  # the call has run, so its caller must still get the result
                log.exception("A call was not witnessed")

    def activity(self) -> dict[str, str]:
        return {origin: line for origin, builtin in self.loaded.items() if (line := builtin.activity())}

    async def aclose(self) -> None:
        for builtin in self.loaded.values():
            await builtin.aclose()

    def _child(self, manifest: Manifest, policy: Policy) -> InlineChild:
        builtin = self.loaded[manifest.name]
        manifest = structs.replace(manifest, tools={**builtin.rules, **manifest.tools}, subjects=builtin.subjects)
        child = InlineChild(manifest.name, policy, manifest, builtin.tools, builtin.invoke, self._surroundings)
        child.unwrap, child.complete = builtin.unwrap, builtin.complete
        return child
