"""Runs `pcmcp audit verify`. A long trail takes many seconds, so it gets a process of its own."""

import asyncio
import json
import os
import subprocess
import sys
import time
from typing import Any

from pcmcp.home import Home
from pcmcp.tasks import Tasks
from pcmcp.text import moment

# -P, so that a folder named pcmcp in the working folder is not run in our place.
_COMMAND = (sys.executable, "-P", "-m", "pcmcp", "audit", "verify", "--json")


class Verifier:
    def __init__(self, home: Home, work: Tasks) -> None:
        self.state: dict[str, Any] = {"state": "unchecked"}
        self._home = home
        self._work = work

    def begin(self) -> None:
        if self.state["state"] != "checking":
            self.state = {"state": "checking"}
            self._work.spawn(self._verify())

    async def _verify(self) -> None:
        try:
            self.state = await self._verdict() | {"time": moment(time.time())}
        except OSError as error:
            self.state = {"state": "failed", "faults": [str(error)]}

    async def _verdict(self) -> dict[str, Any]:
        env, pipe = {**os.environ, "PCMCP_HOME": str(self._home.path)}, subprocess.PIPE
        config = ("--config", self._home.given_config) if self._home.given_config else ()  # it may name the store
        process = await asyncio.create_subprocess_exec(
            *_COMMAND, *config, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=env
        )
        try:
            printed, complaint = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        try:
            verdict: dict[str, Any] = json.loads(printed)
        except ValueError:
            return {"state": "failed", "faults": [complaint.decode(errors="replace").strip()]}
        return verdict | {"state": "intact" if verdict["ok"] else "broken"}
