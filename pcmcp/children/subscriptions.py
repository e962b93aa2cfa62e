"""What a child is asked to report between requests: changes to its lists, and to single resources."""

import asyncio
import contextlib
from collections.abc import Callable

from pcmcp.children.link import Link
from pcmcp.children.transport import Broken
from pcmcp.errors import Refusal, RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire import eras
from pcmcp.wire.jsonrpc import Json

_ACKNOWLEDGE_SECONDS = 3.0
_MAX_RELISTEN_SECONDS = 30.0


class Subscriptions:
    def __init__(self, link: Link, envelope: Json, notified: Callable[[str, Json], None], work: Tasks) -> None:
        """`envelope` is empty for a legacy child, which takes a request for each change instead of a stream."""
        self._link = link
        self._envelope = envelope
        self._notified = notified
        self._work = work
        self._wanted: set[str] = set()
        self._streams: dict[str, asyncio.Task[None]] = {}
        self._changing = asyncio.Lock()  # over HTTP, a request to leave could overtake the next one to join

    async def watch_lists(self, capabilities: Json) -> None:
        changes = {
            f"{kind}ListChanged": True
            for kind in ("tools", "prompts", "resources")
            if isinstance(declared := capabilities.get(kind), dict) and declared.get("listChanged")
        }
        if changes and self._envelope:
            with contextlib.suppress(RpcError):
                await self._listen(changes)

    async def watch(self, uri: str, timeout: float) -> None:
        async with self._changing:
            if not self._envelope:
                await self._link.request("resources/subscribe", {"uri": uri}, {}, timeout=timeout)
            elif uri not in self._streams:
                self._streams[uri] = await self._listen({"resourceSubscriptions": [uri]})
            self._wanted.add(uri)

    def unwatch(self, uri: str) -> None:
        self._wanted.discard(uri)
        self._work.spawn(self._leave(uri))

    async def _leave(self, uri: str) -> None:
        async with self._changing:
            if uri in self._wanted:
                return
            if not self._envelope:
                with contextlib.suppress(RpcError, Refusal, Broken, TimeoutError):
                    await self._link.request("resources/unsubscribe", {"uri": uri}, {}, timeout=_ACKNOWLEDGE_SECONDS)
            elif stream := self._streams.pop(uri, None):
                stream.cancel()

    async def _listen(self, wanted: Json) -> asyncio.Task[None]:
        """Open a notification stream, and return the task that keeps it open."""
        opened: asyncio.Future[RpcError | None] = asyncio.get_running_loop().create_future()
        task = self._work.spawn(self._keep_listening(wanted, opened))
        try:
            await asyncio.wait([opened], timeout=_ACKNOWLEDGE_SECONDS)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if opened.done() and (refusal := opened.result()):
            raise refusal
        return task

    async def _keep_listening(self, wanted: Json, opened: asyncio.Future[RpcError | None]) -> None:
        params, pause = {"notifications": wanted}, 0.5

        def acknowledged() -> None:
            nonlocal pause
            pause = 0.5
            if not opened.done():
                return opened.set_result(None)
            # Anything may have changed while the stream was down.
            for name in wanted.keys() & eras.LIST_CHANGES:
                self._notified(eras.LIST_CHANGES[name], {})
            for uri in wanted.get("resourceSubscriptions", ()):
                self._notified("notifications/resources/updated", {"uri": uri})

        while not self._link.failure:
            try:
                await self._link.request(
                    "subscriptions/listen", params, self._envelope, timeout=None, on_acknowledged=acknowledged
                )
            except RpcError as refusal:
                if not opened.done():
                    return opened.set_result(refusal)
            except (Broken, Refusal):
                pass
            await asyncio.sleep(pause := min(pause * 2, _MAX_RELISTEN_SECONDS))
