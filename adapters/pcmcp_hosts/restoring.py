"""Plans the edit that gives a host its servers back."""

from collections.abc import Collection
from pathlib import Path

from pcmcp.config.launch import LAUNCH_KEYS
from pcmcp.errors import PcmcpError
from pcmcp_hosts.dialects import for_host, from_host
from pcmcp_hosts.documents import Document
from pcmcp_hosts.entries import VARIABLE, Entry, is_pcmcp, launch_of, option_of, secrets_in, texts_in
from pcmcp_hosts.hosts import Place
from pcmcp_hosts.lists import ServerList
from pcmcp_hosts.plans import Plan, described
from pcmcp_hosts.records import Backup


def uninstall_gateway(plan: Plan, place: Place, held: Collection[str]) -> None:
    """`held` are the servers with an edit that the operator has not trusted."""
    installed, record = plan.servers_at(place), plan.record_of(place)
    backup = record.backup
    if not (installed.gateways or backup):
        return
    plan.say(place, *(f"- {name}" for name in installed.gateways))
    servers = ServerList(place, as_before(installed, backup) if backup else installed.document)
    document = servers.document
    returned = [name for name in servers.names if name not in installed.names]
    changes: dict[str, str | None] = {}
    if _has_config(plan):
        changes = _changed_since(plan, servers, returned) | _added_since(plan, installed, backup)
    plan.say(place, *(f"+ {name}: as it was" for name in returned if name not in changes))
    for name, config_name in changes.items():
        if config_name and config_name in held:
            command = plan.vault.home.command("trust", config_name)
            raise PcmcpError(f"An edit to {config_name} is held, and would reach the host unseen. First run: {command}")
        document = _give(plan, servers, document, name, config_name)
    for name in servers.gateways:
        document = document.drop((*servers.keys, name))
    plan.edit(installed, _tidied(plan, servers, document, backup) if backup else document)
    record.backup = None


def config_in_use(plan: Plan, place: Place) -> Path | None:
    """The config of the host's gateway, if that is known to be other than the default."""
    servers = plan.servers_at(place)
    named = [option_of(servers.launch(name), "--config") for name in servers.gateways]
    path = named[0] if named else place in plan.records and plan.records[place].config
    return Path(path) if path else None


def as_before(servers: ServerList, backup: Backup) -> Document:
    """The file with the install undone, and whatever else has happened to it since left in."""
    document, keys = servers.document, servers.keys
    before, after = Document(backup.before or "{}", is_json=True), Document(backup.after, is_json=True)
    if document.source(keys) == backup.after:
        return document.put(keys, before.whole) if backup.before else document.drop(keys)
    taken = outline.members if (outline := before.outline(())) else []
    for name in (member.key for member in taken if not after.member((member.key,))):
        if name not in servers.names:
            document = document.put((*keys, name), before.source((name,)))
    for name in servers.gateways:
        document = document.drop((*keys, name))
    return document


def _has_config(plan: Plan) -> bool:
    """A config that is lost or broken is a likely reason to uninstall, so it must not prevent it."""
    try:
        return bool(plan.config.document) and plan.config.file.exists
    except PcmcpError as error:
        plan.notes.append(f"Only the backup is given back, since the config cannot be read: {error}")
        return False


def _changed_since(plan: Plan, servers: ServerList, returned: list[str]) -> dict[str, str | None]:
    """By the host's name, the config's name for each whose backup is out of date. None if it is gone."""
    config, place = plan.config, servers.place
    changes: dict[str, str | None] = {}
    for name in returned:
        if (imported := plan.record_of(place).imported.get(name)) is None:
            continue
        if not config.is_served(imported.name, place.caller, place.workspace):
            changes[name] = None
            continue
        launch = launch_of(config.servers[imported.name])
        is_lost = set(plan.missing_secrets(launch)) - set(servers.inputs)
        if plan.digest(launch) != imported.written and not is_lost:
            changes[name] = imported.name
    return changes


def _added_since(plan: Plan, servers: ServerList, backup: Backup | None) -> dict[str, str | None]:
    """Other hosts' servers are theirs, and a project's file gets only the project's."""
    config, place = plan.config, servers.place
    imported = {each.name for record in plan.records.values() for each in record.imported.values()}
    old = {*backup.known, *imported} if backup else set()
    added: dict[str, str | None] = {}
    for name, entry in config.servers.items():
        is_due = config.is_served(name, place.caller, place.workspace) and config.workspace_of(name) == place.workspace
        if name in old or not is_due or is_pcmcp(launch_of(entry)):
            continue
        if name in servers.names:
            plan.notes.append(f"{place.host.title} keeps its own {name}. PCMCP's stays in {config.path}.")
        else:
            added[name] = name
    return added


def _give(plan: Plan, servers: ServerList, document: Document, name: str, config_name: str | None) -> Document:
    place, keys = servers.place, (*servers.keys, name)
    if config_name is None:
        plan.say(place, f"  {name} does not come back: the config no longer serves it to {place.caller}")
        return document.drop(keys)
    written = for_host(servers, launch_of(plan.config.servers[config_name]), plan.config.path)
    plan.say(place, *described("+", name, written))
    _advise(plan, servers, name, written)
    entry = plan.filled(written)
    if name not in servers.entries:
        return document.put(keys, entry)
    # Only what has changed is written, so the rest keeps the person's own spelling.
    old = servers.entries[name]
    was = for_host(servers, from_host(servers, name), plan.config.path)
    is_like = all(old.get(key) == was.get(key) for key in ("command", "url")) and was.keys() == entry.keys()
    for key in dict.fromkeys([*entry, *LAUNCH_KEYS]):
        if entry.get(key) == (was if is_like else old).get(key):
            continue
        document = document.put((*keys, key), entry[key]) if key in entry else document.drop((*keys, key))
    return document


def _advise(plan: Plan, servers: ServerList, name: str, entry: Entry) -> None:
    unknown = [secret for secret in plan.missing_secrets(entry) if secret not in servers.inputs]
    if servers.place.host.variables == "none":
        used = {found["name"] for text in texts_in(entry) for found in VARIABLE.finditer(text)}
        unknown += sorted(used - set(entry.get("env", ())))
    if unknown:
        plan.notes.append(f"{name} has no value for {', '.join(unknown)}. Write it into {servers.place.path}.")
    if any(secret in plan.secrets for secret in secrets_in(entry)):
        plan.private.add(servers.place.path)
        plan.notes.append(f"{servers.place.path} will hold the credentials of {name} in plain text.")


def _tidied(plan: Plan, servers: ServerList, document: Document, backup: Backup) -> Document:
    """Without the list, or the file, that only the install had made."""
    if backup.before is None and document.source(servers.keys) == "{}":
        document = document.drop(servers.keys)
    if backup.bare_file is None or _substance(document.text) != _substance(backup.bare_file):
        return document
    if backup.made_file:
        plan.deleted.add(servers.place.path)
    return Document(backup.bare_file, is_json=True)


def _substance(text: str) -> str:
    return "".join(text.split()).replace("{}", "")
