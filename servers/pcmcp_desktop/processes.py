"""The processes above this one, and the applications that it starts."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from pcmcp.children.environment import LINEAGE
from pcmcp_desktop.model import DesktopError
from pcmcp_desktop.pace import attempts
from pcmcp_desktop.seat import Seat

_WINDOW_SECONDS = 8
_OURS = (LINEAGE, "PYTHONPATH")
_ACCESSIBLE = {"QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1", "QT_ACCESSIBILITY": "1", "ACCESSIBILITY_ENABLED": "1"}
# The gateway ends its worker's whole tree when it exits, and an application with unsaved work must not be in that.
_DETACH = """
import subprocess, sys
quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
try:
    print(subprocess.Popen(sys.argv[1:], start_new_session=True, **quiet).pid)
except OSError as error:
    sys.exit(error.strerror)
"""


def lineage(pid: int) -> set[int]:
    """The process and its ancestors, as far as they can be learnt."""
    found: set[int] = set()
    while pid > 1 and pid not in found:
        found.add(pid)
        pid = _parent(pid)
    return found


async def computer_launch(seat: Seat, argv: Sequence[str]) -> str:
    if any("\0" in word for word in argv) or not (program := shutil.which(argv[0])):
        raise DesktopError(
            "not_found",
            f"There is no program {argv[0]!r} on the PATH. `argv` has the program, then each argument by itself.",
        )
    if Path(program).suffix.lower() in (".bat", ".cmd"):
        raise DesktopError("unsupported", "Windows hands a batch file's arguments to a shell. Launch a program.")
    await seat.look()
    before = {window.key for window in seat.everything}
    starter = await asyncio.create_subprocess_exec(
        *(sys.executable, "-IS", "-c", _DETACH, program, *argv[1:]),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={name: value for name, value in os.environ.items() if name not in _OURS} | _ACCESSIBLE,
    )
    said = (await starter.communicate())[0].decode(errors="replace").strip()
    if starter.returncode:
        raise DesktopError("unsupported", f"{program} could not be started: {said}.")
    async for _ in attempts(_WINDOW_SECONDS, longest_pause=0.2):
        opened = [window for window in await seat.look() if window.key not in before]
        if any(not window.trouble for window in opened) or not (opened or _is_running(int(said))):
            break
    for window in opened:
        seat.note_use(window)
    lines = [f"Opened: {window.name}" for window in opened] or ["It has opened no permitted window yet. See wait_for."]
    return "\n".join([f"Started {program} as process {said}.", *lines])


def _parent(pid: int) -> int:
    with contextlib.suppress(OSError, ValueError):
        if sys.platform == "linux":
            return int(_status(pid)[1])
        if sys.platform == "darwin":
            return int(subprocess.run(["/bin/ps", "-o", "ppid=", "-p", str(pid)], capture_output=True).stdout)
    return 0


def _is_running(pid: int) -> bool:
    """True where that cannot be told."""
    try:
        return sys.platform != "linux" or _status(pid)[0] != b"Z"
    except OSError:
        return False


def _status(pid: int) -> list[bytes]:
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
