"""The web sites that have become tools."""

from typing import Any

from pcmcp.console.api.action import Action, each_line, optional
from pcmcp.console.console import Console

_ORIGIN = "autowebmcp"


@Action
async def listing(console: Console) -> Any:
    web = await console.operations_of(_ORIGIN)
    return web.listing(console.runtime)


@Action
async def add(
    console: Console,
    source: str,
    name: str = "",
    base_url: str = "",
    allow_private: bool = False,
    headers: str = "",
    auth: str = "",
    paths: str = "",
    tags: str = "",
) -> Any:
    web = await console.operations_of(_ORIGIN)
    settings = web.settings_of(
        source.strip(),
        base_url=optional("API address", base_url, web.fields.base_url),
        allow_private=allow_private,
        headers=each_line("Headers", headers, web.fields.header),
        auth=each_line("Security schemes", auth, web.fields.scheme),
        paths=each_line("Paths", paths, str),
        tags=each_line("Tags", tags, str),
    )
    return await web.add(console.runtime, name.strip() or None, settings)


@Action
async def refresh(console: Console, name: str) -> Any:
    web = await console.operations_of(_ORIGIN)
    return await web.refresh(console.runtime, name)


@Action
async def remove(console: Console, name: str) -> None:
    web = await console.operations_of(_ORIGIN)
    await web.remove(console.runtime, name)
