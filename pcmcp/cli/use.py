"""`pcmcp tools`, `call` and `status`: a gateway for the length of one command."""

import json
import re
import sys
from typing import Any

import click

from pcmcp.cli.command import Command, caller_option, config_option, json_option, workspace_option
from pcmcp.cli.output import print_json
from pcmcp.errors import PcmcpError
from pcmcp.text import harmless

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
async def tools(**options: Any) -> None:
    """List the merged tools."""
    from pcmcp.cli.surveys import show_tools

    await show_tools(**options)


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
    from pcmcp.gateway import Gateway
    from pcmcp.operations.servers import text_of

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
async def status(**options: Any) -> None:
    """Show each server's health, and whatever is waiting for you."""
    from pcmcp.cli.surveys import show_status

    await show_status(**options)
