"""MCP with one child, in whichever era it speaks. Callers above this see no era."""

import asyncio
import contextlib
from typing import Any

from pcmcp import limits
from pcmcp.children.link import Keeper, Link, put_question
from pcmcp.children.transport import Broken, Transport
from pcmcp.errors import Refusal, RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire import eras, jsonrpc
from pcmcp.wire.eras import Era
from pcmcp.wire.jsonrpc import Json, Result, member
from pcmcp.wire.requester import Requester

# A legacy child learns its client's capabilities once, before anyone knows which hosts will call it.
# So it is offered all that can be relayed, and a request that its caller cannot serve is refused.
_ALL_CAPABILITIES = {
    "elicitation": {"form": {}, "url": {}},
    "sampling": {"tools": {}},
    "roots": {"listChanged": True},
    "extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}},
}
_OWN_ENVELOPE = {
    eras.VERSION: eras.MODERN_VERSION,
    eras.CAPABILITIES: _ALL_CAPABILITIES,
    eras.CLIENT_INFO: eras.IDENTITY,
}
_TASKS = "io.modelcontextprotocol/tasks"

_PROBE_SECONDS = 2.0
_ACKNOWLEDGE_SECONDS = 3.0
_MAX_RELISTEN_SECONDS = 30.0

LISTS = {  # a field of Listing: the capability, the method and the result's member
    "tools": ("tools", "tools/list", "tools"),
    "prompts": ("prompts", "prompts/list", "prompts"),
    "resources": ("resources", "resources/list", "resources"),
    "templates": ("resources", "resources/templates/list", "resourceTemplates"),
}


