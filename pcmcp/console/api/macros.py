"""Macros: those proposed, those approved, and their runs."""

from typing import Any, Literal

from pcmcp.console.api.action import Action
from pcmcp.console.console import Console

_ORIGIN = "automcp"
_RUNS = 15


@Action
async def listing(console: Console) -> dict[str, Any]:
    macros, runtime = await console.operations_of(_ORIGIN), console.runtime
    return {
        "proposals": await macros.list_proposals(runtime),
        "macros": await macros.list_macros(runtime),
        "runs": await macros.list_runs(runtime, limit=_RUNS),
    }


@Action
async def show(console: Console, id: str) -> Any:
    return await (await console.operations_of(_ORIGIN)).show(console.runtime, id)


@Action
async def preview(console: Console, id: str | None, yaml: str) -> Any:
    return await (await console.operations_of(_ORIGIN)).preview(console.runtime, id, yaml=yaml)


@Action
async def approve(console: Console, id: str | None, yaml: str) -> Any:
    """`yaml` is what the person saw, since a proposal changes with its evidence."""
    return await (await console.operations_of(_ORIGIN)).approve(console.runtime, id, yaml=yaml)


@Action
async def reject(console: Console, id: str) -> None:
    await (await console.operations_of(_ORIGIN)).reject(console.runtime, id)


@Action
async def defer(console: Console, id: str) -> None:
    await (await console.operations_of(_ORIGIN)).defer(console.runtime, id)


@Action
async def remove(console: Console, id: str) -> None:
    await (await console.operations_of(_ORIGIN)).remove(console.runtime, id)


@Action
async def resume(console: Console, id: str, stopped_step: Literal["repeat", "skip"] | None = None) -> Any:
    return await (await console.operations_of(_ORIGIN)).resume(console.runtime, id, stopped_step)
