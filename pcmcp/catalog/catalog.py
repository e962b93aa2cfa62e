"""Everything that one caller can see, merged. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pcmcp.catalog.entries import Entry, Shelf, by_name
from pcmcp.catalog.names import Namespace, merge
from pcmcp.catalog.resources import ResourceMap
from pcmcp.catalog.schemas import host_safe_prompt
from pcmcp.wire.jsonrpc import Json

_CANDIDATES = 5


@dataclass(frozen=True)
class Offer:
    """What one child has."""

    shelf: Shelf
    prompts: list[Any]
    resources: list[Any]
    templates: list[Any]
    instructions: str | None


class Prompt(NamedTuple):
    origin: str
    name: str
    wanted: str
    definition: Json


class Catalog:
    def __init__(self, offers: Mapping[str, Offer]) -> None:
        """`offers` is by origin, in order of precedence."""
        self.offers = offers

    @cached_property
    def tools(self) -> Namespace[Entry]:
        shelved = (entry for offer in self.offers.values() for entry in offer.shelf.entries.values())
        return merge([entry for entry in shelved if entry.tier != "archived"], self.offers.keys(), for_tools=True)

    @cached_property
    def prompts(self) -> Namespace[Prompt]:
        claims = [
            Prompt(origin, name, name, host_safe_prompt(prompt))
            for origin, offer in self.offers.items()
            for name, prompt in by_name(offer.prompts).items()
        ]
        return merge(claims, self.offers.keys(), for_tools=False)

    @cached_property
    def resources(self) -> ResourceMap:
        return ResourceMap(
            {origin: offer.resources for origin, offer in self.offers.items()},
            {origin: offer.templates for origin, offer in self.offers.items()},
        )

    def listed_prompts(self) -> list[Json]:
        return [prompt.definition | {"name": name} for name, prompt in self.prompts.listed.items()]

    def instructions(self) -> str | None:
        said = [f"# {origin}\n\n{offer.instructions}" for origin, offer in self.offers.items() if offer.instructions]
        return "\n\n".join(said) or None

    def candidates(self, name: str) -> Sequence[str]:
        """The tools that a mistaken name most resembles."""
        from rapidfuzz import fuzz, process, utils

        names = {entry.id: entry.wanted for entry in self.tools.listed.values()}
        bare = name[:200].rpartition(":")[2]
        found = process.extract(
            bare, names, scorer=fuzz.WRatio, processor=utils.default_process, limit=_CANDIDATES, score_cutoff=60
        )
        return [entry_id for _, _, entry_id in found]
