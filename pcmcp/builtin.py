"""Loads the built-in children. Each is a manifest, whose `entry` makes its tools from a narrow context."""

import pkgutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.manifests import builtin_manifests
from pcmcp.children.child import Surroundings
from pcmcp.children.inline import InlineChild
from pcmcp.config.model import Policy
from pcmcp.gate.desk import Desk
from pcmcp.presentation import Presentation
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Caller, Requester


@dataclass(frozen=True)
class Context:
    """All that a built-in is handed. Nothing here loosens the gate or reveals a secret."""

    desk: Callable[[Caller], Desk]
    catalog: Callable[[Requester], Awaitable[Catalog]]
    presentation: Presentation
    cache: Path
    """A folder for what can be made again."""


class Builtin:
    tools: Sequence[Mapping[str, Any]]

    async def invoke(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        """An MCP tool result, or its text. The call has passed the gate, and `args` fit the tool's schema."""
        raise NotImplementedError

    def status(self) -> str | None:
        """A line for `pcmcp status`."""
        return None

    async def aclose(self) -> None:
        pass


class Builtins:
    """Each is made when it is first switched on, and keeps its state through edits to the config."""

    def __init__(self, context: Context, surroundings: Surroundings) -> None:
        self.loaded: dict[str, Builtin] = {}
        self._context = context
        self._surroundings = surroundings

    def children(self, switched_on: Mapping[str, Policy]) -> list[InlineChild]:
        children = []
        for origin, manifest in builtin_manifests().items() if switched_on else ():
            if origin in switched_on:
                if origin not in self.loaded:
                    self.loaded[origin] = pkgutil.resolve_name(str(manifest.entry))(self._context)
                builtin, policy = self.loaded[origin], switched_on[origin]
                children.append(
                    InlineChild(origin, policy, manifest, builtin.tools, builtin.invoke, self._surroundings)
                )
        return children

    async def aclose(self) -> None:
        for builtin in self.loaded.values():
            await builtin.aclose()
