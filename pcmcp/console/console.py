"""One running console: a gateway of its own, and what it keeps in memory."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator
from typing import Any

from pcmcp.catalog.manifests import builtin_manifests
from pcmcp.console.pulse import Pulse
from pcmcp.console.verifier import Verifier
from pcmcp.errors import PcmcpError
from pcmcp.gate import consoles
from pcmcp.runtime import Runtime
from pcmcp.tasks import Tasks
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.wire.requester import Caller

CALLER = Caller("console")
"""Of the calls that the person tries on the page."""


class Console:
    def __init__(self, runtime: Runtime, port: int) -> None:
        self.runtime = runtime
        self.vault = runtime.vault
        self.store = runtime.vault.store
        self.work = Tasks()
        self.verifier = Verifier(runtime.vault.home, self.work)
        self.pulse = Pulse(runtime, self.verifier, port)
        self.quitting = asyncio.Event()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, runtime: Runtime, port: int) -> AsyncIterator["Console"]:
        console, roster = cls(runtime, port), runtime.roster
        await console.store.write(lambda db: console.vault.chain.append(db, "console", OPERATOR, action="opened"))
        await console.pulse.announce()
        console.work.spawn(console.pulse.keep_announcing())
        roster.first_lists(roster.children.values(), "legacy")
        try:
            yield console
        finally:
            await console.work.close()
            console.store.defer(lambda db: consoles.withdraw(db, port))

    async def operations_of(self, origin: str) -> Any:
        """A built-in's module of operations, each of which takes the runtime first."""
        await self.runtime.catch_up()
        if origin not in self.runtime.roster.children:
            raise PcmcpError(f"The config switches the built-in {origin} off. Switch it on under `builtins`.")
        return importlib.import_module(str(builtin_manifests()[origin].operations))
