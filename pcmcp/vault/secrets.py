"""Secrets at rest, and the calls that each may be filled into."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from pcmcp.errors import PcmcpError
from pcmcp.store import Db, touch
from pcmcp.text import moment
from pcmcp.vault.audit.chain import OPERATOR, Chain
from pcmcp.vault.keys import Keys
from pcmcp.vault.logins import Login
from pcmcp.vault.scope import argument_matches
from pcmcp.vault.scrub import MIN_SECRET_LENGTH, PLACEHOLDER, Scrubber, placeholder

MAX_SECRET_LENGTH = 64 * 1024
_KEPT_VERSIONS = 5  # older values may still be live, so they are still scrubbed
_PREVIEWED_LENGTH = 24
_OWN_KEY = "PCMCP_KEY"


class Binding(msgspec.Struct, frozen=True):
    """Lets a secret be filled into one argument of some tools, when the other arguments say the right destination."""

    tool: str
    argument: str
    when: dict[str, str] = {}

    def __str__(self) -> str:
        conditions = " and ".join(f"{name} is {glob}" for name, glob in self.when.items())
        return f"{self.argument} of {self.tool}" + (f" when {conditions}" if conditions else "")

    def admits(self, tool: str, argument: str, arguments: dict[str, Any]) -> bool:
        return (
            fnmatchcase(tool, self.tool)
            and argument == self.argument
            and all(argument_matches(arguments, name, glob) for name, glob in self.when.items())
        )


@dataclass(frozen=True)
class Unsealed:
    """Every secret, in the memory of a gateway, which must know them to keep them out of everything else."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    scrubber: Scrubber = field(default_factory=lambda: Scrubber(()))
    logins: dict[tuple[str, str], Login] = field(default_factory=dict)
    """By origin and URL."""
    sessions: frozenset[tuple[str, str]] = frozenset()
    """Each login's origin and session, as they were when `values` was read."""

    def changes_since(self, before: "Unsealed") -> tuple[set[str], set[str]]:
        """The secrets that differ, and the origins at which the person has logged in or out."""
        secrets = {name for name, _ in before.values.items() ^ self.values.items()}
        return secrets, {origin for origin, _ in before.sessions ^ self.sessions}

    def filled(self, value: Any) -> Any:
        if isinstance(value, str):
            return PLACEHOLDER.sub(lambda found: self.values[found[1]], value)
        if isinstance(value, dict):
            return {key: self.filled(item) for key, item in value.items()}
        return [self.filled(item) for item in value] if isinstance(value, list | tuple) else value


class Secrets:
    def __init__(self, keys: Keys, chain: Chain) -> None:
        self._keys = keys
        self._chain = chain

    def put(self, db: Db, name: str, value: str, *, replace: bool) -> int:
        """Store a new version, and return its number."""
        _check(name, value)
        version = self.version(db, name) + 1
        if version > 1 and not replace:
            raise PcmcpError(f"The secret {name} has just been set by another command. Run this again to replace it.")
        preview = f"…{value[-4:]}" if len(value) >= _PREVIEWED_LENGTH and value[-4:].isalnum() else "…"
        sealed = self._keys.seal_secret(db, value)
        db.execute("INSERT INTO secrets VALUES (?, ?, ?, ?, ?)", (name, version, sealed, preview, time.time()))
        db.execute("DELETE FROM secrets WHERE name = ? AND version <= ?", (name, version - _KEPT_VERSIONS))
        self._changed(db, name, "set", version=version)
        return version

    def bind(self, db: Db, name: str, binding: Binding) -> None:
        terms = msgspec.json.encode(binding).decode()
        db.execute("INSERT INTO bindings VALUES (?, ?) ON CONFLICT DO NOTHING", (name, terms))
        self._changed(db, name, "bound", binding=binding)

    def unbind(self, db: Db, name: str) -> None:
        self._require(db, name)
        db.execute("DELETE FROM bindings WHERE secret = ?", (name,))
        self._changed(db, name, "unbound")

    def drop_binding(self, db: Db, name: str, binding: Binding) -> None:
        db.execute("DELETE FROM bindings WHERE secret = ? AND terms = ?", (name, msgspec.json.encode(binding).decode()))
        self._changed(db, name, "unbound", binding=binding)

    def delete(self, db: Db, name: str) -> None:
        self._require(db, name)
        db.execute("DELETE FROM secrets WHERE name = ?", (name,))
        db.execute("DELETE FROM bindings WHERE secret = ?", (name,))
        self._changed(db, name, "deleted")

    def version(self, db: Db, name: str) -> int:
        return int(db.execute("SELECT max(version) FROM secrets WHERE name = ?", (name,)).get or 0)

    def listing(self, db: Db) -> list[dict[str, Any]]:
        bindings = _bindings(db)
        latest = db.execute(
            "SELECT name, version, preview, created FROM secrets AS secret "
            "WHERE version = (SELECT max(version) FROM secrets WHERE name = secret.name) ORDER BY name"
        )
        return [
            {
                "name": name,
                "version": version,
                "preview": preview,
                "updated": moment(created),
                "bindings": msgspec.to_builtins(bindings.get(name, [])),
            }
            for name, version, preview, created in latest
        ]

    def unseal_all(self, db: Db, logins: Sequence[Login] = ()) -> Unsealed:
        rows = list(db.execute("SELECT name, sealed FROM secrets ORDER BY name, version"))
        versions = [(name, self._keys.unseal_secret(db, name, sealed)) for name, sealed in rows]
        # A search of a folder above the home names no protected path, yet could bring back the key file.
        own = [(_OWN_KEY, key) for key in self._keys.masters]
        tokens = [(login.secret_name, value) for login in logins for value in login.concealed]
        return Unsealed(
            dict(versions),
            _bindings(db),
            Scrubber([*versions, *own, *tokens]),
            {(login.origin, login.url): login for login in logins},
            frozenset((login.origin, login.session) for login in logins),
        )

    def _require(self, db: Db, name: str) -> None:
        if not self.version(db, name):
            raise PcmcpError(f"There is no secret named {name}. `pcmcp secret list` shows their names.")

    def _changed(self, db: Db, name: str, action: str, **detail: Any) -> None:
        touch(db, "secrets")
        self._chain.append(db, "secret", OPERATOR, action=action, secrets=[name], **detail)


def _bindings(db: Db) -> dict[str, list[Binding]]:
    found: dict[str, list[Binding]] = {}
    for name, terms in db.execute("SELECT secret, terms FROM bindings"):
        found.setdefault(name, []).append(msgspec.json.decode(terms, type=Binding))
    return found


def _check(name: str, value: str) -> None:
    if len(name) > 128 or not PLACEHOLDER.fullmatch(placeholder(name)):
        raise PcmcpError("A secret's name is up to 128 letters, digits, `_`, `.` and `-`.")
    if len(value.strip()) < MIN_SECRET_LENGTH:
        raise PcmcpError(
            f"A secret needs at least {MIN_SECRET_LENGTH} characters. A shorter one would match ordinary text, "
            "so it could not be kept out of results."
        )
    if len(value) > MAX_SECRET_LENGTH:
        raise PcmcpError(f"A secret can have at most {MAX_SECRET_LENGTH:,} characters.")
    if re.search("[\0\ud800-\udfff]", value):
        raise PcmcpError("A secret must be text. Encode binary data as base64 first.")
    if value in placeholder(name) or PLACEHOLDER.search(value):
        raise PcmcpError("A secret's value cannot be part of its name, or hold a `${secret:NAME}` placeholder.")
