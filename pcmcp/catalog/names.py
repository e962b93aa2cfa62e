"""Gives every child's tools, or prompts, one name each in the merged list. No I/O."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

INVOKE = "pcmcp_invoke"
INVOKE_NAMES = frozenset({INVOKE, "pcmcp.invoke"})
READ = "pcmcp_read"
WRAPPERS = INVOKE_NAMES | {READ}
FIND = "tools_find"
RESERVED = WRAPPERS | {FIND, "tools.find"}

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
_Prefixes = tuple[Mapping[str, str], Mapping[str, str]]
"""The origin that a prefix stands for: as it is written, and as a list has to spell it."""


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
    prefixes = _prefixes(origins)
    owners = _owners(claims, prefixes, RESERVED if for_tools else ())
    labels = []
    for claim in claims:
        space.routes |= {_id(claim): claim, f"raw:{_id(claim)}": claim}
        owner = owners.get(claim.wanted)
        labels.append(claim.wanted if owner is claim else f"{claim.origin}__{claim.wanted}")
        if owner is not None and owner is not claim:
            space.collisions.append(Collision(claim.wanted, _id(owner), _id(claim)))

    # Names that need no rewriting are placed first, so that a rewritten one never displaces them.
    final: dict[int, str] = {}
    for index, claim in enumerate(claims):
        label = labels[index]
        is_fit = (not for_tools or _HOST_SAFE.fullmatch(label)) and not _imitates(label, claim.origin, prefixes)
        if is_fit and space.routes.setdefault(label, claim) is claim:
            final[index] = label
    for index, claim in enumerate(claims):
        if index not in final:
            final[index] = _rewritten(labels[index], claim, space.routes, prefixes)
            space.routes[final[index]] = claim
        space.listed[final[index]] = claim

    for index, claim in enumerate(claims):
        names = dict.fromkeys((claim.name, claim.wanted, final[index]))
        for alias in (labels[index], *(claim.origin + sep + name for name in names for sep in ("__", ":"))):
            if not _imitates(alias, claim.origin, prefixes):
                space.routes.setdefault(alias, claim)
    if for_tools and FIND in space.routes:
        space.routes["tools.find"] = space.routes[FIND]
    return space


def origin_named(name: str, origins: Collection[str]) -> str | None:
    """The child that an explicit spelling points to."""
    if ":" in name and (origin := name.removeprefix("raw:").partition(":")[0]) in origins:
        return origin
    if "__" in name:
        return max((origin for origin in origins if name.startswith(f"{origin}__")), key=len, default=None)
    return None


def _prefixes(origins: Collection[str]) -> _Prefixes:
    return {origin: origin for origin in origins}, {_spelt_safely(origin): origin for origin in sorted(origins)}


def _imitates(name: str, origin: str, prefixes: _Prefixes) -> bool:
    if "__" not in name and ":" not in name:
        return False
    written, listed = prefixes
    if (prefix := origin_named(name, written)) is not None and prefix != origin:
        return True
    return (alias := origin_named(name, listed)) is not None and alias != prefix and listed[alias] != origin


def _owners(claims: Sequence[C], prefixes: _Prefixes, reserved: Collection[str]) -> dict[str, C]:
    """Who has each bare name. None has one that would pass for the gateway's, or for another child's."""
    owners: dict[str, C] = {}
    for claim in claims:
        is_free = claim.wanted not in reserved or _id(claim) == f"uimcp:{FIND}"
        if is_free and not _imitates(claim.wanted, claim.origin, prefixes):
            owner = owners.setdefault(claim.wanted, claim)
            if owner.origin == claim.origin and owner.name == owner.wanted != claim.name:
                owners[claim.wanted] = claim  # within one child, the operator's `rename` wins
    return owners


def _rewritten(label: str, claim: Claim, taken: Collection[str], prefixes: _Prefixes) -> str:
    def own(name: str) -> str:
        return re.sub("__+", "_", name) if _imitates(name, claim.origin, prefixes) else name

    name, seed = _spelt_safely(label), _id(claim).encode()
    candidate, needs_hash = own(name), len(name) > _LENGTH or not _unaccented(label).isascii()
    while needs_hash or candidate in taken or candidate in RESERVED:
        seed = hashlib.sha256(seed).digest()
        candidate, needs_hash = own(f"{name[: _LENGTH - 9]}_{seed[:4].hex()}"), False
    return candidate


def _spelt_safely(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", _unaccented(text))
    return name if name[:1].isalpha() else f"t_{name.lstrip('_')}"


def _unaccented(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


def _id(claim: Claim) -> str:
    return f"{claim.origin}:{claim.name}"
