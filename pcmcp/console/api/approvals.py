"""The calls that wait for the person."""

import time
from typing import Any

from pcmcp.console import queries
from pcmcp.console.api.action import Action
from pcmcp.console.console import Console
from pcmcp.gate.approvals import Approval, Span
from pcmcp.gate.asking import ANSWER_SECONDS, reach_of
from pcmcp.operations import consent
from pcmcp.store import Db
from pcmcp.text import clipped, moment, shown

_WAITING = 30
_ANSWERED = 8
_UNASKED_LENGTH = 20_000  # longer arguments are sent only when the person asks to see them
_DESCRIPTION_LENGTH = 600


@Action
async def listing(console: Console) -> dict[str, Any]:
    def read(db: Db) -> dict[str, Any]:
        def found(ids: list[str]) -> list[Approval]:
            return list(filter(None, (console.runtime.gate.approvals.get(db, each) for each in ids)))

        pending = _by_urgency(queries.pending_approvals(db), _awaited_since(console))
        return {
            "waiting": [_card(console, approval, _UNASKED_LENGTH) for approval in found(pending[:_WAITING])],
            "more": len(pending[_WAITING:]),
            "answered": [_heading(approval) for approval in found(queries.answered_approvals(db, _ANSWERED))],
        }

    return await console.store.read(read)


@Action
async def whole(console: Console, id: str) -> dict[str, Any]:
    return _card(console, await console.store.read(lambda db: console.runtime.gate.approvals.require(db, id)), None)


@Action
async def approve(console: Console, id: str, span: Span = "once", as_write: bool = False) -> list[str]:
    return await consent.approve(console.vault, id, span, as_write=as_write)


@Action
async def deny(console: Console, id: str) -> None:
    await consent.deny(console.vault, id)


@Action
async def clear(console: Console, caller: str) -> None:
    await consent.clear(console.vault, caller)


def _awaited_since(console: Console) -> float:
    """An agent may still be waiting for a call that was held after this time."""
    return max(console.pulse.watched_since, time.time() - ANSWER_SECONDS)


def _by_urgency(asked: dict[str, float], awaited_since: float) -> list[str]:
    """Those that an agent is waiting for, in turn, and then the rest from the newest."""
    awaited = [each for each, created in asked.items() if created >= awaited_since]
    return awaited + [each for each, created in reversed(asked.items()) if created < awaited_since]


def _heading(approval: Approval) -> dict[str, Any]:
    heading = approval.described() | {"is_grant": approval.request.grant is not None}
    return {name: value for name, value in heading.items() if name != "arguments"}


def _card(console: Console, approval: Approval, limit: int | None) -> dict[str, Any]:
    """Values go as text, since a page would round a long number, and so show a call that is not the one made."""
    request, exact = approval.request, shown(approval.request.arguments)
    is_whole = limit is None or len(exact) <= limit
    fields = [(name, value if isinstance(value, str) else shown(value)) for name, value in request.arguments.items()]
    description = request.definition.get("description")
    is_awaited = not request.grant and approval.created >= _awaited_since(console)
    return _heading(approval) | {
        "description": clipped(description, _DESCRIPTION_LENGTH) if isinstance(description, str) else None,
        "via": request.via and request.via[1],
        "fields": fields if is_whole else None,
        "exact": exact if is_whole else None,
        "length": len(exact),
        "spans": approval.spans(),
        "server_reach": reach_of(approval, "server"),
        "spans_as_write": approval.spans(as_write=True) if request.only_hinted else None,
        "awaited_until": moment(approval.created + ANSWER_SECONDS) if is_awaited else None,
    }
