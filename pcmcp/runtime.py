"""Assembles one gateway, and keeps it in step with its config and with the other processes on its home."""

import asyncio
import contextlib
import hashlib
import logging
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import structs

from pcmcp import locker
from pcmcp.builtin import Builtins, Context, borrowed_by
from pcmcp.children.descriptor import ChildDescriptor
from pcmcp.children.environment import LINEAGE
from pcmcp.children.inline import InlineChild
from pcmcp.children.roster import Roster
from pcmcp.children.worker import Worker
from pcmcp.config.edits import HeldEdit, review
from pcmcp.config.load import RESERVED_NAMES
from pcmcp.config.model import Allow, CatalogMode, Config, Policy
from pcmcp.config_file import ConfigFile
from pcmcp.directory import Directory
from pcmcp.dispatch import Dispatcher
from pcmcp.errors import PcmcpError
from pcmcp.foresight import Foresight
from pcmcp.gate import kill_switch
from pcmcp.gate.asking import Asker
from pcmcp.gate.desk import Desk
from pcmcp.gate.gate import Gate
from pcmcp.heap import return_free_memory
from pcmcp.home import Home
from pcmcp.presence import ROLL_CALL, Presence, Report, running_gateways
from pcmcp.presentation import Presentation
from pcmcp.resolving import Resolver
from pcmcp.results.cache import ResultCache
from pcmcp.service import GatewayService
from pcmcp.tasks import Tasks
from pcmcp.vault.audit.chain import GATEWAY
from pcmcp.vault.vault import Vault

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Options:
    config: Path | None = None
    home: Path | None = None
    workspace: Path | None = None
    unattended: bool = False
    children: Sequence[ChildDescriptor] = ()
    catalog: CatalogMode | None = None
    """Over the config's."""
    pages: bool = False
    """Whether `page_size` applies. It is for a model's context, so a command or a program gets whole results."""
    needed: str | None = None
    """A built-in to serve beside the configured ones, even if the config switches it off."""
    only: str | None = None
    """A built-in to serve without the others, but for the tools that it borrows."""
    with_servers: bool = False
    """Whether that built-in also fronts the configured servers."""
    allow: Allow | None = None
    """That built-in's `allow`, over the config's."""


