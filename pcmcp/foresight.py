"""What the gate would say to a call that comes later, so that a routine need not stop halfway."""

import glob
from collections import Counter
from collections.abc import Callable, Collection

from pcmcp.config.model import GrantTerms, Scope
from pcmcp.errors import Refusal
from pcmcp.gate.asking import Asker
from pcmcp.gate.call import Call
from pcmcp.gate.desk import Desk
from pcmcp.gate.gate import Gate, Hold
from pcmcp.gate.needs import Cover
from pcmcp.resolving import Resolver
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Caller, Requester

_GRANT_SECONDS = 3600


class Foresight:
    def __init__(self, resolver: Resolver, gate: Gate, asker: Asker, desk: Callable[[Caller], Desk]) -> None:
        self._resolver = resolver
        self._gate = gate
        self._asker = asker
        self._desk = desk

    async def check(
        self,
        name: str,
        args: Json,
        requester: Requester,
        unknown: Collection[str] = (),
        promised: Counter[str] | None = None,
    ) -> None:
        call, promised = Call.nested(requester.caller, name, args), Counter() if promised is None else promised
        try:
            cover = await (self._check_standing if unknown else self._check_exactly)(call, requester, promised)
        except Refusal as refusal:
            await self._gate.records.refused(call, refusal)
            raise
        promised.update(cover.spends)

    async def _check_exactly(self, call: Call, requester: Requester, promised: Counter[str]) -> Cover:
        while True:
            await self._resolver.resolve(call, requester)
            verdict = await self._gate.foresee(call, promised)
            if not isinstance(verdict, Hold):
                return verdict if isinstance(verdict, Cover) else Cover()  # an approval spends no grant
            if not (verdict.new and await self._asker.ask(verdict.new, requester)):
                raise self._gate.refusal_for(call, verdict)

    async def _check_standing(self, call: Call, requester: Requester, promised: Counter[str]) -> Cover:
        """No approval can be for arguments that nobody knows yet, so what is lacking is asked for as a grant."""
        await self._resolver.identify(call, requester)
        cover = await self._gate.standing_cover(call, promised)
        if not (lacking := list(cover.unmet)):
            return cover
        tool = call.resolved.id
        terms = GrantTerms(lacking[0], scope=Scope(tool=glob.escape(tool)), ttl=_GRANT_SECONDS)
        asked = await self._desk(call.caller).request_grant(terms, f"a routine will call {tool}")
        if asked["state"] == "denied":
            raise Refusal("denied", f"The person has just denied {lacking[0]} for {tool}. Ask them what they want.")
        message = (
            f"{tool} needs {lacking[0]}, and no grant has a use left for it. "
            f"Ask the person to run this in a terminal: {asked['command']}\nThen repeat the call."
        )
        raise Refusal("approval_required", message, approval_id=asked["approval_id"], command=asked["command"])
