"""Starts a child on Windows in a job object, which the system ends when the gateway's handle to it closes."""

import asyncio
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

from pcmcp.config.model import Command

_CREATE_SUSPENDED = 0x4
_CREATE_NO_WINDOW = 0x08000000


def batch_command_line(script: str, args: Sequence[str]) -> str:
    """A line for cmd.exe that hands `args` to a script such as `npx.cmd` as text, whatever they hold."""
    if any("\n" in arg or "\r" in arg for arg in args):
        raise OSError(0, "an argument holds a line break, which a .cmd script cannot be given")
    # cmd.exe reads the arguments twice: on this line, and again where the script says %*.
    return " ".join([_escape(script), *(_escape(_escape(_quote(arg))) for arg in args)])


def _quote(arg: str) -> str:
    quoted = subprocess.list2cmdline([arg + " "])  # the space makes it always quote
    backslashes = len(arg) - len(arg.rstrip("\\"))
    return quoted[:-2] + "\\" * backslashes + '"'


def _escape(text: str) -> str:
    return re.sub(r'([()\[\]%!^"`<>&|;, *?=])', r"^\1", text)


class ProcessTree:
    def __init__(self) -> None:
        self._job: Any = None

    async def spawn(
        self, launch: Command, protocol: Callable[[], asyncio.SubprocessProtocol]
    ) -> asyncio.SubprocessTransport:
        search = next((value for name, value in reversed(launch.env.items()) if name.upper() == "PATH"), None)
        program = shutil.which(launch.command, path=search) or launch.command  # finds npx.cmd for npx
        # It starts suspended, so that it is in the job before it can start anything else.
        options: dict[str, Any] = {
            "env": launch.env,
            "cwd": launch.cwd,
            "creationflags": _CREATE_SUSPENDED | _CREATE_NO_WINDOW,
        }
        loop = asyncio.get_running_loop()
        if program.lower().endswith((".cmd", ".bat")):
            process, _ = await loop.subprocess_shell(protocol, batch_command_line(program, launch.args), **options)
        else:
            process, _ = await loop.subprocess_exec(protocol, program, *launch.args, **options)
        try:
            self._confine_and_resume(process.get_pid())
        except OSError:
            process.close()
            raise
        return process

    async def end(self) -> None:
        if self._job:
            self._job.Close()
            self._job = None

    def _confine_and_resume(self, pid: int) -> None:
        if sys.platform != "win32":
            raise OSError(0, "job objects exist only on Windows")
        import ctypes

        import pywintypes
        import win32api
        import win32con
        import win32job

        try:
            self._job = win32job.CreateJobObject(None, "")
            settings = win32job.QueryInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation)
            settings["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation, settings)
            handle = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid)
            win32job.AssignProcessToJobObject(self._job, handle)
        except pywintypes.error as error:
            raise OSError(0, error.strerror) from error
        if ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(handle))):
            raise OSError(0, "Windows would not resume it")
