"""`pcmcp demo`: a real gateway and two real children, driven by the official client in a throwaway home."""

import base64
import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pcmcp.cli.command import Command
from pcmcp.errors import PcmcpError

if TYPE_CHECKING:
    from mcp import Client

_PCMCP = [sys.executable, "-m", "pcmcp"]


@click.command(cls=Command)
async def demo() -> None:
    """See a collision, a call, a refusal and the audit trail. It needs no config or network, and keeps nothing."""
    from mcp import Client, StdioServerParameters

    with tempfile.TemporaryDirectory(prefix="pcmcp-demo-") as home:
        servers = {
            kind: {"command": sys.executable, "args": ["-m", "pcmcp.cli.demo_server", kind]}
            for kind in ("notes", "tasks")
        }
        Path(home, "config.yaml").write_text(json.dumps({"mcpServers": servers, "builtins": False}))
        key = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()  # so that no keychain is touched
        env = {**os.environ, "PCMCP_HOME": home, "PCMCP_KEY": key, "PCMCP_NOTIFY": "0", "PCMCP_STOP": "0"}
        env.pop("PCMCP_STORE", None)
        gateway = StdioServerParameters(
            command=sys.executable, args=[*_PCMCP[1:], "serve", "--caller", "demo"], env=env
        )
        async with Client(gateway) as client:
            await _tour(client)
        _heading("4. The audit trail", "Every call is on a keyed chain, the refused one too.")
        _run(env, "audit", "list")
        _run(env, "audit", "verify")
    click.echo("\nNext, see your own servers this way: pcmcp tools --config YOUR_HOSTS_CONFIG.json")


async def _tour(client: "Client") -> None:
    _heading("1. A collision", "Two servers both have a `search`. One keeps the name, and the other gets a prefix.")
    for tool in (await client.list_tools()).tools:
        click.echo(f"  {tool.name:<15}{(tool.description or '').partition('. ')[0]}")

    _heading("2. A call", "Reads are allowed by default. Any tool can also be named as origin:name.")
    await _call(client, "search", {"query": "lisbon"})
    await _call(client, "pcmcp_invoke", {"name": "tasks:search", "args": {"query": "lisbon"}})

    _heading("3. A refusal", "A destructive call waits for a person, and the agent is told what to ask of them.")
    await _call(client, "delete_notes", {})


async def _call(client: "Client", name: str, arguments: dict[str, Any]) -> None:
    result = await client.call_tool(name, arguments)
    text = "\n".join(block.text for block in result.content if block.type == "text")
    if result.is_error:
        text = "{error}: {message}".format_map(json.loads(text))
    click.echo(f"  > {name} {json.dumps(arguments)}")
    click.secho("\n".join(f"    {line}" for line in text.splitlines()), fg="yellow" if result.is_error else "green")


def _run(env: dict[str, str], *words: str) -> None:
    click.echo(f"  $ pcmcp {' '.join(words)}")
    done = subprocess.run([*_PCMCP, *words], env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PcmcpError(f"The demo failed: {done.stderr.strip()}")
    click.echo("\n".join(f"    {line}" for line in done.stdout.splitlines()))


def _heading(title: str, explanation: str) -> None:
    click.echo(f"\n{click.style(title, bold=True)}\n{explanation}\n")
