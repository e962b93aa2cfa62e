"""All that a command would change. It is gathered in memory, so that it can be shown before any of it is done."""

import copy
import json
import re
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pcmcp.config.launch_edits import describe_launch
from pcmcp.config.model import GrantTerms
from pcmcp.config.variables import SECRET
from pcmcp.errors import PcmcpError
from pcmcp.text import shown
from pcmcp.vault.grants import Grant
from pcmcp.vault.logins import Login
from pcmcp.vault.scrub import placeholder
from pcmcp.vault.secrets import MAX_SECRET_LENGTH, Binding, Unsealed
from pcmcp.vault.vault import Vault
from pcmcp_hosts.credentials import Credential, masked, replace_credentials
from pcmcp_hosts.documents import Document
from pcmcp_hosts.drafts import ConfigDraft
from pcmcp_hosts.entries import (
    Entry,
    as_model,
    inputs_as_secrets,
    launch_of,
    policy_of,
    rewritten,
    secrets_in,
    texts_in,
)
from pcmcp_hosts.files import TextFile
from pcmcp_hosts.hosts import Place
from pcmcp_hosts.lists import ServerList
from pcmcp_hosts.records import Record, read_records

VAULT = "the vault"


class Plan:
    def __init__(
        self,
        vault: Vault,
        config: Path | None,
        unsealed: Unsealed,
        records: dict[Place, Record],
        grants: list[Grant],
    ):
        self.vault = vault
        self.config = ConfigDraft((config or vault.home.config).expanduser().absolute())
        self.records = records
        self.new_secrets: dict[str, str] = {}
        self.grants = grants
        """Those that are active."""
        self.new_grants: list[GrantTerms] = []
        self.revoked: list[Grant] = []
        self.bindings = [(name, binding) for name, bindings in unsealed.bindings.items() for binding in bindings]
        self.unbound: list[tuple[str, Binding]] = []
        self.logouts: dict[str, list[Login]] = {}
        """By server."""
        self.files: dict[Path, TextFile] = {}
        """The hosts' files, as they were read."""
        self.edited: dict[Path, Document] = {}
        self.edited_lists: list[ServerList] = []
        self.deleted: set[Path] = set()
        self.private: set[Path] = set()
        """The files that gain a credential."""
        self.lines: dict[str, list[str]] = {}
        """What to show, under the file that it is about."""
        self.notes: list[str] = []
        self.relied_on: set[str] = set()
        """The config's servers that the person will expect to work."""
        self._as_read: dict[Path, Document] = {}
        self._stored_secrets = unsealed.values
        self._stored_records = copy.deepcopy(records)
        self._sign = vault.keys.signer("hosts")

    @classmethod
    async def begin(cls, vault: Vault, config: Path | None) -> "Plan":
        unsealed = await vault.store.read(vault.secrets.unseal_all)
        grants = [grant for grant in await vault.store.read(vault.grants.all) if grant.state(time.time()) == "active"]
        return cls(vault, config, unsealed, await read_records(vault), grants)

    @property
    def secrets(self) -> dict[str, str]:
        return self._stored_secrets | self.new_secrets

    @property
    def changed_records(self) -> list[Record]:
        return [
            record
            for place, record in self.records.items()
            if record != self._stored_records.get(place, Record(place, record.config))
        ]

    @property
    def is_empty(self) -> bool:
        return not (self.config.edited or self.edited or self.new_secrets or self.new_grants or self.changed_records)

    def say(self, about: Place | Path | str, *lines: str) -> None:
        self.lines.setdefault(str(about), []).extend(lines)

    def command(self, *words: str) -> str:
        """A command line that acts on this config."""
        home = self.vault.home
        return home.command(*words, *([] if self.config.is_at(home.config) else ["--config", str(self.config.path)]))

    def servers_at(self, place: Place) -> ServerList:
        if place.path not in self.files:
            self.files[place.path] = TextFile.read(place.path)
            self._as_read[place.path] = Document(self.files[place.path].text, is_json=True)
        return ServerList(place, self.edited.get(place.path) or self._as_read[place.path])

    def edit(self, servers: ServerList, document: Document) -> None:
        if document != servers.document:
            self.edited[servers.place.path] = document
            self.edited_lists.append(servers)

    def record_of(self, place: Place) -> Record:
        record = self.records.setdefault(place, Record(place, str(self.config.path)))
        if record.config != str(self.config.path):  # its names are those of another config
            record.config, record.imported = str(self.config.path), {}
        return record

    def digest(self, entry: Entry) -> str:
        return self._sign(json.dumps(self.filled(entry), sort_keys=True).encode()).hex()

    def filled(self, entry: Entry) -> Entry:
        """With the value of each secret that the vault has."""
        secrets = self.secrets
        return rewritten(entry, lambda text: SECRET.sub(lambda found: secrets.get(found[1], found[0]), text))

    def missing_secrets(self, launch: Entry) -> list[str]:
        return [name for name in secrets_in(launch) if name not in self.secrets]

    def secured(self, server: str, launch: Entry) -> Entry:
        """With its credentials moved to the vault."""
        if any(len(text) > MAX_SECRET_LENGTH for text in texts_in(launch)):
            raise PcmcpError(f"{server} has a value of over {MAX_SECRET_LENGTH:,} characters. Put it in a file.")

        def replacement(credential: Credential) -> str:
            if not credential.is_weak:
                return self.keep_secret(server, credential)
            self.notes.append(
                f"{credential.label} of {server} stays in the config, which only you can read. It is too short or too "
                "common for the vault, which hides its secrets wherever they appear."
            )
            self.private.add(self.config.path)
            return credential.value

        return replace_credentials(launch, replacement)

    def keep_secret(self, server: str, credential: Credential) -> str:
        """Its placeholder. A value is kept once, however many servers use it, and no other is overwritten."""
        name = next((name for name, value in self.secrets.items() if value == credential.value), None)
        if name is None:
            own, label = (
                re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:50] for text in (server, credential.label)
            )
            stem = label if label.startswith(own) else f"{own}_{label}"
            stem = stem if stem and credential.value not in placeholder(stem) else "secret"
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            name = next(name for name in names if name not in self.secrets)
            self.new_secrets[name] = credential.value
        self.say(VAULT, f"+ {name}, from {credential.label} of {server}")
        return placeholder(name)

    def notes_on_servers(self) -> Iterator[str]:
        problems = self.config.check() if self.config.edited else {}
        for server in sorted(self.relied_on):
            if server in problems:
                yield f"{server} cannot start from this terminal: {problems[server]}"
            for name in self.missing_secrets(launch_of(self.config.servers[server])):
                command = self.vault.home.command("secret", "set", name)
                yield f"{server} cannot start until the secret {name} is set. Run: {command}"


def described(mark: str, name: str, entry: Entry) -> list[str]:
    """An entry, with no credential in it."""
    launch = launch_of(entry)
    first, *rest = describe_launch(None, as_model(rewritten(masked(launch), inputs_as_secrets)))
    settings = policy_of(entry) | {key: entry[key] for key in ("envFile", "workspace") if key in entry}
    rest += [
        f"{key}: {value if isinstance(value, str) else shown(value, indent=None)}" for key, value in settings.items()
    ]
    return [f"{mark} {name}: {first}", *(f"    {line}" for line in rest)]
