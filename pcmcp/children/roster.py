"""The children of one gateway. It keeps them in step with the config, and is their way to everything else."""

import asyncio
import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import msgspec

from pcmcp import limits
from pcmcp.catalog.entries import by_name
from pcmcp.catalog.pins import Pins, pinned
from pcmcp.children.child import Child, Listing
from pcmcp.children.dialing import SILENT
from pcmcp.children.memory import Memory, bring_forward, change_pins, pins_of, recall, remember
from pcmcp.children.notices import Notices
from pcmcp.children.oauth.bearer import Bearer
from pcmcp.children.per_caller import PerCallerChild
from pcmcp.children.supervised import SupervisedChild
from pcmcp.config.model import Command, Launch, Remote, Server, Unresolved
from pcmcp.errors import PcmcpError, Refusal
from pcmcp.store import Db
from pcmcp.tasks import Tasks
from pcmcp.vault.audit.chain import GATEWAY
from pcmcp.vault.scrub import PLACEHOLDER
from pcmcp.vault.vault import Vault
from pcmcp.wire import eras
from pcmcp.wire.eras import Era
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester
from pcmcp.wire.valve import Valve

# A child that was silent last time is tried again, but gets only a moment to make the first list.
_SECOND_CHANCE_SECONDS = 2.0


