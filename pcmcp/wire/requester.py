"""Who is asking, and the ways back to them. The rest of the gateway knows hosts only through these."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any, Protocol

from pcmcp.errors import RpcError
from pcmcp.wire import jsonrpc
from pcmcp.wire.eras import Era
from pcmcp.wire.jsonrpc import Json, Result

_CAPABILITY_FOR = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    authenticated: bool = True
    servers: tuple[str, ...] | None = None
    """The only ones that its token reaches."""
    barred_effects: tuple[str, ...] = ()
    rate: tuple[int, float] | None = None
    """How many calls, in how many seconds."""


ANONYMOUS = Caller("anonymous", authenticated=False)


def beyond_token(effect: str) -> str:
    return f"This caller's token does not allow {effect} calls, and no approval can change that."


class Requester:
    """The origin of one request. This base has no way back, which suits a command or a Python program."""

    takes_rounds = True
    """Whether, in the modern era, it repeats a request with the input that a child asks for. Else it is asked."""

    def __init__(self, caller: Caller, host: object = None) -> None:
        self.caller = caller
        self.host = host or caller
        """Equal for requests that the same person would answer."""
        self.sole = False
        """Whether this host has the gateway, and so its children, to itself."""
        self.era: Era = "legacy"
        self.capabilities: Json = {}
        self.client_info: Any = None
        self.log_level: str | None = None

    def progress(self, params: Json) -> None:
        """Pass on a progress notification, if the request asked for them."""

    def tell(self, method: str, params: Json) -> None:
        """Pass on a notification about this request, if the host would want it."""

    async def ask(self, method: str, params: Json) -> Result:
        """Put an elicitation, sampling or roots request to the host."""
        raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"This client cannot answer {method}.")

    def can_answer(self, method: str, params: Json) -> bool:
        declared = self.capabilities.get(_CAPABILITY_FOR.get(method, ""))
        if not isinstance(declared, dict):
            return False
        if method == "elicitation/create":  # declaring no mode at all means forms
            return "url" in declared if params.get("mode") == "url" else "form" in declared or "url" not in declared
        return not params.get("tools") or "tools" in declared


@dataclass(eq=False)
class Listener:
    """A host's standing interest in what happens between its requests."""

    caller: Caller
    notify: Callable[[str, Json], None]
    wants: Container[str]
    watching: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each URI as the host knows it: the origin, and the URI as that child knows it."""


class Service(Protocol):
    """What a front serves."""

    async def serve(self, method: str, params: Json, requester: Requester) -> Result: ...
    async def instructions(self, requester: Requester) -> str | None: ...
    def input_schema(self, caller: Caller, tool: str) -> Any: ...
    def attach(self, listener: Listener) -> None: ...
    def detach(self, listener: Listener) -> None: ...
    async def watch(self, listener: Listener, uri: str, requester: Requester) -> None: ...
    def unwatch(self, listener: Listener, uri: str) -> None: ...
    def set_log_level(self, level: str) -> None: ...
    def set_owner(self, owner: Requester) -> None: ...
