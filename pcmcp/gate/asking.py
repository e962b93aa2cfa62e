"""Puts a held call in front of the person: on the desktop, in the host if it can ask, and in an open console."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import time
from typing import get_args

from pcmcp.errors import PcmcpError, RpcError
from pcmcp.gate import consoles
from pcmcp.gate.approvals import Approval, Approvals, Span
from pcmcp.tasks import Tasks
from pcmcp.text import harmless, shown
from pcmcp.vault.password import has_password
from pcmcp.vault.vault import Vault
from pcmcp.wire.jsonrpc import Json, Result, encode, member
from pcmcp.wire.requester import Requester

ANSWER_SECONDS = 45.0
_POLL_SECONDS = 0.05
_QUIET_SECONDS = 10.0
_FORM_BYTES = 20_000  # nobody approves what they cannot see, so a longer call is left to `pcmcp approve`

_TOAST = (
    "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object System.Windows.Forms.NotifyIcon; "
    "$n.Icon = [System.Drawing.SystemIcons]::Information; $n.Visible = $true; "
    "$n.ShowBalloonTip(5000, 'PCMCP', '{}', 'Info'); Start-Sleep 6; $n.Dispose()"
)


class Asker:
    def __init__(self, vault: Vault, approvals: Approvals) -> None:
        self._vault = vault
        self._approvals = approvals
        self._notified_at = -_QUIET_SECONDS
        self._work = Tasks()

    def notify(self, approval: Approval) -> None:
        # Only the id is shown: it is ours, so nothing that a server or an agent wrote reaches a script.
        argv = _notifier(f"A call is waiting for you. Open the console, or run: pcmcp approve {approval.id}")
        is_due = time.monotonic() - self._notified_at >= _QUIET_SECONDS
        if is_due and os.environ.get("PCMCP_NOTIFY") != "0" and shutil.which(argv[0]):
            self._notified_at = time.monotonic()
            self._work.spawn(_run_quietly(argv))

    async def ask(self, approval: Approval, requester: Requester) -> bool:
        """Whether the person has answered: in the host, in a console or by a command."""
        self.notify(approval)
        can_ask = requester.caller.authenticated and requester.can_answer("elicitation/create", {})
        fits = can_ask and len(encode(approval.request.arguments)) <= _FORM_BYTES
        if fits and not await self._vault.store.read(has_password):
            return await self._elicit(approval, requester)
        return await self._await_console(approval)

    async def aclose(self) -> None:
        await self._work.close()

    async def _await_console(self, approval: Approval) -> bool:
        deadline = time.monotonic() + ANSWER_SECONDS
        while time.monotonic() < deadline and await self._vault.store.read(consoles.is_watched):
            await asyncio.sleep(_POLL_SECONDS)
            if not await self._is_pending(approval):
                return True
        return False

    async def _elicit(self, approval: Approval, requester: Requester) -> bool:
        asking = asyncio.create_task(requester.ask("elicitation/create", _form(approval)))
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                while not (await asyncio.wait([asking], timeout=_POLL_SECONDS))[0]:
                    # A modern host has left with the question, and may never return to collect a result.
                    if requester.era == "legacy" and not await self._is_pending(approval):
                        return True
            await self._record(approval, asking.result(), requester)
        except (TimeoutError, RpcError):
            return False
        finally:
            asking.cancel()
        return not await self._is_pending(approval)

    async def _is_pending(self, approval: Approval) -> bool:
        live = await self._vault.store.read(lambda db: self._approvals.live(db, approval.digest))
        return live == (approval.id, "pending")

    async def _record(self, approval: Approval, answer: Result, requester: Requester) -> None:
        action, content = member(answer, "action"), member(answer, "content")
        by = f"elicitation:{requester.caller.name}"
        choices = content if isinstance(content, dict) else {}
        as_write = choices.get("as_write") is True and approval.request.only_hinted
        span: Span = next(
            (span for span in approval.spans(as_write=as_write) if span == choices.get("approve")), "once"
        )
        is_known = choices.get("approve") in (None, True, *get_args(Span))
        with contextlib.suppress(PcmcpError):  # it was answered by a command meanwhile
            if action == "decline":
                await self._vault.store.write(lambda db: self._approvals.deny(db, approval.id, by))
            elif action == "accept" and is_known and not await self._vault.store.read(has_password):
                await self._vault.store.write(
                    lambda db: self._approvals.approve(db, approval.id, by, span, as_write=as_write)
                )


def presented(approval: Approval) -> str:
    """The exact call, for a person to judge."""
    request = approval.request
    tool = f"{request.via[1]} through the gateway {request.origin}" if request.via else request.tool
    what = "asks for a grant" if request.grant else f"wants to call {tool} ({request.effect})"
    reasons = "".join(f"\n- {harmless(reason)}" for reason in request.reasons)
    return f"{harmless(f'{approval.caller} {what}')}:\n\n{shown(request.arguments)}\n\nIt is held because:{reasons}"


def reach_of(approval: Approval, span: Span) -> str:
    calls = "reads" if approval.request.effect == "read" else "reads and writes"
    return {
        "once": "this once",
        "hour": "this tool for an hour",
        "always": "this tool always",
        "server": harmless(f"all {calls} of {approval.request.origin} for an hour"),
    }[span]


def _form(approval: Approval) -> Json:
    fields: Json = {}
    if len(spans := approval.spans(as_write=approval.request.only_hinted)) > 1:
        meaning = "This call once, or every call of this tool for an hour or always"
        if "server" in spans:
            meaning += f". With `server`: {reach_of(approval, 'server')}"
        fields["approve"] = {
            "type": "string",
            "title": "Approve",
            "description": meaning,
            "enum": spans,
            "default": "once",
        }
    if approval.request.only_hinted:
        meaning = "Only its server calls it destructive. Without this, it is approved once."
        fields["as_write"] = {
            "type": "boolean",
            "title": "Relabel it a write",
            "description": meaning,
            "default": False,
        }
    return {"message": f"PCMCP: {presented(approval)}", "requestedSchema": {"type": "object", "properties": fields}}


def _notifier(text: str) -> list[str]:
    return {
        "darwin": ["osascript", "-e", f'display notification "{text}" with title "PCMCP"'],
        "win32": ["powershell", "-NoProfile", "-WindowStyle", "Hidden", "-Command", _TOAST.format(text)],
    }.get(sys.platform, ["notify-send", "PCMCP", text])


async def _run_quietly(argv: list[str]) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PCMCP_")}
    with contextlib.suppress(OSError):
        nowhere = subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(*argv, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=env)
        await process.wait()