class Roster:
    def __init__(self, vault: Vault, lineage: str, config_options: Sequence[str]) -> None:
        self.children: dict[str, Child] = {}
        """In order of precedence."""
        self.pins: dict[str, Pins] = {}
        self.version = 0
        """Rises with every change to what the children offer, or to whom."""
        self.notices = Notices(lambda: self.children)
        self.home = vault.home
        self.valve = Valve()
        self.owner: Requester | None = None
        self.log_level: str | None = None
        self.lineage = lineage
        self._vault = vault
        self._config_options = config_options
        self._fingerprint = vault.keys.signer("launches")  # keyed, since a launch may hold a password
        self._first_lists: dict[Child, asyncio.Task[None]] = {}
        self._work = Tasks()
        self._closing = Tasks()

    async def arrange(self, servers: Mapping[str, Server], inline: Iterable[Child]) -> None:
        """Make these the children. One whose launch is unchanged keeps running."""
        kept = {
            origin: child
            for origin, server in servers.items()
            if isinstance(child := self.children.get(origin), SupervisedChild)
            and (child.launch, child.policy.per_caller) == (server.launch, server.policy.per_caller)
        }
        fresh = [await self._recalled(origin, server) for origin, server in servers.items() if origin not in kept]
        for origin, child in kept.items():
            child.policy = servers[origin].policy
        self._install([*kept.values(), *fresh, *inline])

    async def relaunch_users_of(self, secrets: set[str], logins: set[str]) -> None:
        for origin, child in list(self.children.items()):
            if isinstance(child, SupervisedChild) and (origin in logins or secrets & _secrets_in(child.launch)):
                successor = await self._recalled(origin, Server(child.launch, child.policy))
                self._install((self.children | {origin: successor}).values())

    async def recall_idle(self) -> None:
        """Take in what other gateways have since learnt of the children that this one is not running."""
        for origin, child in list(self.children.items()):
            if isinstance(child, SupervisedChild) and not isinstance(child.launch, Unresolved):
                memory = await self._vault.store.read(partial(recall, origin=origin, launch=self._key(child.launch)))
                if child.state in ("idle", "failed") and any(memory) and memory != (child.listing, child.problem):
                    child.listing, child.problem = memory
                    self.version += 1

    async def reload_pins(self) -> None:
        origins = [origin for origin, child in self.children.items() if isinstance(child, SupervisedChild)]
        pins = await self._vault.store.read(lambda db: {origin: pins_of(db, origin) for origin in origins})
        if changed := [origin for origin in origins if pins[origin] != self.pins.get(origin)]:
            self.pins |= {origin: pins[origin] for origin in changed}
            self.version += 1
            self.notices.announce(eras.LIST_CHANGES["toolsListChanged"])

    async def discover(self, children: Iterable[Child], era: Era, seconds: float | None = None) -> None:
        """Wait for those that have never been listed. Each is waited for once, so a silent one delays little."""
        if waits := self.first_lists(children, era):
            await asyncio.wait(waits, timeout=seconds)

    def first_lists(self, children: Iterable[Child], era: Era) -> list[asyncio.Task[None]]:
        """Start those that have never been listed, and return the waits for them that are not over."""
        unknown = [child for child in children if child.is_unlisted]
        for child in unknown:
            if child not in self._first_lists:
                self._first_lists[child] = self._work.spawn(self._await_first_list(child, era))
        return [wait for child in unknown if not (wait := self._first_lists[child]).done()]

    async def aclose(self) -> None:
        await self._work.close()
        for child in self.children.values():
            self._closing.spawn(child.close())
        await self._closing.wait()

    # What a child may use

    async def unseal(self, origin: str, launch: Command | Remote) -> Command | Remote:
        names, unsealed = sorted(_secrets_in(launch)), self._vault.unsealed
        for name in names:
            if name not in unsealed.values:
                command = self.home.command("secret", "set", name)
                raise PcmcpError(f"its secret {name} is not in the vault; set it with: {command}")
        if not names:
            return launch
        await self._vault.store.write(
            lambda db: self._vault.chain.append(
                db, "unsealing", GATEWAY, purpose="launch", origin=origin, secrets=names
            )
        )
        return msgspec.convert(unsealed.filled(msgspec.structs.asdict(launch)), type(launch))

    def status_command(self, *options: str) -> str:
        return self.home.command("status", *self._config_options, *options)

    def bearer(self, origin: str, url: str) -> Bearer:
        return Bearer(self._vault, origin, url, self._config_options)

    def scrub_json(self, data: bytes) -> bytes:
        return self._vault.unsealed.scrubber.raw(data)

    def scrub_text(self, text: str) -> str:
        return self._vault.unsealed.scrubber.text(text)

    async def listed(self, child: Child, before: Listing | None, announced: str | None = None) -> None:
        assert isinstance(child, SupervisedChild)
        listing, origin, key = child.listing, child.origin, self._key(child.launch)
        if listing is None or self.children.get(origin) is not child:
            return

        def pin(pins: Pins) -> Pins:
            return pinned(pins, by_name(listing.tools), listing.instructions, complete="tools" not in listing.problems)

        def save(db: Db) -> Pins:
            if recall(db, origin, key) != Memory(listing):
                remember(db, origin, key, Memory(listing))
            bring_forward(db, origin, key)
            return change_pins(db, origin, pin)

        self.version += 1  # now as well, so that a change is quarantined even if the write fails
        self.pins[origin] = await self._vault.store.write(save, durable=False)
        self.version += 1
        self.notices.relisted(child, before or Listing(), announced)

    async def failed(self, child: Child) -> None:
        assert isinstance(child, SupervisedChild)
        self._remember_failure(child, child.problem)

    def notified(self, child: Child, method: str, params: Json, last_user: Requester | None) -> None:
        self.notices.relay(child, method, params, last_user)

    async def _recalled(self, origin: str, server: Server) -> SupervisedChild:
        kind = PerCallerChild if server.policy.per_caller else SupervisedChild
        child, key = kind(origin, server, self), self._key(server.launch)
        memory, self.pins[origin] = await self._vault.store.read(
            lambda db: (recall(db, origin, key), pins_of(db, origin))
        )
        child.listing, child.problem = memory
        if child.listing:
            self._vault.store.defer(lambda db: bring_forward(db, origin, key))
        if isinstance(server.launch, Unresolved):
            child.problem = server.launch.problem.rstrip(".")
        return child

    def _install(self, children: Iterable[Child]) -> None:
        before, self.children = self.children, {c.origin: c for c in sorted(children, key=lambda c: c.rank)}
        self.version += 1
        for origin, child in before.items():
            if (successor := self.children.get(origin)) is not child:
                self._first_lists.pop(child, None)
                self._closing.spawn(self._hand_over(child, successor))
        for method in eras.LIST_CHANGES.values():
            self.notices.announce(method)

    async def _hand_over(self, child: Child, successor: Child | None) -> None:
        await child.close()
        if isinstance(child, SupervisedChild) and isinstance(successor, SupervisedChild) and child.watched:
            successor.watched |= child.watched
            self._work.spawn(_start(successor, child.last_era))

    async def _await_first_list(self, child: Child, era: Era) -> None:
        patience = _SECOND_CHANCE_SECONDS if child.was_silent else limits.FIRST_LIST_SECONDS
        _, late = await asyncio.wait([self._work.spawn(_start(child, era))], timeout=patience)
        if late and isinstance(child, SupervisedChild):
            self._remember_failure(child, child.problem if child.was_silent else f"{SILENT} in {patience:g} s")

    def _remember_failure(self, child: SupervisedChild, problem: str | None) -> None:
        key, memory = self._key(child.launch), Memory(child.listing, problem)
        child.problem = problem
        self._vault.store.defer(lambda db: remember(db, child.origin, key, memory))

    def _key(self, launch: Launch) -> str:
        return self._fingerprint(msgspec.json.encode(launch)).hex()


async def _start(child: Child, era: Era) -> None:
    with contextlib.suppress(Refusal):  # the child keeps the reason
        await child.start(era)


def _secrets_in(launch: Launch) -> set[str]:
    return set() if isinstance(launch, Unresolved) else set(PLACEHOLDER.findall(msgspec.json.encode(launch).decode()))
