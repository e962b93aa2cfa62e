"""The only way to a child: resolve, check arguments, gate and record intent, call, observe, record outcome.

What a child sends is scrubbed of secrets as it arrives, before anything here or elsewhere sees it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial

from pcmcp.catalog.effects import Profile, lookup
from pcmcp.children.child import Child
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.gate.asking import Asker
from pcmcp.gate.call import ENCLOSING_RECORD, Call, Target, Witnessed
from pcmcp.gate.gate import Gate, Hold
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
        resolver: Resolver,
        gate: Gate,
        asker: Asker,
        cache: ResultCache,
        presentation: Presentation,
        catch_up: Callable[[], Awaitable[None]],
        witness: Callable[[Witnessed], None],
    ) -> None:
        self._resolver = resolver
        self._gate = gate
        self._asker = asker
        self._cache = cache
        self._presentation = presentation
        self._catch_up = catch_up
        self._witness = witness
        self.monitors: list[Callable[[Call], AbstractContextManager[None]]] = []
        """Each is entered for as long as a call lasts."""

    async def call_tool(self, params: Json, requester: Requester) -> Result:
        """Raises a Refusal, or the child's own RpcError."""
        call = Call(requester.caller, "tools/call", params["name"], params, params.get("arguments") or {})
        result = await self._dispatch(call, partial(self._resolve_tool, call, requester), requester)
        return self._presentation.result(result, call.resolved.id, requester)

    async def call_nested(self, name: str, args: Json, requester: Requester, run: str | None = None) -> Result:
        """For a built-in, which gets the whole result."""
        call = Call.nested(requester.caller, name, args, run)
        return await self._dispatch(call, partial(self._resolve_tool, call, requester), requester)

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
        if not self.monitors:
            return await self._recorded(call, resolve, requester)
        with ExitStack() as monitors:
            for monitor in self.monitors:
                monitors.enter_context(monitor(call))
            return await self._recorded(call, resolve, requester)

    async def _recorded(self, call: Call, resolve: Callable[[], Awaitable[Send]], requester: Requester) -> Result:
        try:
            result = await self._stoppable(call, self._run(call, resolve, requester))
        except Refusal as refusal:
            refusal.admitted = call.intent is not None
            await self._gate.records.refused(call, refusal)
            raise
        except PcmcpError as error:
            self._gate.records.ended(call, "denied")
            outcome = "The call ran, but its result is withheld" if call.intent else "No call runs unrecorded"
            failure = Refusal("denied", f"{outcome}. Tell the person: {error}")
            failure.admitted = call.intent is not None
            raise failure from error
        except BaseException as error:
            cancelled = "kill_switch" if self._gate.kill_switch.has_ended_this_task() else "cancelled"
            self._gate.records.ended(call, cancelled if isinstance(error, asyncio.CancelledError) else "error")
            raise
        self._gate.records.ended(call, "error" if member(result, "isError") is True else "ok")
        return result

    async def _stoppable(self, call: Call, work: Awaitable[Result]) -> Result:
        try:
            return await self._gate.kill_switch.guard(work)
        except Refusal as refusal:
            if refusal.code != "kill_switch" or call.intent or call.brings_input:
                raise
        # No child has seen it, so its caller need not wonder whether it took effect.
        cause = self._gate.kill_switch.cause
        state = f"is on: {cause}" if cause else "was on, and has been lifted."
        raise Refusal("kill_switch", f"This call did not run. The kill switch {state}")

    async def _run(self, call: Call, resolve: Callable[[], Awaitable[Send]], requester: Requester) -> Result:
        while True:
            try:
                await self._catch_up()
            finally:
                self._gate.kill_switch.check()  # which is the answer even when the store has failed
            send = await resolve()
            verdict = await self._gate.admit(call)
            if not isinstance(verdict, Hold):
                break
            # Anything may change while the person decides, so an answer starts the path again.
            if not (verdict.new and await self._asker.ask(verdict.new, requester)):
                raise self._gate.refusal_for(call, verdict)
        try:
            result = await send(verdict)
        except RpcError as error:
            await self._gate.observe(call, encode(error.body()))
            raise
        await self._gate.observe(call, encode(result))
        if eras.needs_input(result):
            await self._gate.await_next_round(call, member(result, "requestState"))
        return result

    async def _resolve_tool(self, call: Call, requester: Requester) -> Send:
        return partial(self._send, await self._resolver.resolve(call, requester), call, requester)

    async def _send(self, route: Route, call: Call, requester: Requester, arguments: Json) -> Result:
        params, policy, result = call.params | route.params(arguments), route.child.policy, None
        params.pop("task", None)  # tasks are not relayed, so a child is never asked to start one
        send: Callable[[], Awaitable[Result]] = partial(route.child.request, call.method, params, requester)
        outer = ENCLOSING_RECORD.set(call.intent.id if call.intent else None)
        try:
            if policy.cache:
                send = partial(
                    self._cache.through, call, requester.era, lookup(policy.cache, route.entry.name) or 0, send
                )
            result = await send()
            return result
        finally:
            ENCLOSING_RECORD.reset(outer)
            if policy.record and not (result and eras.needs_input(result)):
                self._witness(call.witnessed(result))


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
