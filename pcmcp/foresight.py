"""What the gate would say to a call that comes later, so that a routine need not stop halfway."""

import glob
from collections.abc import Callable, Collection

from pcmcp.config.model import GrantTerms, Scope
from pcmcp.errors import Refusal
from pcmcp.gate.asking import Asker
from pcmcp.gate.call import Call
from pcmcp.gate.desk import Desk
from pcmcp.gate.gate import Gate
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

    async def check(self, name: str, args: Json, requester: Requester, unknown: Collection[str] = ()) -> None:
        call = Call.nested(requester.caller, name, args)
        try:
            await (self._check_standing if unknown else self._check_exactly)(call, requester)
        except Refusal as refusal:
            await self._gate.records.refused(call, refusal)
            raise

    async def _check_exactly(self, call: Call, requester: Requester) -> None:
        while True:
            await self._resolver.resolve(call, requester)
            if not (hold := await self._gate.foresee(call)):
                return
            if not (hold.new and await self._asker.ask(hold.new, requester)):
                raise self._gate.refusal_for(call, hold)

    async def _check_standing(self, call: Call, requester: Requester) -> None:
        """No approval can be for arguments that nobody knows yet, so what is lacking is asked for as a grant."""
        await self._resolver.identify(call, requester)
        if not (lacking := await self._gate.lacking_grants(call)):
            return
        tool = call.resolved.id
        terms = GrantTerms(lacking[0], scope=Scope(tool=glob.escape(tool)), ttl=_GRANT_SECONDS)
        asked = await self._desk(call.caller).request_grant(terms, f"a routine will call {tool}")
        if asked["state"] == "denied":
            raise Refusal("denied", f"The person has just denied {lacking[0]} for {tool}. Ask them what they want.")
        message = (
            f"{tool} needs {lacking[0]}, and no grant covers it. "
            f"Ask the person to run this in a terminal: {asked['command']}\nThen repeat the call."
        )
        raise Refusal("approval_required", message, approval_id=asked["approval_id"], command=asked["command"])
