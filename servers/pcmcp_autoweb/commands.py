"""`pcmcp web`."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, Group, Parsed, json_option
from pcmcp.cli.output import print_json, print_list
from pcmcp.errors import PcmcpError
from pcmcp.text import counted, harmless
from pcmcp_autoweb.fields import base_url, header, scheme

if TYPE_CHECKING:
    from pcmcp.runtime import Runtime

_SHOWN_TOOLS = 10


@click.group(cls=Group)
def web() -> None:
    """Turn web sites and APIs into tools."""


@web.command()
@click.argument("source", metavar="URL|FILE")
@click.option("--name", metavar="SITE", help="What its tools' names start with. Default: from the host's name.")
@click.option("--base-url", type=Parsed("url", base_url), help="Where the API is, instead of where its document says.")
@click.option("--allow-private", is_flag=True, help="Let this one origin be on this machine or a private network.")
@click.option(
    "--header", "headers", type=Parsed("'name: value'", header), multiple=True, help="May hold ${secret:NAME}."
)
@click.option(
    "--auth", type=Parsed("scheme=secret", scheme), multiple=True, help="Feed a security scheme from the vault."
)
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="Only the operations on these paths.")
@click.option("--tag", "tags", multiple=True, help="Only the operations with these tags.")
@click.option("--browser/--no-browser", default=None, help="Use Chromium. Default: if scripts build the page.")
@password_option
@json_option
async def add(source: str, name: str | None, password_stdin: bool, as_json: bool, **given: Any) -> None:
    """Add a site, or an API by its document. Adding it again replaces its options."""
    from pcmcp_autoweb import operations

    async with _open_runtime() as runtime:
        settings = operations.settings_of(source, **given)
        private = ", on a private address" if settings.allow_private else ""
        await Operator(runtime.vault, password_stdin).confirm(
            "Each call to a site is held for your approval, unless `allow` or a grant covers it.\n"
            f"Make tools of {settings.source}{private}?"
        )
        _announce("Added", await operations.add(runtime, name, settings), as_json)


@web.command("list")
@json_option
async def list_sites(as_json: bool) -> None:
    """List the sites."""
    from pcmcp_autoweb import operations

    async with _open_runtime() as runtime:
        rows = operations.listing(runtime)
    shown = rows if as_json else [row | {"tools": len(row["tools"])} for row in rows]
    print_list(
        shown,
        ("name", "origin", "tools", "title"),
        as_json=as_json,
        if_empty="No sites. Add one with: pcmcp web add URL",
    )


@web.command()
@click.argument("name", type=NAME, metavar="[SITE]", required=False)
async def refresh(name: str | None) -> None:
    """Read a site again, or all of them. One that fails keeps the tools that it has."""
    from pcmcp_autoweb import operations

    failures = []
    async with _open_runtime() as runtime:
        for each in [name] if name else [site["name"] for site in operations.listing(runtime)]:
            try:
                _announce("Refreshed", await operations.refresh(runtime, each), as_json=False)
            except PcmcpError as error:
                failures.append(f"{each}: {error}")
    if failures:
        raise PcmcpError("\n".join(failures))


@web.command()
@click.argument("name", type=NAME, metavar="SITE")
async def remove(name: str) -> None:
    """Remove a site, with its tools and cookies."""
    from pcmcp_autoweb import operations

    async with _open_runtime() as runtime:
        await operations.remove(runtime, name)
    click.echo(f"Removed {name}.")


@contextlib.asynccontextmanager
async def _open_runtime() -> AsyncIterator["Runtime"]:
    from pcmcp.runtime import Options, Runtime

    async with Runtime.open(Options(only="autowebmcp")) as runtime:
        yield runtime


def _announce(verb: str, summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(summary)
    tools = summary["tools"]
    lines = [
        f"{verb} {summary['name']} ({summary['origin']}), with {counted(len(tools), 'tool')}:",
        *(f"  {tool}" for tool in tools[:_SHOWN_TOOLS]),
        *([f"  and {len(tools) - _SHOWN_TOOLS:,} more"] if tools[_SHOWN_TOOLS:] else []),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
    ]
    if schemes := summary["unused_schemes"]:
        lines.append(f"To sign in, add it again with --auth SCHEME=SECRET. Its schemes: {', '.join(schemes)}")
    click.echo("\n".join(map(harmless, lines)))
