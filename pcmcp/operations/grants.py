"""Making, listing and ending grants."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pcmcp.config.model import Effect, GrantTerms, Scope
from pcmcp.errors import PcmcpError
from pcmcp.gate.toggles import ALLOW_DESTRUCTIVE, loosened
from pcmcp.operations import fields
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.grants import Grant
from pcmcp.vault.vault import Vault

MOST_USES = 10**15


def scope_of(
    capability: str,
    tool: str | None,
    args: Sequence[tuple[str, str]],
    urls: Sequence[str],
    methods: Sequence[str],
    paths: Sequence[Path],
    max_bytes: int | None,
) -> Scope:
    folders = tuple(str(path.expanduser().absolute()) for path in paths)
    tool = tool and _qualified(tool, capability)
    return Scope(tool, fields.by_name(args), tuple(urls), tuple(map(str.upper, methods)), folders, max_bytes)


async def mint(vault: Vault, terms: GrantTerms, parent: str | None = None) -> Grant:
    return await vault.store.write(lambda db: vault.grants.mint(db, terms, OPERATOR, parent=parent))


async def is_dormant(vault: Vault, terms: GrantTerms) -> bool:
    """Whether it has no effect until `ALLOW_DESTRUCTIVE` is loosened."""
    is_destructive = terms.capability.endswith(".destructive")
    return is_destructive and not await vault.store.read(lambda db: loosened(db, ALLOW_DESTRUCTIVE))


async def listing(vault: Vault, *, everything: bool) -> list[dict[str, Any]]:
    rows = [grant.described() for grant in await vault.store.read(vault.grants.all)]
    return [row for row in rows if everything or row["state"] == "active"]


async def revoke(vault: Vault, grant_id: str) -> None:
    await vault.store.write(lambda db: vault.grants.revoke(db, grant_id, OPERATOR))


def _qualified(tool: str, capability: str) -> str:
    """A grant is kept by origin:name. Under `files.write`, the glob `write_*` can only mean `files:write_*`."""
    origin, _, level = capability.rpartition(".")
    if origin and level in get_args(Effect) and not (":" in tool or tool.startswith("*") or tool == f"{origin}*"):
        return f"{origin}:{tool.removeprefix(f'{origin}__')}"
    try:
        return fields.tool_glob(tool)
    except ValueError as error:
        raise PcmcpError(f"Invalid tool: {error}") from None
