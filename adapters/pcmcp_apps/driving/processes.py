"""Runs a program to its end, with no shell, within limits of time and output."""

import asyncio
import contextlib
import os
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from pcmcp_apps.model import AppError

MAX_OUTPUT_BYTES = 4 * 2**20
_WATCH_SECONDS = 0.1


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str
    cut_short: str = ""
    """Why it was stopped, if it was."""


async def run_to_end(
    argv: Sequence[str], seconds: float, *, stdin: str = "", cwd: str | None = None, env: Mapping[str, str] = {}
) -> Finished:
    """Its streams are files, not pipes, so that a daemon which it leaves behind cannot keep the call waiting."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin.encode())
        given.seek(0)
        try:
            process = await asyncio.create_subprocess_exec(
                *argv, stdin=given, stdout=out, stderr=err, cwd=cwd, env={**os.environ, **env}, start_new_session=True
            )
        except OSError as error:
            raise AppError(f"{argv[0]} could not be started: {error.strerror}.") from None
        try:
            cut_short = await _watch(process, seconds, out, err)
        finally:
            _end(process)
        return Finished(await process.wait(), _read(out), _read(err), cut_short)


async def _watch(process: asyncio.subprocess.Process, seconds: float, *outputs: IO[bytes]) -> str:
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _WATCH_SECONDS)
        if any(os.fstat(output.fileno()).st_size > MAX_OUTPUT_BYTES for output in outputs):
            return f"it wrote over {MAX_OUTPUT_BYTES >> 20} MB"
        if process.returncode is not None:
            return ""
        if asyncio.get_running_loop().time() > deadline:
            return f"it ran for over {seconds:g} s"


def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def _read(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read(MAX_OUTPUT_BYTES).decode(errors="replace")
