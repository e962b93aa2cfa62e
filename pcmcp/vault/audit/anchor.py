"""A sealed copy of the chain's head, outside the database. Without it, a chain could lose its tail unnoticed."""

import asyncio
import hmac
import logging
import secrets
from collections.abc import Callable
from pathlib import Path

from pcmcp.errors import PcmcpError
from pcmcp.home import write_private
from pcmcp.store import Db, Store, set_setting
from pcmcp.tasks import Tasks
from pcmcp.vault.audit.chain import GATEWAY, START, Chain, Link, head
from pcmcp.vault.audit.pruning import last_pruned

log = logging.getLogger(__name__)

LAG_SECONDS = 1.0


class Anchor:
    def __init__(self, path: Path, sign: Callable[[bytes], bytes]) -> None:
        self._path = path
        self._sign = sign

    def begin(self) -> None:
        """Anchor a new store, unless an earlier one left evidence that it had records."""
        if not shows_records(self._path):
            write_private(self._path, self._sealed(START))

    def draft(self, link: Link) -> Path:
        """The slow half of a move, which needs no lock."""
        draft = self._path.with_name(f".{self._path.name}.{secrets.token_hex(4)}")
        write_private(draft, self._sealed(link))
        return draft

    def publish(self, db: Db, draft: Path, link: Link) -> None:
        """Under the store's lock, so that a slow process cannot undo the move of a faster one."""
        current = self.read()
        if isinstance(current, str) or current.id < link.id or anchor_fault(db, current):
            draft.replace(self._path)

    def read(self) -> Link | str:
        """The anchored link, or what is wrong with the file."""
        try:
            text, _, seal = self._path.read_bytes().rstrip().rpartition(b" ")
        except OSError:
            return "the anchor file is missing, so the newest records may have been cut off"
        if not hmac.compare_digest(seal, self._sign(text).hex().encode()):
            return "the anchor file was altered, or belongs to a store that has been replaced"
        number, _, mac = text.decode().partition(" ")
        return Link(int(number), bytes.fromhex(mac))

    def _sealed(self, link: Link) -> bytes:
        text = f"{link.id} {link.mac.hex()}".encode()
        return b"%b %b\n" % (text, self._sign(text).hex().encode())


def shows_records(anchor: Path) -> bool:
    """Whether the store that it anchors had any. This needs no key."""
    try:
        return not anchor.read_bytes().startswith(b"0 ")
    except OSError:
        return False


def anchor_fault(db: Db, anchored: Link | str) -> str | None:
    if isinstance(anchored, str):
        return anchored
    mac = db.execute("SELECT mac FROM audit WHERE id = ?", (anchored.id,)).get
    if mac == anchored.mac or (mac is None and anchored.id <= last_pruned(db).id):
        return None
    return f"the trail once reached record {anchored.id}, and that record has been cut off or replaced"


class Anchoring:
    """Moves the anchor up within `LAG_SECONDS` of each record, and when the process ends."""

    def __init__(self, anchor: Anchor, chain: Chain, store: Store) -> None:
        self._anchor = anchor
        self._chain = chain
        self._store = store
        self._due: asyncio.TimerHandle | None = None
        self._work = Tasks()
        chain.on_growth = self._schedule

    async def aclose(self) -> None:
        while self._work:
            await self._work.wait()
        self._chain.on_growth = lambda: None
        if self._due:
            self._due.cancel()
        if self._due or self._store.has_backlog:
            await self._advance()

    def _schedule(self) -> None:
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(
                LAG_SECONDS / 2, lambda: self._work.spawn(self._advance())
            )

    async def _advance(self) -> None:
        try:
            link = await self._store.write(self._synced_head)
            draft = await asyncio.to_thread(self._anchor.draft, link)
            try:
                await self._store.write(lambda db: self._anchor.publish(db, draft, link), durable=False)
            finally:
                draft.unlink(missing_ok=True)
        except (PcmcpError, OSError) as error:
            log.warning("The audit anchor was not moved: %s", error)
            self._due = None

    def _synced_head(self, db: Db) -> Link:
        # Moving the anchor would wipe out the evidence, so the chain takes it over.
        if fault := anchor_fault(db, self._anchor.read()):
            self._chain.append(db, "tampering", GATEWAY, fault=fault)
        self._due = None
        link = head(db)
        set_setting(db, "anchored", link.mac)  # a commit that changes nothing syncs nothing
        return link
