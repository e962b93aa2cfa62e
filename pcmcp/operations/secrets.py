"""Keeping secrets. Nothing here gives a value back."""

from collections.abc import Sequence
from typing import Any

from pcmcp.errors import PcmcpError
from pcmcp.operations.fields import by_name
from pcmcp.store import Db
from pcmcp.vault.secrets import Binding
from pcmcp.vault.vault import Vault


def binding_of(tool: str | None, argument: str | None, when: Sequence[tuple[str, str]]) -> Binding | None:
    if bool(tool) != bool(argument) or (when and not tool):
        raise PcmcpError("A binding needs both its tools (--for GLOB) and their argument (--arg NAME).")
    return Binding(tool, argument, by_name(when)) if tool and argument else None


async def exists(vault: Vault, name: str) -> bool:
    return bool(await vault.store.read(lambda db: vault.secrets.version(db, name)))


async def keep(vault: Vault, name: str, value: str, binding: Binding | None, *, replace: bool) -> None:
    """When a stored secret is being bound, an empty value keeps the one that it has."""

    def save(db: Db) -> None:
        if value or not (binding and vault.secrets.version(db, name)):
            vault.secrets.put(db, name, value, replace=replace)
        if binding:
            vault.secrets.bind(db, name, binding)

    await vault.store.write(save)


async def listing(vault: Vault) -> list[dict[str, Any]]:
    return [{"id": row["name"]} | row for row in await vault.store.read(vault.secrets.listing)]


def bindings_in_words(row: dict[str, Any]) -> list[str]:
    return [str(Binding(**binding)) for binding in row["bindings"]]


async def unbind(vault: Vault, name: str) -> None:
    await vault.store.write(lambda db: vault.secrets.unbind(db, name))


async def delete(vault: Vault, name: str) -> None:
    await vault.store.write(lambda db: vault.secrets.delete(db, name))
