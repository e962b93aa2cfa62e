"""Decides whether a call runs. Its verdict, the authority that it spends and its record are one commit."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcmcp import limits
from pcmcp.children.memory import pins_of
from pcmcp.config.model import Config, GrantTerms
from pcmcp.errors import PcmcpError, Refusal
from pcmcp.gate import invariants, needs, toggles
from pcmcp.gate.approvals import Approval, Approvals, Request
from pcmcp.gate.call import Call
from pcmcp.gate.detect.arguments import Arguments
from pcmcp.gate.detect.injection import injected_instructions
from pcmcp.gate.detect.own_files import OwnFiles
from pcmcp.gate.kill_switch import KillSwitch
from pcmcp.gate.records import Records
from pcmcp.gate.taint import holds_url, taint, taint_of
from pcmcp.store import Db
from pcmcp.vault.audit.chain import Ending, Link
from pcmcp.vault.vault import Vault
from pcmcp.wire.jsonrpc import Json

log = logging.getLogger(__name__)

_MOMENT_MILLISECONDS = 1


@dataclass(frozen=True)
class Hold:
    approval_id: str
    reasons: list[str]
    new: Approval | None = None
    """Set only for the call that made the request, so that the person is asked once."""


class Gate:
    def __init__(self, vault: Vault, *, unattended: bool) -> None:
        self.kill_switch = KillSwitch(vault.home)
        self.approvals = Approvals(vault)
        self.records = Records(vault)
        self._vault = vault
        self.unattended = unattended
        self._own_files = OwnFiles([vault.home.path])
        self.configured_grants: dict[str, GrantTerms] = {}

    async def configure(self, config: Config, own_files: Iterable[Path]) -> None:
        self._own_files = OwnFiles([self._vault.home.path, *own_files, *config.files])
        self.configured_grants = named = self._vault.grants.named(config.grants)
        if named:
            await self._vault.store.write(lambda db: self._vault.grants.adopt(db, named))

    async def admit(self, call: Call) -> Json | Hold:
        """The arguments to send, with secrets filled in, once the call is on record. Anything else refuses it."""
        try:
            seen = self._evidence(call)
            reasons = invariants.examine(seen)
            secrets = sorted({name for _, name in seen.placeholders}) if seen.placeholders else []
            record = self.records.of_admitted(call)
            durable = call.resolved.own_effect != "read"
            write = self._vault.store.write if self.kill_switch.in_flight > 1 else self._vault.store.write_alone
            hold = await write(lambda db: self._decide(db, seen, reasons, secrets, record), durable=durable)
            return hold or (seen.secrets.filled(call.arguments) if secrets else call.arguments)
        except Exception as error:
            if (intent := call.intent) and isinstance(error, PcmcpError):  # it may be saved, and only the answer lost
                self._vault.store.defer_item(self._vault.chain.conclude, Ending(intent, call.caller.name, "denied"))
            call.intent = None
            if isinstance(error, Refusal | PcmcpError):
                raise
            log.exception("A guard failed")
            raise Refusal(
                "denied", "PCMCP failed while checking this call, so it did not run. Its log has the details."
            ) from error

    async def foresee(self, call: Call, promised: Counter[str]) -> str | needs.Cover | Hold:
        """What `admit` would say now. It spends nothing, and an approval that it asks for is left for the call."""
        seen = self._evidence(call)
        reasons = invariants.examine(seen)

        def decide(db: Db) -> str | needs.Cover | Hold:
            lacking = needs.needs_of(call.resolved)
            return self._authority(db, call, lacking, self._all_reasons(db, seen, reasons), promised)

        return await self._vault.store.write(decide)

    async def standing_cover(self, call: Call, promised: Counter[str]) -> needs.Cover:
        """What grants could cover, whatever the arguments turn out to be. A destructive call needs no grant."""
        wanted = [] if call.resolved.effect == "destructive" else needs.needs_of(call.resolved)
        return await self._vault.store.read(
            lambda db: needs.find_cover(
                db, self._vault.grants, call, wanted, self.configured_grants, any_arguments=True, promised=promised
            )
        )

    def refusal_for(self, call: Call, hold: Hold) -> Refusal:
        command = self._vault.home.command("approve", hold.approval_id)
        by_id = f', or call pcmcp_invoke with {{"approval_id": "{hold.approval_id}"}}'
        message = (
            f"{call.resolved.id} needs the person's approval: {'; '.join(hold.reasons)}. "
            f"Ask them to run this in a terminal: {command}\n"
            f"Then repeat the call{by_id if call.method == 'tools/call' and not call.parent else ''}."
        )
        return Refusal("approval_required", message, approval_id=hold.approval_id, command=command)

    async def observe(self, call: Call, answer: bytes) -> None:
        """Look at what a call brought back, before its caller does."""
        target, intent = call.resolved, call.intent
        if intent and target.profile.untrusted and (sign := injected_instructions(answer)):
            await self._vault.store.write(
                lambda db: taint(db, self._vault.chain, call.caller.name, target.id, intent.id, sign)
            )

    async def await_next_round(self, call: Call, state: Any) -> None:
        """The child wants input. The call comes again with it, and that is not a second call to approve or pay for."""
        row = self._digest(call, state), time.time() + limits.INPUT_SECONDS

        def remember(db: Db) -> None:
            db.execute("DELETE FROM rounds WHERE digest = ? OR until < ?", (row[0], time.time()))
            db.execute("INSERT INTO rounds VALUES (?, ?)", row)

        if call.spent_authority:
            await self._vault.store.write(remember, durable=False)

    def _evidence(self, call: Call) -> invariants.Evidence:
        arguments = Arguments(call.arguments)
        placeholders = [] if call.resolved.profile.composite else invariants.placeholders_in(arguments)
        return invariants.Evidence(
            call, arguments, placeholders, self._vault.unsealed, self._own_files, self._vault.home
        )

    def _decide(
        self, db: Db, seen: invariants.Evidence, reasons: list[str], secrets: list[str], record: Callable[..., Link]
    ) -> Hold | None:
        call = seen.call
        target, caller = call.resolved, call.caller.name
        call.intent = None  # this may be a second run, after the first was rolled back
        if call.milliseconds > _MOMENT_MILLISECONDS:  # else it was checked as the call arrived
            self.kill_switch.check()
        if call.caller.rate:
            needs.take_from_rate(db, caller, *call.caller.rate)
        reasons = self._all_reasons(db, seen, reasons)

        spent: Json = {}
        if (lacking := needs.needs_of(target)) or reasons or call.approval_id:
            found = None if self._continues_a_round(db, call) else self._authority(db, call, lacking, reasons)
            if isinstance(found, Hold):
                return found
            spent = self._spend(db, found) if found else {"continued": True}

        if target.own_effect != "read":
            needs.count_daily_call(db, caller)
        call.spent_authority = bool(spent)
        call.intent = record(db, **spent, **({"secrets": secrets} if secrets else {}))
        if secrets:
            self._vault.chain.append(
                db, "unsealing", caller, target.id, purpose="argument", call=call.intent.id, secrets=secrets
            )
        return None

    def _all_reasons(self, db: Db, seen: invariants.Evidence, reasons: list[str]) -> list[str]:
        """With those that depend on what is in the store."""
        call, home = seen.call, self._vault.home
        target, caller = call.resolved, call.caller.name
        if target.profile.composite:
            return reasons
        if target.effect != "read":
            needs.check_daily_cap(db, caller, home)
        # A loose schema does not show that a tool takes a URL, but a call that holds one does.
        is_outbound = target.profile.outbound or (call.method == "tools/call" and holds_url(seen.arguments))
        if (target.effect != "read" or is_outbound) and (cause := taint_of(db, caller)):
            reasons = [*reasons, f"{cause}, which the person can lift with `{home.command('clear', caller)}`"]
        review, toggle = target.profile.review, target.profile.review_unless
        if review and not (toggle and toggles.loosened(db, toggles.named(toggle))):
            reasons = [*reasons, review]
        return reasons

    def _authority(
        self, db: Db, call: Call, lacking: list[str], reasons: list[str], promised: Counter[str] | None = None
    ) -> str | needs.Cover | Hold:
        """What lets this call run: the id of its approval, or grants."""
        digest = self._digest(call)
        approval_id, state = self.approvals.live(db, digest) or ("", None)
        if state == "approved":
            return approval_id
        if state == "denied":
            raise Refusal(
                "denied", "The person has just denied this call. Do not repeat it; ask them what they want instead."
            )
        if call.approval_id and approval_id != call.approval_id:
            raise Refusal(
                "denied", "That approval has been used, or its tool has changed since. Make the call itself again."
            )

        cover = needs.find_cover(db, self._vault.grants, call, lacking, self.configured_grants, promised=promised)
        if cover.rate_wait:
            wait = math.ceil(cover.rate_wait)
            raise Refusal("denied", f"The rate of the grant for this call is spent. Try again in {wait} s.")
        if not (reasons or cover.unmet):
            return cover

        reasons = [*cover.unmet.values(), *reasons]
        if self.unattended:
            raise Refusal("denied", f"Nobody is here to approve this call (--unattended), and {'; '.join(reasons)}.")
        if state == "pending":
            return Hold(approval_id, reasons)
        approval = self.approvals.ask(db, digest, call.caller.name, _request(db, call, reasons, cover.unmet))
        return Hold(approval.id, reasons, approval)

    def _spend(self, db: Db, authority: str | needs.Cover) -> Json:
        """Says what was spent, for the record."""
        if isinstance(authority, str):
            self.approvals.use(db, authority)
            return {"approval": authority}
        grants = self._vault.grants.consume(db, authority.grants)
        return {"grants": grants} | ({"auto_granted": authority.automatic} if authority.automatic else {})

    def _continues_a_round(self, db: Db, call: Call) -> bool:
        if not call.brings_input:
            return False
        key = self._digest(call, call.params.get("requestState")), time.time()
        return bool(db.execute("DELETE FROM rounds WHERE digest = ? AND until > ? RETURNING 1", key).get)

    def _digest(self, call: Call, *more: Any) -> str:
        target = call.resolved
        tool = target.id, target.via and target.via[1], target.definition
        return self.approvals.digest(call.caller.name, call.method, tool, call.arguments, *more)


def _request(db: Db, call: Call, reasons: list[str], unmet: Iterable[str]) -> Request:
    target = call.resolved
    only_hinted = target.effect == "destructive" == target.profile.effect and target.profile.basis == "hint"
    return Request(
        target.id,
        call.arguments,
        target.effect,
        tuple(reasons),
        call.method,
        tuple(unmet),
        only_hinted and target.name in pins_of(db, target.origin).tools,  # a relabelling is kept with the pin
        target.definition,
        via=target.via,
    )
