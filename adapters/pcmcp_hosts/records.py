"""What is remembered of each host's list, sealed in the vault, since a backup holds the credentials that it had."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pcmcp.errors import PcmcpError
from pcmcp.locker import Change, Locker
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.vault import Vault
from pcmcp_hosts.hosts import Place

_VERSION = 1
_ORIGIN = "hosts"


class Imported(Struct, frozen=True):
    name: str
    """In the config."""
    source: str
    """A keyed digest of the host's entry."""
    written: str
    """One of the launch that it became, with its secrets filled in."""


class Backup(Struct, frozen=True):
    before: str | None
    """The list's text, comments and all. None if the file had no list."""
    after: str
    """The text that took its place."""
    known: tuple[str, ...]
    """The config's servers that the host did not have at the time, and so is not owed."""
    bare_file: str | None
    """The whole file, if it had no key at all."""
    made_file: bool


class Record(Struct):
    place: Place
    config: str
    imported: dict[str, Imported] = {}
    """By the host's name for it."""
    backup: Backup | None = None
    version: int = _VERSION

    def forget(self, config_name: str) -> None:
        """For a new server that has taken the name of one that was removed."""
        self.imported = {name: each for name, each in self.imported.items() if each.name != config_name}
        if self.backup:
            self.backup = replace(self.backup, known=tuple(name for name in self.backup.known if name != config_name))


class _Versioned(Struct):
    version: int


async def read_records(vault: Vault) -> dict[Place, Record]:
    stored = (await Locker(vault, _ORIGIN).read("list/")).values()
    if any(msgspec.json.decode(data, type=_Versioned).version > _VERSION for data in stored):
        raise PcmcpError("A newer PCMCP has set up this home's hosts. Upgrade this one.")
    return {record.place: record for record in (msgspec.json.decode(data, type=Record) for data in stored)}


async def write_records(vault: Vault, records: list[Record], action: str, servers: list[str]) -> None:
    def to(record: Record) -> Change:
        return lambda _: msgspec.json.encode(record)

    changes = {f"list/{msgspec.json.encode(record.place).decode()}": to(record) for record in records}
    files = sorted({record.place.file for record in records})
    await Locker(vault, _ORIGIN).change(changes, relist=False, by=OPERATOR, action=action, files=files, servers=servers)
