"""The two things that talking to a provider needs of the vault."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec

from pcmcp.errors import PcmcpError
from pcmcp.vault.audit.chain import GATEWAY
from pcmcp.vault.scrub import PLACEHOLDER
from pcmcp.vault.vault import Vault


class Secrecy(NamedTuple):
    fill: Callable[[str], Awaitable[str]]
    """Fills the `${secret:NAME}` of a key, header or URL from the config. It never sees a message."""
    scrub: Callable[[Any], Any]
    """Takes the secrets out of decoded JSON."""
    scrub_encoded: Callable[[bytes], bytes] | None = None
    """A short cut: as bytes, a clean conversation takes one search instead of one for each of its strings."""

    def encode(self, value: Any) -> bytes:
        """As JSON without secrets."""
        if self.scrub_encoded:
            return self.scrub_encoded(msgspec.json.encode(value))
        return msgspec.json.encode(self.scrub(value))


class VaultSecrecy:
    """For a command that has a vault of its own."""

    def __init__(self, vault: Vault) -> None:
        self.pair = Secrecy(
            self._fill,
            lambda value: vault.unsealed.scrubber.value(value),
            lambda data: vault.unsealed.scrubber.raw(data),
        )
        self._vault = vault
        self._revision: int | None = None
        self._recorded: set[str] = set()

    async def catch_up(self) -> None:
        """So that a secret which another process has set is scrubbed from the next request."""
        revision = (await self._vault.store.revisions()).get("secrets", 0)
        if revision != self._revision:
            await self._vault.unseal()
            self._revision, self._recorded = revision, set()

    async def _fill(self, text: str) -> str:
        vault, names = self._vault, set(PLACEHOLDER.findall(text))
        if missing := sorted(names - vault.unsealed.values.keys()):
            command = vault.home.command("secret", "set", missing[0])
            raise PcmcpError(f"The secret {missing[0]} is not in the vault. Run: {command}")
        filled: str = vault.unsealed.filled(text)
        if new := sorted(names - self._recorded):
            await vault.store.write(
                lambda db: vault.chain.append(db, "unsealing", GATEWAY, purpose="model provider", secrets=new),
                durable=False,
            )
            self._recorded.update(new)
        return filled
