"""Who may answer for a role. No I/O."""

from collections.abc import Iterator, Mapping
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct, structs

from pcmcp.errors import PcmcpError
from pcmcp.wire.access import is_loopback
from pcmcp_llm.messages import Json
from pcmcp_llm.presets import ApiName, ToolMode

Strategy = Literal["in_order", "round_robin", "least_loaded", "lowest_latency"]

DEFAULT = "default"
TIMEOUT_SECONDS = 120.0


class Provider(Struct, frozen=True):
    """Its URL, keys and headers may hold `${secret:NAME}`."""

    name: str
    url: str
    api: ApiName = "openai"
    keys: tuple[str, ...] = ("",)
    headers: Mapping[str, str] = {}
    model: str = ""
    tools: ToolMode = "auto"
    reasoning_open: bool = False
    timeout: float = TIMEOUT_SECONDS
    local: bool | None = None
    body: Json = {}
    problem: str | None = None
    """What this machine lacks for it, such as the variable that holds its key."""

    def __repr__(self) -> str:
        return f"Provider({self.name!r})"

    @property
    def is_local(self) -> bool:
        return self._is_loopback if self.local is None else self.local

    @property
    def is_direct(self) -> bool:
        """Whether to pass by any proxy of the environment, which would see what is meant to stay local."""
        return self.is_local or self._is_loopback

    @property
    def _is_loopback(self) -> bool:
        try:
            return is_loopback(urlsplit(self.url).hostname or "")
        except ValueError:
            return False


class Member(Struct, frozen=True):
    provider: Provider
    model: str

    def __str__(self) -> str:
        return f"{self.provider.name}/{self.model}" if self.model else self.provider.name

    @property
    def is_local(self) -> bool:
        # Ollama listens on this machine, but passes the models with these tags on to its own servers.
        return self.provider.is_local and not self.model.endswith(("-cloud", ":cloud"))


class Route(Struct, frozen=True):
    name: str
    members: tuple[Member, ...]
    strategy: Strategy = "in_order"
    options: Json = {}
    """Defaults for the request's."""
    local_only: bool = False


class Settings(Struct, frozen=True):
    providers: Mapping[str, Provider] = {}
    pools: Mapping[str, Route] = {}
    routes: Mapping[str, Route] = {}
    local_only: bool = False
    retries: int = 2
    max_wait: float = 30.0

    def for_role(self, role: str) -> Route | None:
        """The route of `a.b.c`, else of `a.b`, else of `a`, else the default."""
        lineage = [self.routes[name] for name in _lineage(role) if name in self.routes]
        if not lineage:
            return self.routes.get(DEFAULT)
        # What is private for a role stays so for the roles below it.
        return structs.replace(lineage[0], local_only=any(route.local_only for route in lineage))

    def named(self, name: str) -> Route | None:
        """A role, a pool, a provider or `provider/model`. A misspelt role does not pass for the default."""
        if any(role in self.routes for role in _lineage(name)):
            return self.for_role(name)
        if name in self.pools:
            return self.pools[name]
        provider, _, model = name.partition("/")
        known = self.providers.get(provider)
        return Route(name, (Member(known, model or known.model),)) if known else None

    def names(self) -> list[str]:
        members = [str(member) for route in (*self.routes.values(), *self.pools.values()) for member in route.members]
        own = [str(Member(provider, provider.model)) for provider in self.providers.values() if provider.model]
        return list(dict.fromkeys([*self.routes, *self.pools, *own, *members]))

    def allowed(self, route: Route) -> tuple[Member, ...]:
        if not (self.local_only or route.local_only):
            return route.members
        if local := tuple(member for member in route.members if member.is_local):
            return local
        raise PcmcpError(
            f"{route.name} may use only local models (`local_only`), and none of its models is local. "
            "Route it to one, or set `local: true` on a provider that runs on a machine of your own."
        )


def _lineage(role: str) -> Iterator[str]:
    while role:
        yield role
        role = role.rpartition(".")[0]
