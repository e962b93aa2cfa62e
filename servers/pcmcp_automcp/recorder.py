"""Keeps what each caller does. A call only joins a buffer: scrubbing, sealing and saving come after it is answered."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from pcmcp.errors import PcmcpError
from pcmcp.gate.call import Witnessed
from pcmcp.gate.detect.credentials import mask_credentials
from pcmcp.locker import Change, Locker
from pcmcp.tasks import Tasks
from pcmcp.wire.jsonrpc import encode
from pcmcp_automcp.records import REPLICAS, SIGHTINGS, TRACES, Batch, Sighting, Trace, digest, put, shelf

log = logging.getLogger(__name__)

KEPT_CALLS = 10_000
KEPT_BYTES = 32 << 20
KEPT_SECONDS = 30 * 86400
WITHHELD = "[withheld "
"""Starts what stands for a value that is not kept. Equal values get equal marks."""

_DELAY_SECONDS = 0.2
_BUFFER_CALLS = 4096
_BUFFER_BYTES = 16 << 20
_BATCH_CALLS = 100
_BATCH_BYTES = 64 << 10
_WHOLE_BYTES = 8 << 10
_READABLE_BYTES = 256 << 10
_LOOP = 9


class Extent(NamedTuple):
    """A batch's key tells its age and size, so that old ones can be dropped without being opened."""

    began: float
    session: str
    calls: int
    size: int

    @classmethod
    def of(cls, key: str) -> "Extent":
        began, session, calls, size = key.split("/")[2:]
        return cls(float(began), session, int(calls), int(size))

    def __str__(self) -> str:
        return f"{self.began:018.6f}/{self.session}/{self.calls}/{self.size}"


