"""A configured server: started when first needed, restarted when it fails."""

import asyncio
import contextlib
import time
from typing import Any, Literal

import msgspec

from pcmcp import limits
from pcmcp.catalog.manifests import manifest_for
from pcmcp.children.child import CHANGED_LISTS, Child, Listing, State, Surroundings
from pcmcp.children.connection import LISTS, Connection
from pcmcp.children.dialing import SILENT, dial
from pcmcp.children.folders import folders_of
from pcmcp.children.link import Link
from pcmcp.children.listing import fetch_lists
from pcmcp.children.log import ChildLog
from pcmcp.children.oauth.bearer import NEEDS_LOGIN, LoginNeeded, takes_login
from pcmcp.children.transport import Broken
from pcmcp.config.model import Command, Remote, Server, Unresolved
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire.eras import Era
from pcmcp.wire.jsonrpc import Json, Result, member
from pcmcp.wire.requester import Requester

# Seconds before the next start, by failures in a row. A call waits out a short pause and is refused in a long one.
_BACK_OFF = (0, 0, 0.5, 1, 2, 4, 8, 16, 30)
_WAITED_OUT_SECONDS = 1.0
_LEAVING_SECONDS = 2.5
_REFRESH_SECONDS = 2.0  # then a busy child's last list is served, and the host is told if the new one differs


