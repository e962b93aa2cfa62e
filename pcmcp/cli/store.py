"""`pcmcp store`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import PATH, Group, open_home, open_vault
from pcmcp.cli.output import progress
from pcmcp.errors import PcmcpError

if TYPE_CHECKING:
    from pcmcp.vault.vault import Vault


@click.group(cls=Group)
def store() -> None:
    """Back up, restore or move the store."""


@store.command()
@click.argument("file", type=PATH)
async def backup(file: Path) -> None:
    """Write the store, as it is at one moment, to a new FILE. Gateways may be running."""
    from pcmcp.operations import backups
    from pcmcp.vault.keeping import described

    async with open_vault() as vault:
        with progress("Backing up"):
            await backups.back_up(vault, file.absolute())
    click.echo(f"Wrote {file}. Restoring it takes the key in {described(vault.keys.place)}, so keep that too.")


@store.command()
@click.argument("file", type=PATH)
@password_option
async def restore(file: Path, password_stdin: bool) -> None:
    """Put back the secrets, grants, tokens, pins, sites, apps and macros of a backup. Gateways may be running.

    The audit trail is never rolled back. An empty store gets the backup's.
    """
    from pcmcp.operations import backups

    async def confirm(vault: "Vault") -> None:
        await Operator(vault, password_stdin).confirm(
            f"Go back to {file}? What was added since is lost, and what was revoked or spent since comes back."
        )

    kept_trail = await backups.restore(open_home(), file, confirm)
    click.echo("Restored. The audit trail goes on as it was." if kept_trail else "Restored, with its audit trail.")


@store.command()
@click.argument("destination", metavar="[URL]", required=False)
@click.option("--from", "source", metavar="URL", help="Copy from this database. Default: the home's own store.")
async def copy(destination: str | None, source: str | None) -> None:
    """Copy the store into an empty database: URL, else the config's `store`, else the home's own."""
    from pcmcp.config.store import is_url
    from pcmcp.operations import backups
    from pcmcp.vault.vault import location_of

    home = open_home()
    if not all(is_url(url) for url in (destination, source) if url):
        raise PcmcpError("Give a URL such as postgresql://USER@HOST/DATABASE. For a file, use `pcmcp store backup`.")
    start, end = source or home.store, destination or location_of(home)
    if start == end:
        raise PcmcpError("That would copy the store onto itself. Give the URL of an empty database.")
    with progress("Copying"):
        name = await backups.copy(home, start, end)
    advice = "" if end == location_of(home) else " To use it, set `store` in the config."
    click.echo(f"Copied to {name}. The original is as it was.{advice}")
