"""Tells open pages when the store has changed, and tells the gateways that a page is open."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator
from typing import Any

import msgspec

from pcmcp.console import queries
from pcmcp.console.verifier import Verifier
from pcmcp.errors import PcmcpError
from pcmcp.gate import consoles, kill_switch
from pcmcp.gate.taint import tainted
from pcmcp.gate.toggles import TOGGLES, loosened
from pcmcp.operations import trust
from pcmcp.presence import Report, running_gateways
from pcmcp.runtime import Runtime
from pcmcp.store import Db
from pcmcp.vault.audit.reading import Query, search

_POLL_SECONDS = 0.2
_RELOAD_SECONDS = 2.0  # a page that comes back within this never left, so held calls go on waiting
_NEWEST = Query(events=True, limit=10)


class Pulse:
    def __init__(self, runtime: Runtime, verifier: Verifier, port: int) -> None:
        self.watched_since = 0.0
        self._runtime = runtime
        self._store = runtime.vault.store
        self._verifier = verifier
        self._port = port
        self._pages = 0
        self._left_at = 0.0
        self._has_page = False
        self._closed = False
        self._reviewed: tuple[object, int] = None, 0

    @property
    def seconds_unwatched(self) -> float:
        return 0 if self._pages else time.time() - self._left_at

    async def beats(self) -> AsyncGenerator[bytes, None]:
        """A line of JSON now, and one at each change."""
        self._pages += 1
        try:
            await self.announce()
            last = b""
            while not self._closed:
                if (beat := msgspec.json.encode(await self._beat())) != last:
                    yield (last := beat) + b"\n"
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._pages, self._left_at = self._pages - 1, time.time()

    async def announce(self) -> None:
        has_page = self.seconds_unwatched < _RELOAD_SECONDS
        if has_page and not self._has_page:
            self.watched_since = time.time()
        self._has_page = has_page
        with contextlib.suppress(PcmcpError):  # the page shows the store's fault, and its kill switch still works
            await self._store.write(lambda db: consoles.announce(db, self._port, has_page=has_page), durable=False)

    async def keep_announcing(self) -> None:
        while True:
            is_leaving = self._has_page and not self._pages
            await asyncio.sleep(_POLL_SECONDS if is_leaving else consoles.HEARTBEAT_SECONDS)
            await self.announce()

    def close(self) -> None:
        self._closed = True

    async def _beat(self) -> dict[str, Any]:
        switch = self._runtime.gate.kill_switch
        try:
            revisions = await self._store.revisions()
            switch.is_on_in_store = kill_switch.is_on_in(revisions)
            stored = await self._store.read(lambda db: self._stored(db, revisions))
        except PcmcpError as error:
            stored = {"fault": str(error)}
        return stored | {"stopped": switch.cause is not None, "chain": self._verifier.state}

    def _stored(self, db: Db, revisions: dict[str, int]) -> dict[str, Any]:
        """A stamp means nothing, except that a page which shows that part must load again when it differs."""
        gateways = running_gateways(db)
        servers = repr((sorted(revisions.items()), queries.last_listed(db), sorted(gateways.items())))
        return {
            "pending": list(queries.pending_approvals(db)),
            "tainted": tainted(db),
            "loosened": [name for name, toggle in TOGGLES.items() if loosened(db, toggle)],
            "gateways": sum(not report.is_this_process for report in gateways.values()),
            "unreviewed": self._unreviewed(db, gateways, servers),
            "trail": str(hash(tuple((entry["id"], entry.get("status")) for entry in search(db, _NEWEST)))),
            "servers": str(hash((servers, self._runtime.roster.version))),
        }

    def _unreviewed(self, db: Db, gateways: dict[str, Report], stamp: object) -> int:
        if self._reviewed[0] != stamp:  # it reads every server's list
            self._reviewed = stamp, sum(1 for _ in trust.as_reported(db, gateways).differences())
        return self._reviewed[1]
