"""Takes the wrappers off a tool call, and repairs one that would fail, so that the gate sees what will run."""

from dataclasses import replace
from typing import Any, NamedTuple, get_args

import msgspec

from pcmcp.catalog.entries import Entry
from pcmcp.catalog.meta_tools import INVOKE_TOOL
from pcmcp.catalog.names import INVOKE, READ, WRAPPERS
from pcmcp.catalog.pins import Pins
from pcmcp.children.child import Child
from pcmcp.config.model import Effect
from pcmcp.directory import Directory
from pcmcp.errors import Refusal
from pcmcp.gate.approvals import Approvals
from pcmcp.gate.call import Call, Target
from pcmcp.home import Home
from pcmcp.store import Store
from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json, too_deep
from pcmcp.wire.requester import Requester

_INNER_INVOKERS = (INVOKE, READ)


class Route(NamedTuple):
    child: Child
    entry: Entry
    """What the call is checked as."""
    via: tuple[str, str] | None = None
    """For a gateway among the children: its invoker, and the name to give that."""

    def params(self, arguments: Json) -> Json:
        if self.via:
            return {"name": self.via[0], "arguments": {"name": self.via[1], "args": arguments}}
        return {"name": self.entry.name, "arguments": arguments}


class Identified(NamedTuple):
    route: Route
    only_reads: bool
    """Whether a wrapper allows only reads."""
    not_found: Refusal | None
    """If the name was repaired: the answer that stands unless the call is a read."""


class Resolver:
    def __init__(self, directory: Directory, approvals: Approvals, store: Store, home: Home) -> None:
        self._directory = directory
        self._approvals = approvals
        self._store = store
        self._home = home

    async def resolve(self, call: Call, requester: Requester) -> Route:
        """Sets the call's target and final arguments, which fit the tool's schema."""
        route, only_reads, not_found = await self.identify(call, requester)
        self._check(route, call)
        if route.child.complete:
            call.given = call.arguments
            call.arguments = await route.child.complete(route.entry.name, call.given, requester)
            call.target = _target(route, call.arguments)
        if not_found and call.resolved.effect != "read":  # as its arguments can make it
            call.target, call.repairs = None, ()
            raise not_found
        if only_reads and (effect := call.resolved.effect) != "read":
            raise Refusal("denied", f"{READ} makes only read calls, and this one is {effect}. Use {INVOKE}.")
        return route

    async def identify(self, call: Call, requester: Requester) -> Identified:
        """The tool inside the wrappers. Its arguments are not checked."""
        name, call.arguments = call.params["name"], call.params.get("arguments") or {}
        only_reads = False
        while name in WRAPPERS:
            only_reads |= name == READ
            name, call.arguments = await self._unwrapped(call)
            call.requested = name
        if name not in self._directory.catalog(call.caller).tools.routes:
            name = self._claimed(name, call)
        not_found = None
        try:
            child, entry = await self._directory.resolve(name, requester)
        except Refusal as refusal:
            not_found = refusal
            child, entry = await self._directory.resolve(self._respelt(name, call, refusal), requester)
        while inner := child.unwrap(entry.name, call.arguments):
            call.requested, call.arguments = inner
            child, entry = await self._directory.resolve(f"{child.origin}:{call.requested}", requester)
        route = Route(child, entry)
        if entry.name in _INNER_INVOKERS and entry.drift != "structure":
            route = self._through_inner_gateway(route, call)
        call.target = _target(route, call.arguments)
        return Identified(route, only_reads, not_found)

    def _respelt(self, name: str, call: Call, refusal: Refusal) -> str:
        if refusal.code != "tool_not_found":
            raise refusal
        from pcmcp import repairing

        all_listed = not any(child.is_unlisted for child in self._directory.children(call.caller))
        if not (entry := repairing.meant_tool(name, self._directory.catalog(call.caller), all_listed=all_listed)):
            raise refusal
        call.repairs = [f"name: {clipped(name, 100)} read as {entry.id}"]
        return entry.id

    def _claimed(self, name: str, call: Call) -> str:
        """A built-in may take a name that is in no list, such as an opcode, for a call of one of its tools."""
        for child in self._directory.children(call.caller):
            if inner := child.unwrap(name.removeprefix(f"{child.origin}:"), call.arguments):
                own_name, call.arguments = inner
                return f"{child.origin}:{own_name}"
        return name

    def _check(self, route: Route, call: Call) -> None:
        entry = route.entry
        if entry.drift == "structure":
            command = self._home.command("trust", entry.origin)
            raise Refusal(
                "quarantined", f"{entry.id} has changed since it was trusted. Ask the person to review it: {command}"
            )
        if not (fault := entry.check(call.arguments)):
            return
        from pcmcp import repairing

        if not (fitted := repairing.fitted(entry, call.arguments)):
            message = f"The arguments of {entry.id} are invalid: {fault.rstrip('.')}. Correct them to fit `schema`."
            raise Refusal("invalid_arguments", message, schema=entry.definition.get("inputSchema"))
        call.arguments, call.repairs = fitted[0], [*call.repairs, *fitted[1]]
        call.target = _target(route, call.arguments)

    async def _unwrapped(self, call: Call) -> tuple[str, Json]:
        approval_id = call.arguments.get("approval_id")
        if not approval_id or (call.arguments.get("name") and isinstance(approval_id, str)):
            return _invoked(call.arguments)  # a call that is spelt out finds its own approval
        approval = await self._store.read(lambda db: self._approvals.get(db, str(approval_id)))
        if approval is None or approval.caller != call.caller.name:
            raise _misused("This caller has no such `approval_id`. Make the call itself again.")
        if approval.request.method != "tools/call" or approval.request.grant:
            raise _misused("That approval is not for a tool call. Repeat the request that needed it.")
        if approval.state in ("used", "expired") and not call.brings_input:  # the gate knows which rounds are open
            raise Refusal("denied", f"That approval is {approval.state}. Make the call itself to ask for another.")
        call.approval_id = approval.id
        return approval.request.repeated()

    def _through_inner_gateway(self, route: Route, call: Call) -> Route:
        name, invoker = route.entry.name, route.entry
        while name in WRAPPERS:
            if not call.arguments.get("name") and name == invoker.name:
                return route  # an approval id of its own: judged as the invoker, which says that it is destructive
            name, call.arguments = _invoked(call.arguments)
        entries = self._directory.offer(route.child).shelf.entries
        spelt = name.removeprefix("raw:")
        tails = (spelt.replace(":", "__", 1), spelt.partition(":")[2], spelt.partition("__")[2])
        known = next((entries[spelling] for spelling in (name, *tails) if spelling in entries), None)
        if known and known.name in _INNER_INVOKERS:
            raise _misused("A gateway two levels down cannot be reached through both invokers. Call its tool by name.")
        entry = known or _unlisted(invoker, spelt)
        if entry.tier == "archived":
            raise Refusal("tool_not_found", f"There is no tool named {clipped(name, 100)!r}.", candidates=[])
        return Route(route.child, entry, (invoker.name, name))


