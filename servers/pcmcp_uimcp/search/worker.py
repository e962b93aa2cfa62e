"""The process that holds the model and the tools' vectors. It lives until its standard input closes."""

import hashlib
import os
import queue
import sys
import threading
import time
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from pcmcp_uimcp.search.encoder import Encoder, Vector
from pcmcp_uimcp.search.messages import HEADER, Add, Compare, Load, Reply, Request, framed
from pcmcp_uimcp.search.model import obtain
from pcmcp_uimcp.search.vectors import VectorCache

# How long indexing may keep another caller's search waiting, give or take one tool.
_TURN_SECONDS = 0.01


class Indexes:
    def __init__(self, request: Load) -> None:
        files = obtain(request.model)
        self.encoder = Encoder(files)
        self._fingerprint = files.digests()
        self._cache = VectorCache(Path(request.cache))
        self._matrices: dict[int, Vector] = {}  # a row for each tool

    def add(self, request: Add) -> Reply:
        self._matrices = {index: matrix for index, matrix in self._matrices.items() if index in request.live}
        if request.index not in self._matrices:
            self._matrices[request.index] = np.zeros((request.size, self.encoder.dimensions), np.float32)
        vectors = self._vectors(request.tools)
        for position, vector in enumerate(vectors, request.start):
            self._matrices[request.index][position] = np.frombuffer(vector, "<f2")
        return Reply(added=len(vectors))

    def compare(self, request: Compare) -> Reply:
        if request.index not in self._matrices:
            return Reply()
        return Reply(cosines=(self._matrices[request.index] @ self.encoder.encode(request.passages)).tobytes())

    def _vectors(self, tools: list[list[str]]) -> list[bytes]:
        """For the first tool, and for as many more as there is time for."""
        keys = [hashlib.sha256(msgspec.msgpack.encode((self._fingerprint, tool))).digest() for tool in tools]
        known = self._cache.get(keys)
        deadline = time.monotonic() + _TURN_SECONDS
        fresh: dict[bytes, bytes] = {}
        vectors = []
        for key, passages in zip(keys, tools, strict=True):
            if key not in known:
                if fresh and time.monotonic() > deadline:
                    break
                known[key] = fresh[key] = self.encoder.encode(passages).astype("<f2").tobytes()
            vectors.append(known[key])
        if fresh:
            self._cache.put(fresh)
        return vectors


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for a reply
    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    try:
        _serve(requests, replies)
    except Exception as error:  # noqa: BLE001 (whatever it is, the gateway shows it and searches lexically)
        _send(replies, Reply(error=str(error) or type(error).__name__))
        os._exit(1)


def _serve(requests: queue.SimpleQueue[Request], replies: BinaryIO) -> None:
    while True:
        match requests.get():
            case Load() as load:
                indexes = Indexes(load)
                _send(replies, Reply(multilingual=indexes.encoder.is_multilingual))
            case Add() as add:
                _send(replies, indexes.add(add))
            case Compare() as compare:
                _send(replies, indexes.compare(compare))


def _listen(requests: queue.SimpleQueue[Request]) -> None:
    """On a thread of its own, to notice the gateway's end even in the middle of a download."""
    try:
        while header := sys.stdin.buffer.read(HEADER.size):
            requests.put(msgspec.msgpack.decode(sys.stdin.buffer.read(*HEADER.unpack(header)), type=Request))
    finally:
        os._exit(0)


def _send(replies: BinaryIO, reply: Reply) -> None:
    replies.write(framed(reply))
    replies.flush()


if __name__ == "__main__":
    main()
