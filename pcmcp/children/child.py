"""What the gateway knows of any child, and what a child may use of the gateway."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from pcmcp.catalog.manifests import Manifest
from pcmcp.children.oauth.bearer import Bearer
from pcmcp.config.model import Allow, Command, Policy, Remote
from pcmcp.home import Home
from pcmcp.wire.eras import LIST_CHANGES, Era
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import Caller, Requester
from pcmcp.wire.valve import Valve

State = Literal["idle", "starting", "running", "failed"]

CHANGED_LISTS = {  # a notification, and the fields of a Listing that it is about
    LIST_CHANGES["toolsListChanged"]: ("tools",),
    LIST_CHANGES["promptsListChanged"]: ("prompts",),
    LIST_CHANGES["resourcesListChanged"]: ("resources", "templates"),
}


class Listing(Struct, frozen=True):
    """All that a child offers, as it listed it. This is what is remembered between runs."""

    tools: list[Any] = []
    prompts: list[Any] = []
    resources: list[Any] = []
    templates: list[Any] = []
    capabilities: Json = {}
    instructions: str | None = None
    only_era: Era | None = None
    """Set once the child has been found not to speak the other."""
    problems: dict[str, str] = {}
    """Why a list is incomplete, by its name here."""


class Surroundings(Protocol):
    home: Home
    valve: Valve
    owner: Requester | None
    """The host to ask between requests, when there is exactly one and it can be asked."""
    log_level: str | None
    lineage: str
    """Tells a gateway among the descendants which configs are already being served above it."""

    async def unseal(self, origin: str, launch: Command | Remote) -> Command | Remote:
        """The launch with its secrets filled in."""

    def bearer(self, origin: str, url: str) -> Bearer:
        """The person's OAuth login there, whether or not there is one yet."""

    def status_command(self, *options: str) -> str:
        """The `pcmcp status` that shows these children."""

    def scrub_json(self, data: bytes) -> bytes: ...
    def scrub_text(self, text: str) -> str: ...

    async def listed(self, child: "Child", before: Listing | None, announced: str | None = None) -> None:
        """`child.listing` is new, perhaps because of the `announced` notification."""

    async def failed(self, child: "Child") -> None: ...

    def notified(self, child: "Child", method: str, params: Json, last_user: Requester | None) -> None:
        """The child said something that belongs to no request."""


class Child(ABC):
    def __init__(self, origin: str, policy: Policy, manifest: Manifest) -> None:
        self.origin = origin
        self.policy = policy
        self.manifest = manifest
        self.listing: Listing | None = None
        self.problem: str | None = None
        """Why it last failed, until it next starts."""
        self.folders: Sequence[Path] = ()
        """Where it may resolve a relative path."""
        self.unwrap: Callable[[str, Json], tuple[str, Json] | None] = lambda name, arguments: None
        """For a tool that only calls another of this child's: that call."""
        self.complete: Callable[[str, Json, Requester], Awaitable[Json]] | None = None
        """For a child whose defaults the gate must see: a call's arguments with those filled in."""

    @property
    def allow(self) -> Allow:
        return self.policy.allow or self.manifest.allow

    @property
    def rank(self) -> tuple[int, str]:
        """The lower wins a name."""
        return self.manifest.precedence if self.policy.precedence is None else self.policy.precedence, self.origin

    def serves(self, caller: Caller) -> bool:
        is_admitted = self.policy.callers is None or caller.name in self.policy.callers
        return is_admitted and (caller.servers is None or self.origin in caller.servers)

    def serving(self, caller: Caller) -> "Child":
        """What this caller's requests go to."""
        return self

    @property
    def state(self) -> State:
        return "running"

    @property
    def is_unlisted(self) -> bool:
        """Whether nothing is known of its tools, so that no call could lead to it."""
        return self.listing is None or (not self.listing.tools and "tools" in self.listing.problems)

    @property
    def was_silent(self) -> bool:
        """Whether it was last waited for in vain."""
        return False

    def is_ready(self, era: Era) -> bool:
        return True

    @abstractmethod
    async def request(self, method: str, params: Json, requester: Requester) -> Result:
        """Raises the child's own RpcError, or a Refusal if it gives no answer."""

    # The rest concerns only a child with a life of its own.

    async def start(self, era: Era) -> None:  # noqa: B027
        """Return once it is running and freshly listed, or raise a Refusal."""

    async def refresh(self, *lists: str) -> None:  # noqa: B027
        """List these again, if it is running."""

    async def settle(self) -> None:  # noqa: B027
        """Return once the changes that it has announced are in its listing."""

    async def watch(self, uri: str, era: Era) -> None:  # noqa: B027
        """Pass on its notices that this resource has changed."""

    def unwatch(self, uri: str) -> None:  # noqa: B027
        """Undo `watch`."""

    def host_changed(self, what: Literal["roots", "log_level"]) -> None:  # noqa: B027
        """Tell it, if it is running and would care."""

    async def close(self) -> None:  # noqa: B027
        """Stop it for good."""
