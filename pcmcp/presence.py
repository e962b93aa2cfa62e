"""How a running gateway and the commands beside it learn about each other, through the store."""

import asyncio
import os
import secrets
import socket
import sys
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from pcmcp.config.edits import HeldEdit
from pcmcp.store import Db, Store, touch

ROLL_CALL = "roll_call"

_ANSWER_SECONDS = 3.0
_HEARTBEAT_SECONDS = 10.0
_PRESUMED_GONE_SECONDS = 3 * _HEARTBEAT_SECONDS


class Report(Struct, frozen=True):
    pid: int
    config: str
    config_problem: str | None
    held: tuple[HeldEdit, ...]
    running: tuple[str, ...]
    """The origins of the children that it has started."""
    roll_call: int = 0
    """The last one that it has answered."""
    activity: dict[str, str] = {}
    """What its built-ins are doing, by origin."""
    handles: str = ""
    """What its handles begin with, if other replicas can pass it requests."""

    @property
    def is_this_process(self) -> bool:
        return self.pid == os.getpid()


class Presence:
    def __init__(self, store: Store) -> None:
        self.id = f"{_machine()}/{os.getpid()}-{secrets.token_hex(4)}"
        self._store = store
        self._last: Report | None = None
        self._has_reported = False
        self._sent_at = 0.0

    async def report(self, report: Report) -> None:
        def save(db: Db) -> None:
            row = self.id, time.time(), msgspec.json.encode(report).decode()
            db.execute(
                "INSERT INTO gateways VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET seen = excluded.seen, report = excluded.report",
                row,
            )
            db.execute("DELETE FROM gateways WHERE seen < ?", (time.time() - _PRESUMED_GONE_SECONDS,))

        if report != self._last or abs(time.time() - self._sent_at) > _HEARTBEAT_SECONDS:
            self._has_reported = True  # even if this is cancelled, since the write may still be made
            await self._store.write(save, durable=False)
            self._last, self._sent_at = report, time.time()

    async def take_trusted(self) -> set[str]:
        """Trust is used once, so an edit that is undone and made again is held again."""
        taken = "DELETE FROM trusted_edits WHERE gateway = ? RETURNING digest"
        return await self._store.write(
            lambda db: {digest for (digest,) in db.execute(taken, (self.id,))}, durable=False
        )

    def leave(self) -> None:
        if self._has_reported:
            self._store.defer(lambda db: db.execute("DELETE FROM gateways WHERE id = ?", (self.id,)))


def running_gateways(db: Db) -> dict[str, Report]:
    rows = db.execute("SELECT id, report FROM gateways WHERE seen > ?", (time.time() - _PRESUMED_GONE_SECONDS,))
    reports = {gateway: msgspec.json.decode(report, type=Report) for gateway, report in rows}
    return {gateway: report for gateway, report in reports.items() if not _has_died(gateway, report.pid)}


async def call_the_roll(store: Store) -> dict[str, Report]:
    """The reports of the running gateways, once each has taken in all that was saved before now."""
    if not await store.read(running_gateways):
        return {}
    await store.write(lambda db: touch(db, ROLL_CALL), durable=False)
    number, deadline = (await store.revisions())[ROLL_CALL], time.monotonic() + _ANSWER_SECONDS
    while True:
        reports = await store.read(running_gateways)
        if all(report.roll_call >= number for report in reports.values()) or time.monotonic() > deadline:
            return reports
        await asyncio.sleep(0.02)


def trust_edit(db: Db, gateway: str, edit: HeldEdit) -> None:
    db.execute("INSERT INTO trusted_edits VALUES (?, ?) ON CONFLICT DO NOTHING", (gateway, edit.digest))
    touch(db, "trust")


def _has_died(gateway: str, pid: int) -> bool:
    """Hosts often kill their gateway, which then cannot say that it has left."""
    if sys.platform == "win32" or not gateway.startswith(f"{_machine()}/"):  # there, only its silence tells
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _machine() -> str:
    """Where a process id means something. A container has its own."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"
