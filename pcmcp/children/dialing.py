"""Finds the transport and the era in which a server answers."""

import asyncio
import os
from collections.abc import Iterator

from msgspec import structs

from pcmcp.children.connection import Connection
from pcmcp.children.environment import LINEAGE, child_environment
from pcmcp.children.link import Keeper
from pcmcp.children.oauth.bearer import Bearer
from pcmcp.children.stdio import StdioTransport
from pcmcp.children.transport import Broken, Transport
from pcmcp.config.model import Command, Remote
from pcmcp.errors import RpcError
from pcmcp.tasks import Tasks
from pcmcp.wire.eras import Era

SILENT = "it gave no answer"
"""How a failure to start begins, if it took waiting to find."""

# The modern handshake has pauses of its own, in which a sound server has nothing to do.
_STUCK_SECONDS: dict[Era, float] = {"legacy": 1.5, "modern": 4.0}


async def dial(
    launch: Command | Remote, era: Era, keeper: Keeper, closing: Tasks, bearer: Bearer | None = None
) -> Connection:
    """An open connection, in `era` if the server speaks it. Failed attempts are left to `closing`."""
    failures: list[Broken | RpcError] = []
    for transport, greeting in _ways(launch, era, keeper, bearer):
        connection = Connection(transport, keeper)
        watch = asyncio.create_task(_give_up_if_stuck(connection, _STUCK_SECONDS[greeting]))
        try:
            await connection.open(greeting, or_other=launch.protocol == "auto")
            return connection
        except BaseException as error:
            closing.spawn(connection.close())
            if not isinstance(error, Broken | RpcError):
                raise
            failures.append(error)
            if isinstance(error, Broken) and error.undelivered:
                break
        finally:
            watch.cancel()
    # A process's last attempt is the one with no probe to upset it. A URL's is only the fallback to SSE.
    raise failures[-1 if isinstance(launch, Command) else 0]


def _ways(launch: Command | Remote, era: Era, keeper: Keeper, bearer: Bearer | None) -> Iterator[tuple[Transport, Era]]:
    # Some legacy servers exit or hang on the modern probe, so they are tried again without it.
    greetings: list[Era] = [era, "legacy"] if era == "modern" and launch.protocol == "auto" else [era]
    valve = keeper.surroundings.valve
    if isinstance(launch, Command):
        env = child_environment(os.environ, launch.env) | {LINEAGE: keeper.surroundings.lineage}
        for greeting in greetings:
            yield StdioTransport(structs.replace(launch, env=env), keeper.log, valve), greeting
        return
    from pcmcp.children.http import SseTransport, StreamableTransport

    if launch.transport != "sse":
        yield from ((StreamableTransport(launch, valve, bearer), greeting) for greeting in greetings)
    if launch.transport != "http":
        yield SseTransport(launch, valve, bearer), era if launch.protocol != "auto" else "legacy"


async def _give_up_if_stuck(connection: Connection, seconds: float) -> None:
    if isinstance(transport := connection.link.transport, StdioTransport):
        await transport.until_stuck(seconds)
        connection.link.lose(Broken(f"{SILENT} and only waits for more input; check its `command` and `args`"))
