"""Brings the queue up to date with the traces, which any gateway on the store may have added to."""

import asyncio
import logging
from typing import Any

from msgspec import Struct, structs

from pcmcp.builtin import Context
from pcmcp.children.worker import Worker
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.tasks import Tasks
from pcmcp_automcp.proposals import Finding, Proposals
from pcmcp_automcp.recorder import Extent, expired
from pcmcp_automcp.records import SIGHTINGS, SURVEYS, TRACES, Batch, Sighting, Survey, decoded, digest, load, put, shelf

log = logging.getLogger(__name__)

_FEWEST_CALLS = 6  # three rounds of two steps
_IDLE_SECONDS = 120


class Inventory(Struct):
    caller: str
    keys: list[str]


class Delivery(Struct):
    caller: str
    key: str
    batch: bytes


class Inquiry(Struct):
    caller: str
    schemas: dict[str, Any]
    last: Survey


class Scout:
    def __init__(self, context: Context, proposals: Proposals) -> None:
        self._context = context
        self._locker = context.locker
        self._proposals = proposals
        self._worker: Worker | None = None
        self._rest: asyncio.Task[None] | None = None
        self._looking = asyncio.Lock()
        self._work = Tasks()

    async def look(self, caller: str | None) -> None:
        """At one caller's traces, or everyone's. If they are as they were at the last look, it does nothing."""
        async with self._looking:
            keys = await self._locker.keys(TRACES if caller is None else shelf(TRACES, caller))
            for owner in {key.split("/")[1] for key in keys}:
                try:
                    await self._look(f"{SURVEYS}{owner}/", [key for key in keys if key.split("/")[1] == owner])
                except (Refusal, RpcError) as error:
                    log.warning("The latest calls could not be searched for routines. %s", error)

    def look_later(self, caller: str) -> None:
        async def look() -> None:
            try:
                await self.look(caller)
            except PcmcpError as error:
                log.warning("The latest calls could not be searched for routines. %s", error)

        if not self._looking.locked():
            self._work.spawn(look())

    async def aclose(self) -> None:
        await self._work.close()
        if self._worker:
            await self._worker.aclose()

    async def _look(self, bookmark: str, keys: list[str]) -> None:
        if old := expired(keys):
            await self._locker.change(dict.fromkeys(old, put(None)), relist=False)
            keys = sorted(set(keys) - set(old))
        state, last = digest(keys), await load(self._locker, bookmark, Survey) or Survey()
        if sum(Extent.of(key).calls for key in keys) < _FEWEST_CALLS or last.state == state:
            return
        first = await self._batch(keys[0])
        caller = first and decoded(first, Batch).caller
        if caller and (found := await self._find(caller, keys, last)):
            findings, survey = found
            changes = await self._proposals.revision(caller, findings, Extent.of(keys[0]).began)
            await self._locker.change(changes | {bookmark: put(structs.replace(survey, state=state))}, relist=False)

    async def _find(self, caller: str, keys: list[str], last: Survey) -> tuple[list[Finding], Survey] | None:
        """None if a batch has been dropped meanwhile."""
        if self._rest:
            self._rest.cancel()
        worker = self._worker = self._worker or self._context.worker("pcmcp_automcp.worker")
        try:
            for key in (await worker.run("keep", Inventory(caller, keys), list[str])).verbatim:
                if not (batch := await self._batch(key)):
                    return None
                await worker.run("add", Delivery(caller, key, batch), type(None))
            inquiry = Inquiry(caller, await self._schemas(caller), last)
            return (await worker.run("find", inquiry, tuple[list[Finding], Survey])).scrubbed
        finally:
            self._rest = self._work.spawn(self._dismiss_when_idle(worker))

    async def _schemas(self, caller: str) -> dict[str, Any]:
        prefix = shelf(SIGHTINGS, caller)
        sightings = {key: await load(self._locker, key, Sighting) for key in await self._locker.keys(prefix)}
        return {key.removeprefix(prefix): sighting.schema for key, sighting in sightings.items() if sighting}

    async def _batch(self, key: str) -> bytes | None:
        """One that another gateway is still adding to moves to a new key, with the same start."""
        if batch := await self._locker.get(key):
            return batch
        keys = await self._locker.keys(key.rsplit("/", 2)[0])
        return await self._locker.get(keys[0]) if keys else None

    async def _dismiss_when_idle(self, worker: Worker) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        self._worker = self._rest = None
        await worker.aclose()
