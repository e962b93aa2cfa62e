"""What one caller may see of the vault, and ask of it."""

from dataclasses import replace
from typing import Any

import msgspec

from pcmcp.config.model import GrantTerms
from pcmcp.errors import Refusal
from pcmcp.gate.approvals import Request
from pcmcp.gate.asking import Asker
from pcmcp.gate.gate import Gate
from pcmcp.gate.invariants import only_reads
from pcmcp.gate.taint import taint_of
from pcmcp.store import Db
from pcmcp.vault.audit.reading import Query, search, tools_used
from pcmcp.vault.grants import Grant, in_words
from pcmcp.vault.vault import Vault
from pcmcp.wire.requester import Caller

Row = dict[str, Any]


class Desk:
    def __init__(self, vault: Vault, gate: Gate, asker: Asker, caller: Caller) -> None:
        self._vault = vault
        self._gate = gate
        self._asker = asker
        self._caller = caller

    async def secrets(self) -> list[Row]:
        listed = await self._vault.store.read(self._vault.secrets.listing)
        return [{"name": secret["name"], "bindings": secret["bindings"]} for secret in listed]

    async def grants(self) -> list[Row]:
        return [grant.described() for grant in await self._vault.store.read(self._own_grants)]

    async def request_grant(self, terms: GrantTerms, reason: str) -> Row:
        self._require_name()
        if self._gate.unattended:
            raise Refusal("denied", "Nobody is here to approve a grant (--unattended).")
        approvals, terms = self._gate.approvals, msgspec.structs.replace(terms, caller=self._caller.name)
        digest = approvals.digest("grant", terms)
        asked = {"grant": in_words(terms), "reason": reason}

        def ask(db: Db) -> str:
            live = approvals.live(db, digest)
            if live and live[1] != "approved":
                return live[0]
            if live:  # asked for again, so the grant that it became is no longer enough
                approvals.use(db, live[0])
            reasons = "only a person can grant", *filter(None, [taint_of(db, self._caller.name)])
            request = Request(terms.capability, asked, "write", reasons, "grant", grant=terms)
            self._asker.notify(approval := approvals.ask(db, digest, self._caller.name, request))
            return approval.id

        return await self.approval(await self._vault.store.write(ask))

    async def approval(self, approval_id: str) -> Row:
        approval = await self._vault.store.read(lambda db: self._gate.approvals.get(db, approval_id))
        if approval is None or approval.caller != self._caller.name:
            raise Refusal("denied", "This caller has no such approval.")
        command = {"command": self._vault.home.command("approve", approval.id)} if approval.state == "pending" else {}
        return {"approval_id": approval.id, "state": approval.state, "for": approval.request.tool, **command}

    async def revoke(self, grant_id: str) -> None:
        def revoke(db: Db) -> None:
            if grant_id not in {grant.id for grant in self._own_grants(db)}:
                raise Refusal("denied", "This caller has no such grant. List its grants to see their ids.")
            self._vault.grants.revoke(db, grant_id, self._caller.name)

        self._require_name()
        await self._vault.store.write(revoke)

    async def calls(self, query: Query) -> list[Row]:
        await self._vault.store.flush()
        calls = await self._vault.store.read(lambda db: list(search(db, replace(query, caller=self._caller.name))))
        for call in calls:
            for name in call.pop("filled_in", ()):
                call["arguments"].pop(name, None)
        return calls

    async def tools_used(self, calls: int) -> list[str]:
        """The tools of its latest successful calls, newest first."""
        await self._vault.store.flush()
        return await self._vault.store.read(lambda db: tools_used(db, self._caller.name, calls))

    def _own_grants(self, db: Db) -> list[Grant]:
        caller, configured = self._caller.name, self._gate.configured_grants
        return [grant for grant in self._vault.grants.all(db) if grant.is_for(caller) and grant.holds_under(configured)]

    def _require_name(self) -> None:
        if not self._caller.authenticated:
            raise Refusal("denied", only_reads(self._vault.home))
