"""What the audit trail says about a call."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from pcmcp.errors import PcmcpError, Refusal
from pcmcp.gate.call import Call
from pcmcp.gate.detect.credentials import mask_credentials
from pcmcp.store import Db
from pcmcp.vault.audit.chain import Ending, Link
from pcmcp.vault.audit.summary import summarise
from pcmcp.vault.vault import Vault

log = logging.getLogger(__name__)


class Records:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def of_admitted(self, call: Call) -> Callable[..., Link]:
        """An operation that appends the intent. The slow part is done here, before the store is locked."""
        return self._appender(call, "unknown", None)

    async def refused(self, call: Call, refusal: Refusal) -> None:
        call.status = refusal.code
        if call.intent:
            return self.ended(call, refusal.code)
        append, written = self._of_unadmitted(call, refusal.code), []
        held = {"approval": refusal.details["approval_id"]} if "approval_id" in refusal.details else {}
        reason = summarise(self._vault.unsealed.scrubber.text(refusal.message), mask_credentials)

        def record(db: Db) -> None:
            written.append(append(db, duration_ms=call.milliseconds, reason=reason, **held))

        try:
            await self._vault.store.write(record, durable=False)
        except PcmcpError as error:
            log.error("A refusal is not yet recorded. %s", error)
            self._vault.store.defer(record)
        except asyncio.CancelledError:  # which withdraws the write, and must not be a way to go unrecorded
            if not written:
                self._vault.store.defer(record)
            raise
        return None

    def ended(self, call: Call, status: str) -> None:
        """The answer does not wait for this. A crash before it is saved leaves the outcome `unknown`."""
        call.status = status
        intent, caller, milliseconds = call.intent, call.caller.name, call.milliseconds
        if intent:
            detail = {"duration_ms": milliseconds} | ({"cached": True} if call.cached else {})
            self._vault.store.defer_item(self._vault.chain.conclude, Ending(intent, caller, status, detail))
        else:
            append = self._of_unadmitted(call, status)
            self._vault.store.defer(lambda db: append(db, duration_ms=milliseconds))

    def _of_unadmitted(self, call: Call, status: str) -> Callable[..., Link]:
        # Unlike an admitted call, this one may hold a secret. It is scrubbed whole, as cutting could hide it.
        return self._appender(call, status, self._vault.unsealed.scrubber.value)

    def _appender(self, call: Call, status: str, scrub: Callable[[Any], Any] | None) -> Callable[..., Link]:
        requested, arguments, tool = call.requested, call.arguments, call.target.id if call.target else None
        if scrub:
            requested, arguments, tool = scrub(requested), scrub(arguments), scrub(tool)
        detail = {
            "status": status,
            "requested": summarise(requested, mask_credentials),
            "arguments": summarise(arguments, mask_credentials),
        }
        if call.target:
            detail["effect"] = call.target.effect
        if call.repairs:
            detail["repairs"] = summarise(self._vault.unsealed.scrubber.value(list(call.repairs)), mask_credentials)
        if call.filled_in:
            detail["filled_in"] = call.filled_in
        if call.parent:
            detail["parent"] = call.parent
        if call.run:
            detail["run"] = call.run
        return lambda db, **more: self._vault.chain.append(db, "call", call.caller.name, tool, **detail, **more)
