"""Plans the copy of a host's servers into the config."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from pcmcp.config.load import RESERVED_NAMES
from pcmcp.errors import PcmcpError
from pcmcp_hosts.dialects import from_host
from pcmcp_hosts.entries import Entry, callers_of, launch_of, policy_of, secrets_in
from pcmcp_hosts.hosts import Place
from pcmcp_hosts.lists import ServerList
from pcmcp_hosts.packages import Package, floating_package, newest_version, pinned
from pcmcp_hosts.plans import Plan, described
from pcmcp_hosts.records import Imported


def import_servers(plan: Plan, place: Place, skipped: Collection[str], renamed: Mapping[str, str]) -> list[str]:
    """Returns the config's names for all that has come from this list, now or earlier."""
    if plan.config.is_at(place.path):
        raise PcmcpError(f"{place.path} is PCMCP's own config. Give the host's file, or another --config.")
    servers = plan.servers_at(place)
    for name in servers.names:
        try:
            obstacle = "you asked to skip it" if name in skipped else servers.obstacle(name)
        except PcmcpError as error:
            raise PcmcpError(f"{error} Or leave it where it is, with: --skip {name}") from None
        if obstacle:
            plan.say(place, f"  {name} stays: {obstacle}")
        else:
            _import(plan, servers, name, renamed.get(name, name))
    return [each.name for each in plan.record_of(place).imported.values() if each.name in plan.config.servers]


def counterpart(plan: Plan, servers: ServerList, name: str, new_name: str | None = None) -> str | None:
    """The config's server that stands for a host's entry, as that entry is now."""
    config, place, source = plan.config, servers.place, _source(servers, name)
    digest, mine = plan.digest(source), plan.record_of(place).imported.get(name)
    if mine and mine.source == digest and mine.name in config.servers:
        # One whose secret has since been deleted needs importing again.
        lost = set(plan.missing_secrets(launch_of(config.servers[mine.name]))) - set(plan.missing_secrets(source))
        return None if lost else mine.name
    theirs = [record.imported[name] for record in plan.records.values() if name in record.imported]
    for candidate in dict.fromkeys([new_name or name, *(each.name for each in theirs)]):
        if candidate not in config.servers or config.workspace_of(candidate) not in (None, place.workspace):
            continue
        entry = config.servers[candidate]
        written = plan.digest(launch_of(entry))
        has_its_policy = all(entry.get(key) == value for key, value in policy_of(source).items())
        if (written == plan.digest(launch_of(source)) and has_its_policy) or Imported(
            candidate, digest, written
        ) in theirs:
            return candidate
    return None


def remember(plan: Plan, servers: ServerList, name: str, config_name: str) -> None:
    imported = plan.record_of(servers.place).imported
    source, written = plan.digest(_source(servers, name)), plan.digest(launch_of(plan.config.servers[config_name]))
    # A record that still fits is kept, so that a later edit of the config is known for one.
    if name not in imported or (imported[name].name, imported[name].source) != (config_name, source):
        imported[name] = Imported(config_name, source, written)


def floating_packages(plan: Plan, names: Iterable[str]) -> dict[str, Package]:
    found = {name: floating_package(launch_of(plan.config.servers[name])) for name in names}
    return {name: package for name, package in found.items() if package}


async def pin(plan: Plan, packages: Mapping[str, Package]) -> None:
    versions = await asyncio.gather(*map(newest_version, packages.values()), return_exceptions=True)
    for (name, package), version in zip(packages.items(), versions, strict=True):
        if isinstance(version, PcmcpError):
            plan.notes.append(f"{name} is not pinned: {version}.")
        elif isinstance(version, BaseException):
            raise version
        else:
            launch = launch_of(plan.config.servers[name])
            _relaunch(plan, name, pinned(launch, package, version))
            plan.say(plan.config.path, f"~ {name}: pin {package.name} to {version}")


def check_name(name: str) -> str | None:
    """What is wrong with a server's name."""
    if name in RESERVED_NAMES:
        return "PCMCP keeps that name for itself"
    if ":" in name or not name.strip() or not name.isprintable():
        return "a name must be printable, and hold no colon"
    return None


def _import(plan: Plan, servers: ServerList, name: str, new_name: str) -> None:
    config, place, source = plan.config, servers.place, _source(servers, name)
    imported = plan.record_of(place).imported
    if found := counterpart(plan, servers, name, new_name):
        plan.say(config.path, f"= {found}: the same as {name} of {place.host.title}")
        if (callers := callers_of(config.servers[found])) is not None and place.caller not in callers:
            _set_callers(plan, found, [*callers, place.caller])
    elif (earlier := imported.pop(name, None)) and earlier.name in config.servers and not _owners(plan, earlier.name):
        found = earlier.name
        config.relaunch(found, plan.secured(found, launch_of(source)))
        plan.say(config.path, *described("~", found, config.servers[found]))
    else:
        found, limits = _make_room(plan, place, name, new_name)
        scope = {"workspace": place.workspace} if place.workspace else {}
        config.add(found, plan.secured(found, launch_of(source)) | policy_of(source) | limits | scope)
        plan.say(config.path, *described("+", found, config.servers[found]))
        if source.keys() & {"url", "headers"} == {"url"} and not secrets_in(config.servers[found]):
            plan.notes.append(f"If {found} needs you to sign in, run: {plan.command('login', found)}")
    remember(plan, servers, name, found)
    plan.relied_on.add(found)


def _make_room(plan: Plan, place: Place, name: str, wanted: str) -> tuple[str, Entry]:
    """A free name, and what keeps the entry apart from another host's of the name that it wanted."""
    config, problem = plan.config, check_name(wanted)
    if not problem and wanted not in config.servers:
        return wanted, {}
    owners = _owners(plan, wanted)
    apart = f"{wanted}-{Path(place.workspace).name if place.workspace else place.caller}"
    if problem or not owners or apart in config.servers or check_name(apart):
        problem = problem or f"{config.path} has another server of that name"
        raise PcmcpError(
            f"{name} of {place} cannot be imported as {wanted}: {problem}. Give it another name with "
            f"--rename {name}=NEW, or leave it where it is with --skip {name}. Nothing was changed."
        )
    if config.workspace_of(wanted) != place.workspace:
        return apart, {}
    callers = callers_of(config.servers[wanted])
    others = owners if callers is None else [caller for caller in callers if caller in owners or caller != place.caller]
    _set_callers(plan, wanted, others)
    return apart, {"callers": [place.caller]}


def _owners(plan: Plan, config_name: str) -> list[str]:
    """The callers that a server was imported for."""
    records = [record for record in plan.records.values() if record.config == str(plan.config.path)]
    owners = (record for record in records if any(each.name == config_name for each in record.imported.values()))
    return sorted({record.place.caller for record in owners})


def _set_callers(plan: Plan, name: str, callers: list[str]) -> None:
    if callers_of(plan.config.servers[name]) != callers:
        plan.config.set(name, "callers", callers)
        plan.say(plan.config.path, f"~ {name}: only for {', '.join(callers)}")


def _relaunch(plan: Plan, name: str, launch: Entry) -> None:
    """The new launch still stands for the hosts' entries that the old one stood for."""
    old = plan.digest(launch_of(plan.config.servers[name]))
    plan.config.relaunch(name, launch)
    for record in plan.records.values():
        for key, each in record.imported.items():
            if (each.name, each.written) == (name, old):
                record.imported[key] = Imported(name, each.source, plan.digest(launch))


def _source(servers: ServerList, name: str) -> Entry:
    return from_host(servers, name) | policy_of(servers.entries[name])
