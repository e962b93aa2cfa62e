"""`pcmcp trust`."""

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, Command, open_vault
from pcmcp.errors import PcmcpError
from pcmcp.text import harmless


@click.command(cls=Command)
@click.argument("server", type=NAME, required=False)
@click.option("--dry-run", is_flag=True, help="Show the differences and accept nothing.")
@password_option
async def trust(server: str | None, dry_run: bool, password_stdin: bool) -> None:
    """Show held config edits and changed tools, and accept them."""
    from pcmcp.operations.known import known_to, suggestion
    from pcmcp.operations.trust import accept, gather

    async with open_vault() as vault:
        review, operator = await gather(vault, server), Operator(vault, password_stdin)
        if not (differences := list(review.differences())):
            if server and server not in (origins := (await known_to(vault)).origins):
                raise PcmcpError(f"There is no server named {server}.{suggestion(server, origins)} See: pcmcp status")
            click.echo("Nothing is waiting to be trusted.")
            return None if dry_run else await operator.check_standing()
        for _, heading, lines in differences:
            click.echo("\n  ".join(map(harmless, (f"{heading}:", *lines))))
        if dry_run:
            return None
        await operator.confirm("Trust all of this?")
        await accept(vault, review)
    return click.echo("Trusted.")
