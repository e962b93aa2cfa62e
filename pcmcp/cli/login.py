"""`pcmcp login`."""

import contextlib
import os
from pathlib import Path
from urllib.parse import urlsplit

import click

from pcmcp.cli.authority import password_option
from pcmcp.cli.command import NAME, Command, Parsed, config_option, open_home, open_vault, workspace_option
from pcmcp.config.model import Remote
from pcmcp.errors import PcmcpError

_REDIRECT_URI = "http://127.0.0.1:47113/callback"


def _scope(text: str) -> str:
    if not text.strip() or not (text.isascii() and text.isprintable()) or {'"', "\\"} & set(text):
        raise ValueError("expected a scope as the server's documentation spells it, such as issues:write")
    return text


def _loopback_uri(text: str) -> str:
    parts = urlsplit(text)
    is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost") and parts.port is not None
    if not is_local or {"{", "#", "@"} & set(text):
        raise ValueError(f"expected an address and port on this machine, such as {_REDIRECT_URI}")
    return text


def _remote_servers(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from pcmcp.config.load import load_config

    with contextlib.suppress(PcmcpError):
        servers = load_config(context.params.get("config") or open_home().config, environ=os.environ).servers
        return [name for name in servers if isinstance(servers[name].launch, Remote) and name.startswith(typed)]
    return []


@click.command(cls=Command)
@click.argument("server", type=NAME, shell_complete=_remote_servers)
@click.option("--scope", "scopes", type=Parsed("scope", _scope), multiple=True, help="Ask for this scope as well.")
@click.option("--no-open", is_flag=True, help="Print the address instead of opening a browser.")
@click.option("--client-id", type=NAME, metavar="ID", help="Your own OAuth app, where a server insists on one.")
@click.option("--client-secret", is_flag=True, help="Read that app's secret from a prompt or stdin.")
@click.option(
    "--redirect-uri",
    type=Parsed("uri", _loopback_uri),
    help=f"The one that the app is registered with.  [default: {_REDIRECT_URI}]",
)
@click.option("--forget", is_flag=True, help="Log out: revoke the tokens, and delete them.")
@config_option
@workspace_option
@password_option
async def login(
    server: str,
    scopes: tuple[str, ...],
    no_open: bool,
    client_id: str | None,
    client_secret: bool,
    redirect_uri: str | None,
    forget: bool,
    config: Path | None,
    workspace: Path | None,
    password_stdin: bool,
) -> None:
    """Log in to a remote server in your browser. The tokens stay in the vault, and are renewed as needed."""
    from pcmcp.cli.logging_in import OwnApp, log_in, log_out, logins_of
    from pcmcp.runtime import Options

    if (client_secret or redirect_uri) and not client_id:
        raise PcmcpError("--client-secret and --redirect-uri describe your own OAuth app. Give its --client-id too.")
    if forget:
        async with open_vault() as vault:
            if not (logins := await logins_of(vault, server)):
                raise PcmcpError(f"You are not logged in to {server}.")
            click.echo(await log_out(vault, server, logins))
    else:
        app = OwnApp(client_id, redirect_uri or _REDIRECT_URI, client_secret) if client_id else None
        options = Options(config, workspace=workspace)
        await log_in(options, server, scopes, app, no_open=no_open, password_stdin=password_stdin)