class Runtime:
    def __init__(self, vault: Vault, file: ConfigFile, options: Options) -> None:
        self.vault = vault
        self.roster = Roster(vault, _lineage(file.path, options.only), _config_options(options))
        self.directory = Directory(self.roster, vault)
        self.gate = Gate(vault, unattended=options.unattended)
        self._asker = Asker(vault, self.gate.approvals)
        resolver = Resolver(self.directory, self.gate.approvals, vault.store, vault.home)
        self._presentation = Presentation(self.directory.catalog)
        cache = ResultCache(lambda: (self._applied, self._revisions.get("secrets")))
        self.builtins = Builtins(self._context_for, self.roster)
        self._desk = partial(Desk, vault, self.gate, self._asker)
        self._foresight = Foresight(resolver, self.gate, self._asker, self._desk)
        self.dispatcher = Dispatcher(
            resolver, self.gate, self._asker, cache, self._presentation, self.catch_up, self.builtins.witness
        )
        self.service = GatewayService(self.roster, self.directory, self.dispatcher, self._presentation, self.catch_up)
        self.config_path = file.path
        self._handles = ""
        self._file = file
        self._options = options
        self._embedded = [InlineChild.described_by(descriptor, self.roster) for descriptor in options.children]
        self._presence = Presence(vault.store)
        self._config = self._wanted()
        self._applied = 0  # how many configs
        self._held: list[HeldEdit] = []
        self._revisions: dict[str, int] = {}
        self._updating = asyncio.Lock()
        self._work = Tasks()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, options: Options) -> AsyncIterator["Runtime"]:
        home = Home.open(options.home, options.config)
        file = ConfigFile(options.config or home.config, required=bool(options.config), workspace=options.workspace)
        async with Vault.open(home) as vault, contextlib.aclosing(cls(vault, file, options)) as runtime:
            await runtime._start()
            yield runtime

    async def catch_up(self) -> None:
        """Apply what has changed elsewhere. Every request begins here, so a change holds from the next one."""
        if self._updating.locked() or self._file.has_changed or await self.vault.store.revisions() != self._revisions:
            # Not the request's own task: cancelling a request must not leave an edit half applied.
            failure = await asyncio.shield(self._work.spawn(self._try_update()))
            if failure:
                raise PcmcpError(failure)

    async def announce_handles(self, owner: str) -> None:
        """Before any is given out, or another replica would not know to pass its answer back here."""
        self._handles = owner
        with contextlib.suppress(PcmcpError):  # the next report tries again
            await self._report()

    async def aclose(self) -> None:
        await self._work.close()
        await self._asker.aclose()
        await self.builtins.aclose()
        await self.roster.aclose()
        self._presence.leave()

    async def _start(self) -> None:
        _check_origins([child.origin for child in self._embedded], self._config)
        self._revisions = await self.vault.store.revisions()
        self.gate.kill_switch.is_on_in_store = kill_switch.is_on_in(self._revisions)
        await self.vault.unseal()
        await self._apply(self._config)  # at start-up, the config is the operator's word
        self._work.spawn(self._watch_kill_switch())
        self._work.spawn(self._watch_changes())

    async def _watch_kill_switch(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self.gate.kill_switch.enforce()

    async def _watch_changes(self) -> None:
        while True:
            with contextlib.suppress(PcmcpError):  # the next call meets the same fault, and reports it
                await self.catch_up()
                await self._report()
            await asyncio.sleep(POLL_SECONDS)
            return_free_memory()

    async def _try_update(self) -> str | None:
        async with self._updating:
            try:
                await self._update()
            except PcmcpError as error:
                self._revisions = {}  # so that all of it is tried again
                return str(error)
        return None

    async def _update(self) -> None:
        revisions = await self.vault.store.revisions()
        self.gate.kill_switch.is_on_in_store = kill_switch.is_on_in(revisions)
        changed = {
            topic
            for topic in ("secrets", "pins", "trust", locker.TOPIC)
            if not self._revisions or revisions.get(topic) != self._revisions.get(topic)
        }
        if "secrets" in changed:
            before = self.vault.unsealed
            await self.vault.unseal()
            await self.roster.relaunch_users_of(*self.vault.unsealed.changes_since(before))
        if "pins" in changed:
            await self.roster.reload_pins()
        if locker.TOPIC in changed and await self.builtins.reload():
            await self._arrange(self._config)
        if edited := self._file.has_changed:
            await self._file.reload()
            if self._file.problem:
                log.error("%s The last good config stays in force.", self._file.problem)
        if edited or "trust" in changed:
            await self._review(await self._presence.take_trusted() if "trust" in changed else set())
        self._revisions = revisions

    async def _review(self, trusted: set[str]) -> None:
        before, known = self._config, self._held
        self._config, self._held = review(before, self._wanted(), trusted)
        await self._apply(self._config)
        await self._report()
        held = [edit.subject for edit in self._held if edit not in known]
        for subject in held:
            log.warning(
                "An edit to %s is held. To review and apply it, run: %s", subject, self.vault.home.command("trust")
            )
        if held or self._config != before:
            self.vault.store.defer(
                lambda db: self.vault.chain.append(db, "config", GATEWAY, applied=self._config != before, held=held)
            )

    async def _apply(self, config: Config) -> None:
        self._applied += 1
        self._presentation.config = config
        await self._arrange(config)
        await self.gate.configure(config, [self._file.path])

    async def _arrange(self, config: Config) -> None:
        await self.roster.arrange(config.servers, [*await self.builtins.children(config.builtins), *self._embedded])

    def _context_for(self, origin: str) -> Context:
        return Context(
            desk=self._desk,
            catalog=self.directory.listed,
            catalog_with=self.directory.listed_with,
            invoke=self.dispatcher.call_nested,
            foresee=self._foresight.check,
            presentation=self._presentation,
            locker=locker.Locker(self.vault, origin),
            worker=partial(Worker, origin, self.roster),
            catch_up=self.catch_up,
            cache=self.vault.home.cache,
            config_path=self._file.path,
            llm=self._file.llm,
            gateway=self._presence.id,
            gateways=partial(self.vault.store.read, running_gateways),
        )

    async def _report(self) -> None:
        running = tuple(origin for origin, child in self.roster.children.items() if child.state == "running")
        scrub = self.roster.scrub_text
        held = tuple(structs.replace(edit, changes=tuple(map(scrub, edit.changes))) for edit in self._held)
        file, roll_call = self._file, self._revisions.get(ROLL_CALL, 0)
        activity = self.builtins.activity()
        report = Report(os.getpid(), str(file.path), file.problem, held, running, roll_call, activity, self._handles)
        await self._presence.report(report)

    def _wanted(self) -> Config:
        config, options = self._file.config, self._options
        # A gateway above this one must see each tool to judge it, and has its own search.
        catalog = options.catalog or ("full" if config.catalog == "auto" and LINEAGE in os.environ else config.catalog)
        config = structs.replace(config, catalog=catalog, page_size=config.page_size if options.pages else None)
        if options.needed:
            config = structs.replace(config, builtins={options.needed: Policy(), **config.builtins})
        if options.only is None:
            return config
        policy = config.builtins.get(options.only, Policy())
        builtins = {options.only: structs.replace(policy, allow=options.allow or policy.allow)}
        builtins |= borrowed_by(options.only, config.builtins)
        return structs.replace(config, servers=config.servers if options.with_servers else {}, builtins=builtins)


def _config_options(options: Options) -> list[str]:
    """What a command needs to read the same config, from any folder."""
    paths = {"--config": options.config, "--workspace": options.workspace}
    return [word for option, path in paths.items() if path for word in (option, str(path.expanduser().absolute()))]


def _lineage(config: Path, only: str | None) -> str:
    """A host's file that lists PCMCP itself would otherwise start gateways without end."""
    ancestors = os.environ.get(LINEAGE, "").split()
    own = hashlib.sha256(os.fsencode(f"{config.resolve()} {only}")).hexdigest()[:16]
    if own in ancestors:
        raise PcmcpError(
            f"{config} lists a gateway that serves this same file. Remove that entry, or give it another --config."
        )
    return " ".join([*ancestors, own])


def _check_origins(origins: list[str], config: Config) -> None:
    for origin in origins:
        if (
            origin in (*RESERVED_NAMES, *config.servers)
            or origins.count(origin) > 1
            or ":" in origin
            or not origin.strip()
        ):
            raise PcmcpError(f"A child cannot be named {origin!r}: the name is taken, blank or holds a colon.")
