"""`pcmcp trust`."""

import click

from pcmcp.cli.authority import password_option
from pcmcp.cli.command import NAME, Command


@click.command(cls=Command)
@click.argument("server", type=NAME, required=False)
@click.option("--dry-run", is_flag=True, help="Show the differences and accept nothing.")
@password_option
async def trust(server: str | None, dry_run: bool, password_stdin: bool) -> None:
    """Show held config edits and changed tools, and accept them."""
    from pcmcp.cli.review import review_and_trust

    await review_and_trust(server, dry_run, password_stdin)
