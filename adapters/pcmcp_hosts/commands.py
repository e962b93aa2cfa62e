"""`pcmcp init`, `import`, `install`, `uninstall`, `add` and `remove`."""

import os
import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from pcmcp.cli.authority import password_option
from pcmcp.cli.command import CALLER, NAME, PATH, Command, Parsed, config_option
from pcmcp.config.model import Allow
from pcmcp_hosts.hosts import HOSTS

F = TypeVar("F", bound=Callable[..., Any])

_HOST_HELP = f"HOST is one of {', '.join(HOSTS)}; or any name, with --file."


def _pair(separator: str, example: str) -> Parsed:
    def parse(text: str) -> tuple[str, str]:
        name, found, value = text.partition(separator)
        if not (name.strip() and found):
            raise ValueError(f"expected {example}")
        return name.strip(), value.strip() if separator == ":" else value

    return Parsed(example, parse)


def _address(text: str) -> str:
    if not re.match(r"(?i)https?://[^\s/]|\$\{", text):
        raise ValueError("expected an http:// or https:// address, such as https://tracker.example/mcp")
    return text


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


_place_options = _together(
    click.option("--file", type=PATH, metavar="FILE", help="The host's JSON file, if it is not in its usual place."),
    click.option("--project", is_flag=True, help="Use the project's own file, in place of the user's."),
    click.option("--workspace", type=PATH, metavar="DIR", help="The project's folder. Default: this one."),
)
_pin_option = click.option("--pin/--no-pin", default=None, help="Hold npx and uvx packages at today's version.")
_import_options = _together(
    click.option("--skip", multiple=True, metavar="NAME", help="Leave this server with the host."),
    click.option("--rename", type=_pair("=", "OLD=NEW"), multiple=True, help="Import a server under another name."),
    _pin_option,
)
_consent_options = _together(
    config_option,
    click.option("--dry-run", is_flag=True, help="Show the change, and make none."),
    click.option("--yes", "-y", is_flag=True, help="Ask nothing. It still takes a terminal, or the password."),
    password_option,
)


class _HostCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--project DIR` is what people try first, so it means `--workspace DIR`."""
        at = args.index("--project") if "--project" in args[:-1] else None
        if at is not None and args[at + 1] not in HOSTS and os.path.isdir(args[at + 1]):  # noqa: PTH112
            args = [*args[:at], "--workspace", *args[at + 1 :]]
        return super().parse_args(ctx, args)


@click.command(cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("hosts", type=CALLER, nargs=-1, metavar="[HOST]...")
@_place_options
@_import_options
@click.option("--write", multiple=True, metavar="NAME", help="Let this server write without asking. '*' is all.")
@click.option("--grant", multiple=True, metavar="CAPABILITY", help="Let servers post or merge, as with slack.post.")
@_consent_options
async def init(**options: Any) -> None:
    """Move the servers of each host that is found behind PCMCP: import, choose which may write, and install."""
    from pcmcp_hosts import flows

    await flows.init(**options)


@click.command("import", cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("host", type=CALLER, required=False)
@_place_options
@_import_options
@_consent_options
async def import_(**options: Any) -> None:
    """Copy a host's servers into the config, and their credentials into the vault. The host's file is only read."""
    from pcmcp_hosts import flows

    await flows.import_(**options)


@click.command(cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("host", type=CALLER, required=False)
@_place_options
@_consent_options
async def install(**options: Any) -> None:
    """Point a host at PCMCP, and take out of its file the servers that have been imported."""
    from pcmcp_hosts import flows

    await flows.install(**options)


@click.command(cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("host", type=CALLER, required=False)
@_place_options
@_consent_options
async def uninstall(**options: Any) -> None:
    """Take PCMCP out of a host's file, and give back its servers, with those added since."""
    from pcmcp_hosts import flows

    await flows.uninstall(**options)


class _Add(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click drops the `--` that tells a command line from a known server's arguments."""
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["argv"] = args[at + 1 :]
        return rest


@click.command(cls=_Add)
@click.argument("name", type=NAME)
@click.argument("operands", nargs=-1, metavar="[ARGUMENT... | -- COMMAND...]")
@click.option("--url", type=Parsed("url", _address), help="The address of a remote server.")
@click.option("--type", "transport", type=click.Choice(["http", "sse"]), help="Its transport. Default: try both.")
@click.option("--header", "-H", type=_pair(":", "'Name: value'"), multiple=True, help="Sent with each request.")
@click.option("--env", "-e", type=_pair("=", "NAME=VALUE"), multiple=True, help="A variable for the command.")
@click.option("--cwd", type=PATH, metavar="DIR", help="The folder to run the command in.")
@click.option("--name", "alias", type=NAME, help="Another name for a known server.")
@click.option("--allow", type=click.Choice(get_args(Allow)), help="What runs without approval. Default: read.")
@click.option("--caller", "callers", type=CALLER, multiple=True, help="Serve it only to this caller.")
@_pin_option
@_consent_options
async def add(**options: Any) -> None:
    """Add a server to the config. Its credentials go to the vault.

    \b
      pcmcp add filesystem ~/notes
      pcmcp add notes -e NOTES_TOKEN=... -- npx -y notes-server
      pcmcp add tracker --url https://tracker.example/mcp
    """
    from pcmcp_hosts import flows

    await flows.add(**options)


@click.command(cls=Command)
@click.argument("name", type=NAME)
@config_option
@click.option("--dry-run", is_flag=True, help="Show the change, and make none.")
@click.option("--yes", "-y", "--password-stdin", is_flag=True, hidden=True, expose_value=False)  # as for `add`
async def remove(**options: Any) -> None:
    """Take a server out of the config, with its grants, bindings and login. This only tightens, so it asks nothing."""
    from pcmcp_hosts import flows

    await flows.remove(**options)
