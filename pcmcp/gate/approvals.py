"""A person's consent to one exact call, or to a grant that an agent has asked for."""

import glob
import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from pcmcp.catalog.pins import Pins
from pcmcp.children.memory import change_pins
from pcmcp.config.model import Effect, GrantTerms, Scope
from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.text import moment
from pcmcp.vault.vault import Vault

State = Literal["pending", "approved", "denied", "used", "expired"]
Span = Literal["once", "hour", "always", "server"]
"""The call; its tool, for an hour or for good; or, for an hour, every call to its server that does no more."""

# From each state: the states that it can enter, and for how many seconds each then lasts.
_TRANSITIONS: dict[State, dict[State, float]] = {
    "pending": {"approved": 15 * 60, "denied": 5 * 60},
    "approved": {"used": 0, "denied": 5 * 60},
}
_PENDING_SECONDS = 60 * 60
_REMEMBERED_SECONDS = 24 * 60 * 60
_KEPT_PER_CALLER = 1000
_KEPT_BYTES_PER_CALLER = 256 * 1024 * 1024
_SELECT = "SELECT id, digest, caller, state, created, expires, sealed FROM approvals"


class Request(Struct, frozen=True):
    """What the person is shown. It is sealed at rest, since arguments may hold anything."""

    tool: str
    arguments: dict[str, Any]
    effect: Effect
    reasons: tuple[str, ...]
    method: str = "tools/call"
    unmet: tuple[str, ...] = ()
    """The capabilities that a standing approval would grant."""
    only_hinted: bool = False
    """Whether nothing but the server's hint makes it destructive."""
    definition: dict[str, Any] = {}
    grant: GrantTerms | None = None
    """Set when this asks for a grant and not for a call."""
    via: tuple[str, str] | None = None
    """As in `Target`."""

    @property
    def origin(self) -> str:
        return self.tool.partition(":")[0]

    @property
    def server_capability(self) -> str:
        return f"{self.origin}.{self.effect}"

    def repeated(self) -> tuple[str, dict[str, Any]]:
        """The name and arguments that make this call again."""
        if self.via is None:
            return self.tool, self.arguments
        return f"{self.origin}:{self.via[0]}", {"name": self.via[1], "args": self.arguments}


@dataclass(frozen=True)
class Approval:
    id: str
    digest: str
    caller: str
    state: State
    created: float
    expires: float
    request: Request

    def spans(self, *, as_write: bool = False) -> tuple[Span, ...]:
        request = self.request
        if not request.unmet or (request.effect == "destructive" and not as_write):
            return ("once",)
        if request.effect == "destructive" or request.server_capability not in request.unmet:
            return ("once", "hour", "always")
        return ("once", "hour", "always", "server")

    def described(self) -> dict[str, Any]:
        request = self.request
        return {
            "id": self.id,
            "state": self.state,
            "caller": self.caller,
            "tool": request.tool,
            "effect": request.effect,
            "arguments": request.arguments,
            "reasons": request.reasons,
            "created": moment(self.created),
            "expires": moment(self.expires),
        }


