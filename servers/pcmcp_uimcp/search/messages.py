"""What the gateway and its worker say to each other: one reply to each request, in order. No I/O."""

import struct

import msgspec

HEADER = struct.Struct("!I")  # the length of the MessagePack that follows


class Load(msgspec.Struct, tag=True):
    """The first request."""

    model: str
    cache: str


class Add(msgspec.Struct, tag=True):
    """Tools for an index, each as its passages."""

    index: int
    size: int  # of the whole index
    start: int  # the position of the first of these
    tools: list[list[str]]
    live: list[int]  # any other index can be forgotten


class Compare(msgspec.Struct, tag=True):
    index: int
    passages: list[str]


class Reply(msgspec.Struct):
    error: str | None = None  # after which the worker exits
    multilingual: bool = False  # to Load
    added: int = 0  # to Add: how many of the tools it had time for
    cosines: bytes = b""  # to Compare: a float32 for each tool, or nothing if the index is forgotten


Request = Load | Add | Compare


def framed(message: Request | Reply) -> bytes:
    body = msgspec.msgpack.encode(message)
    return HEADER.pack(len(body)) + body
