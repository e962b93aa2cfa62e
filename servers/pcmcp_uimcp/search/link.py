"""One run of the worker process, as the gateway sees it."""

import asyncio
import os
import sys
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from pcmcp.children.environment import child_environment
from pcmcp.text import clipped, harmless
from pcmcp_uimcp.search.messages import HEADER, Load, Reply, Request, framed

# -P keeps the working directory, which may be anyone's project, off the import path.
_COMMAND = (sys.executable, "-P", "-m", "pcmcp_uimcp.search.worker")
_PASSED_ON = ("HF_", "HUGGINGFACE_", "TRANSFORMERS_OFFLINE", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
_SETTINGS = {
    **dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS", "ORT_DISABLE_TELEMETRY"), "1"),
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
}


class Link:
    """Starts the worker at once. Nothing here raises: when the worker has failed, `failure` says why."""

    def __init__(self, model: str, cache: Path) -> None:
        self.failure: str | None = None
        self.failed_at = float("inf")
        self.multilingual = False
        self._requests: asyncio.StreamWriter | None = None  # set once the model is loaded
        self._settled = asyncio.Event()
        self._waiting: deque[asyncio.Future[Reply | None]] = deque()
        self._running = asyncio.create_task(self._run(Load(model, str(cache))))

    @property
    def is_loaded(self) -> bool:
        return self._requests is not None

    async def ask(self, request: Request) -> Reply | None:
        """Waits for the model if need be. `None` if the worker has ended."""
        await self._settled.wait()
        if self._requests is None or self._requests.is_closing():
            return None
        reply: asyncio.Future[Reply | None] = asyncio.get_running_loop().create_future()
        self._requests.write(framed(request))
        self._waiting.append(reply)
        return await reply

    async def aclose(self) -> None:
        if self.failure is None:  # else it is already waiting for the process to end
            self._running.cancel()
        await asyncio.wait([self._running])
        self._release()

    async def _run(self, load: Load) -> None:
        try:
            process = await asyncio.create_subprocess_exec(
                *_COMMAND,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env=worker_environment(os.environ),
            )
        except OSError as error:
            return self._fail(f"the model's process could not start: {error}")
        try:
            self._fail(await self._converse(process, load))
        except (OSError, asyncio.IncompleteReadError, msgspec.DecodeError):
            self._fail("the model's process ended unexpectedly")
        finally:
            if process.stdin:
                process.stdin.close()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _converse(self, process: asyncio.subprocess.Process, load: Load) -> str:
        """Hands each reply to whoever asked, until one is an error, which it returns."""
        assert process.stdin and process.stdout
        process.stdin.write(framed(load))
        if (reply := await _receive(process.stdout)).error:
            return reply.error
        self._requests, self.multilingual = process.stdin, reply.multilingual
        self._settled.set()
        while not (reply := await _receive(process.stdout)).error:
            if not (asker := self._waiting.popleft()).cancelled():
                asker.set_result(reply)
        return reply.error

    def _fail(self, reason: str) -> None:
        self.failure, self.failed_at = harmless(clipped(" ".join(reason.split()), 300)), time.monotonic()
        self._release()

    def _release(self) -> None:
        self._requests = None
        self._settled.set()
        while self._waiting:
            if not (asker := self._waiting.popleft()).cancelled():
                asker.set_result(None)


def worker_environment(ours: Mapping[str, str]) -> dict[str, str]:
    """What any child gets, and the settings of the hub and of Python."""
    passed_on = {name: value for name, value in ours.items() if name.startswith(_PASSED_ON)}
    return child_environment(ours, passed_on | _SETTINGS)


async def _receive(replies: asyncio.StreamReader) -> Reply:
    (length,) = HEADER.unpack(await replies.readexactly(HEADER.size))
    return msgspec.msgpack.decode(await replies.readexactly(length), type=Reply)
