"""`pcmcp audit`."""

import os
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, get_args

import click

from pcmcp.cli.command import NAME, PATH, Group, Parsed, json_option, open_vault
from pcmcp.cli.output import print_json, print_list, print_table, progress
from pcmcp.config.units import parse_duration
from pcmcp.errors import PcmcpError, RefusalCode
from pcmcp.text import counted, shown

if TYPE_CHECKING:
    from pcmcp.store import Db
    from pcmcp.vault.audit.reading import Entry, Query

_STATUSES = ("ok", "error", "cancelled", "unknown", *get_args(RefusalCode))
_COLUMNS = ("id", "time", "caller", "what", "status", "duration_ms", "detail")


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        try:
            return time.time() - parse_duration(text)
        except ValueError:
            raise ValueError("expected an age such as 2h, or a date such as 2026-12-01 or 2026-12-01T09:30Z") from None


def _filters(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--secret", type=NAME, help="What touched this secret."),
        click.option("--grant", type=NAME, metavar="ID", help="What touched this grant."),
        click.option("--caller", type=NAME),
        click.option("--status", type=click.Choice(_STATUSES), metavar="STATUS", help=", ".join(_STATUSES)),
        click.option("--until", type=Parsed("time", _moment)),
        click.option("--since", type=Parsed("time", _moment), help="An age such as 2h, or a date."),
        click.option("--tool", type=NAME, metavar="GLOB", help="origin:name, a bare name, or a glob."),
    ):
        command = option(command)
    return command


def _query(grant: str | None, secret: str | None, **filters: Any) -> "Query":
    from pcmcp.vault.audit import reading

    if grant and secret:
        raise PcmcpError("Give --grant or --secret, not both.")
    return reading.Query(subject=f"grant:{grant}" if grant else secret and f"secret:{secret}", **filters)


@click.group(cls=Group)
def audit() -> None:
    """The record of every call, and of every change of authority."""


@audit.command("list")
@_filters
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@click.option("--all", "events", is_flag=True, help="Include grants, approvals and other events, not only calls.")
@json_option
async def list_records(as_json: bool, **filters: Any) -> None:
    """List calls, newest first."""
    from pcmcp.vault.audit import reading

    async with open_vault() as vault:
        entries = await vault.store.read(lambda db: list(reading.search(db, _query(**filters))))
    print_list(
        entries if as_json else list(map(_row, entries)), _COLUMNS, as_json=as_json, if_empty="No records match."
    )


@audit.command()
@click.argument("subject", type=NAME, metavar="ID")
@json_option
async def show(subject: str, as_json: bool) -> None:
    """Show one record, or the whole history of a grant, an approval or a secret."""

    from pcmcp.vault.audit import reading

    def history(db: "Db") -> list["Entry"]:
        subjects = (reading.Query(subject=f"{kind}:{subject}", limit=None) for kind in ("grant", "approval", "secret"))
        return next(filter(None, (list(reading.search(db, query))[::-1] for query in subjects)), [])

    async with open_vault() as vault:
        record = await vault.store.read(lambda db: reading.record(db, int(subject))) if subject.isdecimal() else None
        entries = [record] if record else await vault.store.read(history)
    if not entries:
        raise PcmcpError(f"No record, grant, approval or secret is known as {subject}. See `pcmcp audit list --all`.")
    if as_json:
        print_json(record or entries)
    elif record:
        click.echo(shown(record))
    else:
        print_table(list(map(_row, entries)), _COLUMNS)


@audit.command()
@json_option
async def verify(as_json: bool) -> None:
    """Check that no record has been edited, deleted, reordered or cut off."""
    from pcmcp.vault.audit import verifying

    async with open_vault() as vault:
        anchored = vault.anchor.read()
        with progress("Checking the chain"):
            verdict = await vault.store.read(lambda db: verifying.verify(db, vault.chain, anchored))
    if as_json:
        print_json({"ok": not verdict.faults, **vars(verdict)})
    if verdict.faults:
        raise PcmcpError(
            "The audit trail has been tampered with:" + "".join(f"\n- {fault}" for fault in verdict.faults)
        )
    if not as_json:
        unknown = (
            f" {counted(verdict.unknown_outcomes, 'call')} with outcome unknown." if verdict.unknown_outcomes else ""
        )
        click.echo(f"The chain is intact: {counted(verdict.records, 'record')}.{unknown}")


@audit.command()
@_filters
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), help="Default: by the file's name, else jsonl.")
@click.option("-o", "--output", type=PATH, metavar="FILE", help="A new file. Default: stdout.")
async def export(form: str | None, output: Path | None, **filters: Any) -> None:
    """Write calls and events, newest first."""
    from pcmcp.vault.audit import reading
    from pcmcp.vault.audit.export import write_csv, write_jsonl

    is_csv = form == "csv" or (form is None and output is not None and output.suffix.lower() == ".csv")
    query, write = _query(**filters, events=True, limit=None), write_csv if is_csv else write_jsonl
    async with open_vault() as vault:
        if output is None:
            return await vault.store.read(lambda db: write(reading.search(db, query), sys.stdout))
        try:
            with _created(output, "utf-8-sig" if is_csv else "utf-8") as file:  # Excel knows UTF-8 only by its mark
                return await vault.store.read(lambda db: write(reading.search(db, query), file))
        except OSError as error:
            raise PcmcpError(f"Cannot write {output}: {error.strerror}. Give another --output.") from error


@audit.command()
@click.option("--older-than", type=Parsed("age", parse_duration), default="90d", show_default=True)
async def prune(older_than: float) -> None:
    """Drop old records. The last month is always kept, and what is left still verifies."""
    import asyncio

    from pcmcp.vault.audit.pruning import prune_batch

    dropped = 0
    async with open_vault() as vault:
        while batch := await vault.store.write(lambda db: prune_batch(db, vault.chain, older_than)):
            dropped += batch
            await asyncio.sleep(0.02)  # the gateways' turn
    click.echo(f"Dropped {counted(dropped, 'record')}.")


def _created(path: Path, encoding: str) -> TextIO:
    return open(path, "x", encoding=encoding, newline="", opener=lambda name, flags: os.open(name, flags, 0o600))


def _row(entry: "Entry") -> "Entry":
    if entry["kind"] == "call":
        status = "outcome unknown" if entry.get("status") == "unknown" else entry.get("status")
        return entry | {
            "what": entry["tool"] or entry.get("requested"),
            "status": status,
            "detail": entry.get("arguments"),
        }
    detail = {name: value for name, value in entry.items() if name not in (*_COLUMNS, "kind") and value is not None}
    return entry | {"what": f"({entry['kind']})", "detail": detail}