class Connection:
    era: Era

    def __init__(self, transport: Transport, keeper: Keeper) -> None:
        self.link = Link(transport, keeper)
        self.capabilities: Json = {}
        self.instructions: str | None = None
        self.has_served = False
        """Whether it may hold state that some host relies on."""
        self._keeper = keeper
        self._work = Tasks()
        self._listening: dict[str, asyncio.Task[None]] = {}

    async def open(self, era: Era, *, or_other: bool) -> None:
        await self.link.transport.open(self.link)
        self.era, greeting = await (self._negotiate(era) if or_other else self._greet(era))
        capabilities, instructions = member(greeting, "capabilities"), member(greeting, "instructions")
        self.capabilities = capabilities if isinstance(capabilities, dict) else {}
        self.instructions = instructions if isinstance(instructions, str) else None
        if self.era == "legacy":
            self.link.send(jsonrpc.notification("notifications/initialized"))
            self.set_log_level()
        elif changes := {
            f"{kind}ListChanged": True
            for kind in ("tools", "prompts", "resources")
            if isinstance(declared := self.capabilities.get(kind), dict) and declared.get("listChanged")
        }:
            with contextlib.suppress(RpcError):
                await self._listen(changes)

    async def close(self) -> None:
        await self._work.close()
        await self.link.close()

    async def request(self, method: str, params: Json, requester: Requester, timeout: float) -> Result:
        self.has_served = True
        self.link.callers.append(requester)
        try:
            if self.era == "modern":
                return await self._request_modern(method, params, requester, timeout)
            if "requestState" in params:  # ours, since this child issues none. Sending it on would repeat the call.
                raise RpcError(jsonrpc.INVALID_PARAMS, "This `requestState` has expired. Start the request again.")
            await self.link.settle_roots(requester)
            return await self.link.request(method, params, {}, timeout=timeout, requester=requester)
        finally:
            self.link.callers.remove(requester)

    async def fetch(self, name: str, timeout: float) -> tuple[list[Any], str | None]:
        """One of `LISTS`, from all its pages, and what was wrong if it had to be cut short."""
        capability, method, key = LISTS[name]
        if capability not in self.capabilities and name != "tools":  # some servers forget to declare tools
            return [], None
        items: list[Any] = []
        params: Json = {}
        cursors = set()
        try:
            for _ in range(limits.LIST_PAGES):
                page = await self._own_request(method, params, timeout)
                found, cursor = member(page, key), member(page, "nextCursor")
                if not isinstance(found, list):
                    return items, f"its {method} result has no `{key}` array"
                items += found
                if not cursor or not isinstance(cursor, str | int):
                    return items, None
                if cursor in cursors or len(items) > limits.LIST_ITEMS:
                    break
                cursors.add(cursor)
                params = {"cursor": cursor}
        except (RpcError, Refusal) as error:
            expected = error.code == jsonrpc.METHOD_NOT_FOUND or capability not in self.capabilities
            return items, None if expected else f"its {method} failed: {error}"
        return items, f"its {method} cursor never reaches an end, so the list may be incomplete"

    async def watch(self, uri: str, timeout: float) -> None:
        self.has_served = True
        if self.era == "legacy":
            await self._own_request("resources/subscribe", {"uri": uri}, timeout)
        elif uri not in self._listening:
            self._listening[uri] = await self._listen({"resourceSubscriptions": [uri]})

    def unwatch(self, uri: str) -> None:
        if self.era == "legacy":
            self._work.spawn(self._mention("resources/unsubscribe", {"uri": uri}))
        elif listening := self._listening.pop(uri, None):
            listening.cancel()

    def set_log_level(self) -> None:
        level = self._keeper.surroundings.log_level
        if level and self.era == "legacy" and "logging" in self.capabilities:
            self._work.spawn(self._mention("logging/setLevel", {"level": level}))

    async def _negotiate(self, era: Era) -> tuple[Era, Result]:
        if era == "legacy":
            try:
                return await self._greet("legacy")
            except RpcError as refusal:
                try:
                    return await self._greet("modern")
                except RpcError:
                    raise refusal from None
        # A child that is silent may be ignoring the probe, or only slow to start. So both greetings are left open.
        attempts = [asyncio.create_task(self._greet("modern"))]
        try:
            await asyncio.wait(attempts, timeout=_PROBE_SECONDS)
            if not attempts[0].done() or isinstance(attempts[0].exception(), RpcError):
                attempts.append(asyncio.create_task(self._greet("legacy")))
            for attempt in asyncio.as_completed(attempts):
                with contextlib.suppress(RpcError):
                    return await attempt
            return attempts[-1].result()
        finally:
            for task in attempts:
                task.cancel()
            await asyncio.gather(*attempts, return_exceptions=True)

    async def _greet(self, era: Era) -> tuple[Era, Result]:
        if era == "legacy":
            hello = {
                "protocolVersion": eras.LEGACY_VERSIONS[0],
                "capabilities": _ALL_CAPABILITIES,
                "clientInfo": eras.IDENTITY,
            }
            return era, await self.link.request("initialize", hello, {}, timeout=None)
        greeting = await self.link.request("server/discover", {}, _OWN_ENVELOPE, timeout=None)
        if (
            not isinstance(versions := member(greeting, "supportedVersions"), list)
            or eras.MODERN_VERSION not in versions
        ):
            raise RpcError(jsonrpc.UNSUPPORTED_VERSION, f"It does not speak {eras.MODERN_VERSION}.")
        return era, greeting

    async def _request_modern(self, method: str, params: Json, requester: Requester, timeout: float) -> Result:
        envelope = _envelope_for(requester)
        for _ in range(limits.INPUT_ROUNDS):
            result = await self.link.request(method, params, envelope, timeout=timeout, requester=requester)
            result = eras.without_envelope(result)
            if requester.era == "modern":  # the host takes the rounds itself, and the gateway keeps no state
                return result
            if not eras.needs_input(result):
                return eras.for_legacy_host(result)
            params = await _next_round(params, result, requester)
        raise RpcError(jsonrpc.INTERNAL_ERROR, f"The server still wanted input after {limits.INPUT_ROUNDS} rounds.")

    async def _own_request(self, method: str, params: Json, timeout: float) -> Result:
        return await self.link.request(method, params, _OWN_ENVELOPE if self.era == "modern" else {}, timeout=timeout)

    async def _mention(self, method: str, params: Json) -> None:
        with contextlib.suppress(RpcError, Broken, TimeoutError):
            await self._own_request(method, params, limits.START_SECONDS)

    async def _listen(self, wanted: Json) -> asyncio.Task[None]:
        """Open a notification stream, and return the task that keeps it open."""
        opened: asyncio.Future[RpcError | None] = asyncio.get_running_loop().create_future()
        task = self._work.spawn(self._keep_listening(wanted, opened))
        await asyncio.wait([opened], timeout=_ACKNOWLEDGE_SECONDS)
        if opened.done() and (refusal := opened.result()):
            raise refusal
        return task

    async def _keep_listening(self, wanted: Json, opened: asyncio.Future[RpcError | None]) -> None:
        pause = 0.5

        def acknowledged() -> None:
            if not opened.done():
                return opened.set_result(None)
            for name in wanted.keys() & eras.LIST_CHANGES:  # anything may have changed while the stream was down
                self._keeper.notified(eras.LIST_CHANGES[name], {})
            return None

        while not self.link.failure:
            try:
                params = {"notifications": wanted}
                await self.link.request(
                    "subscriptions/listen", params, _OWN_ENVELOPE, timeout=None, on_acknowledged=acknowledged
                )
            except RpcError as refusal:
                if not opened.done():
                    return opened.set_result(refusal)
            except Broken:
                pass
            await asyncio.sleep(pause := min(pause * 2, _MAX_RELISTEN_SECONDS))
        return None


def _envelope_for(requester: Requester) -> Json:
    """A modern child is told each caller's own capabilities, less tasks, whose methods are not relayed."""
    capabilities = requester.capabilities
    if isinstance(extensions := capabilities.get("extensions"), dict) and _TASKS in extensions:
        capabilities = {
            **capabilities,
            "extensions": {key: value for key, value in extensions.items() if key != _TASKS},
        }
    envelope = {**_OWN_ENVELOPE, eras.CAPABILITIES: capabilities}
    if requester.client_info:
        envelope[eras.CLIENT_INFO] = requester.client_info
    if requester.log_level:
        envelope[eras.LOG_LEVEL] = requester.log_level
    return envelope


async def _next_round(params: Json, result: Result, requester: Requester) -> Json:
    """Put a modern child's questions to a legacy host, and return the params that carry its answers."""
    questions, state = member(result, "inputRequests") or {}, member(result, "requestState")
    if not isinstance(questions, dict) or not all(isinstance(question, dict) for question in questions.values()):
        raise RpcError(jsonrpc.INTERNAL_ERROR, "The server's `inputRequests` were malformed.")
    params = {name: value for name, value in params.items() if name not in ("inputResponses", "requestState")}
    if questions:
        params["inputResponses"] = {
            key: await put_question(requester, str(question.get("method")), question.get("params") or {})
            for key, question in questions.items()
        }
    else:  # it only wants time
        await asyncio.sleep(0.25)
    return params if state is None else {**params, "requestState": state}
