"""Secrets, which a page can write and never read."""

from typing import Any

from pcmcp.console.api.action import Action, each_line, optional, required
from pcmcp.console.console import Console
from pcmcp.errors import PcmcpError
from pcmcp.operations import fields, secrets
from pcmcp.text import as_name


@Action
async def listing(console: Console) -> list[dict[str, Any]]:
    return [row | {"bindings": secrets.bindings_in_words(row)} for row in await secrets.listing(console.vault)]


@Action
async def keep(
    console: Console,
    name: str,
    value: str = "",
    replace: bool = False,
    tool: str = "",
    argument: str = "",
    when: str = "",
) -> None:
    name = required("Name", name, as_name)
    binding = secrets.binding_of(
        optional("Tools", tool, fields.tool_glob),
        optional("Argument", argument, as_name),
        each_line("Only when", when, fields.name_and_glob),
    )
    if not replace and await secrets.exists(console.vault, name):
        raise PcmcpError(f"There is already a secret named {name}. Replace it from its row, or choose another name.")
    await secrets.keep(console.vault, name, value, binding, replace=replace)


@Action
async def unbind(console: Console, name: str) -> None:
    await secrets.unbind(console.vault, name)


@Action
async def delete(console: Console, name: str) -> None:
    await secrets.delete(console.vault, name)
