"""Logging in to a remote server, and out of it."""

from collections.abc import Sequence
from typing import NamedTuple

import click

from pcmcp.children.oauth.bearer import takes_login
from pcmcp.cli.authority import Operator
from pcmcp.cli.output import progress
from pcmcp.config.model import Launch, Remote, Unresolved
from pcmcp.errors import PcmcpError, Refusal
from pcmcp.runtime import Options, Runtime
from pcmcp.text import counted, harmless
from pcmcp.vault.logins import Login, Registration
from pcmcp.vault.vault import Vault

_BROWSER_SECONDS = 300


class OwnApp(NamedTuple):
    client_id: str
    redirect_uri: str
    has_secret: bool


async def log_in(
    options: Options, server: str, scopes: Sequence[str], app: OwnApp | None, *, no_open: bool, password_stdin: bool
) -> None:
    async with Runtime.open(options) as runtime:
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
        secret = operator.hidden_line("Client secret: ").strip() if app and app.has_secret else None
        if secret == "":
            raise PcmcpError("The client secret is empty. Leave out --client-secret if your app has none.")
        own = Registration(issuer, app.client_id, app.redirect_uri, secret) if app else None
        try:
            wanted = " ".join(scopes).split()
            granted = await account.log_in(wanted, own, _show if no_open else None, _BROWSER_SECONDS)
        except PcmcpError as error:
            raise _failed(runtime, server, error) from error
        with_scopes = f", with the scopes {' '.join(granted)}" if granted else ""
        click.echo(harmless(f"Logged in to {server}{with_scopes}."))
        click.echo(f"It offers {counted(await _tools_of(runtime, server), 'tool')}.")


def _remote(runtime: Runtime, server: str) -> Remote:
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


def _failed(runtime: Runtime, server: str, error: PcmcpError) -> PcmcpError:
    return PcmcpError(f"Cannot log in to {server}: {runtime.roster.scrub_text(str(error))}. Nothing was changed.")


async def _tools_of(runtime: Runtime, server: str) -> int:
    """Proves the login, and has the list remembered for the hosts."""
    await runtime.catch_up()
    child = runtime.roster.children[server]
    try:
        with progress(f"Listing the tools of {server}"):
            await child.start("legacy")
    except Refusal as refusal:
        raise PcmcpError(f"The login is saved, but {refusal.message}") from None
    return len(child.listing.tools) if child.listing else 0


async def logins_of(vault: Vault, server: str) -> list[Login]:
    """One for each address that it has been logged in at."""
    return [login for login in await vault.store.read(vault.logins.every) if login.origin == server]


async def log_out(vault: Vault, server: str, logins: Sequence[Login]) -> str:
    """Returns what to tell the person. It needs no config, so it works for a server that is no longer in one."""
    from pcmcp.children.oauth.account import Account

    with progress(f"Revoking the tokens of {server}"):
        revoked = [await Account(vault, server, login.url).log_out() for login in logins]
    doubt = " It did not confirm revoking the tokens, so remove PCMCP in your account there too."
    return f"Logged out of {server}.{'' if all(revoked) else doubt}"
