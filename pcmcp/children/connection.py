"""MCP with one child, in whichever era it speaks. Callers above this see no era."""

import asyncio
import contextlib
import secrets
from typing import Any

from pcmcp import limits
from pcmcp.children.link import Keeper, Link, put_question
from pcmcp.children.subscriptions import Subscriptions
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
_LINKS_REQUIRED = -32042

_PROBE_SECONDS = 2.0
_SET_LEVEL_SECONDS = 3.0

LISTS = {  # a field of Listing: the capability, the method and the result's member
    "tools": ("tools", "tools/list", "tools"),
    "prompts": ("prompts", "prompts/list", "prompts"),
    "resources": ("resources", "resources/list", "resources"),
    "templates": ("resources", "resources/templates/list", "resourceTemplates"),
}


class Connection:
    era: Era
    _subscriptions: Subscriptions

    def __init__(self, transport: Transport, keeper: Keeper) -> None:
        self.link = Link(transport, keeper)
        self.capabilities: Json = {}
        self.instructions: str | None = None
        self.has_served = False
        """Whether it may hold state that some host relies on."""
        self._keeper = keeper
        self._work = Tasks()
        self._log_level: str | None = None
        self._setting_level: asyncio.Task[None] | None = None

    async def open(self, era: Era, *, or_other: bool) -> None:
        await self.link.transport.open(self.link)
        self.era, greeting = await (self._negotiate(era) if or_other else self._greet(era))
        capabilities, instructions = member(greeting, "capabilities"), member(greeting, "instructions")
        self.capabilities = capabilities if isinstance(capabilities, dict) else {}
        self.instructions = instructions if isinstance(instructions, str) else None
        if self.era == "legacy":
            self.link.send(jsonrpc.notification("notifications/initialized"))
            self.set_log_level()
        self._subscriptions = Subscriptions(self.link, self._envelope, self._keeper.notified, self._work)
        await self._subscriptions.watch_lists(self.capabilities)

    async def close(self) -> None:
        await self._work.close()
        await self.link.close()

    async def request(self, method: str, params: Json, requester: Requester, timeout: float) -> Result:
        if self.link.has_been_silent(timeout):
            await self._check_for_life()
        self.has_served = True
        self.link.callers.append(requester)
        try:
            if self.era == "modern":
                return await self._request_modern(method, params, requester, timeout)
            return await self._request_legacy(method, params, requester, timeout)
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
                page = await self.link.request(method, params, self._envelope, timeout=timeout)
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
        await self._subscriptions.watch(uri, timeout)

    def unwatch(self, uri: str) -> None:
        self._subscriptions.unwatch(uri)

    def set_log_level(self, level: str | None = None) -> None:
        """A legacy child has one level for all its callers, so it only ever falls. Each host filters for itself."""
        level = level or self._keeper.surroundings.log_level
        if self.era == "modern" or not level or "logging" not in self.capabilities:
            return
        if not eras.is_logged(level, self._log_level):
            self._log_level = level
            self._setting_level = self._work.spawn(self._set_level(level))

    @property
    def _envelope(self) -> Json:
        """For the gateway's own requests."""
        return _OWN_ENVELOPE if self.era == "modern" else {}

    async def _check_for_life(self) -> None:
        """Tells a hung child from one that lost a single call. Not by `ping`, which the modern era lacks."""
        try:
            await self.link.request("tools/list", {}, self._envelope, timeout=limits.SIGN_OF_LIFE_SECONDS)
        except (RpcError, Refusal):
            pass
        except (Broken, TimeoutError):
            if self.link.failure or self.link.silent_since is not None:
                self.link.lose(hung := Broken("it stopped answering", undelivered=True))
                raise hung from None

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
            if requester.era == "modern" and requester.takes_rounds:  # so the gateway keeps no state
                return result
            if not eras.needs_input(result):
                return eras.for_legacy_host(result)
            params = await _next_round(params, result, requester)
        raise _endless()

    async def _request_legacy(self, method: str, params: Json, requester: Requester, timeout: float) -> Result:
        if "requestState" in params:  # ours, since this child issues none. Sending it on would repeat the call.
            raise RpcError(jsonrpc.INVALID_PARAMS, "This `requestState` has expired. Start the request again.")
        # A modern host names its level in each request. A legacy one may be owed more than another host asked for.
        if requester.log_level and (self._log_level or requester.era == "modern"):
            self.set_log_level(requester.log_level)
        if self._setting_level and not self._setting_level.done():
            await asyncio.wait([self._setting_level])
        await self.link.settle_roots(requester)
        for _ in range(limits.INPUT_ROUNDS):
            try:
                return await self.link.request(method, params, {}, timeout=timeout, requester=requester)
            except RpcError as error:
                if not await _links_opened(error, requester):
                    raise
        raise _endless()

    async def _set_level(self, level: str) -> None:
        with contextlib.suppress(RpcError, Refusal, Broken, TimeoutError):
            await self.link.request("logging/setLevel", {"level": level}, {}, timeout=_SET_LEVEL_SECONDS)


def _endless() -> RpcError:
    return RpcError(jsonrpc.INTERNAL_ERROR, f"The server still wanted input after {limits.INPUT_ROUNDS} rounds.")


async def _links_opened(error: RpcError, requester: Requester) -> bool:
    """A legacy child may refuse a request until the person opens some links. A modern host expects to be asked."""
    if error.code != _LINKS_REQUIRED or requester.era != "modern":
        return False
    links = data.get("elicitations") if isinstance(data := error.members.get("data"), dict) else None
    if not (isinstance(links, list) and links and all(isinstance(link, dict) for link in links)):
        return False
    try:
        for link in links:
            if member(await put_question(requester, "elicitation/create", link), "action") != "accept":
                return False
    except RpcError:
        return False
    return True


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
            key: await put_question(requester, str(question.get("method")), _legacy_params(question))
            for key, question in questions.items()
        }
    else:  # it only wants time
        await asyncio.sleep(0.25)
    return params if state is None else {**params, "requestState": state}


def _legacy_params(question: Json) -> Json:
    params: Json = question["params"] if isinstance(question.get("params"), dict) else {}
    # Legacy hosts reject a link that has no id, which the modern era dropped.
    return {"elicitationId": secrets.token_hex(8), **params} if params.get("mode") == "url" else params