class SupervisedChild(Child):
    def __init__(self, origin: str, server: Server, surroundings: Surroundings) -> None:
        launch = server.launch
        super().__init__(origin, server.policy, manifest_for(launch))
        self.launch = launch
        self.surroundings = surroundings
        self.log = ChildLog(surroundings.home.logs, origin, surroundings.scrub_text)
        self.watched: set[str] = set()
        if isinstance(launch, Command):
            self.folders = folders_of(launch)
        # Usually one. A child that speaks both eras gets one for each era of host, as it can do things
        # in each that it cannot in the other.
        self._connections: dict[Era, Connection] = {}
        self._starting: asyncio.Task[Refusal | None] | None = None
        self.last_era: Era = "legacy"
        self._last_user: Requester | None = None
        self._failures = 0
        self._failed_at = 0.0
        self._announced: set[str] = set()
        self._relisting = asyncio.Lock()
        self._unsettled = Tasks()
        self._closed = False
        self._work = Tasks()
        self._closing = Tasks()

    @property
    def state(self) -> State:
        if self._connections:
            return "running"
        return "starting" if self._starting else "failed" if self.problem else "idle"

    @property
    def was_silent(self) -> bool:
        return self.problem is not None and self.problem.startswith(SILENT)

    def is_ready(self, era: Era) -> bool:
        return self._spoken(era) in self._connections and not self._unsettled

    async def start(self, era: Era) -> None:
        await self._connection(era)
        await self.settle()

    async def request(self, method: str, params: Json, requester: Requester) -> Result:
        self._last_user = requester
        offered = self.listing.tools if self.listing else None
        try:
            try:
                return await self._request(method, params, requester)
            except Broken as error:
                if not error.undelivered:
                    raise
            # It never saw the request, as when a restarted server has forgotten our session. So it may be sent again,
            # provided that the tools are still those that the gate saw.
            await self.start(requester.era)
            if method == "tools/call" and self.listing and self.listing.tools != offered:
                raise Refusal("child_unavailable", f"{self.origin} has restarted with different tools. Call it again.")
            return await self._request(method, params, requester)
        except (Broken, TimeoutError) as error:
            raise self._no_answer(error) from None

    async def refresh(self, *lists: str) -> None:
        if self._connections:
            await _briefly(self._work.spawn(self._relist(lists, None)))

    async def settle(self) -> None:
        await self._unsettled.wait()

    async def watch(self, uri: str, era: Era) -> None:
        connection = await self._connection(era)
        try:
            await connection.watch(uri, self.policy.timeout)
        except (Broken, TimeoutError) as error:
            raise self._no_answer(error) from None
        self.watched.add(uri)

    def unwatch(self, uri: str) -> None:
        self.watched.discard(uri)
        for connection in self._connections.values():
            connection.unwatch(uri)

    def host_changed(self, what: Literal["roots", "log_level"]) -> None:
        for connection in self._connections.values():
            (connection.link.announce_roots if what == "roots" else connection.set_log_level)()

    async def close(self) -> None:
        self._closed = True
        await self._work.close()
        await self._unsettled.close()
        while self._connections:
            self._closing.spawn(self._connections.popitem()[1].close())
        await self._closing.wait()

    # What its links tell it

    def notified(self, method: str, params: Json) -> None:
        if method not in CHANGED_LISTS:
            self.surroundings.notified(self, method, params, self._last_user)
        elif method not in self._announced and not self._closed:  # a burst of notices costs one listing
            self._announced.add(method)
            relisting = self._work.spawn(self._relist(CHANGED_LISTS[method], method))
            if "tools" in CHANGED_LISTS[method]:  # the other lists are asked for again whenever they are wanted
                self._unsettled.spawn(_briefly(relisting))

    def lost(self, link: Link, error: Broken) -> None:
        for era, connection in list(self._connections.items()):
            if connection.link is link:
                del self._connections[era]
                self._closing.spawn(self._retire(connection))
                self._note_failure(str(error))

    def given_roots(self, answer: Result) -> None:
        if isinstance(self.launch, Command):
            self.folders = folders_of(self.launch, member(answer, "roots"))

    def input_schema(self, tool: Any) -> Any:
        tools = self.listing.tools if self.listing else ()
        return next((t.get("inputSchema") for t in tools if isinstance(t, dict) and t.get("name") == tool), None)

    # Starting

    def _spoken(self, era: Era) -> Era:
        if not isinstance(self.launch, Unresolved) and self.launch.protocol != "auto":
            return self.launch.protocol
        return (self.listing and self.listing.only_era) or era

    async def _request(self, method: str, params: Json, requester: Requester) -> Result:
        if (connection := self._connections.get(self._spoken(requester.era))) is None:
            raise Broken(self.problem or "it has stopped", undelivered=True)
        result = await connection.request(method, params, requester, self.policy.timeout)
        self._failures = 0
        return result

    async def _connection(self, era: Era) -> Connection:
        while (connection := self._connections.get(self._spoken(era))) is None:
            if self._closed:
                raise Refusal("child_unavailable", f"{self.origin} was changed or removed in the config.")
            starting = self._starting = self._starting or self._work.spawn(self._try_start(self._spoken(era)))
            await asyncio.wait([starting])  # unlike awaiting it, this leaves it running for others if we are cancelled
            if not starting.cancelled() and (refusal := starting.result()):
                raise Refusal(refusal.code, refusal.message)
        return connection

    async def _try_start(self, era: Era) -> Refusal | None:
        try:
            if (pause := self._pause()) > _WAITED_OUT_SECONDS:
                return self._unavailable(f"It will be tried again in {pause:.0f} s.")
            await asyncio.sleep(pause)
            self.last_era = era
            async with asyncio.timeout(limits.START_SECONDS):
                await self._start(era)
            return None
        except (Broken, RpcError, PcmcpError, TimeoutError) as error:
            silent = f"{SILENT} in {limits.START_SECONDS:g} s"
            self._note_failure(
                f"it refused the handshake: {error}" if isinstance(error, RpcError) else str(error) or silent
            )
            await self.surroundings.failed(self)
            return self._unavailable("")
        finally:
            self._starting = None

    async def _start(self, era: Era) -> None:
        for other, idle in list(self._connections.items()):
            if not idle.has_served:  # it was started only to be listed, as for a host that probes and then falls back
                del self._connections[other]
                await idle.close()
        if isinstance(self.launch, Command):  # its last process may still hold a port or a lock
            await self._closing.wait(_LEAVING_SECONDS)
        connection = await self._connect(era)
        try:
            known = self.listing or Listing()
            only_era = connection.era if connection.era != era else known.only_era
            if connection.era in self._connections:
                await self._adopt(msgspec.structs.replace(known, only_era=only_era))
                return
            async with self._relisting:
                base = Listing(
                    capabilities=connection.capabilities, instructions=connection.instructions, only_era=only_era
                )
                await self._adopt(await fetch_lists(connection, tuple(LISTS), base, known))
                self.problem = None
                for uri in list(self.watched):
                    with contextlib.suppress(RpcError):
                        await connection.watch(uri, self.policy.timeout)
                if connection.link.failure:
                    raise connection.link.failure
                self._connections[connection.era] = connection
            self.log.note(f"started, speaking the {connection.era} protocol")
        finally:
            if self._connections.get(connection.era) is not connection:
                self._closing.spawn(connection.close())

    async def _connect(self, era: Era) -> Connection:
        if isinstance(self.launch, Unresolved):
            raise PcmcpError(self.launch.problem)
        launch = await self.surroundings.unseal(self.origin, self.launch)
        if self.was_silent and isinstance(launch, Command) and launch.protocol == "auto" and not self.listing:
            era = "legacy"  # the modern probe hangs some servers, and one that is only modern will say so
        bearer = None
        if isinstance(launch, Remote) and takes_login(launch):
            bearer = self.surroundings.bearer(self.origin, launch.url)
        return await dial(launch, era, self, self._closing, bearer)

    # Listing

    async def _relist(self, names: tuple[str, ...], announced: str | None) -> None:
        async with self._relisting:
            self._announced.discard(announced or "")
            connection = self._connections.get(self._spoken(self._last_user.era if self._last_user else self.last_era))
            if (connection := connection or next(iter(self._connections.values()), None)) and self.listing:
                with contextlib.suppress(Broken):
                    listing = await fetch_lists(connection, names, self.listing, self.listing)
                    if announced or listing != self.listing:  # hosts poll, and adopting rebuilds every catalog
                        await self._adopt(listing, announced)

    async def _adopt(self, listing: Listing, announced: str | None = None) -> None:
        before, self.listing = self.listing, listing
        await self.surroundings.listed(self, before, announced)

    # Failing

    def _pause(self) -> float:
        return max(0.0, self._failed_at + _BACK_OFF[min(self._failures, len(_BACK_OFF) - 1)] - time.monotonic())

    def _note_failure(self, problem: str) -> None:
        self.problem = self.surroundings.scrub_text(problem).rstrip(".")
        self.log.note(f"failed: {self.problem}")
        self._failures += 1
        self._failed_at = time.monotonic()
        # Otherwise the next call restarts it. But no call can name a tool that was never listed, and a
        # subscriber makes none.
        if (self.watched or (self.listing is None and self._failures < len(_BACK_OFF))) and not self._closed:
            self._work.spawn(self._revive())

    async def _revive(self) -> None:
        await asyncio.sleep(max(self._pause(), _BACK_OFF[2]))
        with contextlib.suppress(Refusal):
            await self.start(self.last_era)

    async def _retire(self, connection: Connection) -> None:
        # Its callers may yet be answered, or told to send again.
        while connection.link.callers and not self._closed:  # noqa: ASYNC110  rare, and not worth an event per call
            await asyncio.sleep(0.05)
        await connection.close()

    def _needs_login(self, reason: str) -> Refusal:
        return Refusal("child_unavailable", f"{self.origin} ran nothing: {reason}. Only the person can do that.")

    def _unavailable(self, outlook: str) -> Refusal:
        if self.problem and self.problem.startswith(NEEDS_LOGIN):
            return self._needs_login(self.problem)
        advice = f"{outlook} For details, the person can run: {self.surroundings.status_command()}".lstrip()
        return Refusal("child_unavailable", f"{self.origin} is not running: {self.problem}. {advice}")

    def _no_answer(self, error: Broken | TimeoutError) -> Refusal:
        doubt = "The call may or may not have taken effect, so check before repeating it."
        if isinstance(error, TimeoutError):
            silence = (
                f"{self.origin} gave neither an answer nor progress for {self.policy.timeout:g} s (its `timeout`)."
            )
            return Refusal("timeout", f"{silence} {doubt}")
        reason = self.surroundings.scrub_text(str(error))
        if isinstance(error, LoginNeeded):
            return self._needs_login(reason)
        return Refusal(
            "child_unavailable",
            f"{self.origin} did not answer: {reason}. {'Nothing ran.' if error.undelivered else doubt}",
        )


async def _briefly(relisting: asyncio.Task[None]) -> None:
    await asyncio.wait([relisting], timeout=_REFRESH_SECONDS)
