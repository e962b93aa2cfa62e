"""A call, from its arrival to its record."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pcmcp.catalog.effects import Profile
from pcmcp.config.model import Allow, Effect
from pcmcp.vault.audit.chain import Link
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Caller


@dataclass(slots=True)
class Target:
    """What a call has been resolved to. Nothing about it changes after the gate has seen it."""

    origin: str
    name: str
    """A tool's name, or a method such as `resources/read`."""
    definition: Json
    profile: Profile
    effect: Effect
    allow: Allow
    folders: Sequence[Path]
    """Where the child may resolve a relative path."""
    via: tuple[str, str] | None = None
    """For a gateway among the children: its invoker, and the name to give that."""

    @property
    def id(self) -> str:
        return f"{self.origin}:{self.name}"


@dataclass(slots=True)
class Call:
    caller: Caller
    method: str
    requested: str
    params: Json
    """As the host sent them."""
    arguments: Json
    target: Target | None = None
    approval_id: str | None = None
    """Set when the call was sent as that id alone."""
    began: float = field(default_factory=time.perf_counter)
    intent: Link | None = None
    """Its record, once it has been admitted."""
    cached: bool = False
    """Whether it was answered from the result cache."""
    spent_authority: bool = False
    """Whether admitting it used up an approval, or a use of a grant."""

    @property
    def resolved(self) -> Target:
        assert self.target is not None
        return self.target

    @property
    def brings_input(self) -> bool:
        """Whether it claims to answer a child's `input_required`."""
        return "inputResponses" in self.params or "requestState" in self.params

    @property
    def milliseconds(self) -> float:
        return int((time.perf_counter() - self.began) * 100_000) / 100
