"""PCMCP's own config, while a command edits it."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from pcmcp.config.document import Mistake
from pcmcp.config.fields import Field
from pcmcp.config.jsonc import outline_jsonc
from pcmcp.config.launch import LAUNCH_KEYS
from pcmcp.config.load import load_config, parse_config, server_entries
from pcmcp.config.model import Policy, Unresolved
from pcmcp.config.policy import SWITCH_KEYS, is_switched_on
from pcmcp.errors import PcmcpError
from pcmcp_hosts.documents import Document, Keys, plain
from pcmcp_hosts.entries import Entry, callers_of, launch_of
from pcmcp_hosts.files import TextFile

_SECTIONS = (("mcpServers",), ("servers",), ("mcp.servers",), ("mcp", "servers"))


class ConfigDraft:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.edited: set[str] = set()
        """The servers whose entries differ from the file's."""

    @cached_property
    def file(self) -> TextFile:
        return TextFile.read(self.path)

    @cached_property
    def document(self) -> Document:
        load_config(self.path, environ=os.environ, text=self.file.text)
        return Document(self.file.text, self._is_json(self.file.text))

    @cached_property
    def servers(self) -> dict[str, Entry]:
        return {name: plain(field.node) for name, field in self._fields.items()}

    @cached_property
    def builtins(self) -> dict[str, Policy]:
        return load_config(self.path, environ=os.environ, text=self.document.text).builtins

    @cached_property
    def _fields(self) -> dict[str, Field]:
        return self._fields_in(self.document)

    def is_at(self, path: str | Path) -> bool:
        return os.path.realpath(Path(path).expanduser()) == os.path.realpath(self.path)

    def is_served(self, name: str, caller: str, workspace: str | None) -> bool:
        if name not in self.servers:
            return False
        callers = callers_of(self.servers[name])
        is_on = is_switched_on(self._fields[name].entries(only=SWITCH_KEYS))
        return is_on and (callers is None or caller in callers) and self.workspace_of(name) in (None, workspace)

    def workspace_of(self, name: str) -> str | None:
        written = self.servers[name].get("workspace")
        return os.path.realpath(self.path.parent / os.path.expanduser(str(written))) if written else None  # noqa: PTH111

    def add(self, name: str, entry: Entry) -> None:
        self._edit(name, (), entry)

    def remove(self, name: str) -> None:
        self._edit(name, (), None)

    def set(self, name: str, key: str, value: Any) -> None:
        """None drops the key."""
        if self.servers[name].get(key) != value:
            self._edit(name, (key,), value)

    def relaunch(self, name: str, launch: Entry) -> None:
        if launch_of(self.servers[name]) != launch:
            for key in (*launch, *LAUNCH_KEYS):
                self.set(name, key, launch.get(key))

    def check(self) -> dict[str, str]:
        """Raises on a mistake. Returns why a gateway that was started from this terminal could not launch a server."""
        servers = load_config(self.path, environ=os.environ, workspace=Path(), text=self.document.text).servers
        return {name: each.launch.problem for name, each in servers.items() if isinstance(each.launch, Unresolved)}

    def _edit(self, name: str, inner: Keys, value: Any) -> None:
        keys = (*self._section_of(name), name, *inner)
        edited = self.document.drop(keys) if value is None else self.document.put(keys, value)
        others = {other: entry for other, entry in self.servers.items() if other != name}
        entry = _without_none(self.servers[name] | {inner[0]: value}) if inner else value
        try:  # an anchor or alias makes one piece of text stand in several places
            fields = self._fields_in(edited)
        except Mistake:
            fields = None
        found = {each: plain(field.node) for each, field in (fields or {}).items()}
        written = found.get(name) and _without_none(found[name])
        if fields is None or written != entry or {key: found[key] for key in found if key != name} != others:
            raise PcmcpError(
                f"{self.path}: {name} cannot be edited alone, as when it shares a YAML anchor. Write its entry out in "
                "full, or make the edit yourself. Nothing was changed."
            )
        self.document, self._fields, self.servers = edited, fields, found
        self.edited.add(name)

    def _section_of(self, name: str) -> Keys:
        present = [keys for keys in _SECTIONS if self.document.member(keys)]
        holders = (keys for keys in present if self.document.member((*keys, name)))
        return next(holders, present[0] if present else _SECTIONS[0])

    def _fields_in(self, document: Document) -> dict[str, Field]:
        return server_entries(Field(parse_config(document.text, self.path.suffix.lower())))

    def _is_json(self, text: str) -> bool:
        if self.path.suffix.lower() in (".json", ".jsonc"):
            return True
        try:
            return outline_jsonc(text) is not None
        except Mistake:
            return False


def _without_none(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if value is not None}
