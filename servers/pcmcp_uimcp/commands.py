"""`pcmcp find` and `pcmcp optimize`. Each is a call of the tool that an agent would use."""

import contextlib
import json
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pcmcp.cli.command import Command, caller_option, config_option, json_option, workspace_option
from pcmcp.cli.output import print_json, print_list
from pcmcp.errors import PcmcpError
from pcmcp.text import counted, harmless
from pcmcp_uimcp.limits import DEFAULT_LIMIT, MAX_LIMIT

if TYPE_CHECKING:
    from click._termui_impl import ProgressBar

    from pcmcp.runtime import Runtime
    from pcmcp.wire.requester import Requester
    from pcmcp_uimcp.librarian import Librarian
    from pcmcp_uimcp.search.finder import Progress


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
    "".join(query).encode()  # bytes that are not UTF-8 fail here, where that is explained
    async with _opened(config, workspace, caller) as (runtime, librarian, requester):
        await _prepare(librarian, requester)

        async def search(words: str) -> Any:
            return await _call(runtime, requester, "tools_find", {"query": words, "limit": limit})

        if query == ("-",):
            return await _search_each_line(search)
        answer = await search(" ".join(query))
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
    from pcmcp_uimcp.optimizing import ENOUGH_TO_JUDGE

    async with _opened(config, workspace, caller) as (runtime, _, requester):
        report = await _call(runtime, requester, "mcp_optimize", {})
    if as_json:
        return print_json(report)
    click.echo(
        f"{counted(report['tools'], 'tool')} cost about {report['tokens']:,} tokens on every turn when all are listed. "
        f"Uses are those of the caller {caller}."
    )
    _print_section("Servers", report["servers"], 0)
    pairs = [
        {"similarity": f"{pair['similarity']:.0%}", "tool": pair["tools"][0], "resembles": pair["tools"][1]}
        for pair in report["duplicates"]
    ]
    _print_section("Near-duplicates", pairs, report["more_duplicates"])
    _print_section("Suggested tiers", report["suggestions"], report["more_suggestions"])
    if report["suggestions"]:
        click.echo("\nTo follow one, add it under its server in the config, as in: tiers: {TOOL: TIER}")
    if report["uses"] < ENOUGH_TO_JUDGE:
        click.echo(f"\nUnused servers are pointed out after {ENOUGH_TO_JUDGE} calls. For a host's own, use --caller.")


def _print_section(title: str, rows: list[dict[str, Any]], more: int) -> None:
    click.secho(f"\n{title}", bold=True)
    print_list(rows, list(rows[0]) if rows else (), as_json=False, if_empty="None.")
    if more:
        click.echo(f"… and {more:,} more")


async def _search_each_line(search: Callable[[str], Awaitable[Any]]) -> None:
    """A query that the gate refuses gets an empty array, so that the lines of output still match those of input."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would wait for the next line
    refused = 0
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            tools = (await search(line.decode("utf-8-sig", "replace")))["tools"]
        except PcmcpError as error:
            click.echo(harmless(f"Line {number}: {error}", keep="\n"), err=True)
            tools, refused = [], refused + 1
        click.echo(json.dumps(tools))
    if refused:
        raise PcmcpError(f"{counted(refused, 'line')} could not be searched.")


@contextlib.asynccontextmanager
async def _opened(
    config: Path | None, workspace: Path | None, caller: str
) -> AsyncIterator[tuple["Runtime", "Librarian", "Requester"]]:
    from pcmcp.runtime import Options, Runtime
    from pcmcp.wire.requester import Caller, Requester
    from pcmcp_uimcp.tools import Uimcp

    async with Runtime.open(Options(config, workspace=workspace, needed="uimcp")) as runtime:
        uimcp = runtime.builtins.loaded["uimcp"]
        assert isinstance(uimcp, Uimcp)
        yield runtime, uimcp.librarian, Requester(Caller(caller))


async def _prepare(librarian: "Librarian", requester: "Requester") -> None:
    with contextlib.ExitStack() as bars:
        bar: ProgressBar[int] | None = None
        stage = ""

        def show(progress: "Progress") -> None:
            nonlocal bar, stage
            stage = progress.stage
            if bar is None and progress.done < progress.total:
                bar = bars.enter_context(
                    click.progressbar(
                        length=progress.total,
                        label="Preparing search",
                        item_show_func=lambda _: stage,
                        show_eta=False,  # a download moves no bar, so it would spoil the estimate
                        update_min_steps=0,
                        file=sys.stderr,
                    )
                )
            if bar is not None:
                bar.update(progress.done - bar.pos)

        is_ready = await librarian.prepare(requester, show)
    if not is_ready:
        click.echo(harmless(librarian.status()), err=True)


async def _call(runtime: "Runtime", requester: "Requester", tool: str, args: dict[str, Any]) -> Any:
    from pcmcp.wire.jsonrpc import plain

    wrapped = {"name": "pcmcp_read", "arguments": {"name": f"uimcp:{tool}", "args": args}}
    result = plain(await runtime.service.serve("tools/call", wrapped, requester))
    answer = json.loads(result["content"][0]["text"])
    if result.get("isError"):
        raise PcmcpError(answer["message"])
    return answer
