"""What each command does: it plans the change, asks what is left to ask, and concludes."""

from pathlib import Path
from typing import Any

from pcmcp.cli.command import open_vault
from pcmcp.cli.logging_in import logins_of
from pcmcp.config.model import Allow
from pcmcp.errors import PcmcpError
from pcmcp_hosts.adding import add_server, check_new_name, command_launch, known_launch, recipe_of, remove_server
from pcmcp_hosts.applying import held_servers
from pcmcp_hosts.choosing import found_places, named_places
from pcmcp_hosts.conversation import Conversation
from pcmcp_hosts.entries import launch_of
from pcmcp_hosts.hosts import Place
from pcmcp_hosts.importing import import_servers
from pcmcp_hosts.installing import command_for, install_gateway
from pcmcp_hosts.plans import Plan
from pcmcp_hosts.restoring import config_in_use, uninstall_gateway

Pairs = tuple[tuple[str, str], ...]


async def init(
    hosts: tuple[str, ...],
    file: Path | None,
    project: bool,
    workspace: Path | None,
    skip: tuple[str, ...],
    rename: Pairs,
    pin: bool | None,
    write: tuple[str, ...],
    grant: tuple[str, ...],
    config: Path | None,
    **consent: bool,
) -> None:
    if file and len(hosts) > 1:
        raise PcmcpError("--file is for one host. Run this once for each.")
    async with open_vault(may_be_new=True) as vault:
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
        talk.offer_grants(names, grant)
        talk.mention_closed_builtins()
        await talk.conclude("init", await _install(plan, places))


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
    async with open_vault(may_be_new=True) as vault:
        talk = Conversation(plan := await Plan.begin(vault, config), **consent)
        places = named_places(plan, host, file, project, workspace)
        if not plan.files[places[0].path].exists:
            raise PcmcpError(f"{places[0].path} does not exist. If the host's file is elsewhere, give it with --file.")
        await talk.offer_pins(_import(plan, places, skip, rename), pin)
        install = plan.command(*command_for("install", places[0]))
        await talk.conclude("import", f"To point {_titles(places)} at PCMCP, run: {install}")


async def install(
    host: str | None, file: Path | None, project: bool, workspace: Path | None, config: Path | None, **consent: bool
) -> None:
    async with open_vault(may_be_new=True) as vault:
        talk = Conversation(plan := await Plan.begin(vault, config), **consent)
        places = named_places(plan, host, file, project, workspace)
        await talk.conclude("install", await _install(plan, places))


async def uninstall(
    host: str | None, file: Path | None, project: bool, workspace: Path | None, config: Path | None, **consent: bool
) -> None:
    if config is None:  # the host's own may name another store, which then has the backup
        async with open_vault() as vault:
            plan = await Plan.begin(vault, None)
            config = config_in_use(plan, named_places(plan, host, file, project, workspace)[0])
    async with open_vault(config, may_be_new=True) as vault:
        plan = await Plan.begin(vault, config)
        places = named_places(plan, host, file, project, workspace)
        held = await held_servers(plan)
        for place in places:
            uninstall_gateway(plan, place, held)
        if plan.is_empty:
            plan.notes.append(f"PCMCP is not installed in {places[0]}.")
        await Conversation(plan, **consent).conclude("uninstall", f"Restart {_titles(places)}.", backups_first=False)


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
    if [bool(operands), bool(argv), url is not None].count(True) > 1:
        raise PcmcpError("Give one of: a known server's arguments, a command after --, or --url.")
    if (url is None and (header or transport)) or (url is not None and (env or cwd)):
        raise PcmcpError("--header and --type go with --url, and --env and --cwd with a command.")
    async with open_vault(may_be_new=True) as vault:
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


async def remove(name: str, config: Path | None, dry_run: bool) -> None:
    async with open_vault() as vault:
        remove_server(plan := await Plan.begin(vault, config), name, await logins_of(vault, name))
        await Conversation(plan, dry_run=dry_run).conclude("remove", "", confers_authority=False)


def _import(plan: Plan, places: list[Place], skip: tuple[str, ...], rename: Pairs) -> list[str]:
    listed = {name for place in places for name in plan.servers_at(place).names}
    if unknown := sorted({*skip, *dict(rename)} - listed):
        raise PcmcpError(f"There is no server named {unknown[0]} in {places[0]}. Check --skip and --rename.")
    for local in (each for place in places for each in plan.servers_at(place).local_places):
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
