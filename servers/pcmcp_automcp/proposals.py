"""The queue of macros that wait for the operator."""

import time
from collections.abc import Collection, Sequence
from functools import partial
from typing import Literal

from msgspec import Struct, structs

from pcmcp.errors import PcmcpError
from pcmcp.locker import Change, Locker
from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.model import LOCAL, Macro, MacroError
from pcmcp_automcp.records import PROPOSALS, Record, amend, decoded, digest, load, shelf

State = Literal["pending", "deferred", "approved", "rejected"]
WAITING: tuple[State, ...] = ("pending", "deferred")

_BY_AGENT = 50


class Evidence(Struct, frozen=True):
    occurrences: int
    sessions: int
    success: float
    score: float
    first_seen: float
    last_seen: float
    examples: list[Json]
    """The parameters' values in the latest occurrences."""


class Finding(Struct, frozen=True):
    macro: Macro
    evidence: Evidence


class Proposal(Record):
    id: str
    caller: str
    macro: Macro
    at: float
    evidence: Evidence | None = None
    """None if an agent wrote it."""
    state: State = "pending"

    @property
    def key(self) -> str:
        return shelf(PROPOSALS, self.caller) + self.id


class Proposals:
    def __init__(self, locker: Locker) -> None:
        self._locker = locker

    async def waiting(self, caller: str | None) -> list[Proposal]:
        """Of one caller, or of all. The pending ones come first, the best attested at their head."""
        keys = await self._locker.keys(PROPOSALS if caller is None else shelf(PROPOSALS, caller))
        found = [await load(self._locker, key, Proposal) for key in keys]
        return sorted(
            (proposal for proposal in found if proposal and proposal.state in WAITING),
            key=lambda it: (it.state != "pending", -it.evidence.occurrences if it.evidence else 0, it.at),
        )

    async def get(self, proposal_id: str) -> Proposal:
        for proposal in await self.waiting(None):
            if proposal.id == proposal_id:
                return proposal
        raise PcmcpError(
            f"No proposal {clipped(proposal_id, 60)!r} is waiting. For ids and names, see: pcmcp macros list"
        )

    async def offer(self, caller: str, macro: Macro) -> Proposal:
        """An agent's own. Its id comes from its steps, so it cannot change while the operator reads it."""
        proposal = _proposal(digest(caller, macro.parameters, macro.steps), caller, macro)
        if sum(waiting.evidence is None for waiting in await self.waiting(caller)) >= _BY_AGENT:
            raise MacroError(f"{_BY_AGENT} of your proposals are waiting already. Ask the person to review them.")
        await self._locker.change({proposal.key: amend(Proposal, lambda old: old or proposal)}, relist=False)
        return await load(self._locker, proposal.key, Proposal) or proposal

    async def revision(self, caller: str, findings: Sequence[Finding], since: float) -> dict[str, Change]:
        """What brings the queue up to date with all that was found in the traces, which go back to `since`."""
        fresh = [_proposal(digest(caller, it.macro.tools), caller, it.macro, it.evidence) for it in findings]
        routines = [found.macro.tools for found in findings]
        outdated = [old for old in await self.waiting(caller) if _is_outdated(old, routines, since)]
        withdrawals = {old.key: amend(Proposal, _withdrawn) for old in outdated}
        return withdrawals | {new.key: amend(Proposal, partial(_renewed, new)) for new in fresh}


def decision(proposal: Proposal, state: State) -> dict[str, Change]:
    """A settled proposal stays, without its evidence, so that it is not made again."""

    def decide(data: bytes | None) -> bytes | None:
        if data is None or decoded(data, Proposal).state not in WAITING:
            raise PcmcpError(f"{proposal.id} has just been settled or withdrawn. See: pcmcp macros list")
        kept = {} if state in WAITING else {"evidence": None, "macro": Macro(name=proposal.macro.name)}
        return amend(Proposal, lambda old: old and structs.replace(old, state=state, **kept))(data)

    return {proposal.key: decide}


def _proposal(identity: str, caller: str, macro: Macro, evidence: Evidence | None = None) -> Proposal:
    """Its constants are its caller's data, so it is for nobody else, unless that caller is the operator."""
    macro = structs.replace(macro, callers=None if caller == LOCAL else [caller])
    return Proposal(f"p-{identity}", caller, macro, time.time(), evidence)


def _renewed(new: Proposal, old: Proposal | None) -> Proposal:
    if old is None:
        return new
    return structs.replace(new, state=old.state, at=old.at) if old.state in WAITING else old


def _withdrawn(old: Proposal | None) -> Proposal | None:
    return None if old and old.state in WAITING else old


def _is_outdated(old: Proposal, routines: Collection[list[str]], since: float) -> bool:
    """Later calls have told against it, or shown it to be a fragment. One whose traces have expired stays."""
    if old.evidence is None or old.macro.tools in routines:
        return False
    fragment = "\0".join(["", *old.macro.tools, ""])
    is_refuted = old.state == "pending" and old.evidence.first_seen >= since
    return is_refuted or any(fragment in "\0".join(["", *tools, ""]) for tools in routines)
