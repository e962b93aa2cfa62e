"""A D-Bus connection that sends a whole batch of calls in one write, and can speak to a peer with no daemon between.

dbus-fast's own connection does neither, so only its codec is used.
"""

import asyncio
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dbus_fast import InvalidAddressError, InvalidMessageError, Message, MessageType
from dbus_fast._private.address import parse_address
from dbus_fast._private.unmarshaller import Unmarshaller

DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus")


class Call(NamedTuple):
    destination: str
    path: str
    interface: str
    member: str
    signature: str = ""
    body: Sequence[Any] = ()


class Silence:
    """Stands for a reply that did not come in time."""

    def __bool__(self) -> bool:
        return False


SILENCE = Silence()


@dataclass
class _Batch:
    replies: list[Any]
    awaited: int
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)


class _Received(io.BytesIO):
    """What has arrived, as a stream that runs dry without ending."""

    def read(self, size: int | None = -1) -> Any:
        return super().read(size) or None


class Bus(asyncio.Protocol):
    def __init__(self) -> None:
        self._greeted: asyncio.Future[bytes] = asyncio.Future()
        self._received = _Received()
        self._decoder = Unmarshaller(self._received, negotiate_unix_fd=False)  # type: ignore[arg-type]
        self._serial = 0
        self._pending: dict[int, tuple[_Batch, int]] = {}
        self._transport: asyncio.Transport

    @classmethod
    async def connect(cls, address: str, seconds: float, *, peer: bool = False) -> "Bus":
        """Raises OSError, of which a timeout is one."""
        async with asyncio.timeout(seconds):
            transport, bus = await asyncio.get_running_loop().create_unix_connection(cls, _socket_path(address))
            try:
                bus._transport = transport
                transport.write(b"\0AUTH EXTERNAL %s\r\n" % str(os.getuid()).encode().hex().encode())
                if not (await bus._greeted).startswith(b"OK"):
                    raise PermissionError("it belongs to another user")
                transport.write(b"BEGIN\r\n")
                if not peer:
                    await bus.ask([Call(*DAEMON, DAEMON[0], "Hello")], seconds)
            except BaseException:
                transport.abort()
                raise
        return bus

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    async def ask(self, calls: Sequence[Call], seconds: float) -> list[Any]:
        """For each call: its reply's first value (True if it has none), None for an error, or SILENCE."""
        if not calls or not self.is_open:
            return [None] * len(calls)
        batch, first = _Batch([SILENCE] * len(calls), len(calls)), self._serial + 1
        frames = []
        for at, call in enumerate(calls):
            self._serial += 1
            message = Message(
                *call[:4], signature=call.signature, body=list(call.body), serial=self._serial, validate=False
            )
            frames.append(message._marshall(False))
            self._pending[self._serial] = batch, at
        self._transport.write(b"".join(frames))
        try:
            await asyncio.wait([batch.done], timeout=seconds)
        finally:
            if batch.awaited:
                for serial in range(first, first + len(calls)):
                    self._pending.pop(serial, None)
        return batch.replies

    async def ask_each(self, groups: Sequence[Sequence[Call]], seconds: float) -> list[list[Any]]:
        """As one batch, with the replies grouped as the calls were."""
        replies = iter(await self.ask([call for group in groups for call in group], seconds))
        return [[next(replies) for _ in group] for group in groups]

    def close(self) -> None:
        self._transport.close()

    def data_received(self, data: bytes) -> None:
        if not self._greeted.done():
            self._greeted.set_result(data)
            return
        self._received.__init__(data)  # type: ignore[misc]
        try:
            while (message := self._decoder.unmarshall()) or self._received.tell() < len(data):
                if message:
                    self._answer(message.reply_serial, _value(message))
        except (InvalidMessageError, ValueError):
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._greeted.done():
            self._greeted.set_result(b"")
        for serial in list(self._pending):
            self._answer(serial, None)

    def _answer(self, serial: int, value: Any) -> None:
        if waiting := self._pending.pop(serial, None):
            batch, at = waiting
            batch.replies[at] = value
            batch.awaited -= 1
            if not batch.awaited:
                batch.done.set_result(None)


def _value(message: Message) -> Any:
    if message.message_type is MessageType.ERROR:
        return None
    if not message.body:
        return True
    return message.body[0].value if message.signature == "v" else message.body[0]


def _socket_path(address: str) -> str:
    try:
        for transport, options in parse_address(address):
            if transport == "unix" and "path" in options:
                return options["path"]
            if transport == "unix" and "abstract" in options:
                return f"\0{options['abstract']}"
    except InvalidAddressError:
        pass
    raise OSError(f"{address!r} is not the address of a local socket")
