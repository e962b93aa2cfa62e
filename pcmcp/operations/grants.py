"""Making, listing and ending grants."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, get_args

from pcmcp.config.model import Effect, GrantTerms, Scope
from pcmcp.errors import PcmcpError
from pcmcp.gate.toggles import ALLOW_DESTRUCTIVE, loosened
from pcmcp.operations import fields
from pcmcp.operations.known import known_to, suggestion
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.grants import Grant, providers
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


async def caveat(vault: Vault, terms: GrantTerms) -> str | None:
    """Why it would admit nothing, as things stand. That is no error, since its server may be yet to come."""
    known, capability, glob = await known_to(vault), terms.capability, terms.scope.tool
    if not any(capability in providers(need) for need in known.capabilities):
        meant = suggestion(capability, known.capabilities) or " A server's own are NAME.read and NAME.write."
        return f"No known server needs {capability}.{meant}"
    tools = known.tools.get(capability.rpartition(".")[0])
    if glob and tools and not any(fnmatchcase(tool, glob) for tool in tools):
        return f"No known tool matches {glob}.{suggestion(glob, set(tools))}"
    if capability.endswith(".destructive") and not await vault.store.read(lambda db: loosened(db, ALLOW_DESTRUCTIVE)):
        return f"It has no effect until you run: pcmcp toggle loosen {ALLOW_DESTRUCTIVE.name}"
    return None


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
