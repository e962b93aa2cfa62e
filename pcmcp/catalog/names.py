"""Gives every child's tools, or prompts, one name each in the merged list. No I/O."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

INVOKE = "pcmcp_invoke"
INVOKE_NAMES = frozenset({INVOKE, "pcmcp.invoke"})
RESERVED = INVOKE_NAMES | {"pcmcp_read", "tools_find", "tools.find"}

_LENGTH = 48
_HOST_SAFE = re.compile(rf"[A-Za-z][A-Za-z0-9_-]{{0,{_LENGTH - 1}}}")


class Claim(Protocol):
    @property
    def origin(self) -> str: ...
    @property
    def name(self) -> str:
        """As its child knows it."""

    @property
    def wanted(self) -> str:
        """After the config's `rename`."""


C = TypeVar("C", bound=Claim)


class Collision(NamedTuple):
    name: str
    winner: str
    loser: str


@dataclass
class Namespace(Generic[C]):
    listed: dict[str, C] = field(default_factory=dict)
    routes: dict[str, C] = field(default_factory=dict)
    """Every spelling that a call may use."""
    collisions: list[Collision] = field(default_factory=list)


def merge(claims: Sequence[C], origins: Collection[str], *, for_tools: bool) -> Namespace[C]:
    """`claims` come in order of precedence. `origins` includes the children that have listed nothing yet."""
    space: Namespace[C] = Namespace()
    owners: dict[str, C] = {}
    labels = []
    for claim in claims:
        space.routes |= {f"{claim.origin}:{claim.name}": claim, f"raw:{claim.origin}:{claim.name}": claim}
        if (for_tools and claim.wanted in RESERVED) or origin_named(claim.wanted, origins) not in (None, claim.origin):
            labels.append(f"{claim.origin}__{claim.wanted}")  # it would pass for the gateway's, or another child's
        elif (owner := owners.setdefault(claim.wanted, claim)) is claim:
            labels.append(claim.wanted)
        else:
            labels.append(f"{claim.origin}__{claim.wanted}")
            space.collisions.append(Collision(claim.wanted, _id(owner), _id(claim)))

    # Names that need no rewriting are placed first, so that a rewritten one never displaces them.
    final: dict[int, str] = {}
    for index, claim in enumerate(claims):
        is_fit = not for_tools or _HOST_SAFE.fullmatch(labels[index])
        if is_fit and space.routes.setdefault(labels[index], claim) is claim:
            final[index] = labels[index]
    for index, claim in enumerate(claims):
        if index not in final:
            final[index] = _rewritten(labels[index], claim, space.routes, origins)
            space.routes[final[index]] = claim
        space.listed[final[index]] = claim

    for label, claim in zip(labels, claims, strict=True):
        for alias in (
            label,
            f"{claim.origin}__{claim.name}",
            *(claim.origin + sep + claim.wanted for sep in ("__", ":")),
        ):
            space.routes.setdefault(alias, claim)
    return space


def origin_named(name: str, origins: Collection[str]) -> str | None:
    """The child that an explicit spelling points to."""
    if ":" in name and (origin := name.removeprefix("raw:").partition(":")[0]) in origins:
        return origin
    if "__" in name:
        return max((origin for origin in origins if name.startswith(f"{origin}__")), key=len, default=None)
    return None


def _rewritten(label: str, claim: Claim, taken: Collection[str], origins: Collection[str]) -> str:
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", label) if not unicodedata.combining(char))
    name = re.sub(r"[^A-Za-z0-9_-]", "_", unaccented)
    if origin_named(name, origins) not in (None, claim.origin):
        name = re.sub("__+", "_", name)
    name = name if name[:1].isalpha() else f"t_{name}"
    needs_hash, seed = len(name) > _LENGTH or not unaccented.isascii(), _id(claim).encode()
    candidate = name
    while needs_hash or candidate in taken or candidate in RESERVED:
        seed = hashlib.sha256(seed).digest()
        candidate, needs_hash = f"{name[: _LENGTH - 9]}_{seed[:4].hex()}", False
    return candidate


def _id(claim: Claim) -> str:
    return f"{claim.origin}:{claim.name}"
