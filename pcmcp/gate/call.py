"""A call, from its arrival to its record."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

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
    folders: Sequence[str]
    """Where the child may resolve a relative path."""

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
    spent_authority: bool = False
    """Whether admitting it used up an approval, or a use of a grant."""

    @property
    def resolved(self) -> Target:
        assert self.target is not None
        return self.target

    @property
    def milliseconds(self) -> float:
        return round((time.perf_counter() - self.began) * 1000, 2)
