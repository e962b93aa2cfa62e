"""`pcmcp serve`, and the built-ins' standalone servers."""

from pathlib import Path
from typing import Any, get_args

import click

from pcmcp.cli.command import Command, Parsed, caller_option, config_option, workspace_option
from pcmcp.config.model import Allow, CatalogMode
from pcmcp.config.units import parse_duration
from pcmcp.errors import PcmcpError


@click.command(cls=Command)
@config_option
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), default="stdio", show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name under which clients reach it.")
@click.option("--catalog", type=click.Choice(get_args(CatalogMode)), help="Overrides the config's `catalog`.")
@caller_option
@workspace_option
@click.option("--anonymous", is_flag=True, help="Admit read calls without a token. Loopback only.")
@click.option("--unattended", is_flag=True, help="Deny the calls that would wait for a person.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="json also logs each call.")
@click.option(
    "--drain", type=Parsed("time", parse_duration), default="25s", show_default=True, help="How long SIGTERM waits."
)
async def serve(
    config: Path | None,
    workspace: Path | None,
    unattended: bool,
    transport: str,
    log_format: str,
    caller: str,
    catalog: CatalogMode | None,
    only: str | None = None,
    with_servers: bool = False,
    allow: Allow | None = None,
    **http: Any,
) -> None:
    """Serve all your servers as one."""
    from pcmcp.cli.fronts import run_gateway
    from pcmcp.runtime import Options

    if http["anonymous"] and transport == "stdio":
        raise PcmcpError("--anonymous is for --transport http or sse. On stdio, the caller is --caller.")
    options = Options(
        config,
        workspace=workspace,
        unattended=unattended,
        catalog=catalog,
        pages=True,
        only=only,
        with_servers=with_servers,
        allow=allow,
    )
    await run_gateway(options, transport, caller, log_format, http)


def standalone(origin: str, name: str, *, with_servers: bool = False) -> click.Command:
    allow = click.Option(["--allow"], type=click.Choice(["read", "write"]), help="The standing grant.")

    def callback(**options: Any) -> Any:
        assert serve.callback
        return serve.callback(only=origin, with_servers=with_servers, **options)

    return Command(
        name, callback=callback, params=[*serve.params, allow], help=f"Serve PCMCP's {origin} child by itself."
    )
