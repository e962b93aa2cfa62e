"""`pcmcp grant`, `grants` and `revoke`."""

from pathlib import Path

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, NAME_AND_GLOB, PATH, Command, Parsed, json_option, open_vault
from pcmcp.cli.output import print_json, print_list
from pcmcp.config.model import GrantTerms, Rate
from pcmcp.config.units import parse_duration, parse_rate, parse_size
from pcmcp.text import harmless


@click.command(cls=Command)
@click.argument("capability", type=NAME)
@click.option("--uses", type=click.IntRange(1), metavar="N", help="How many calls it admits.")
@click.option("--ttl", type=Parsed("1h", parse_duration), help="How long it lasts.")
@click.option("--rate", type=Parsed("10/h", parse_rate), help="How fast it may be used.")
@click.option("--caller", type=NAME, help="Only for this caller.")
@click.option("--tool", type=NAME, metavar="GLOB", help="Only for tools whose origin:name, or name, matches.")
@click.option("--arg", "args", type=NAME_AND_GLOB, multiple=True, help="Only when this argument matches.")
@click.option("--url", "urls", multiple=True, metavar="GLOB", help="Only for these URLs.")
@click.option("--method", "methods", multiple=True, metavar="NAME", help="Only for these HTTP methods.")
@click.option("--path", "paths", type=PATH, multiple=True, metavar="DIR", help="Only for paths inside these.")
@click.option("--max-bytes", type=Parsed("1mb", parse_size), help="Only for arguments up to this size.")
@click.option(
    "--parent", type=NAME, metavar="ID", help="Narrow this grant: stay within it, spend its uses and die with it."
)
@password_option
@json_option
async def grant(
    capability: str,
    uses: int | None,
    ttl: float | None,
    rate: Rate | None,
    caller: str | None,
    tool: str | None,
    args: tuple[tuple[str, str], ...],
    urls: tuple[str, ...],
    methods: tuple[str, ...],
    paths: tuple[Path, ...],
    max_bytes: int | None,
    parent: str | None,
    password_stdin: bool,
    as_json: bool,
) -> None:
    """Let calls that need CAPABILITY, such as files.write, run without asking. No limit unless you give one."""
    from pcmcp.operations import grants as operations
    from pcmcp.vault.grants import in_words

    if uses and uses > operations.MOST_USES:
        raise click.BadParameter("it is too large. Leave it out for no limit.", param_hint="--uses")
    scope = operations.scope_of(capability, tool, args, urls, methods, paths, max_bytes)
    terms = GrantTerms(capability, caller, scope, uses, ttl, rate)
    async with open_vault() as vault:
        if caveat := await operations.caveat(vault, terms):
            click.echo(harmless(caveat), err=True)
        within = f", within {parent}" if parent else ""
        await Operator(vault, password_stdin).confirm(f"Grant {in_words(terms)}{within}?")
        minted = await operations.mint(vault, terms, parent)
    if as_json:
        print_json(minted.described())
    else:
        click.echo(harmless(f"Granted {minted.id}: {in_words(terms)}."))


@click.command(cls=Command)
@click.option("--all", "everything", is_flag=True, help="Include those that are revoked, expired or spent.")
@json_option
async def grants(everything: bool, as_json: bool) -> None:
    """List the active grants."""
    from pcmcp.operations import grants as operations
    from pcmcp.vault.grants import CONFIG_PREFIX

    async with open_vault() as vault:
        rows = await operations.listing(vault, everything=everything)
    columns = ("id", "capability", "state", "caller", "uses_left", "expires", "rate", "scope")
    print_list(rows, columns, as_json=as_json, if_empty="No grants. Make one with: pcmcp grant ORIGIN.write")
    if not as_json and any(row["id"].startswith(CONFIG_PREFIX) for row in rows):
        click.echo(f"A {CONFIG_PREFIX}… grant holds only in a gateway whose config still lists it.", err=True)


@click.command(cls=Command)
@click.argument("grant_id", type=NAME, metavar="ID")
async def revoke(grant_id: str) -> None:
    """End a grant, and any narrowed from it, in every gateway."""
    from pcmcp.operations import grants as operations

    async with open_vault() as vault:
        await operations.revoke(vault, grant_id)
    click.echo(f"Revoked {grant_id}.")
