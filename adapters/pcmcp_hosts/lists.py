"""The servers in a host's file. No I/O."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pcmcp.config.document import Mistake, Pairs, Position, Scalar
from pcmcp.config.fields import Field
from pcmcp.config.jsonc import parse_jsonc, parse_jsonc_at
from pcmcp.config.launch import LAUNCH_KEYS, read_launch
from pcmcp.config.load import mistakes_in
from pcmcp.config.policy import POLICY_KEYS, SWITCH_KEYS, is_switched_on, read_policy
from pcmcp.config.variables import Variables
from pcmcp_hosts.documents import Document, Keys, plain
from pcmcp_hosts.entries import INPUT, Entry, is_gateway, is_pcmcp, launch_of, texts_in
from pcmcp_hosts.hosts import Place

ITSELF = "it is PCMCP itself"
SWITCHED_OFF = "it is switched off"

_SECTIONS = (("mcpServers",), ("servers",), ("mcp", "servers"), ("mcp.servers",), ("context_servers",))
_HOSTS_OWN_KEYS = ("headersHelper", "sandboxEnabled")
_HOSTS_OWN_TYPES = ("ws", "websocket", "sdk")
_HOSTS_OWN_VARIABLES = ("${command:", "${config:", "${workspaceFolder:", "${CLAUDE_PLUGIN_ROOT")


@dataclass(frozen=True)
class ServerList:
    place: Place
    document: Document

    @cached_property
    def keys(self) -> Keys:
        """Where the servers are, or would go."""
        own = (self.place.host.section,)
        sections = [(*self.place.within, *section) for section in (own, *_SECTIONS)]
        with mistakes_in(self.place.path):
            if self.document.outline(()) is None and not isinstance(parse_jsonc(self.document.text), Pairs):
                raise Mistake(Position(1, 1), 'the file must be one JSON object, such as {"mcpServers": {}}.')
            return next((keys for keys in sections if self.document.member(keys)), sections[0])

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {name: plain(field.node) for name, field in self._fields.items() if isinstance(field.node, Pairs)}

    @property
    def names(self) -> list[str]:
        return list(self._fields)

    @property
    def gateways(self) -> list[str]:
        return [name for name in self.entries if is_gateway(self.launch(name))]

    @cached_property
    def inputs(self) -> dict[str, Entry]:
        """What VS Code asks the person for, by id."""
        field = self._field((*self.keys[:-1], "inputs"))
        declared = plain(field.node) if field else None
        listed = declared if isinstance(declared, list) else []
        return {str(each.get("id")): each for each in listed if isinstance(each, dict)}

    @property
    def local_places(self) -> list[Place]:
        """Claude Code's lists for single projects, which it keeps in the user's file."""
        place, document = self.place, self.document
        projects = document.outline(("projects",)) if place.caller == "claude-code" and not place.workspace else None
        return [
            Place(place.caller, place.file, str(Path(member.key)), ("projects", member.key))
            for member in (projects.members if projects else ())
            if any(word in document.text[member.value_start : member.end] for word in ('"command"', '"url"'))
        ]

    def launch(self, name: str) -> Entry:
        """Empty for an entry that is malformed."""
        try:
            self._check(name)
        except Mistake:
            return {}
        return launch_of(self.entries[name])

    def obstacle(self, name: str) -> str | None:
        """Why an entry must stay with the host. A malformed one raises."""
        with mistakes_in(self.place.path):
            if not is_switched_on(self._fields[name].entries(only=SWITCH_KEYS)):
                return SWITCHED_OFF
            entry = self.entries.get(name, {})
            if feature := self._hosts_own_feature(entry):
                return f"only {self.place.host.title} understands its {feature}"
            self._check(name)
        is_own_front = name == "pcmcp" and "url" in entry
        return ITSELF if is_own_front or is_pcmcp(launch_of(entry)) else None

    def _hosts_own_feature(self, entry: Entry) -> str | None:
        text = " ".join(texts_in([entry.get(key) for key in LAUNCH_KEYS]))
        computed = (name for name in INPUT.findall(text) if self.inputs.get(name, {}).get("type") == "command")
        features = (
            *(f"`{key}`" for key in _HOSTS_OWN_KEYS if entry.get(key)),
            *(f"type, {kind}" for kind in _HOSTS_OWN_TYPES if entry.get("type") == kind),
            *(f"{variable}...}}" for variable in _HOSTS_OWN_VARIABLES if variable in text),
            *(f"input {name}" for name in computed),
        )
        return features[0] if features else None

    def _check(self, name: str) -> None:
        field = self._fields[name]
        settings = field.entries(only={*LAUNCH_KEYS, *POLICY_KEYS} - {"envFile"})
        read_launch(field, settings, Variables({}, None, Path()))
        read_policy(settings)

    @cached_property
    def _fields(self) -> dict[str, Field]:
        section = self._field(self.keys)
        with mistakes_in(self.place.path):
            fields = section.entries() if section else {}
        # Strict JSON has no comments, so people write them as entries.
        return {
            name: field
            for name, field in fields.items()
            if not (isinstance(field.node, Scalar) and name.startswith(("//", "#", "_", "$")))
        }

    def _field(self, keys: Keys) -> Field | None:
        with mistakes_in(self.place.path):
            member = self.document.member(keys)
            return member and Field(parse_jsonc_at(self.document.text, member.value_start), keys[-1])
