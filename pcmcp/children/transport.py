"""The seam between a connection and the pipes or sockets under it."""

from typing import Any, Protocol

from pcmcp.wire.jsonrpc import Json, Oversized, RequestId


class Broken(Exception):
    """The transport failed. Unless `undelivered`, the child may have acted on what was sent."""

    def __init__(self, reason: str, *, undelivered: bool = False) -> None:
        super().__init__(reason)
        self.undelivered = undelivered


class Receiver(Protocol):
    def receive(self, data: bytes | Oversized, about: RequestId | None = None) -> None:
        """A message arrived; `about` is the request on whose stream, if the transport has such."""

    def awaits(self, request_id: RequestId) -> bool: ...

    def fail(self, request_id: RequestId, error: Exception) -> None: ...

    def lose(self, error: Broken) -> None:
        """Nothing more can be sent. If `undelivered`, what is in flight may still be answered."""

    def input_schema(self, tool: Any) -> Any: ...


class Transport(Protocol):
    async def open(self, receiver: Receiver) -> None: ...

    def send(self, message: Json) -> None: ...

    def abandon(self, request_id: RequestId) -> None:
        """Tell the child that nobody waits for this request any more."""

    async def close(self) -> None: ...
