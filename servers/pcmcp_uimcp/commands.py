"""`pcmcp find` and `pcmcp optimize`. Each is a call of the tool that an agent would use."""

import contextlib
import json
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import click

from pcmcp.cli.command import Command, caller_option, config_option, json_option, workspace_option
from pcmcp.cli.output import print_json, print_list, print_table
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.text import harmless
from pcmcp.wire.jsonrpc import plain
from pcmcp.wire.requester import Caller, Requester
from pcmcp_uimcp.librarian import DEFAULT_LIMIT, MAX_LIMIT, Librarian
from pcmcp_uimcp.tools import Uimcp


@click.command(cls=Command)
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), default=DEFAULT_LIMIT, show_default=True)
@config_option
@caller_option
@workspace_option
@json_option
async def find(
    query: tuple[str, ...], limit: int, config: Path | None, caller: str, workspace: Path | None, as_json: bool
) -> None:
    """Search the tools as an agent would. With -, read one query a line, and print one JSON array a line."""
    requester = Requester(Caller(caller))
    async with _opened(config, workspace) as (runtime, librarian):
        await _prepare(librarian, requester)
        if query == ("-",):
            for line in sys.stdin.buffer:
                args = {"query": line.decode("utf-8-sig", "replace"), "limit": limit}
                click.echo(json.dumps((await _call(runtime, requester, "tools_find", args))["tools"]))
            return
        answer = await _call(runtime, requester, "tools_find", {"query": " ".join(query), "limit": limit})
    rows = (
        answer["tools"]
        if as_json
        else [tool | {"description": " ".join(tool["description"].split())} for tool in answer["tools"]]
    )
    print_list(rows, ("name", "effect", "description"), as_json=as_json, if_empty="No tools found.")
    if answer.get("no_good_match"):
        click.echo("No tool matches this well.", err=True)
    if not as_json and (index := answer.get("others") or answer.get("servers")):
        click.echo(f"\n{'Servers' if 'servers' in answer else 'Also'}: {harmless(', '.join(index))}")


@click.command(cls=Command)
@config_option
@caller_option
@workspace_option
@json_option
async def optimize(config: Path | None, caller: str, workspace: Path | None, as_json: bool) -> None:
    """Report each server's cost in tokens, near-duplicate tools and suggested tiers."""
    async with _opened(config, workspace) as (runtime, _):
        report = await _call(runtime, Requester(Caller(caller)), "mcp_optimize", {})
    if as_json:
        return print_json(report)
    for title, rows in report.items():
        if isinstance(rows, list) and rows:
            click.secho(f"\n{title.replace('_', ' ').capitalize()}", bold=True)
            print_table(rows, list(rows[0]))


@contextlib.asynccontextmanager
async def _opened(config: Path | None, workspace: Path | None) -> AsyncIterator[tuple[Runtime, Librarian]]:
    async with Runtime.open(Options(config, workspace=workspace, only="uimcp", with_servers=True)) as runtime:
        uimcp = runtime.builtins.loaded["uimcp"]
        assert isinstance(uimcp, Uimcp)
        yield runtime, uimcp.librarian


async def _prepare(librarian: Librarian, requester: Requester) -> None:
    with contextlib.ExitStack() as bars:
        bar = None

        def progress(done: int, total: int) -> None:
            nonlocal bar
            if done < total and bar is None:
                bar = bars.enter_context(click.progressbar(length=total, label="Preparing search", file=sys.stderr))
            if bar is not None:
                bar.length = total
                bar.update(done - bar.pos)

        await librarian.prepare(requester, progress)
    if not librarian.status().endswith("ready"):
        click.echo(harmless(librarian.status()), err=True)


async def _call(runtime: Runtime, requester: Requester, tool: str, args: dict[str, Any]) -> Any:
    wrapped = {"name": "pcmcp_read", "arguments": {"name": f"uimcp:{tool}", "args": args}}
    result = plain(await runtime.service.serve("tools/call", wrapped, requester))
    answer = json.loads(result["content"][0]["text"])
    if result.get("isError"):
        raise PcmcpError(answer["message"])
    return answer
