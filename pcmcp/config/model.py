"""A config once it has been read and checked: plain, immutable values."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

Allow = Literal["none", "read", "write"]
Effect = Literal["read", "write", "destructive"]
Tier = Literal["always", "summoned", "archived"]
CatalogMode = Literal["full", "compact", "auto"]

BUILTIN_ORIGINS = ("vault", "desktop_a11y", "automcp", "autowebmcp", "uimcp")


class Policy(Struct, frozen=True):
    """What the operator says about one child. A `None` leaves the choice to the child's descriptor."""

    allow: Allow | None = None
    requires: tuple[str, ...] = ()
    precedence: int | None = None
    effects: dict[str, Effect] = {}
    rename: dict[str, str] = {}
    callers: tuple[str, ...] | None = None
    destructive_labels: tuple[str, ...] = ()
    tiers: dict[str, Tier] = {}
    timeout: float = 120
    cache: dict[str, float] = {}
    """For how many seconds a tool's reads may be answered from memory."""
    aliases: dict[str, dict[str, str]] = {}
    """By tool: other names that a call may give to its arguments."""
    record: bool = True
    """Whether automcp may learn from its calls. On automcp itself, from any."""
    exclude_windows: tuple[str, ...] = ()
    """Globs of the windows and applications that desktop_a11y leaves alone."""
    per_caller: bool = False
    """Whether each caller has a process, or a connection, of its own."""
    idle: float = 600
    """After how many seconds without a call that is stopped."""


class Command(Struct, frozen=True):
    """A child on stdio. Every variable is expanded except `${secret:NAME}`, which waits for the launch."""

    command: str
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str | None = None
    protocol: Literal["auto", "legacy", "modern"] = "auto"


class Remote(Struct, frozen=True):
    """A child at a URL, expanded like a `Command`. `auto` tries streamable HTTP, then SSE."""

    url: str
    headers: dict[str, str] = {}
    transport: Literal["auto", "http", "sse"] = "auto"
    protocol: Literal["auto", "legacy", "modern"] = "auto"


class Unresolved(Struct, frozen=True):
    """A child that cannot be launched on this machine, such as for want of a variable."""

    problem: str


Launch = Command | Remote | Unresolved


class Server(Struct, frozen=True):
    launch: Launch
    policy: Policy = Policy()


class Rate(Struct, frozen=True):
    calls: int
    seconds: float


class Scope(Struct, frozen=True, omit_defaults=True):
    """Which calls a grant covers. An empty field does not constrain."""

    tool: str | None = None
    args: dict[str, str] = {}
    urls: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    max_bytes: int | None = None


class GrantTerms(Struct, frozen=True):
    """The options of `pcmcp grant`, or one entry under `grants`."""

    capability: str
    caller: str | None = None
    scope: Scope = Scope()
    uses: int | None = None
    ttl: float | None = None
    rate: Rate | None = None


class CallerTerms(Struct, frozen=True, omit_defaults=True):
    """What a token's holder may reach. The gate's own checks apply within it."""

    servers: tuple[str, ...] | None = None
    effect: Effect = "destructive"
    """The strongest."""
    rate: Rate | None = None
    ttl: float | None = None


class Config(Struct, frozen=True):
    servers: dict[str, Server] = {}
    builtins: dict[str, Policy] = {}
    """Every built-in that is switched on."""
    catalog: CatalogMode = "auto"
    search_model: str | None = None
    list_summoned: bool = False
    page_size: int | None = None
    grants: tuple[GrantTerms, ...] = ()
    files: tuple[Path, ...] = ()
    """What was read to make this: the config file, then each `envFile`."""
