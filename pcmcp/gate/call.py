"""A call, from its arrival to its record."""

import time
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pcmcp.catalog.effects import Profile
from pcmcp.config.model import Allow, Effect
from pcmcp.vault.audit.chain import Link
from pcmcp.wire.jsonrpc import Json, Result, member
from pcmcp.wire.requester import Caller

ENCLOSING_RECORD: ContextVar[int | None] = ContextVar("enclosing_record", default=None)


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

    @property
    def own_effect(self) -> Effect:
        """Apart from the calls that it makes, which meet the gate themselves."""
        return "read" if self.profile.composite else self.effect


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
    repairs: Sequence[str] = ()
    """What was changed in its name or arguments, without which it would have failed."""
    given: Json | None = None
    """Its arguments before its child completed them."""
    parent: int | None = None
    """The record of the call that made this one."""
    run: str | None = None
    """The run of a macro that it is a step of."""
    status: str = "unknown"
    """As in the audit trail, once it has ended."""

    @classmethod
    def nested(cls, caller: Caller, name: str, arguments: Json, run: str | None = None) -> "Call":
        """One that a built-in makes, as part of whatever it was called for."""
        params = {"name": name, "arguments": arguments}
        return cls(caller, "tools/call", name, params, arguments, parent=ENCLOSING_RECORD.get(), run=run)

    @property
    def resolved(self) -> Target:
        assert self.target is not None
        return self.target

    @property
    def filled_in(self) -> list[str]:
        """The arguments that its child completed, which its caller may have no right to see."""
        given = self.given
        return [] if given is None else [name for name, value in self.arguments.items() if value != given.get(name)]

    @property
    def brings_input(self) -> bool:
        """Whether it claims to answer a child's `input_required`."""
        return "inputResponses" in self.params or "requestState" in self.params

    @property
    def milliseconds(self) -> float:
        return int((time.perf_counter() - self.began) * 100_000) / 100

    def witnessed(self, result: Result | None) -> "Witnessed":
        target, ok = self.resolved, result is not None and member(result, "isError") is not True
        tool = target.id, target.definition, target.profile
        arguments = self.arguments if self.given is None else self.given  # what was completed held only for now
        return Witnessed(self.caller, *tool, target.effect, arguments, result, ok, bool(self.parent))


class Witnessed(NamedTuple):
    """A tool call that reached its child."""

    caller: Caller
    tool: str
    """As `origin:name`."""
    definition: Json
    profile: Profile
    effect: Effect
    arguments: Json
    """Free of secrets: their placeholders are not filled in."""
    result: Result | None
    """Scrubbed, with its members still raw. None if the child gave none."""
    ok: bool
    nested: bool
    """Whether a built-in made it, as part of another call."""
