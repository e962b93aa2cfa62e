"""MCP's methods, answered from the catalog or passed to the dispatcher."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from pcmcp import limits
from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.names import WRAPPERS
from pcmcp.catalog.resources import Route
from pcmcp.children.inline import text_result
from pcmcp.children.roster import Roster
from pcmcp.directory import Directory
from pcmcp.dispatch import Dispatcher
from pcmcp.errors import Refusal, RpcError
from pcmcp.presentation import Presentation
from pcmcp.text import clipped
from pcmcp.wire import eras, jsonrpc
from pcmcp.wire.jsonrpc import Json, Result, member
from pcmcp.wire.requester import Caller, Listener, Requester
from pcmcp.wire.session import text_param

# Instructions are a nicety, and hosts give up on a server that is slow to say hello.
_GREETING_SECONDS = 3.0

# A list's method: its member, what is worth asking running children for again, and where the catalog has it.
_LISTS: dict[str, tuple[str, tuple[str, ...], Callable[[Catalog], list[Json]]]] = {
    "prompts/list": ("prompts", ("prompts",), Catalog.listed_prompts),
    "resources/list": ("resources", ("resources",), lambda catalog: catalog.resources.resources),
    "resources/templates/list": ("resourceTemplates", ("templates",), lambda catalog: catalog.resources.templates),
}


class GatewayService:
    def __init__(
        self,
        roster: Roster,
        directory: Directory,
        dispatcher: Dispatcher,
        presentation: Presentation,
        catch_up: Callable[[], Awaitable[None]],
    ) -> None:
        self._roster = roster
        self._notices = roster.notices
        self._directory = directory
        self._dispatcher = dispatcher
        self._presentation = presentation
        self._catch_up = catch_up
        self._relayed = {
            "resources/read": self._read_resource,
            "prompts/get": self._get_prompt,
            "completion/complete": self._complete,
        }

    async def serve(self, method: str, params: Json, requester: Requester) -> Result:
        if method == "tools/call":
            return await self._call_tool(params, requester)
        is_list = method == "tools/list" or method in _LISTS
        if not is_list and method not in self._relayed:
            raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"Method not found: {clipped(method, 100)}")
        await self._catch_up()
        if is_list:
            return await self._list(method, params, requester)
        return await self._relayed[method](params, requester)

    async def instructions(self, requester: Requester) -> str | None:
        return (await self._directory.listed(requester, seconds=_GREETING_SECONDS)).instructions()

    def input_schema(self, caller: Caller, tool: str) -> Any:
        entry = self._directory.catalog(caller).tools.routes.get(tool)
        return entry and entry.served.get("inputSchema")

    def attach(self, listener: Listener) -> None:
        self._notices.listeners.add(listener)

    def detach(self, listener: Listener) -> None:
        self._notices.listeners.discard(listener)
        for uri in list(listener.watching):
            self.unwatch(listener, uri)

    async def watch(self, listener: Listener, uri: str, requester: Requester) -> None:
        if len(listener.watching) >= limits.SUBSCRIPTIONS:
            raise RpcError(
                jsonrpc.REFUSED, f"{limits.SUBSCRIPTIONS} resources are being watched. Unsubscribe from some."
            )

        async def subscribe(route: Route) -> Result:
            async def send() -> Result:
                child = self._roster.children[route.origin].serving(requester.caller)
                listener.watching[uri] = route  # first, since an update can follow the answer at once
                try:
                    await child.watch(route.uri, requester.era)
                except BaseException:
                    listener.watching.pop(uri, None)
                    raise
                return {}

            return await self._read(route.origin, "resources/subscribe", {"uri": route.uri}, requester, send)

        await self._catch_up()
        await self._at_resource(uri, requester, subscribe)

    def unwatch(self, listener: Listener, uri: str) -> None:
        self._notices.forget(listener, uri)

    def set_log_level(self, level: str) -> None:
        # Children are shared, so they send what the most curious host wants, and each session filters it.
        self._roster.log_level = min(level, self._roster.log_level or level, key=eras.LOG_LEVELS.index)
        for child in self._roster.children.values():
            child.host_changed("log_level")

    def set_owner(self, owner: Requester) -> None:
        self._roster.owner = owner
        if owner.can_answer("roots/list", {}):
            for child in self._directory.children(owner.caller):
                child.host_changed("roots")

    async def _list(self, method: str, params: Json, requester: Requester) -> Result:
        if params.get("cursor") not in (None, ""):
            raise RpcError(jsonrpc.INVALID_PARAMS, "Unknown cursor. PCMCP sends each list whole, so ask without one.")
        key, fresh, items_of = _LISTS.get(method) or ("tools", (), lambda it: self._presentation.tools(it, requester))
        catalog = await self._directory.listed(requester, *fresh)
        self._notices.has_listed = True
        if method == "tools/list":
            self._directory.note_collisions(catalog.tools.collisions)
        return {key: items_of(catalog)}

    async def _call_tool(self, params: Json, requester: Requester) -> Result:
        name = text_param(params, "name")
        if not isinstance(params.get("arguments"), dict | None):
            raise RpcError(jsonrpc.INVALID_PARAMS, "`arguments` must be an object.")
        try:
            return await self._dispatcher.call_tool(params, requester)
        except Refusal as refusal:
            if refusal.code == "tool_not_found" and name not in WRAPPERS:
                raise self._as_error(refusal, jsonrpc.INVALID_PARAMS) from None
            return {**text_result(self._roster.scrub_json(jsonrpc.encode(refusal.body())).decode()), "isError": True}

    async def _get_prompt(self, params: Json, requester: Requester) -> Result:
        origin, name = await self._prompt(text_param(params, "name"), requester)
        return await self._read(origin, "prompts/get", params | {"name": name}, requester)

    async def _read_resource(self, params: Json, requester: Requester) -> Result:
        uri = text_param(params, "uri")

        async def read(route: Route) -> Result:
            result = await self._read(route.origin, "resources/read", params | {"uri": route.uri}, requester)
            if route.uri != uri and isinstance(contents := member(result, "contents"), list):
                result["contents"] = [
                    item | {"uri": uri} if isinstance(item, dict) and item.get("uri") == route.uri else item
                    for item in contents
                ]
            return result

        return await self._at_resource(uri, requester, read)

    async def _complete(self, params: Json, requester: Requester) -> Result:
        async def complete(origin: str, **own: str) -> Result:
            try:
                return await self._read(origin, "completion/complete", params | {"ref": reference | own}, requester)
            except RpcError as error:
                if error.code != jsonrpc.METHOD_NOT_FOUND:
                    raise
                return {"completion": {"values": []}}  # the host was promised completions, if not by this child

        if not isinstance(params.get("ref"), dict):
            raise RpcError(jsonrpc.INVALID_PARAMS, "`ref` must be an object.")
        reference: Json = params["ref"]
        if reference.get("type") == "ref/prompt":
            origin, name = await self._prompt(text_param(reference, "name"), requester)
            return await complete(origin, name=name)
        return await self._at_resource(
            text_param(reference, "uri"), requester, lambda at: complete(at.origin, uri=at.uri)
        )

    async def _prompt(self, name: str, requester: Requester) -> tuple[str, str]:
        prompt = self._directory.catalog(requester.caller).prompts.routes.get(name)
        prompt = prompt or (await self._directory.listed(requester, "prompts")).prompts.routes.get(name)
        if prompt is None:
            raise RpcError(
                jsonrpc.INVALID_PARAMS, f"There is no prompt named {clipped(name, 100)!r}. List the prompts."
            )
        return prompt.origin, prompt.name

    async def _at_resource(self, uri: str, requester: Requester, act: Callable[[Route], Awaitable[Result]]) -> Result:
        routes = await self._directory.routes_to(uri, requester)
        if not routes:
            raise RpcError(jsonrpc.RESOURCE_NOT_FOUND, "Resource not found", data={"uri": uri})
        for route in routes[:-1]:
            with contextlib.suppress(RpcError):
                return await act(route)
        return await act(routes[-1])

    async def _read(
        self,
        origin: str,
        method: str,
        params: Json,
        requester: Requester,
        send: Callable[[], Awaitable[Result]] | None = None,
    ) -> Result:
        if (child := self._roster.children.get(origin)) is None:
            raise RpcError(jsonrpc.REFUSED, f"{origin} was removed from the config.")
        try:
            child = child.serving(requester.caller)
            return await self._dispatcher.read(
                child, method, params, requester, send or (lambda: child.request(method, params, requester))
            )
        except Refusal as refusal:  # only a tool's result can say that it is an error
            raise self._as_error(refusal, jsonrpc.REFUSED) from None

    def _as_error(self, refusal: Refusal, code: int) -> RpcError:
        message = self._roster.scrub_text(refusal.message)
        return RpcError(code, message, data=refusal.body() | {"message": message})
