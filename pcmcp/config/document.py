"""The tree that both syntaxes are read into. Every node knows where it was written, and no scalar is converted."""

from typing import NamedTuple

from msgspec import Struct

from pcmcp.errors import PcmcpError

MAX_NESTING = 64
MAX_VALUES = 200_000
TOO_DEEP = f"this is nested more than {MAX_NESTING} levels deep. Look for a bracket that is not closed."


class Position(NamedTuple):
    line: int
    column: int


class Scalar(Struct, frozen=True):
    """Text as it was written, so that `1.10`, `007` and `no` reach a child unchanged."""

    at: Position
    text: str
    quoted: bool = False


class Items(Struct, frozen=True):
    at: Position
    items: list["Node"]


class Pairs(Struct, frozen=True):
    """A mapping with its duplicates kept, since they matter only in the parts of a host's file that we read."""

    at: Position
    pairs: list[tuple[Scalar, "Node"]]


Node = Scalar | Items | Pairs


class Member(NamedTuple):
    """Where one key and its value lie in a text, as offsets."""

    key: str
    start: int
    value_start: int
    end: int
    comma: int | None = None
    """The one that follows it."""


class Outline(NamedTuple):
    """Where a mapping and its members lie, for an edit that leaves the rest of the text alone."""

    start: int
    end: int
    members: list[Member]
    braced: bool = True


class Mistake(PcmcpError):
    """A fault at one position. Whoever opened the file puts its name in front."""

    def __init__(self, at: Position, problem: str) -> None:
        super().__init__(f"{at.line}:{at.column}: {problem}")


def check_limits(at: Position, *, nesting: int, values: int) -> None:
    if nesting > MAX_NESTING:
        raise Mistake(at, TOO_DEEP)
    if values > MAX_VALUES:
        raise Mistake(at, f"the file holds more than {MAX_VALUES:,} values. Move the servers to a file of their own.")
