"""`pcmcp tools`, `call` and `status`: a gateway for the length of one command."""

import asyncio
import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.meta_tools import INVOKE_TOOL
from pcmcp.catalog.pins import INSTRUCTIONS
from pcmcp.children.child import Child
from pcmcp.children.log import log_path
from pcmcp.cli.command import Command, caller_option, config_option, json_option, workspace_option
from pcmcp.cli.output import print_json, print_table
from pcmcp.errors import PcmcpError
from pcmcp.gate.taint import tainted
from pcmcp.gate.toggles import TOGGLES, loosened
from pcmcp.gateway import Gateway
from pcmcp.presence import Report, running_gateways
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
        await _start(children if refresh else [])
        await runtime.service.serve("tools/list", {}, requester)
        rows = _tool_rows(runtime.directory.catalog(requester.caller))
        if as_json:
            print_json(rows)
        else:
            print_table([row | {"notes": "; ".join(row["notes"])} for row in rows], ("name", "id", "effect", "notes"))
        for child in children:
            for problem in _problems(runtime, child):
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
        click.echo(_CONTROL.sub(lambda found: harmless(found[0]), _text_of(result)))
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
        await _start(children if refresh else mended)
        await runtime.roster.discover([] if refresh else children, "legacy")
        gateways = list((await runtime.vault.store.read(running_gateways)).values())
        others = [report for report in gateways if not report.is_this_process]
        rows = [_server_row(runtime, child, others) for child in children]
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


async def _start(children: list[Child]) -> None:
    await asyncio.gather(*(child.start("legacy") for child in children), return_exceptions=True)


def _tool_rows(catalog: Catalog) -> list[dict[str, Any]]:
    winners = {collision.loser: collision.winner for collision in catalog.tools.collisions}

    def row(name: str, entry: Entry) -> dict[str, Any]:
        notes = {
            f"collides with {winners.get(entry.id)}": entry.id in winners,
            "quarantined": entry.drift == "structure",
            "its text has changed": entry.drift == "prose",
            "added since its server was trusted": entry.is_new,
        }
        return entry.served | {
            "id": entry.id,
            "name": name,
            "origin": entry.origin,
            "effect": entry.profile.effect,
            "requires": [
                f"{entry.origin}.{entry.profile.effect}",
                *entry.profile.requires,
                *entry.profile.requires_grant,
            ],
            "collides_with": winners.get(entry.id),
            "notes": [note for note, holds in notes.items() if holds],
        }

    invoke: dict[str, Any] = INVOKE_TOOL | {
        "id": "pcmcp:invoke",
        "origin": "pcmcp",
        "effect": None,
        "requires": [],
        "collides_with": None,
    }
    return [*(row(*listed) for listed in catalog.tools.listed.items()), invoke | {"notes": ["calls any other tool"]}]


def _problems(runtime: Runtime, child: Child) -> list[str]:
    listed = child.listing.problems.values() if child.listing else ()
    return [*filter(None, [child.problem]), *listed, *runtime.directory.offer(child).shelf.problems]


def _server_row(runtime: Runtime, child: Child, others: list[Report]) -> dict[str, Any]:
    offer = runtime.directory.offer(child)
    entries = offer.shelf.entries.values()
    reworded = [INSTRUCTIONS] if child.listing and child.listing.instructions != offer.instructions else []
    is_running = any(child.origin in report.running for report in others)
    builtin = runtime.builtins.loaded.get(child.origin)
    activity = (report.activity[child.origin] for report in others if child.origin in report.activity)
    return {
        "id": child.origin,
        "name": child.origin,
        "state": "running" if is_running else "failed" if child.problem else "ready",
        "allow": child.allow,
        "tools": len(entries),
        "unreviewed": reworded + [entry.name for entry in entries if entry.is_new or entry.drift != "none"],
        "problems": _problems(runtime, child),
        "status": next(activity, builtin.status()) if builtin else None,
        "log": str(log_path(runtime.vault.home.logs, child.origin)),
    }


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


def _text_of(result: dict[str, Any]) -> str:
    content = result.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    if not blocks and "structuredContent" in result:
        return json.dumps(result["structuredContent"], ensure_ascii=False)
    return "\n".join(
        str(block["text"]) if "text" in block else f"[{block.get('type')}: see --json]" for block in blocks
    )
