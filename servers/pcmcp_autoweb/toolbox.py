"""Which of the sites' tools each caller has. No I/O."""

from collections import ChainMap
from collections.abc import Iterator, Mapping

from msgspec import structs

from pcmcp.catalog.manifests import ToolRule
from pcmcp.wire.jsonrpc import Json
from pcmcp_autoweb.model import Seen, Site
from pcmcp_autoweb.offering import Tool, form_tools, tools_of


class Toolbox:
    def __init__(self) -> None:
        self._tools: dict[str | None, dict[str, Tool]] = {None: {}}
        """By caller and name. The common ones are under None."""
        self._made: dict[tuple[str, str | None], tuple[object, list[Tool]]] = {}

    def fill(
        self, sites: Mapping[str, Site], forms: Mapping[str, list[Seen]], own: Mapping[tuple[str, str], list[Seen]]
    ) -> None:
        """Only what has changed is made again, since any caller's visit brings every gateway here."""
        common = [((name, None), forms.get(name, [])) for name in sites]
        before, self._made, self._tools, names = self._made, {}, {None: {}}, tuple(sites)
        for (name, caller), seen in (*common, *own.items()):
            made_from, kept = (sites[name], seen, names), before.get((name, caller))
            if kept is None or kept[0] != made_from:
                make = tools_of if caller is None else form_tools
                kept = made_from, list(make(sites[name], seen, names))
            self._made[name, caller] = kept
            self._tools.setdefault(caller, {}).update((tool.definition["name"], tool) for tool in kept[1])

    def of(self, caller: str | None) -> Mapping[str, Tool]:
        """By name. For None, the common ones."""
        return ChainMap(self._tools.get(caller, {}), self._tools[None])

    def listing(self) -> Iterator[tuple[Json, ToolRule]]:
        """A caller's copy of a common form is left out if only its hidden fields differ."""
        for caller, tools in self._tools.items():
            for name, tool in tools.items():
                twin = self._tools[None].get(name)
                if caller is None:
                    yield tool.definition, tool.rule
                elif not twin or (twin.definition, twin.rule) != (tool.definition, tool.rule):
                    yield tool.definition | {"name": f"{name}@{caller}"}, structs.replace(tool.rule, callers=(caller,))
