"""asyncio transports for descriptors that can only be used by blocking."""

import asyncio
import contextlib
import os
import queue
import threading
from collections.abc import Callable
from typing import Any

from pcmcp import limits

_READ_BYTES = 64 * 1024


class _Threaded:
    def _start(self, work: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=work, daemon=True).start()

    def _on_loop(self, callback: Callable[..., object], *args: Any) -> None:
        with contextlib.suppress(RuntimeError):  # the loop closed while this thread was blocked
            self._loop.call_soon_threadsafe(callback, *args)


class ThreadedReader(_Threaded, asyncio.ReadTransport):
    def __init__(self, descriptor: int, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._protocol = protocol
        self._wanted = threading.Event()
        self._wanted.set()
        protocol.connection_made(self)
        self._start(self._read)

    def pause_reading(self) -> None:
        self._wanted.clear()

    def resume_reading(self) -> None:
        self._wanted.set()

    def _read(self) -> None:
        delivered = threading.Semaphore(0)
        with contextlib.suppress(OSError):
            while self._wanted.wait() and (data := os.read(self._descriptor, _READ_BYTES)):
                self._on_loop(self._protocol.data_received, data)
                self._on_loop(delivered.release)
                delivered.acquire()
        self._on_loop(self._protocol.connection_lost, None)


class ThreadedWriter(_Threaded, asyncio.WriteTransport):
    def __init__(self, descriptor: int, protocol: asyncio.BaseProtocol) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._protocol = protocol
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._unwritten = 0
        self._high = limits.UNREAD_BYTES
        self._closing = False
        protocol.connection_made(self)
        self._start(self._write)

    def set_write_buffer_limits(self, high: int | None = None, low: int | None = None) -> None:
        self._high = high or self._high

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._queue.put(bytes(data))
        self._account(len(data))

    def is_closing(self) -> bool:
        return self._closing

    def close(self) -> None:
        self._closing = True
        self._queue.put(None)

    abort = close

    def _account(self, change: int) -> None:
        was_full = self._unwritten > self._high
        self._unwritten += change
        if was_full != (self._unwritten > self._high):
            (self._protocol.resume_writing if was_full else self._protocol.pause_writing)()

    def _write(self) -> None:
        with contextlib.suppress(OSError), os.fdopen(self._descriptor, "wb") as file:
            while (data := self._queue.get()) is not None:
                file.write(data)
                file.flush()
                self._on_loop(self._account, -len(data))
        self._closing = True
        self._on_loop(self._protocol.connection_lost, None)
