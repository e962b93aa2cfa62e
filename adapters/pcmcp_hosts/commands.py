"""`pcmcp init`, `import`, `install`, `uninstall`, `add` and `remove`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from pcmcp.cli.authority import password_option
from pcmcp.cli.command import CALLER, NAME, Command, Parsed, config_option, open_vault
from pcmcp.config.model import Allow
from pcmcp.errors import PcmcpError
from pcmcp_hosts.adding import add_server, check_new_name, command_launch, known_launch, recipe_of, remove_server
from pcmcp_hosts.applying import held_servers
from pcmcp_hosts.choosing import found_places, named_places
from pcmcp_hosts.conversation import Conversation
from pcmcp_hosts.entries import launch_of
from pcmcp_hosts.hosts import HOSTS, Place, local_places
from pcmcp_hosts.importing import import_servers
from pcmcp_hosts.installing import command_for, install_gateway
from pcmcp_hosts.plans import Plan
from pcmcp_hosts.restoring import config_in_use, uninstall_gateway

F = TypeVar("F", bound=Callable[..., Any])
Pairs = tuple[tuple[str, str], ...]

_HOST_HELP = f"HOST is one of {', '.join(HOSTS)}; or any name, with --file."


def _pair(separator: str, example: str) -> Parsed:
    def parse(text: str) -> tuple[str, str]:
        name, found, value = text.partition(separator)
        if not (name.strip() and found):
            raise ValueError(f"expected {example}")
        return name.strip(), value.strip() if separator == ":" else value

    return Parsed(example, parse)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


_place_options = _together(
    click.option("--file", type=Path, metavar="FILE", help="The host's JSON file, if it is not in its usual place."),
    click.option("--project", is_flag=True, help="Use the project's own file, in place of the user's."),
    click.option("--workspace", type=Path, metavar="DIR", help="The project's folder. Default: this one."),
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
@_consent_options
async def init(
    hosts: tuple[str, ...],
    file: Path | None,
    project: bool,
    workspace: Path | None,
    skip: tuple[str, ...],
    rename: Pairs,
    pin: bool | None,
    write: tuple[str, ...],
    config: Path | None,
    **consent: bool,
) -> None:
    """Move the servers of each host that is found behind PCMCP: import, choose which may write, and install."""
    if file and len(hosts) > 1:
        raise PcmcpError("--file is for one host. Run this once for each.")
    async with open_vault() as vault:
        talk = Conversation(plan := await Plan.begin(vault, config), **consent)
        await talk.check_standing()
        if hosts or file:
            places = [
                place for host in hosts or (None,) for place in named_places(plan, host, file, project, workspace)
            ]
        else:
            places = found_places(plan, project, workspace)
        names = _import(plan, places, skip, rename)
        await talk.offer_pins(names, pin, asking=True)
        talk.ask_for_secrets(names)
        talk.choose_writers(names, write)
        await talk.conclude("init", await _install(plan, places))


@click.command("import", cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("host", type=CALLER, required=False)
@_place_options
@_import_options
@_consent_options
async def import_(
    host: str | None,
    file: Path | None,
    project: bool,
    workspace: Path | None,
    skip: tuple[str, ...],
    rename: Pairs,
    pin: bool | None,
    config: Path | None,
    **consent: bool,
) -> None:
    """Copy a host's servers into the config, and their credentials into the vault. The host's file is only read."""
    async with open_vault() as vault:
        talk = Conversation(plan := await Plan.begin(vault, config), **consent)
        places = named_places(plan, host, file, project, workspace)
        if not plan.files[places[0].path].exists:
            raise PcmcpError(f"{places[0].path} does not exist. If the host's file is elsewhere, give it with --file.")
        await talk.offer_pins(_import(plan, places, skip, rename), pin)
        install = plan.command(*command_for("install", places[0]))
        await talk.conclude("import", f"To point {_titles(places)} at PCMCP, run: {install}")


@click.command(cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("host", type=CALLER, required=False)
@_place_options
@_consent_options
async def install(
    host: str | None, file: Path | None, project: bool, workspace: Path | None, config: Path | None, **consent: bool
) -> None:
    """Point a host at PCMCP, and take out of its file the servers that have been imported."""
    async with open_vault() as vault:
        talk = Conversation(plan := await Plan.begin(vault, config), **consent)
        places = named_places(plan, host, file, project, workspace)
        await talk.conclude("install", await _install(plan, places))


@click.command(cls=_HostCommand, epilog=_HOST_HELP)
@click.argument("host", type=CALLER, required=False)
@_place_options
@_consent_options
async def uninstall(
    host: str | None, file: Path | None, project: bool, workspace: Path | None, config: Path | None, **consent: bool
) -> None:
    """Take PCMCP out of a host's file, and give back its servers, with those added since."""
    async with open_vault() as vault:
        plan = await Plan.begin(vault, config)
        places = named_places(plan, host, file, project, workspace)
        if config is None and (own := config_in_use(plan, places[0])):
            plan = await Plan.begin(vault, own)
        held = await held_servers(plan)
        for place in places:
            uninstall_gateway(plan, place, held)
        if plan.is_empty:
            plan.notes.append(f"PCMCP is not installed in {places[0]}.")
        await Conversation(plan, **consent).conclude("uninstall", f"Restart {_titles(places)}.", backups_first=False)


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
@click.option("--url", help="The address of a remote server.")
@click.option("--type", "transport", type=click.Choice(["http", "sse"]), help="Its transport. Default: try both.")
@click.option("--header", "-H", type=_pair(":", "'Name: value'"), multiple=True, help="Sent with each request.")
@click.option("--env", "-e", type=_pair("=", "NAME=VALUE"), multiple=True, help="A variable for the command.")
@click.option("--cwd", type=Path, metavar="DIR", help="The folder to run the command in.")
@click.option("--name", "alias", type=NAME, help="Another name for a known server.")
@click.option("--allow", type=click.Choice(get_args(Allow)), help="What runs without approval. Default: read.")
@click.option("--caller", "callers", type=CALLER, multiple=True, help="Serve it only to this caller.")
@_pin_option
@_consent_options
async def add(
    name: str,
    operands: tuple[str, ...],
    argv: list[str],
    url: str | None,
    transport: str | None,
    header: Pairs,
    env: Pairs,
    cwd: Path | None,
    alias: str | None,
    allow: Allow | None,
    callers: tuple[str, ...],
    pin: bool | None,
    config: Path | None,
    **consent: bool,
) -> None:
    """Add a server to the config. Its credentials go to the vault.

    \b
      pcmcp add filesystem ~/notes
      pcmcp add notes -e NOTES_TOKEN=... -- npx -y notes-server
      pcmcp add tracker --url https://tracker.example/mcp
    """
    if [bool(operands), bool(argv), url is not None].count(True) > 1:
        raise PcmcpError("Give one of: a known server's arguments, a command after --, or --url.")
    if (url is None and (header or transport)) or (url is not None and (env or cwd)):
        raise PcmcpError("--header and --type go with --url, and --env and --cwd with a command.")
    async with open_vault() as vault:
        talk = Conversation(plan := await Plan.begin(vault, config), **consent)
        check_new_name(plan, alias := alias or name)
        if url is not None:
            launch = {"url": url, "type": transport, "headers": dict(header)}
        elif argv:
            launch = command_launch(argv, dict(env), cwd)
        else:
            launch = known_launch(plan, alias, recipe_of(name), operands, dict(env), talk.ask_for_variable)
            launch |= {"cwd": str(cwd.expanduser().absolute()) if cwd else None}
        policy = {"allow": allow, "callers": list(callers)}
        add_server(plan, alias, _given(launch), _given(policy))
        await talk.offer_pins([alias], pin)
        is_remote = "url" in launch_of(launch) and not header
        login = plan.command("login", alias)
        await talk.conclude("add", f"If it needs you to sign in, run: {login}" if is_remote else "")