def _target(route: Route, arguments: Json) -> Target:
    child, entry, via = route
    effect = entry.profile.effect_of(arguments)
    return Target(child.origin, entry.name, entry.definition, entry.profile, effect, child.allow, child.folders, via)


def _unlisted(invoker: Entry, spelt: str) -> Entry:
    """A tool that an inner gateway does not list, judged by its name: the whole, or the part after the origin."""
    whole = spelt.replace(":", "__", 1)
    # Through its `pcmcp_read`, the inner gateway holds the call to being a read.
    hints = {"annotations": {"readOnlyHint": True}} if invoker.name == READ and invoker.profile.effect == "read" else {}
    readings = [
        replace(invoker, name=name, definition={"name": name, **hints}, pins=Pins())
        for name in (whole, whole.partition("__")[2] or whole)
    ]
    if archived := [reading for reading in readings if reading.tier == "archived"]:
        return archived[0]
    strictest = max(readings, key=lambda it: (it.profile.basis == "config", get_args(Effect).index(it.profile.effect)))
    return replace(strictest, name=whole)  # so that no grant or binding for one server's tool covers another's


def _invoked(wrapper: Json) -> tuple[str, Json]:
    name, arguments = wrapper.get("name"), _as_object(wrapper.get("args"))
    if unknown := wrapper.keys() - INVOKE_TOOL["inputSchema"]["properties"].keys():
        raise _misused(f"{INVOKE} does not take {clipped(min(unknown), 50)!r}. Put the tool's arguments in `args`.")
    if not isinstance(name, str) or not name:
        raise _misused(f"{INVOKE} needs the tool's `name`, or an `approval_id`.")
    if not isinstance(arguments, dict) or too_deep(arguments):
        raise _misused("`args` must be an object, within the limit on nesting.")
    return name, arguments


def _as_object(arguments: Any) -> Any:
    """Models often send an untyped object as its JSON text."""
    try:
        return msgspec.json.decode(arguments) if isinstance(arguments, str) else {} if arguments is None else arguments
    except (msgspec.DecodeError, RecursionError):
        return None


def _misused(message: str) -> Refusal:
    return Refusal("invalid_arguments", message, schema=INVOKE_TOOL["inputSchema"])
