"""The only way to a child: resolve, check arguments, gate and record intent, call, observe, record outcome.

What a child sends is scrubbed of secrets as it arrives, before anything here or elsewhere sees it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from pcmcp.catalog.effects import Profile, lookup
from pcmcp.children.child import Child
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.gate.asking import Asker
from pcmcp.gate.call import Call, Target
from pcmcp.gate.gate import Gate, Hold
from pcmcp.home import Home
from pcmcp.presentation import Presentation
from pcmcp.resolving import Resolver, Route
from pcmcp.results.cache import ResultCache
from pcmcp.wire import eras
from pcmcp.wire.jsonrpc import Json, Result, encode, member
from pcmcp.wire.requester import Requester

Send = Callable[[Json], Awaitable[Result]]
"""Makes a resolved call, with the arguments that the gate has let through."""


class Dispatcher:
    def __init__(
        self,
        home: Home,
        resolver: Resolver,
        gate: Gate,
        asker: Asker,
        cache: ResultCache,
        presentation: Presentation,
        catch_up: Callable[[], Awaitable[None]],
    ) -> None:
        self._home = home
        self._resolver = resolver
        self._gate = gate
        self._asker = asker
        self._cache = cache
        self._presentation = presentation
        self._catch_up = catch_up

    async def call_tool(self, params: Json, requester: Requester) -> Result:
        """Raises a Refusal, or the child's own RpcError."""
        call = Call(requester.caller, "tools/call", params["name"], params, params.get("arguments") or {})

        async def resolve() -> Send:
            route = await self._resolver.resolve(call, requester)
            self._check(route, call)
            return partial(self._send, route, call, requester)

        return self._presentation.result(await self._dispatch(call, resolve, requester), call.resolved.id, requester)

    async def read(
        self, child: Child, method: str, params: Json, requester: Requester, send: Callable[[], Awaitable[Result]]
    ) -> Result:
        """A resource, a prompt, a completion or a subscription: each is a `read` of its origin."""
        arguments = {
            name: value for name, value in params.items() if name not in ("_meta", "requestState", "inputResponses")
        }
        call = Call(requester.caller, method, method, params, arguments)

        async def resolve() -> Send:
            call.target = Target(
                child.origin, method, {}, _read_profile(child, method, params), "read", child.allow, child.folders
            )
            return lambda _: send()

        return await self._dispatch(call, resolve, requester)

    async def _dispatch(self, call: Call, resolve: Callable[[], Awaitable[Send]], requester: Requester) -> Result:
        try:
            result = await self._gate.kill_switch.guard(self._run(call, resolve, requester))
        except Refusal as refusal:
            await self._gate.records.refused(call, refusal)
            raise
        except PcmcpError as error:
            self._gate.records.ended(call, "denied")
            outcome = "The call ran, but its result is withheld" if call.intent else "No call runs unrecorded"
            raise Refusal("denied", f"{outcome}. Tell the person: {error}") from error
        except BaseException as error:
            self._gate.records.ended(call, "cancelled" if isinstance(error, asyncio.CancelledError) else "error")
            raise
        self._gate.records.ended(call, "error" if member(result, "isError") is True else "ok")
        return result

    async def _run(self, call: Call, resolve: Callable[[], Awaitable[Send]], requester: Requester) -> Result:
        while True:
            self._gate.kill_switch.check()
            await self._catch_up()
            send = await resolve()
            verdict = await self._gate.admit(call)
            if not isinstance(verdict, Hold):
                break
            # Anything may change while the person decides, so an answer starts the path again.
            if not (verdict.new and await self._asker.ask(verdict.new, requester)):
                raise self._held(call, verdict)
        try:
            result = await send(verdict)
        except RpcError as error:
            await self._gate.observe(call, encode(error.body()))
            raise
        await self._gate.observe(call, encode(result))
        if eras.needs_input(result):
            self._gate.await_next_round(call, member(result, "requestState"))
        return result

    def _send(self, route: Route, call: Call, requester: Requester, arguments: Json) -> Awaitable[Result]:
        params = call.params | route.params(arguments)
        params.pop("task", None)  # tasks are not relayed, so a child is never asked to start one
        send = partial(route.child.request, call.method, params, requester)
        if kept_for := route.child.policy.cache:
            return self._cache.through(call, requester.era, lookup(kept_for, route.entry.name) or 0, send)
        return send()

    def _check(self, route: Route, call: Call) -> None:
        entry = route.entry
        if entry.drift == "structure":
            command = self._home.command("trust", entry.origin)
            raise Refusal(
                "quarantined", f"{entry.id} has changed since it was trusted. Ask the person to review it: {command}"
            )
        if fault := entry.check(call.arguments):
            message = f"The arguments of {entry.id} are invalid: {fault.rstrip('.')}. Correct them to fit `schema`."
            raise Refusal("invalid_arguments", message, schema=entry.definition.get("inputSchema"))

    def _held(self, call: Call, hold: Hold) -> Refusal:
        command = self._home.command("approve", hold.approval_id)
        by_id = (
            f', or call pcmcp_invoke with {{"approval_id": "{hold.approval_id}"}}'
            if call.method == "tools/call"
            else ""
        )
        message = (
            f"{call.resolved.id} needs the person's approval: {'; '.join(hold.reasons)}. "
            f"Ask them to run this in a terminal: {command}\nThen repeat the call{by_id}."
        )
        return Refusal("approval_required", message, approval_id=hold.approval_id, command=command)


def _read_profile(child: Child, method: str, params: Json) -> Profile:
    manifest = child.manifest
    return Profile(
        "read",
        "default",
        requires=manifest.requires,
        requires_grant=(*child.policy.requires, *manifest.requires_grant),
        untrusted=manifest.untrusted and method == "resources/read",  # a prompt is instructions that the person chose
        outbound=manifest.outbound or str(params.get("uri")).lower().startswith(("http:", "https:")),
    )
