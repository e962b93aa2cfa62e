"""A sealed copy of each lane's head, outside the database. Without it, a chain could lose its tail unnoticed."""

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
from pcmcp.vault.audit.chain import GATEWAY, Chain, Link, Links, heads, start_of
from pcmcp.vault.audit.pruning import lane_starts

log = logging.getLogger(__name__)

LAG_SECONDS = 1.0


class Anchor:
    def __init__(self, path: Path, sign: Callable[[bytes], bytes]) -> None:
        self.path = path
        self._sign = sign

    def begin(self) -> None:
        """Anchor a new store, unless an earlier one left evidence that it had records."""
        try:
            if not shows_records(self.path):
                write_private(self.path, self._sealed({}))
        except OSError as error:
            raise PcmcpError(f"Cannot write {self.path}: {error.strerror}.") from error

    def reset(self, links: Links) -> None:
        """For a store that has just been filled from another."""
        write_private(self.path, self._sealed(links))

    def draft(self, links: Links) -> Path:
        """The slow half of a move, which needs no lock."""
        draft = self.path.with_name(f".{self.path.name}.{secrets.token_hex(4)}")
        write_private(draft, self._sealed(links))
        return draft

    def publish(self, db: Db, draft: Path, links: Links) -> None:
        """Under the store's lock, so that a slow process cannot undo the move of a faster one."""
        current = self.read()
        if isinstance(current, str) or _length(current) < _length(links) or anchor_fault(db, current):
            draft.replace(self.path)

    def read(self) -> Links | str:
        """The anchored links, or what is wrong with the file."""
        try:
            text, _, seal = self.path.read_bytes().rstrip().rpartition(b" ")
        except OSError:
            return "the anchor file is missing, so the newest records may have been cut off"
        if not hmac.compare_digest(seal, self._sign(text).hex().encode()):
            return "the anchor file was altered, or belongs to a store that has been replaced"
        words = text.decode().split(" ")
        links = [Link(int(number), bytes.fromhex(mac)) for number, mac in zip(words[::2], words[1::2], strict=True)]
        return {link.lane: link for link in links if link.mac}

    def _sealed(self, links: Links) -> bytes:
        text = " ".join(f"{link.id} {link.mac.hex()}" for link in links.values() or [start_of(0)]).encode()
        return b"%b %b\n" % (text, self._sign(text).hex().encode())


def shows_records(anchor: Path) -> bool:
    """Whether the store that it anchors had any. This needs no key."""
    try:
        return not anchor.read_bytes().startswith(b"0 ")
    except OSError:
        return False


def anchor_fault(db: Db, anchored: Links | str) -> str | None:
    if isinstance(anchored, str):
        return anchored
    for lane, link in anchored.items():
        mac = db.execute("SELECT mac FROM audit WHERE id = ?", (link.id,)).get
        if mac != link.mac and not (mac is None and link.id <= lane_starts(db).get(lane, start_of(lane)).id):
            return f"the trail once reached record {link.id}, and that record has been cut off or replaced"
    return None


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
            links = await self._store.write(self._synced_heads)
            draft = await asyncio.to_thread(self._anchor.draft, links)
            try:
                await self._store.write(lambda db: self._anchor.publish(db, draft, links), durable=False)
            finally:
                draft.unlink(missing_ok=True)
        except (PcmcpError, OSError) as error:
            log.warning("The audit anchor was not moved: %s", error)
            self._due = None

    def _synced_heads(self, db: Db) -> Links:
        # Moving the anchor would wipe out the evidence, so the chain takes it over.
        if fault := anchor_fault(db, self._anchor.read()):
            self._chain.append(db, "tampering", GATEWAY, fault=fault)
        self._due = None
        if not db.is_shared:  # there, what a transaction can see is on disk already
            set_setting(db, "anchored", secrets.token_bytes(8))  # a commit that changes nothing syncs nothing
        return heads(db)


def _length(links: Links) -> int:
    return sum(link.id - start_of(lane).id for lane, link in links.items())