class Approvals:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._sign = vault.keys.signer("approvals")

    def digest(self, *parts: object) -> str:
        return self._sign(msgspec.json.encode(parts, order="sorted")).hex()

    def live(self, db: Db, digest: str) -> tuple[str, State] | None:
        """The id and state of the approval that still counts for exactly this call."""
        row: tuple[str, State] | None = db.execute(
            "SELECT id, state FROM approvals WHERE digest = ? AND expires > ? AND state <> 'used' LIMIT 1",
            (digest, time.time()),
        ).get
        return row

    def ask(self, db: Db, digest: str, caller: str, request: Request) -> Approval:
        now, approval_id = time.time(), f"a-{secrets.token_hex(5)}"
        sealed = self._vault.keys.seal_note(msgspec.json.encode(request))
        self._make_room(db, caller, now)
        row = approval_id, digest, caller, "pending", now, now + _PENDING_SECONDS, sealed
        db.execute("INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        self._vault.chain.append(db, "approval", caller, request.tool, action="requested", approval=approval_id)
        return Approval(approval_id, digest, caller, "pending", now, now + _PENDING_SECONDS, request)

    def get(self, db: Db, approval_id: str) -> Approval | None:
        row = db.execute(f"{_SELECT} WHERE id = ?", (approval_id,)).get
        return self._loaded(*row) if row else None

    def require(self, db: Db, approval_id: str) -> Approval:
        if approval := self.get(db, approval_id):
            return approval
        raise PcmcpError(f"There is no approval {approval_id}. `pcmcp approvals` lists those that are waiting.")

    def pending(self, db: Db) -> list[Approval]:
        rows = db.execute(f"{_SELECT} WHERE expires > ? AND state = 'pending' ORDER BY created", (time.time(),))
        return [self._loaded(*row) for row in rows]

    def approve(self, db: Db, approval_id: str, by: str, span: Span = "once", *, as_write: bool = False) -> list[str]:
        """Returns the ids of the grants that it made."""
        approval = self.require(db, approval_id)
        request = approval.request
        check_choice(approval, span, as_write=as_write)
        self._enter(db, approval_id, approval.state, "approved")
        if as_write:
            _relabel(db, request)
        grants = [self._vault.grants.mint(db, terms, by, approval=approval_id).id for terms in _granted(approval, span)]
        self._vault.chain.append(
            db, "approval", by, request.tool, action="approved", approval=approval_id, span=span, as_write=as_write
        )
        return grants

    def deny(self, db: Db, approval_id: str, by: str) -> None:
        approval = self.require(db, approval_id)
        self._enter(db, approval_id, approval.state, "denied")
        self._vault.grants.revoke_made_by(db, approval_id, by)  # the person has changed their mind
        self._vault.chain.append(db, "approval", by, approval.request.tool, action="denied", approval=approval_id)

    def use(self, db: Db, approval_id: str) -> None:
        self._enter(db, approval_id, "approved", "used")

    def _enter(self, db: Db, approval_id: str, state: State, wanted: State) -> None:
        if (seconds := _TRANSITIONS.get(state, {}).get(wanted)) is None:
            raise PcmcpError(f"The approval {approval_id} is already {state}.")
        db.execute(
            "UPDATE approvals SET state = ?, expires = ? WHERE id = ?", (wanted, time.time() + seconds, approval_id)
        )

    def _make_room(self, db: Db, caller: str, now: float) -> None:
        db.execute("DELETE FROM approvals WHERE expires < ?", (now - _REMEMBERED_SECONDS,))
        db.execute(
            """DELETE FROM approvals WHERE id IN (SELECT id FROM (
                   SELECT id, count(*) OVER newer AS number, sum(length(sealed)) OVER newer AS size
                   FROM approvals WHERE caller = ? WINDOW newer AS (ORDER BY created DESC, id)
               ) AS kept WHERE number >= ? OR size > ?)""",
            (caller, _KEPT_PER_CALLER, _KEPT_BYTES_PER_CALLER),
        )

    def _loaded(
        self, approval_id: str, digest: str, caller: str, state: State, created: float, expires: float, sealed: bytes
    ) -> Approval:
        request = msgspec.json.decode(self._vault.keys.unseal_note(sealed), type=Request)
        lapsed = state in _TRANSITIONS and expires <= time.time() and not (request.grant and state == "approved")
        return Approval(approval_id, digest, caller, "expired" if lapsed else state, created, expires, request)


def check_choice(approval: Approval, span: Span, *, as_write: bool) -> None:
    if approval.state != "pending":
        raise PcmcpError(f"The approval {approval.id} is already {approval.state}.")
    if as_write and not approval.request.only_hinted:
        raise PcmcpError("Only a tool that its server's own hint made destructive can be relabelled a write.")
    if span not in (spans := approval.spans(as_write=as_write)):
        if len(spans) > 1:
            raise PcmcpError("A grant for its whole server would not cover this call. Use --hour or --always.")
        if approval.request.effect != "destructive" or as_write:
            raise PcmcpError("No grant would spare this the next approval, so it can be approved only once.")
        hint = " If the tool only writes, add --as-write." if approval.request.only_hinted else ""
        raise PcmcpError(f"A destructive call can be approved only once.{hint}")


def _granted(approval: Approval, span: Span) -> list[GrantTerms]:
    request = approval.request
    if request.grant:
        return [request.grant]
    if span == "once":
        return []
    origin, ttl = request.origin, None if span == "always" else 3600

    def terms(need: str) -> GrantTerms:
        is_wide = span == "server" and need == request.server_capability
        capability = f"{origin}.write" if need == f"{origin}.destructive" else need
        return GrantTerms(capability, approval.caller, Scope(None if is_wide else glob.escape(request.tool)), ttl=ttl)

    return [terms(need) for need in request.unmet]


def _relabel(db: Db, request: Request) -> None:
    origin, _, name = request.tool.partition(":")

    def relabelled(pins: Pins) -> Pins:
        if pins.tools.get(name) != request.definition:
            raise PcmcpError(f"{request.tool} is not the pinned tool that was asked about, so it cannot be relabelled.")
        return structs.replace(pins, relabelled=pins.relabelled | {name})

    change_pins(db, origin, relabelled)
