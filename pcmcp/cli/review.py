"""What `pcmcp trust` shows and accepts: held config edits, and what servers have changed about themselves."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import click

from pcmcp.catalog.entries import by_name
from pcmcp.catalog.pins import Change, accepted, changes
from pcmcp.children.child import Listing
from pcmcp.children.memory import change_pins, latest_listings, pins_of
from pcmcp.cli.authority import Operator
from pcmcp.cli.command import open_vault
from pcmcp.config.edits import HeldEdit
from pcmcp.errors import PcmcpError
from pcmcp.presence import Report, call_the_roll, trust_edit
from pcmcp.store import Db
from pcmcp.text import harmless, shown
from pcmcp.vault.audit.chain import OPERATOR, Chain

_HEADINGS = {"added": "is new", "prose": "has new text", "structure": "has changed, and is quarantined"}


@dataclass(frozen=True)
class _Review:
    """Exactly what is shown is what is accepted, even if more changes while the person reads."""

    edits: list[tuple[str, HeldEdit]]
    servers: dict[str, tuple[Listing, list[Change]]]


async def review_and_trust(server: str | None, dry_run: bool, password_stdin: bool) -> None:
    async with open_vault() as vault:
        gateways = await call_the_roll(vault.store)
        review = await vault.store.read(lambda db: _gather(db, gateways, server))
        operator = Operator(vault, password_stdin)
        if not (review.edits or review.servers):
            click.echo("Nothing is waiting to be trusted.")
            return None if dry_run else await operator.check_standing()
        click.echo("\n".join(harmless(line) for line in _lines(review)))
        if dry_run:
            return None
        await operator.confirm("Trust all of this?")
        await vault.store.write(lambda db: _accept(db, vault.chain, review))
        subjects = {edit.subject for _, edit in review.edits}
        held = {edit.subject for _, edit in _held_edits(await call_the_roll(vault.store))}
        if again := sorted(subjects & held):
            raise PcmcpError(f"An edit to {', '.join(again)} is still held. Run this again to see how it stands now.")
    return click.echo("Trusted.")


def _held_edits(gateways: dict[str, Report]) -> list[tuple[str, HeldEdit]]:
    return [(gateway, edit) for gateway, report in gateways.items() for edit in report.held]


def _gather(db: Db, gateways: dict[str, Report], only: str | None) -> _Review:
    servers = {
        origin: (listing, found)
        for origin, listing in latest_listings(db).items()
        if only in (None, origin)
        and (found := list(changes(pins_of(db, origin), by_name(listing.tools), listing.instructions)))
    }
    edits = [(gateway, edit) for gateway, edit in _held_edits(gateways) if only in (None, edit.subject)]
    return _Review(edits, servers)


def _lines(review: _Review) -> Iterator[str]:
    for edit in dict.fromkeys(edit for _, edit in review.edits):
        yield f"The config of {edit.subject} was edited:"
        yield from (f"  {change}" for change in edit.changes)
    for origin, (_, found) in review.servers.items():
        for change in found:
            yield f"{origin}:{change.name} {_HEADINGS[change.kind]}:"
            before, after = ([] if side is None else shown(side).split("\n") for side in (change.before, change.after))
            yield from (f"  {line}" for line in list(difflib.unified_diff(before, after, lineterm=""))[3:])


def _accept(db: Db, chain: Chain, review: _Review) -> None:
    for gateway, edit in review.edits:
        trust_edit(db, gateway, edit)
        chain.append(db, "trust", OPERATOR, origin=edit.subject, edit=edit.digest)
    for origin, (listing, found) in review.servers.items():
        change_pins(db, origin, partial(accepted, tools=by_name(listing.tools), instructions=listing.instructions))
        chain.append(db, "trust", OPERATOR, origin=origin, changes={change.name: change.kind for change in found})
