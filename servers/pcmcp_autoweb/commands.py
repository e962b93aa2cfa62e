"""`pcmcp web`."""

import contextlib
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import click
from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, Group, Parsed, json_option
from pcmcp.cli.output import print_json, print_list
from pcmcp.errors import PcmcpError, Refusal
from pcmcp.runtime import Options, Runtime
from pcmcp.text import counted, harmless
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.scrub import placeholder
from pcmcp_autoweb.clerk import Clerk
from pcmcp_autoweb.model import Settings, Site
from pcmcp_autoweb.tools import AutoWeb

_SHOWN_TOOLS = 10


def _header(text: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not (colon and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) and value.isprintable()):
        raise ValueError("expected a header such as 'Authorization: Bearer ${secret:NAME}'")
    return name, value


def _scheme(text: str) -> tuple[str, str]:
    scheme, equals, secret = text.partition("=")
    if not (scheme and equals and re.fullmatch(r"[\w.-]+", secret, re.ASCII)):
        raise ValueError("expected SCHEME=SECRET: a security scheme of the document, and the name of a secret")
    return scheme, placeholder(secret)


def _base_url(text: str) -> str:
    try:
        url = Url.parse(text)
    except WebError as error:
        raise ValueError(str(error)) from None
    if url.query is not None or url.fragment is not None:
        raise ValueError("expected an address with no ? or #, since each operation's path is added to its end")
    return str(url).rstrip("/")


@click.group(cls=Group)
def web() -> None:
    """Turn web sites and APIs into tools."""


@web.command()
@click.argument("source", metavar="URL|FILE")
@click.option("--name", metavar="SITE", help="What its tools' names start with. Default: from the host's name.")
@click.option("--base-url", type=Parsed("url", _base_url), help="Where the API is, instead of where its document says.")
@click.option("--allow-private", is_flag=True, help="Let this one origin be on this machine or a private network.")
@click.option(
    "--header", "headers", type=Parsed("'name: value'", _header), multiple=True, help="May hold ${secret:NAME}."
)
@click.option(
    "--auth", type=Parsed("scheme=secret", _scheme), multiple=True, help="Feed a security scheme from the vault."
)
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="Only the operations on these paths.")
@click.option("--tag", "tags", multiple=True, help="Only the operations with these tags.")
@click.option("--browser/--no-browser", default=None, help="Use Chromium. Default: if scripts build the page.")
@password_option
@json_option
async def add(source: str, name: str | None, password_stdin: bool, as_json: bool, **given: Any) -> None:
    """Add a site, or an API by its document. Adding it again replaces its options."""
    async with _opened() as (runtime, clerk):
        given |= {"headers": dict(given["headers"]), "auth": dict(given["auth"])}
        settings = Settings(_located(source), **given)
        private = ", on a private address" if settings.allow_private else ""
        await Operator(runtime.vault, password_stdin).confirm(f"Let agents use {settings.source}{private}?")
        site, _ = await clerk.sites.add(name, settings, OPERATOR)
        _announce("Added", clerk, site, as_json)


@web.command("list")
@json_option
async def list_sites(as_json: bool) -> None:
    """List the sites."""
    async with _opened() as (_, clerk):
        rows = [clerk.summary(site) for site in clerk.sites.library.sites.values()]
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
    failures = []
    async with _opened() as (_, clerk):
        for each in [name] if name else list(clerk.sites.library.sites):
            try:
                site, _ = await clerk.sites.refresh(each, OPERATOR)
                _announce("Refreshed", clerk, site, as_json=False)
            except WebError as error:
                failures.append(f"{each}: {error}")
    if failures:
        raise PcmcpError("\n".join(failures))


@web.command()
@click.argument("name", type=NAME, metavar="SITE")
async def remove(name: str) -> None:
    """Remove a site, with its tools and cookies."""
    async with _opened() as (_, clerk):
        await clerk.sites.remove(name, OPERATOR)
    click.echo(f"Removed {name}.")


@contextlib.asynccontextmanager
async def _opened() -> AsyncIterator[tuple[Runtime, Clerk]]:
    async with Runtime.open(Options(only="autowebmcp")) as runtime:
        autoweb = runtime.builtins.loaded["autowebmcp"]
        assert isinstance(autoweb, AutoWeb)
        try:
            yield runtime, autoweb.clerk
        except (WebError, Refusal) as error:
            raise PcmcpError(str(error)) from None


def _located(source: str) -> str:
    if "://" in source:
        return source if source.startswith("file:") else str(Url.parse(source))
    if not (path := Path(source).expanduser()).is_file():
        raise WebError(f"{source} is not a file. For a site, start its address with https://.")
    return path.resolve().as_uri()


def _announce(verb: str, clerk: Clerk, site: Site, as_json: bool) -> None:
    summary = clerk.summary(site)
    if as_json:
        return print_json(summary)
    tools = summary["tools"]
    lines = [
        f"{verb} {site.name} ({site.origin}), with {counted(len(tools), 'tool')}:",
        *(f"  {tool}" for tool in tools[:_SHOWN_TOOLS]),
        *([f"  and {len(tools) - _SHOWN_TOOLS:,} more"] if tools[_SHOWN_TOOLS:] else []),
        *(f"Warning: {warning}" for warning in summary["warnings"]),
    ]
    if site.api and site.api.schemes and not (site.settings.auth or site.settings.headers):
        lines.append(f"To sign in, add it again with --auth SCHEME=SECRET. Its schemes: {', '.join(site.api.schemes)}")
    click.echo("\n".join(map(harmless, lines)))
