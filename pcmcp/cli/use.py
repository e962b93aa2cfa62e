"""`pcmcp tools`, `call` and `status`: a gateway for the length of one command."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from pcmcp.cli.command import Command, caller_option, config_option, json_option, workspace_option
from pcmcp.cli.output import print_json, print_table
from pcmcp.errors import PcmcpError
from pcmcp.gate.taint import tainted
from pcmcp.gate.toggles import TOGGLES, loosened
from pcmcp.gateway import Gateway
from pcmcp.operations.servers import other_gateways, problems, server_row, start, text_of, tool_rows
from pcmcp.presence import Report
from pcmcp.runtime import Options, Runtime
from pcmcp.store import Db
from pcmcp.text import counted, harmless
from pcmcp.wire.requester import Caller, Requester

_CONTROL = re.compile(r"\r(?!\n)|[\0-\b\v\f\x0e-\x1f\x7f-\x9f]")

_refresh_option = click.option(
    "--refresh", is_flag=True, help="Start every server and list it again, instead of using remembered lists."
)


@click.command(cls=Command)
@config_option
@caller_option
@workspace_option
@_refresh_option
@json_option
async def tools(config: Path | None, caller: str, workspace: Path | None, refresh: bool, as_json: bool) -> None:
    """List the merged tools."""
    async with Runtime.open(Options(config, workspace=workspace)) as runtime:
        requester = Requester(Caller(caller))
        children = runtime.directory.children(requester.caller)
        await start(children if refresh else [])
        await runtime.service.serve("tools/list", {}, requester)
        rows = tool_rows(runtime.directory.catalog(requester.caller))
        if as_json:
            print_json(rows)
        else:
            print_table([row | {"notes": "; ".join(row["notes"])} for row in rows], ("name", "id", "effect", "notes"))
        for child in children:
            for problem in problems(runtime, child):
                click.echo(harmless(f"{child.origin}: {problem}."), err=True)


@click.command(cls=Command)
@click.argument("name")
@click.argument("arguments", metavar="[JSON]", default="{}")
@config_option
@caller_option
@workspace_option
@click.option("--unattended", is_flag=True, help="Deny the call if it would wait for a person.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result.")
async def call(name: str, arguments: str, as_json: bool, **options: Any) -> None:
    """Call a tool through the gate. JSON is its arguments, or - to read them from stdin."""
    try:
        args = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise PcmcpError(
            f"""The arguments are not JSON ({error}). Quote them, as in '{{"path": "a.txt"}}'."""
        ) from None
    if not isinstance(args, dict):
        raise PcmcpError("""The arguments must be a JSON object, as in '{"path": "a.txt"}'.""")
    async with Gateway(**options) as gateway:
        result = await gateway.invoke(name, args)
    if as_json:
        print_json(result)
    else:
        click.echo(_CONTROL.sub(lambda found: harmless(found[0]), text_of(result)))
    if result.get("isError"):
        sys.exit(1)


@click.command(cls=Command)
@config_option
@workspace_option
@_refresh_option
@json_option
async def status(config: Path | None, workspace: Path | None, refresh: bool, as_json: bool) -> None:
    """Show each server's health, and whatever is waiting for you."""
    async with Runtime.open(Options(config, workspace=workspace)) as runtime:
        children = list(runtime.roster.children.values())
        # A server that has worked before and failed since may have been mended.
        mended = [child for child in children if child.problem and child.listing and not child.was_silent]
        await start(children if refresh else mended)
        await runtime.roster.discover([] if refresh else children, "legacy")
        others = await other_gateways(runtime)
        rows = [server_row(runtime, child, others) for child in children]
        if as_json:
            return print_json(rows)
        click.echo(harmless(f"Home: {runtime.vault.home.path} (key from the {runtime.vault.keys.place})"))
        source = config or runtime.vault.home.config
        click.echo(harmless(f"Config: {source}{'' if config or source.exists() else ' (not created yet)'}"))
        click.echo(f"Gateways running: {', '.join(f'process {report.pid}' for report in others) or 'none'}\n")
        print_table(rows, ("name", "state", "allow", "tools"))
        notes = [f"{row['name']}: {problem}. Its log is {row['log']}" for row in rows for problem in row["problems"]]
        if not refresh and any(child.was_silent for child in children):
            notes.append(f"To give a slow server longer, run: {runtime.roster.status_command('--refresh')}")
        notes += filter(None, (row["status"] for row in rows))
        notes += await runtime.vault.store.read(lambda db: _matters(db, runtime, rows, others))
        click.echo("".join(f"\n{harmless(note)}" for note in notes), nl=bool(notes))
    return None


def _matters(db: Db, runtime: Runtime, servers: list[dict[str, Any]], gateways: list[Report]) -> list[str]:
    pending = runtime.gate.approvals.pending(db)
    return [
        *(f"The kill switch is on: {cause}" for cause in [runtime.gate.kill_switch.cause] if cause),
        *([f"{counted(len(pending), 'approval')} waiting. Run: pcmcp approvals"] if pending else []),
        *(
            f"{row['name']} has {counted(len(row['unreviewed']), 'change')} to review. Run: pcmcp trust"
            for row in servers
            if row["unreviewed"]
        ),
        *(
            f"Process {report.pid} holds an edit to {edit.subject}. Run: pcmcp trust"
            for report in gateways
            for edit in report.held
        ),
        *(
            f"Process {report.pid} keeps its last good config: {report.config_problem}"
            for report in gateways
            if report.config_problem
        ),
        *(
            f"{caller} needs approvals, since {cause}. Run: pcmcp clear {caller}"
            for caller, cause in tainted(db).items()
        ),
        *(f"The toggle {name} is loosened." for name, toggle in TOGGLES.items() if loosened(db, toggle)),
    ]