class Recorder:
    def __init__(self, locker: Locker, saved: Callable[[str, int], None]) -> None:
        """`saved` is told of each caller whose calls were saved, and how often they went from one tool to another."""
        self._locker = locker
        self._saved = saved
        self._session = secrets.token_hex(4)
        self._salt = secrets.token_hex(16)
        self._buffer: dict[str, list[Trace]] = {}
        self._calls = self._bytes = 0
        self._open: dict[str, tuple[str, list[Trace]]] = {}
        """Each caller's last batch, which is saved again as it grows, and its key."""
        self._sightings: dict[tuple[str, str], Sighting] = {}
        """By caller and tool, since a tool may be made from a page that only one caller has seen."""
        self._unsaved: set[tuple[str, str]] = set()
        self._due = asyncio.Event()
        self._saving = asyncio.Lock()
        self._work = Tasks()
        self._is_waiting = False

    def note(self, call: Witnessed) -> None:
        if self._calls >= _BUFFER_CALLS or self._bytes >= _BUFFER_BYTES:  # the store is failing, or far behind
            return
        arguments = msgspec.Raw(encode(call.arguments))
        is_readable = call.ok and sum(map(_size, (call.result or {}).values())) < _READABLE_BYTES
        result = msgspec.Raw(encode(call.result) if is_readable else b"{}")
        traces = self._buffer.setdefault(call.caller.name, [])
        if replaced := self._append(traces, Trace(time.time(), call.tool, call.effect, call.ok, arguments, result)):
            self._calls, self._bytes = self._calls - 1, self._bytes - _weight(replaced)
        self._calls, self._bytes = self._calls + 1, self._bytes + len(arguments) + len(result)
        use = call.caller.name, call.tool
        seen, schema = self._sightings.get(use), call.definition.get("inputSchema")
        if seen is None or seen.schema is not schema or seen.profile is not call.profile:
            self._sightings[use] = Sighting.of(call.definition, call.profile)
            self._unsaved.add(use)
        if self._calls >= _BATCH_CALLS or self._bytes >= _BATCH_BYTES:
            self._due.set()
        if not self._is_waiting:
            self._is_waiting = True
            self._work.spawn(self._flush_soon())

    async def flush(self) -> None:
        async with self._saving:
            buffer, self._buffer, self._calls, self._bytes = self._buffer, {}, 0, 0
            tools, self._unsaved = self._unsaved, set()
            try:
                if tools:
                    sightings = {shelf(SIGHTINGS, who) + tool: put(self._sightings[who, tool]) for who, tool in tools}
                    await self._locker.change(sightings, relist=False)
                for caller, traces in buffer.items():
                    await self._save(caller, traces)
            except PcmcpError as error:
                self._unsaved |= tools
                log.warning("Some calls were not recorded for macros. %s", error)

    async def aclose(self) -> None:
        self._due.set()
        await self._work.wait()

    async def _flush_soon(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._due.wait(), _DELAY_SECONDS)
        self._due.clear()
        self._is_waiting = False
        await self.flush()

    async def _save(self, caller: str, fresh: list[Trace]) -> None:
        old_key, traces = self._open.pop(caller, ("", []))
        before, traces = traces, list(traces)
        # An old batch could expire while it is still being added to, and a forgotten one must not come back.
        if traces and (time.time() - traces[0].at > 86400 or not await self._locker.keys(old_key)):
            old_key, before, traces = "", [], []
        for trace in map(self._kept, fresh):
            self._append(traces, trace)
        size, prefix = sum(map(_weight, traces)), shelf(TRACES, caller)
        key = prefix + str(Extent(traces[0].at, self._session, len(traces), size))
        changes: dict[str, Change] = {old_key: put(None)} if old_key else {}
        if not old_key:
            changes |= dict.fromkeys(expired([*await self._locker.keys(prefix), key]), put(None))
        batch = Batch(caller, REPLICAS if self._locker.is_shared else self._session, traces)
        await self._locker.change(changes | {key: put(batch)}, relist=False)
        if len(traces) < _BATCH_CALLS and size < _BATCH_BYTES:
            self._open[caller] = key, traces
        added = traces[max(len(before) - 1, 0) :]
        self._saved(caller, sum(one.tool != other.tool for one, other in pairwise(added)))

    def _append(self, traces: list[Trace], trace: Trace) -> Trace | None:
        """Returns the one that it replaces. A replica replaces none: another may have served a call in between."""
        replaced = None
        if not self._locker.is_shared and _replaces_last(traces, trace.tool, trace.arguments):
            replaced = traces.pop()
            trace.was_repeated |= trace.repeats(replaced)
        traces.append(trace)
        return replaced

    def _kept(self, trace: Trace) -> Trace:
        """The vault's secrets are gone already. What only looks like a credential goes here."""
        trace.arguments, trace.result = self._trimmed(trace.arguments, False), self._trimmed(trace.result, True)
        return trace

    def _trimmed(self, data: msgspec.Raw, is_result: bool) -> msgspec.Raw:
        if len(data) <= _WHOLE_BYTES and mask_credentials(text := bytes(data).decode(errors="replace")) == text:
            return data
        from pcmcp_automcp.trimming import trimmed

        return msgspec.Raw(trimmed(bytes(data), self._mark, is_result=is_result))

    def _mark(self, value: Any) -> str:
        return f"{WITHHELD}{digest(self._salt, value)}]"


def expired(keys: Sequence[str]) -> list[str]:
    """Of one caller's batches."""
    calls = size = 0
    newest_first = sorted(keys, reverse=True)
    for index, extent in enumerate(map(Extent.of, newest_first)):
        calls, size = calls + extent.calls, size + extent.size
        if (index and (calls > KEPT_CALLS or size > KEPT_BYTES)) or time.time() - extent.began > KEPT_SECONDS:
            return newest_first[index:]
    return []


def _replaces_last(traces: Sequence[Trace], tool: str, arguments: msgspec.Raw) -> bool:
    """It is a retry or a poll, or one more turn of a loop that is already longer than any routine."""
    if not traces or traces[-1].tool != tool:
        return False
    return traces[-1].arguments == arguments or [trace.tool for trace in traces[-_LOOP:]].count(tool) == _LOOP


def _size(member: Any) -> int:
    return len(member) if isinstance(member, msgspec.Raw) else 0


def _weight(trace: Trace) -> int:
    return len(trace.arguments) + len(trace.result)
