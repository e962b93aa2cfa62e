"""What `pcmcp doctor` says about the hosts: whether each can start its gateway, and which servers go round it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pcmcp.cli.command import open_vault
from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.text import harmless
from pcmcp_hosts.documents import Document
from pcmcp_hosts.drafts import ConfigDraft
from pcmcp_hosts.entries import Entry, launch_of, option_of
from pcmcp_hosts.files import TextFile
from pcmcp_hosts.hosts import HOSTS, Place, places_of
from pcmcp_hosts.installing import command_for
from pcmcp_hosts.lists import ServerList
from pcmcp_hosts.records import read_records

Finding = tuple[bool, str]


async def diagnose() -> list[Finding]:
    """Each finding is whether all is well, and a sentence that has the fix if not."""
    async with open_vault(may_be_new=True) as vault:
        home = vault.home
        installed = [place for place, record in (await read_records(vault)).items() if record.backup]
    own = [place for name in HOSTS for place in places_of(name)]
    projects = [name for name, host in HOSTS.items() if host.project_file and Path.cwd() != Path.home()]
    here = [place for name in projects for place in places_of(name, None, Path.cwd())]
    documents: dict[Path, Document] = {}
    findings: list[Finding] = []
    places = list(dict.fromkeys([*own, *installed, *here]))
    for place in places:  # it grows as Claude Code's projects are found
        try:
            if place.path not in documents:
                documents[place.path] = Document(TextFile.read(place.path).text, is_json=True)
            servers = ServerList(place, documents[place.path])
            findings += _findings(home, servers, place in installed)
            places += [local for local in servers.local_places if local not in places]
        except PcmcpError as error:
            findings.append((False, str(error)))
    if not findings:
        findings.append((True, f"No host lists any server. To set one up, run: {home.command('init', 'HOST')}"))
    return [(is_well, harmless(sentence)) for is_well, sentence in dict.fromkeys(findings)]


def _findings(home: Home, servers: ServerList, was_installed: bool) -> Iterator[Finding]:
    place = servers.place
    host = f"{place.host.title} ({place})"
    install = home.command(*command_for("install", place))
    for name in servers.gateways:
        problem = _problem(home, place, servers.launch(name))
        yield (False, f"{host}: {problem}. Run: {install}") if problem else (True, f"{host} starts PCMCP.")
    if was_installed and not servers.gateways:
        back = home.command(*command_for("uninstall", place))
        yield False, f"{host} has lost its entry for PCMCP. Run: {install}; or, for its own servers: {back}"
    if direct := [name for name in servers.names if servers.launch(name) and not servers.obstacle(name)]:
        fix = home.command(*command_for("init", place))
        yield False, f"{host} has servers that bypass the gateway: {', '.join(direct)}. Run: {fix}"


def _problem(home: Home, place: Place, gateway: Entry) -> str | None:
    env, command = gateway.get("env", {}), gateway["command"]
    if not Path(command).is_absolute():
        return f"its command, {command}, is not a full path, and hosts have a short PATH"
    if not shutil.which(command):
        return f"its command, {command}, is gone"
    if (other := env.get("PCMCP_HOME")) and os.path.realpath(other) != os.path.realpath(home.path):
        return f"its gateway uses another home, {other}"
    named = option_of(gateway, "--config")
    config = ConfigDraft(Path(named).expanduser() if named else home.config)
    if named and not config.file.exists:
        return f"its config, {named}, is gone"
    for name, entry in config.servers.items():
        if not config.is_served(name, option_of(gateway, "--caller") or "local", place.workspace):
            continue
        launch = launch_of(entry)
        program, path = launch.get("command"), launch.get("env", {}).get("PATH") or env.get("PATH", os.defpath)
        if program and "${" not in path and shutil.which(program) and not shutil.which(program, path=path):
            return f"its PATH lacks {program}, which {name} needs"
    return None
