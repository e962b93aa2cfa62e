"""Reviewing held config edits, and what servers have changed about themselves."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pcmcp.catalog.entries import by_name
from pcmcp.catalog.pins import Change, accepted, changes
from pcmcp.children.child import Listing
from pcmcp.children.memory import change_pins, latest_listings, pins_of
from pcmcp.config.edits import HeldEdit
from pcmcp.errors import PcmcpError
from pcmcp.presence import Report, call_the_roll, trust_edit
from pcmcp.store import Db
from pcmcp.text import shown
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.vault import Vault

_HEADINGS = {"added": "is new", "prose": "has new text", "structure": "has changed, and is quarantined"}


class Difference(NamedTuple):
    subject: str
    heading: str
    lines: list[str]


@dataclass(frozen=True)
class Review:
    """Exactly what is shown is what is accepted, even if more changes while the person reads."""

    edits: list[tuple[str, HeldEdit]]
    servers: dict[str, tuple[Listing, list[Change]]]

    def differences(self) -> Iterator[Difference]:
        for edit in dict.fromkeys(edit for _, edit in self.edits):
            yield Difference(edit.subject, f"The config of {edit.subject} was edited", list(edit.changes))
        for origin, (_, found) in self.servers.items():
            for change in found:
                before, after = ([] if it is None else shown(it).split("\n") for it in (change.before, change.after))
                lines = list(difflib.unified_diff(before, after, lineterm=""))[3:]
                yield Difference(origin, f"{origin}:{change.name} {_HEADINGS[change.kind]}", lines)


async def gather(vault: Vault, only: str | None = None) -> Review:
    gateways = await call_the_roll(vault.store)
    return await vault.store.read(lambda db: as_reported(db, gateways, only))


def as_reported(db: Db, gateways: dict[str, Report], only: str | None = None) -> Review:
    servers = {
        origin: (listing, found)
        for origin, listing in latest_listings(db).items()
        if only in (None, origin)
        and (found := list(changes(pins_of(db, origin), by_name(listing.tools), listing.instructions)))
    }
    return Review([(gateway, edit) for gateway, edit in _held_edits(gateways) if only in (None, edit.subject)], servers)


async def accept(vault: Vault, review: Review) -> None:
    def save(db: Db) -> None:
        for gateway, edit in review.edits:
            trust_edit(db, gateway, edit)
            vault.chain.append(db, "trust", OPERATOR, origin=edit.subject, edit=edit.digest)
        for origin, (listing, found) in review.servers.items():
            change_pins(db, origin, partial(accepted, tools=by_name(listing.tools), instructions=listing.instructions))
            vault.chain.append(db, "trust", OPERATOR, origin=origin, changes={each.name: each.kind for each in found})

    await vault.store.write(save)
    held = {edit.subject for _, edit in _held_edits(await call_the_roll(vault.store))}
    if again := sorted(held & {edit.subject for _, edit in review.edits}):
        raise PcmcpError(f"An edit to {', '.join(again)} is still held. Review it again to see how it stands now.")


def _held_edits(gateways: dict[str, Report]) -> list[tuple[str, HeldEdit]]:
    return [(gateway, edit) for gateway, report in gateways.items() for edit in report.held]
