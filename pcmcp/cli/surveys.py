"""What `pcmcp tools` and `pcmcp status` print."""

from pathlib import Path
from typing import Any

import click

from pcmcp.cli.output import print_json, print_table, progress
from pcmcp.gate.taint import tainted
from pcmcp.gate.toggles import TOGGLES, loosened
from pcmcp.operations.servers import other_gateways, problems, server_row, start, tool_rows
from pcmcp.presence import Report
from pcmcp.runtime import Options, Runtime
from pcmcp.store import Db
from pcmcp.text import counted, harmless
from pcmcp.vault.keeping import described
from pcmcp.wire.requester import Caller, Requester

_STARTING = "Starting the servers"


async def show_tools(config: Path | None, caller: str, workspace: Path | None, refresh: bool, as_json: bool) -> None:
    async with Runtime.open(Options(config, workspace=workspace)) as runtime:
        requester = Requester(Caller(caller))
        children = runtime.directory.children(requester.caller)
        with progress(_STARTING):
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


async def show_status(config: Path | None, workspace: Path | None, refresh: bool, as_json: bool) -> None:
    async with Runtime.open(Options(config, workspace=workspace)) as runtime:
        children = list(runtime.roster.children.values())
        # A server that has worked before and failed since may have been mended.
        mended = [child for child in children if child.problem and child.listing and not child.was_silent]
        with progress(_STARTING) as report:
            await start(children if refresh else mended)
            await runtime.roster.discover([] if refresh else children, "legacy")
            report("Asking the running gateways")
            others = await other_gateways(runtime)
        rows = [server_row(runtime, child, others) for child in children]
        if as_json:
            return print_json(rows)
        click.echo(harmless(f"Home: {runtime.vault.home.path} (key from {described(runtime.vault.keys.place)})"))
        source = config or runtime.vault.home.config
        click.echo(harmless(f"Config: {source}{'' if config or source.exists() else ' (not created yet)'}"))
        click.echo(f"Gateways running: {', '.join(f'process {report.pid}' for report in others) or 'none'}\n")
        print_table(rows, ("name", "state", "allow", "tools"))
        notes = [f"{row['name']}: {problem}. Its log is {row['log']}" for row in rows for problem in row["problems"]]
        if not refresh and any(child.was_silent for child in children):
            notes.append(f"To give a slow server longer, run: {runtime.roster.status_command('--refresh')}")
        notes += filter(None, (row["status"] for row in rows))
        notes += await runtime.vault.store.read(lambda db: _matters(db, runtime, rows, others))
        notes += filter(None, [await builtin.reminder() for builtin in runtime.builtins.loaded.values()])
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
