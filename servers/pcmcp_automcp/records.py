"""What is kept in the locker, and under which keys."""

import hashlib
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from pcmcp.catalog.effects import Profile
from pcmcp.errors import PcmcpError
from pcmcp.locker import Change, Locker
from pcmcp.wire.jsonrpc import Json, encode

R = TypeVar("R", bound="Record")

VERSION = 1

MACROS = "macro/"
PROPOSALS = "proposal/"
RUNS = "run/"
SIGHTINGS = "tool/"
TRACES = "trace/"
SURVEYS = "survey/"

REPLICAS = "replicas"
"""The one session of all the gateways on a shared store, since an agent's next call may reach any of them."""


class Record(Struct, kw_only=True):
    version: int = VERSION


class Sighting(Record):
    """What a macro relies on in one tool."""

    schema: Any
    output: Any
    profile: Profile

    @classmethod
    def of(cls, definition: Json, profile: Profile) -> "Sighting":
        return cls(definition.get("inputSchema"), definition.get("outputSchema"), profile)

    @property
    def schemas(self) -> Json:
        return {"inputSchema": self.schema, "outputSchema": self.output}


class Trace(Struct, array_like=True):
    """One call. Its arguments and result stay JSON until something is inferred from them."""

    at: float
    tool: str
    effect: Literal["read", "write", "destructive"]
    ok: bool
    arguments: msgspec.Raw
    result: msgspec.Raw
    was_repeated: bool = False
    """Whether it was made again to no purpose. A retry follows a failure, and a poll ends in a new answer."""

    def repeats(self, last: "Trace") -> bool:
        return last.ok and (self.tool, self.arguments, self.result) == (last.tool, last.arguments, last.result)


class Batch(Record):
    """Consecutive calls of one caller, through one run of a gateway."""

    caller: str
    session: str
    """That run, or REPLICAS."""
    traces: list[Trace]


class Survey(Record):
    """How far one caller's traces have been searched, and what recurred in them."""

    state: str = ""
    """A digest of the batches' keys."""
    spans: list[tuple[float, float]] = msgspec.field(default_factory=list)
    """The times of the first and last calls of each batch."""
    routines: list[tuple[str, ...]] = msgspec.field(default_factory=list)


def digest(*parts: Any) -> str:
    return hashlib.sha256(encode(parts)).hexdigest()[:12]


def shelf(kind: str, caller: str) -> str:
    """The prefix of one caller's records. A caller's name may hold any character."""
    return f"{kind}{digest(caller)}/"


def decoded(data: bytes, kind: type[R]) -> R:
    if msgspec.json.decode(data, type=Record).version > VERSION:
        raise PcmcpError("A newer PCMCP has written macros to this home. Upgrade this one.")
    return msgspec.json.decode(data, type=kind)


async def load(locker: Locker, key: str, kind: type[R]) -> R | None:
    data = await locker.get(key)
    return None if data is None else decoded(data, kind)


def put(record: Record | None) -> Change:
    data = None if record is None else encode(record)
    return lambda _: data


def amend(kind: type[R], change: Callable[[R | None], R | None]) -> Change:
    """`change` sees the record as it is inside the commit, so that no other gateway's write is lost."""
    return lambda data: put(change(None if data is None else decoded(data, kind)))(data)
