"""Standing authority."""

from pathlib import Path
from typing import Any

from pcmcp.config.model import GrantTerms
from pcmcp.config.units import parse_duration, parse_rate, parse_size
from pcmcp.console.api.action import Action, each_line, optional, required
from pcmcp.console.console import Console
from pcmcp.operations import fields, grants
from pcmcp.text import as_name
from pcmcp.vault.grants import in_words


@Action
async def listing(console: Console) -> dict[str, Any]:
    children = console.runtime.roster.children
    return {
        "grants": await grants.listing(console.vault, everything=True),
        "capabilities": [f"{origin}.{level}" for origin in sorted(children) for level in ("write", "read")],
    }


@Action
async def mint(
    console: Console,
    capability: str,
    caller: str = "",
    tool: str = "",
    uses: str = "",
    ttl: str = "",
    rate: str = "",
    args: str = "",
    paths: str = "",
    urls: str = "",
    methods: str = "",
    max_bytes: str = "",
) -> dict[str, Any]:
    capability = required("Capability", capability, as_name)
    scope = grants.scope_of(
        capability,
        optional("Tools", tool, as_name),
        each_line("Arguments", args, fields.name_and_glob),
        each_line("URLs", urls, str),
        methods.replace(",", " ").split(),
        each_line("Folders", paths, _folder),
        optional("Size", max_bytes, parse_size),
    )
    limits = optional("Uses", uses, _uses), optional("Lasts", ttl, parse_duration), optional("Rate", rate, parse_rate)
    terms = GrantTerms(capability, optional("Caller", caller, as_name), scope, *limits)
    minted = await grants.mint(console.vault, terms)
    return {"id": minted.id, "words": in_words(terms), "caveat": await grants.caveat(console.vault, terms)}


@Action
async def revoke(console: Console, id: str) -> None:
    await grants.revoke(console.vault, id)


def _uses(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and 0 < int(text[:20]) <= grants.MOST_USES):
        raise ValueError("expected a whole number above zero")
    return int(text)


def _folder(text: str) -> Path:
    if not (Path(text).is_absolute() or text.startswith(("~/", "~\\")) or text == "~"):
        raise ValueError("expected a full path, since a page has no working folder")
    return Path(text)
