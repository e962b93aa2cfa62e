"""Plans the edit that points a host at PCMCP."""

import os
import shlex
import sys
from pathlib import Path

from pcmcp.errors import PcmcpError
from pcmcp_hosts.dialects import search_path, variables_to_pass_on
from pcmcp_hosts.entries import Entry, launch_of, option_of, texts_in
from pcmcp_hosts.hosts import Place
from pcmcp_hosts.importing import counterpart, remember
from pcmcp_hosts.lists import ITSELF, SWITCHED_OFF, ServerList
from pcmcp_hosts.plans import Plan
from pcmcp_hosts.records import Backup
from pcmcp_hosts.restoring import as_before

ENTRY_NAME = "pcmcp"

_MANAGED_OPTIONS = ("--caller", "--config", "--workspace")


def install_gateway(plan: Plan, place: Place) -> None:
    if plan.config.is_at(place.path):
        raise PcmcpError(f"{place.path} is PCMCP's own config, so it cannot list PCMCP. Give another --config.")
    servers, record = plan.servers_at(place), plan.record_of(place)
    own_name = _own_name(plan, servers)
    entry = _gateway_entry(plan, place, servers.entries.get(own_name, {}))
    document = servers.document
    if entry != servers.entries.get(own_name):
        document = document.put((*servers.keys, own_name), entry)
        plan.say(place, f"+ {own_name}: launch {shlex.join([entry['command'], *entry['args']])}")
        plan.say(place, f"    set these variables: {', '.join(entry['env'])}")
    for name in servers.names:
        if name != own_name and _is_behind(plan, servers, name):
            document = document.drop((*servers.keys, name))
            plan.say(place, f"- {name}: it is behind PCMCP, and backed up in the vault")
    if document == servers.document:
        return
    earlier = record.backup
    before = as_before(servers, earlier) if earlier else servers.document
    root = before.outline(())
    # A host that already had a gateway had these servers through it, so they are due back too.
    known = () if servers.gateways else tuple(plan.config.servers)
    record.backup = Backup(
        before=before.source(servers.keys) and str(before.source(servers.keys)),
        after=str(document.source(servers.keys)),
        known=earlier.known if earlier else known,
        bare_file=None if root and root.members else before.text,
        made_file=earlier.made_file if earlier else not plan.files[place.path].exists,
    )
    plan.edit(servers, document)
    _advise(plan, place)


def _own_name(plan: Plan, servers: ServerList) -> str:
    name = ENTRY_NAME if ENTRY_NAME in servers.names else next(iter(servers.gateways), ENTRY_NAME)
    if name in servers.names and name not in servers.gateways:
        raise PcmcpError(f"{servers.place} has another server named {name}. Rename it there. Nothing was changed.")
    other = option_of(servers.launch(name), "--config") if name in servers.names else None
    if other and not plan.config.is_at(other) and Path(other).expanduser().exists():
        raise PcmcpError(
            f"{servers.place} already runs PCMCP on {other}. To keep its servers, run this with --config {other}; or "
            f"else remove the entry {name}. Nothing was changed."
        )
    return name


def _is_behind(plan: Plan, servers: ServerList, name: str) -> bool:
    place = servers.place
    try:
        obstacle = servers.obstacle(name)
    except PcmcpError:
        obstacle = "it is malformed"
    found = None if obstacle else counterpart(plan, servers, name)
    if found and plan.config.is_served(found, place.caller, place.workspace):
        remember(plan, servers, name, found)
        plan.relied_on.add(found)
        return True
    if obstacle not in (ITSELF, SWITCHED_OFF):
        fix = f"since {obstacle}." if obstacle else f"until you run: {plan.command(*command_for('init', place))}"
        plan.notes.append(f"{name} of {place.host.title} bypasses the gateway {fix}")
    return False


def command_for(verb: str, place: Place) -> list[str]:
    """The words of a command that acts on this list."""
    words = [verb, place.caller, *(["--project", "--workspace", place.workspace] if place.workspace else [])]
    return words if place.is_standard else [*words, "--file", place.file]


def _gateway_entry(plan: Plan, place: Place, present: Entry) -> Entry:
    """Whatever the person has added to an entry that is already there stays in it."""
    host, config, home, earlier = place.host, plan.config, plan.vault.home, launch_of(present)
    served = [name for name in config.servers if config.is_served(name, place.caller, place.workspace)]
    launches = [launch_of(config.servers[name]) for name in served]
    needs_folder = any("${workspaceFolder" in text for text in texts_in(launches))
    workspace = place.workspace or option_of(earlier, "--workspace") or (needs_folder and host.workspace)
    script = Path(sys.executable).with_name("pcmcp.exe" if sys.platform == "win32" else "pcmcp")
    program = [str(script)] if script.exists() else [sys.executable, "-m", "pcmcp"]
    args = [*program[1:], "serve", "--caller", place.caller]
    args += [] if option_of(earlier, "--catalog") else host.serve_options
    args += _own_options(earlier)
    args += [] if config.is_at(home.config) else ["--config", str(config.path)]
    args += ["--workspace", workspace] if workspace else []
    kept = earlier.get("env", {})
    env = variables_to_pass_on(host, [*launches, {"store": config.document.source(("store",))}]) | kept
    env |= {"PATH": search_path(kept.get("PATH", "")), "PCMCP_HOME": str(home.path)}
    return ({"type": "stdio"} if host.typed else {}) | present | {"command": program[0], "args": args, "env": env}


def _own_options(launch: Entry) -> list[str]:
    args = launch.get("args", [])
    given, kept = iter(args[args.index("serve") + 1 :] if "serve" in args else ()), []
    for arg in given:
        if arg in _MANAGED_OPTIONS:
            next(given, None)
        elif arg.partition("=")[0] not in _MANAGED_OPTIONS:
            kept.append(arg)
    return kept


def _advise(plan: Plan, place: Place) -> None:
    if not plan.config.is_at(plan.vault.home.config) and not (plan.config.file.exists or plan.config.edited):
        raise PcmcpError(f"{plan.config.path} does not exist. Import into it first, or correct the path.")
    if plan.vault.keys.place == "PCMCP_KEY":
        plan.notes.append("The vault's key is in PCMCP_KEY, which is never written down. Start the host with it set.")
    if os.environ.get("PCMCP_STORE"):
        plan.notes.append(
            "The store is named by PCMCP_STORE, which is never written down. Start the host with it set, or name the "
            f"store under `store` in {plan.config.path}. Otherwise its gateway will use another, empty one."
        )
    if place.workspace and not place.within:
        plan.notes.append(f"{place} will name folders of this machine, so do not share it as it is.")
