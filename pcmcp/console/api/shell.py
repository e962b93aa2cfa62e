"""What is on every page: the pulse, the kill switch, and the way out."""

from collections.abc import AsyncGenerator

from pcmcp.console.api.action import Action
from pcmcp.console.console import Console
from pcmcp.errors import PcmcpError
from pcmcp.operations import consent


@Action
def pulse(console: Console) -> AsyncGenerator[bytes, None]:
    return console.pulse.beats()


@Action
async def stop(console: Console) -> None:
    consent.stop(console.vault.home)
    try:
        await consent.record_stop(console.vault)
    except PcmcpError as error:
        raise PcmcpError(f"The stop holds for this home, but it is not in the store. {error}") from error


@Action
async def resume(console: Console) -> None:
    await consent.resume(console.vault)


@Action
def close(console: Console) -> None:
    console.quitting.set()
