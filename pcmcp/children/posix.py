"""Starts a child on Linux or macOS so that its whole process tree ends when the gateway does.

A gateway that is sent SIGKILL cannot clean up, so it never does the killing itself. Each child has a
small shell beside it that waits on a pipe from the gateway. When that pipe closes, for whatever reason,
the shell ends the child's process group and, on Linux, any descendant that has left the group.
"""

import asyncio
import contextlib
import secrets
import subprocess
from collections.abc import Callable

from pcmcp.config.model import Command

_MARK = "MCP_GATEWAY_CHILD"
_REAPER = rf"""
trap '' HUP INT TERM
read -r group
read -r _
alive() {{
    [ -n "$group" ] && kill -0 "-$group" && echo "-$group"
    [ -r /proc/self/environ ] && grep -lszxF "{_MARK}=$1" /proc/[0-9]*/environ | cut -d/ -f3
}}
signal=TERM
for _ in 1 2 3 4 5 6 7 8 9 10; do
    left=$(alive "$1")
    [ -n "$left" ] || exit 0
    kill -s $signal -- $left
    signal=0
    sleep 0.1
done
kill -s KILL -- $(alive "$1")
"""


class ProcessTree:
    def __init__(self) -> None:
        self._reaper: asyncio.subprocess.Process | None = None

    async def spawn(
        self, launch: Command, protocol: Callable[[], asyncio.SubprocessProtocol]
    ) -> asyncio.SubprocessTransport:
        mark = secrets.token_hex(8)
        self._reaper = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _REAPER, "pcmcp-reaper", mark),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": "/usr/bin:/bin:/run/current-system/sw/bin"},
            start_new_session=True,
        )
        process, _ = await asyncio.get_running_loop().subprocess_exec(
            protocol,
            launch.command,
            *launch.args,
            env={**launch.env, _MARK: mark},
            cwd=launch.cwd,
            start_new_session=True,
        )
        assert self._reaper.stdin
        self._reaper.stdin.write(b"%d\n" % process.get_pid())
        return process

    async def end(self) -> None:
        if self._reaper and self._reaper.stdin:
            self._reaper.stdin.close()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._reaper.wait(), 5)
