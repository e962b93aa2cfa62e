"""One child's tools, as the gateway serves them. No I/O."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import structs

from pcmcp.catalog.effects import Profile, classify, lookup
from pcmcp.catalog.manifests import Manifest
from pcmcp.catalog.pins import Drift, Pins, drift
from pcmcp.catalog.schemas import host_safe
from pcmcp.catalog.validation import compile_check
from pcmcp.config.model import Policy, Tier
from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json

_NAME_LENGTH = 512


@dataclass(frozen=True, eq=False)
class Entry:
    origin: str
    name: str
    definition: Json
    """The approved one, as the child wrote it."""
    served: Json
    """The same, repaired for hosts."""
    policy: Policy
    manifest: Manifest
    pins: Pins
    drift: Drift = "none"

    @property
    def id(self) -> str:
        return f"{self.origin}:{self.name}"

    @property
    def wanted(self) -> str:
        return self.policy.rename.get(self.name, self.name)

    @property
    def tier(self) -> Tier:
        return lookup(self.policy.tiers, self.name) or "summoned"

    @property
    def is_new(self) -> bool:
        return self.name in self.pins.added or (self.pins.settled and self.name not in self.pins.tools)

    # Most tools are never called, so these two wait until one is.

    @cached_property
    def profile(self) -> Profile:
        profile = classify(self.definition, self.policy, self.manifest, believe_read_hint=not self.is_new)
        relabelled = self.name in self.pins.relabelled and profile.basis == "hint"
        return structs.replace(profile, effect="write") if relabelled else profile

    @cached_property
    def check(self) -> Callable[[Json], str | None]:
        return compile_check(self.definition.get("inputSchema"))


@dataclass
class Shelf:
    entries: dict[str, Entry] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def by_name(tools: Iterable[Any]) -> dict[str, Json]:
    """The tools that can be told apart. Of two with one name, the first."""
    named: dict[str, Json] = {}
    for tool in tools:
        if isinstance(tool, dict) and isinstance(name := tool.get("name"), str) and 0 < len(name) <= _NAME_LENGTH:
            named.setdefault(name, tool)
    return named


def shelve(origin: str, tools: list[Any], policy: Policy, manifest: Manifest, pins: Pins, before: Shelf) -> Shelf:
    """`before` is the child's last shelf, whose repairs are kept for the tools that have not changed."""
    shelf, named = Shelf(), by_name(tools)
    if unnamed := len(tools) - len(named):
        shelf.problems.append(
            f"{unnamed} of its tools were left out, for a missing, overlong or repeated name, or too deep a definition"
        )
    for name, offered in named.items():
        approved = pins.tools.get(name, offered)
        old = before.entries.get(name)
        try:
            served = old.served if old and old.definition == approved else host_safe(approved)
        except ValueError as error:
            shelf.problems.append(f"its tool {clipped(name, 80)} was left out: {error}")
        else:
            shelf.entries[name] = Entry(
                origin, name, approved, served, policy, manifest, pins, drift(approved, offered)
            )
    return shelf
