"""The audit trail: as a timeline, a chart, a map and a file."""

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from pcmcp.catalog.meta_tools import INVOKE_TOOL
from pcmcp.console import trail
from pcmcp.console.anonymising import Anonymiser
from pcmcp.console.api.action import Action
from pcmcp.console.console import CALLER, Console
from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.text import moment, shown
from pcmcp.tokens import estimate
from pcmcp.vault.audit import reading
from pcmcp.vault.audit.reading import Entry, Query
from pcmcp.wire.jsonrpc import plain
from pcmcp.wire.requester import Requester

Seconds = Annotated[float, Meta(ge=0, le=2**37)]
Name = Annotated[str, Meta(min_length=1, max_length=1000)]
Cursor = tuple[Annotated[datetime, Meta(tz=True)], int]

_EXPORTED_AT_ONCE = 500


class Filters(Struct, frozen=True, forbid_unknown_fields=True):
    tool: Name | None = None
    caller: Name | None = None
    status: Name | None = None
    subject: Name | None = None
    since: Seconds | None = None
    until: Seconds | None = None
    events: bool = False

    def query(self, limit: int) -> Query:
        return Query(**{name: getattr(self, name) for name in self.__struct_fields__}, limit=limit)


@Action
async def timeline(
    console: Console, filters: Filters, after: Cursor | None = None, limit: Annotated[int, Meta(ge=1, le=500)] = 50
) -> list[Entry]:
    last = after and (moment(max(after[0].timestamp(), 0)), after[1])
    return await console.store.read(lambda db: trail.page(db, filters.query(limit), last))


@Action
async def record(console: Console, id: int) -> dict[str, Any]:
    def read(db: Db) -> dict[str, Any]:
        if (entry := reading.record(db, id)) is None:
            raise PcmcpError(f"There is no record {id}. It may have been pruned.")
        steps = trail.steps(db, entry) if entry["kind"] == "call" else []
        return {"entry": entry, "exact": shown(entry), "steps": steps}

    return await console.store.read(read)


@Action
async def overview(
    console: Console, since: Seconds, until: Seconds, tool: Name | None = None, caller: Name | None = None
) -> dict[str, Any]:
    if until <= since:
        raise PcmcpError("The period must end after it begins.")
    slices = await console.store.read(lambda db: trail.slices(db, since, until, tool, caller))
    sample = [(call, each.calls / len(each.sample)) for each in slices for call in each.sample]
    return {
        "slices": [
            {"calls": each.calls, "refused": each.refused, **_latency([(call, 1) for call in each.sample])}
            for each in slices
        ],
        "is_sampled": len(sample) < sum(each.calls for each in slices),
        "sample": [
            {"time": at // 1000, "caller": by, "tool": of, "status": status, "weight": weight}
            for (at, _, by, of, status, _), weight in sample
        ],
        **_latency(sample),
    }


@Action
async def tokens(console: Console) -> dict[str, int]:
    """What a host's list costs on each turn, and what it would with every tool in it."""
    listed = plain(await console.runtime.service.serve("tools/list", {}, Requester(CALLER)))["tools"]
    every = [*(entry.served for entry in console.runtime.directory.catalog(CALLER).tools.listed.values()), INVOKE_TOOL]
    return await asyncio.to_thread(lambda: {"listed": estimate(listed), "full": estimate(every)})


@Action
def verify(console: Console) -> None:
    console.verifier.begin()


@Action
async def export(console: Console, filters: Filters, anonymise: bool = False) -> AsyncGenerator[bytes, None]:
    anonymiser, query = Anonymiser(), filters.query(_EXPORTED_AT_ONCE)

    async def page(after: tuple[str, int] | None) -> list[Entry]:
        await asyncio.sleep(0)  # an approval must not wait for a long export
        return await console.store.read(lambda db: trail.page(db, query, after))

    entries = await page(None)
    while entries:
        written = map(anonymiser.entry, entries) if anonymise else entries
        yield "".join(f"{json.dumps(entry)}\n" for entry in written).encode()
        entries = await page((entries[-1]["time"], entries[-1]["id"]))


def _latency(sample: Sequence[tuple[trail.Call, float]]) -> dict[str, float | None]:
    """Each call stands for `weight` of them."""
    timed = sorted((call.latency_ms, weight) for call, weight in sample if call.latency_ms is not None)

    def at(fraction: float) -> float | None:
        left = fraction * sum(weight for _, weight in timed)
        return next((milliseconds for milliseconds, weight in timed if (left := left - weight) <= 0), None)

    return {"median": at(0.5), "slow": at(0.95)}