@click.command(cls=Command)
@click.argument("name", type=NAME)
@config_option
@click.option("--dry-run", is_flag=True, help="Show the change, and make none.")
@click.option("--yes", "-y", "--password-stdin", is_flag=True, hidden=True, expose_value=False)  # as for `add`
async def remove(name: str, config: Path | None, dry_run: bool) -> None:
    """Take a server out of the config. This only tightens, so it asks nothing."""
    async with open_vault() as vault:
        remove_server(plan := await Plan.begin(vault, config), name)
        await Conversation(plan, dry_run=dry_run).conclude("remove", "", confers_authority=False)


def _import(plan: Plan, places: list[Place], skip: tuple[str, ...], rename: Pairs) -> list[str]:
    listed = {name for place in places for name in plan.servers_at(place).names}
    if unknown := sorted({*skip, *dict(rename)} - listed):
        raise PcmcpError(f"There is no server named {unknown[0]} in {places[0]}. Check --skip and --rename.")
    for local in (each for place in places for each in local_places(place, plan.servers_at(place).document)):
        if plan.servers_at(local).names and not plan.servers_at(local).gateways:
            command = plan.command(*command_for("init", local))
            plan.notes.append(f"The project {local.workspace} has servers of its own. To move them, run: {command}")
    return list(dict.fromkeys(name for place in places for name in import_servers(plan, place, skip, dict(rename))))


async def _install(plan: Plan, places: list[Place]) -> str:
    """Returns what to do next."""
    for place in places:
        install_gateway(plan, place)
    if held := ", ".join(sorted(await held_servers(plan))):
        plan.notes.append(f"Edits to {held} are held, and a restart applies them. First run: {plan.command('trust')}")
    undo = dict.fromkeys(plan.vault.home.command(*command_for("uninstall", place)) for place in places)
    return "\n  ".join([f"Restart {_titles(places)}. To go back:", *undo])


def _titles(places: list[Place]) -> str:
    *rest, last = dict.fromkeys(place.host.title for place in places)
    return f"{', '.join(rest)} and {last}" if rest else last


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value}
