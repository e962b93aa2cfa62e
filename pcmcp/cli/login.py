"""`pcmcp login`."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from pcmcp.children.oauth.bearer import takes_login
from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, Command, Parsed, config_option, open_vault, workspace_option
from pcmcp.cli.output import progress
from pcmcp.config.model import Launch, Remote, Unresolved
from pcmcp.errors import PcmcpError, Refusal
from pcmcp.home import Home
from pcmcp.text import counted, harmless
from pcmcp.vault.logins import Registration

if TYPE_CHECKING:
    from pcmcp.runtime import Runtime

_REDIRECT_URI = "http://127.0.0.1:47113/callback"
_BROWSER_SECONDS = 300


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
        servers = load_config(context.params.get("config") or Home.open().config, environ=os.environ).servers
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
    if (client_secret or redirect_uri) and not client_id:
        raise PcmcpError("--client-secret and --redirect-uri describe your own OAuth app. Give its --client-id too.")
    if forget:
        return await _forget(server)
    from pcmcp.runtime import Options, Runtime

    async with Runtime.open(Options(config, workspace=workspace)) as runtime:
        operator, launch = Operator(runtime.vault, password_stdin), _remote(runtime, server)
        if not password_stdin:  # which can be read only once
            await operator.check_standing()
        try:
            with progress(f"Asking {server} how to log in"):
                from pcmcp.children.oauth.account import Account

                unsealed = await runtime.roster.unseal(server, launch)
                assert isinstance(unsealed, Remote)
                account = Account(runtime.vault, server, unsealed.url)
                issuer = await account.issuer()
        except PcmcpError as error:
            raise _failed(runtime, server, error) from error
        await operator.confirm(f"Log in at {issuer}, and let agents act as you through {server}?")
        secret = operator.hidden_line("Client secret: ").strip() if client_secret else None
        if secret == "":
            raise PcmcpError("The client secret is empty. Leave out --client-secret if your app has none.")
        own = Registration(issuer, client_id, redirect_uri or _REDIRECT_URI, secret) if client_id else None
        try:
            wanted = " ".join(scopes).split()
            granted = await account.log_in(wanted, own, _show if no_open else None, _BROWSER_SECONDS)
        except PcmcpError as error:
            raise _failed(runtime, server, error) from error
        with_scopes = f", with the scopes {' '.join(granted)}" if granted else ""
        click.echo(harmless(f"Logged in to {server}{with_scopes}."))
        click.echo(f"It offers {counted(await _tools_of(runtime, server), 'tool')}.")
    return None


def _remote(runtime: "Runtime", server: str) -> Remote:
    launches: dict[str, Launch | None] = {
        origin: getattr(child, "launch", None) for origin, child in runtime.roster.children.items()
    }
    match launches.get(server):
        case Remote() as launch if takes_login(launch):
            return launch
        case Remote():
            raise PcmcpError(f"{server} has an Authorization header in the config. To log in instead, remove that.")
        case Unresolved(problem):
            raise PcmcpError(f"{server} cannot be used here: {problem}")
    remotes = ", ".join(origin for origin, launch in launches.items() if isinstance(launch, Remote))
    fault = (
        f"{server} runs on this machine, so it has no login" if server in launches else f"There is no server {server}"
    )
    advice = f"These have a `url`: {remotes}" if remotes else "Add a remote one with: pcmcp add NAME --url URL"
    raise PcmcpError(f"{fault}. {advice}")


async def _show(url: str) -> None:
    click.echo(f"Open this address in a browser on this machine, or one that its port is forwarded to: {url}", err=True)


def _failed(runtime: "Runtime", server: str, error: PcmcpError) -> PcmcpError:
    return PcmcpError(f"Cannot log in to {server}: {runtime.roster.scrub_text(str(error))}. Nothing was changed.")


async def _tools_of(runtime: "Runtime", server: str) -> int:
    """Proves the login, and has the list remembered for the hosts."""
    await runtime.catch_up()
    child = runtime.roster.children[server]
    try:
        with progress(f"Listing the tools of {server}"):
            await child.start("legacy")
    except Refusal as refusal:
        raise PcmcpError(f"The login is saved, but {refusal.message}") from None
    return len(child.listing.tools) if child.listing else 0


async def _forget(server: str) -> None:
    """Needs neither the config nor authority, so it works for a server that has been removed."""
    from pcmcp.children.oauth.account import Account

    async with open_vault() as vault:
        if not (logins := [login for login in await vault.store.read(vault.logins.every) if login.origin == server]):
            raise PcmcpError(f"You are not logged in to {server}.")
        with progress(f"Revoking the tokens of {server}"):
            revoked = [await Account(vault, server, login.url).log_out() for login in logins]
    doubt = (
        "" if all(revoked) else " It did not confirm revoking the tokens, so remove PCMCP in your account there too."
    )
    click.echo(f"Logged out of {server}.{doubt}")
