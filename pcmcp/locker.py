"""One built-in's share of the vault: its own sealed records, the toggles, and the secrets that the operator gave it."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from pcmcp.errors import Refusal
from pcmcp.gate import consoles, toggles
from pcmcp.store import Db, touch
from pcmcp.vault.audit.chain import GATEWAY
from pcmcp.vault.scrub import PLACEHOLDER
from pcmcp.vault.vault import Vault

Change = Callable[[bytes | None], bytes | None]
"""From a record's value to its new one. None is no record."""

TOPIC = "builtins"
_LAST_CHARACTER = "\U0010ffff"


class Locker:
    def __init__(self, vault: Vault, origin: str) -> None:
        self._vault = vault
        self._origin = origin
        self._opened: dict[str, tuple[bytes, bytes]] = {}

    @property
    def is_shared(self) -> bool:
        """Whether replicas on other machines use it too."""
        return self._vault.store.is_shared

    async def read(self, prefix: str) -> dict[str, bytes]:
        """By key. A record that has not changed comes back as the same object."""
        rows = await self._rows("key, value", prefix)
        for key, sealed in rows:
            if key not in self._opened or self._opened[key][0] != sealed:
                self._opened[key] = sealed, self._vault.keys.unseal_note(sealed)
        return {key: self._opened[key][1] for key, _ in rows}

    async def keys(self, prefix: str) -> list[str]:
        """In order."""
        return [key for (key,) in await self._rows("key", prefix)]

    async def get(self, key: str) -> bytes | None:
        """One record, of which no copy is kept: for those that are many, or large."""
        return await self._vault.store.read(lambda db: self._value(db, key))

    async def change(self, changes: Mapping[str, Change], *, relist: bool, by: str = "", **event: Any) -> None:
        """All of it or none. `relist` has every gateway ask the built-in for its tools again. `event` is audited."""

        def apply(db: Db) -> None:
            changed = [self._apply(db, key, change) for key, change in changes.items()]
            if relist and any(changed):
                touch(db, TOPIC)
            if event:
                scrubbed = self._vault.unsealed.scrubber.value(event)
                self._vault.chain.append(db, self._origin, by or GATEWAY, **scrubbed)

        await self._vault.store.write(apply, durable=bool(event))

    async def is_loosened(self, toggle: toggles.Toggle) -> bool:
        return bool(await self._vault.store.read(lambda db: toggles.loosened(db, toggle)))

    async def console_ports(self) -> frozenset[int]:
        return await self._vault.store.read(consoles.ports)

    async def unseal(self, settings: Any, purpose: str) -> Any:
        """With its placeholders filled in. Only for what the operator wrote, never for an agent's or a site's text."""
        unsealed, names = self._vault.unsealed, sorted(set(PLACEHOLDER.findall(msgspec.json.encode(settings).decode())))
        if missing := [name for name in names if name not in unsealed.values]:
            command = self._vault.home.command("secret", "set", missing[0])
            raise Refusal(
                "child_unavailable", f"The secret {missing[0]} is not in the vault. The person can run: {command}"
            )
        if names:
            detail = {"purpose": purpose, "origin": self._origin, "secrets": names}
            await self._vault.store.write(
                lambda db: self._vault.chain.append(db, "unsealing", GATEWAY, **detail), durable=False
            )
        return unsealed.filled(settings)

    def command(self, *words: str) -> str:
        """A `pcmcp` command line that reaches this vault."""
        return self._vault.home.command(*words)

    def scrub(self, value: Any) -> Any:
        return self._vault.unsealed.scrubber.value(value)

    def holds_secret(self, value: Any) -> bool:
        return self._vault.unsealed.scrubber.find(value) is not None

    async def _rows(self, columns: str, prefix: str) -> list[tuple[Any, ...]]:
        sql = f"SELECT {columns} FROM builtin_data WHERE origin = ? AND key >= ? AND key < ? ORDER BY key"
        bounds = self._origin, prefix, prefix + _LAST_CHARACTER  # a range, so that the index finds them
        return await self._vault.store.read(lambda db: list(db.execute(sql, bounds)))

    def _value(self, db: Db, key: str) -> bytes | None:
        sealed = db.execute("SELECT value FROM builtin_data WHERE origin = ? AND key = ?", (self._origin, key)).get
        return None if sealed is None else self._vault.keys.unseal_note(sealed)

    def _apply(self, db: Db, key: str, change: Change) -> bool:
        place, before = (self._origin, key), self._value(db, key)
        if (after := change(before)) == before:
            return False
        if after is None:
            db.execute("DELETE FROM builtin_data WHERE origin = ? AND key = ?", place)
            self._opened.pop(key, None)
        else:
            db.execute(
                "INSERT INTO builtin_data VALUES (?, ?, ?) "
                "ON CONFLICT (origin, key) DO UPDATE SET value = excluded.value",
                (*place, self._vault.keys.seal_note(after)),
            )
        return True
