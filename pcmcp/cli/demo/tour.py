"""What the demo shows, in order. Every answer in it is the gateway's own."""

import json
import secrets
import sys

import click
from mcp import Client

from pcmcp.cli.demo import hotel
from pcmcp.cli.demo.stage import Stage
from pcmcp.errors import PcmcpError
from pcmcp.wire.jsonrpc import Json

_HOST = "demo"


async def tour(stage: Stage) -> None:
    _move_in(stage)
    async with stage.connect(_HOST) as client:
        await _find_and_read(stage, client)
        await _log_in(stage, client)
        await _repeat(stage, client)
        await _delete(stage, client)
    _heading("6. The audit trail", "Every call is on a keyed chain, the held ones too.")
    stage.person("audit", "list", "--limit", "5", consents=False)
    stage.person("audit", "verify", consents=False)


def _move_in(stage: Stage) -> None:
    _heading("1. Move a host's servers behind PCMCP", "A token in the host's file goes into the vault.")
    servers: Json = {
        kind: {"command": sys.executable, "args": ["-m", "pcmcp.cli.demo.server", kind]} for kind in ("notes", "tasks")
    }
    servers["tasks"]["env"] = {"TASKS_TOKEN": secrets.token_hex(16)}
    (file := stage.folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    stage.person("init", _HOST, "--file", str(file), "--write", "tasks")


async def _find_and_read(stage: Stage, client: Client) -> None:
    listed = ", ".join(tool.name for tool in (await client.list_tools()).tools)
    _heading("2. Find a tool, and read", f"The host sees only {listed}. Two servers may both have a `search`.")
    found = json.loads(await stage.agent(client, "tools_find", {"query": "search my notes", "limit": 2}))["tools"]
    stage.show("\n".join("{name} ({effect}): {description}".format_map(tool) for tool in found), "green")
    for tool in ("notes:search", "tasks:search"):
        await _call(stage, client, tool, {"query": "lisbon"})


async def _log_in(stage: Stage, client: Client) -> None:
    _heading("3. Log in to a web site", "Its form becomes a tool. The agent never sees the password, even in a reply.")
    with hotel.running() as url:
        if url is None:
            return stage.show("Left out, since this machine has no loopback to run the site on.", "yellow")
        stage.person("web", "add", url, "--name", "hotel", "--allow-private")
        log_in = "autowebmcp:hotel_log_in"
        stage.person("secret", "set", "hotel", "--for", log_in, "--arg", "password", typing=hotel.PASSWORD)
        return await _call_with_approval(stage, client, log_in, {"guest": "ada", "password": "${secret:hotel}"})


async def _repeat(stage: Stage, client: Client) -> None:
    _heading("4. A routine becomes a tool", "After three rounds of the same steps, PCMCP proposes a macro.")
    for topic in ("train", "soup", "bike"):
        note = await stage.agent(client, "notes:search", {"query": topic})
        await stage.agent(client, "tasks:add_to_tasks", {"text": note})
    if not (proposals := json.loads(await stage.agent(client, "macro_list", {}))["proposals"]):
        raise PcmcpError("The demo expected a macro to be proposed.")
    stage.person("macros", "approve", proposals[0]["id"], "--name", "note_to_task")
    report = json.loads(await stage.agent(client, "automcp:note_to_task", {"query": "thyme"}))
    stage.show("\n".join("{tool} is {status}: {result}".format_map(step) for step in report["steps"]), "green")


async def _delete(stage: Stage, client: Client) -> None:
    _heading("5. A delete waits for you", "`tasks` may write, but not destroy. You can also answer in the console.")
    await _call_with_approval(stage, client, "tasks:delete_tasks", {})


async def _call(stage: Stage, client: Client, name: str, args: Json) -> None:
    stage.show(await stage.agent(client, name, args), "green")


async def _call_with_approval(stage: Stage, client: Client, name: str, args: Json) -> None:
    refusal = json.loads(await stage.agent(client, name, args, held=True))
    stage.show("{error}: {message}".format_map(refusal), "yellow")
    stage.person("approve", refusal["approval_id"])
    await _call(stage, client, name, args)


def _heading(title: str, explanation: str) -> None:
    click.echo(f"\n{click.style(title, bold=True, fg='cyan')}\n{explanation}\n")
