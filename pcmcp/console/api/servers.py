"""The servers and their tools."""

import hashlib
import json
import os
from typing import Any

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.names import INVOKE
from pcmcp.children.child import Child
from pcmcp.children.log import log_path
from pcmcp.console.api.action import Action
from pcmcp.console.console import CALLER, Console
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.operations import servers, trust
from pcmcp.presence import running_gateways
from pcmcp.text import clipped, shown
from pcmcp.wire.jsonrpc import plain
from pcmcp.wire.requester import Caller, Requester

_LOG_BYTES = 64 * 1024
_SUMMARY_LENGTH = 300
_RESULT_LENGTH = 200_000


@Action
async def listing(console: Console) -> dict[str, Any]:
    runtime = console.runtime
    await runtime.catch_up()
    await runtime.roster.recall_idle()
    gateways = await console.store.read(running_gateways)
    review = await console.store.read(lambda db: trust.as_reported(db, gateways))
    children, reports = runtime.roster.children, list(gateways.values())
    rows = [
        servers.server_row(runtime, child, reports)
        | {"is_builtin": child.manifest.entry is not None, "tools": len(_tools_of(console, child))}
        for child in children.values()
    ]
    elsewhere = {origin: report.config for report in reports for origin in report.running if origin not in children}
    return {
        "servers": rows,
        "elsewhere": [{"name": origin, "config": config} for origin, config in elsewhere.items()],
        "config_problems": sorted({report.config_problem for report in reports if report.config_problem}),
        "reviews": [
            {"subject": subject, "digest": _digest(found), "differences": [each._asdict() for each in found]}
            for subject, found in _by_subject(review).items()
        ],
        "tools": _tool_rows(console, review),
    }


@Action
def tool(console: Console, id: str) -> dict[str, Any]:
    origin, _, name = id.partition(":")
    child = console.runtime.roster.children.get(origin)
    if not (child and (found := _tools_of(console, child).get(name))):
        raise PcmcpError(f"There is no tool {clipped(id, 100)}.")
    entry, owners = found
    profile = entry.profile
    return {
        "id": entry.id,
        "description": entry.served.get("description"),
        "schema": entry.served.get("inputSchema"),
        "definition": shown(entry.definition),
        "effect": profile.effect,
        "basis": profile.basis,
        "tier": entry.tier,
        "requires": [f"{origin}.{profile.effect}", *profile.requires, *profile.requires_grant],
        "callers": owners or child.policy.callers,
        "can_try": entry.tier != "archived" and child.serves(CALLER) and (not owners or CALLER.name in owners),
    }


@Action
def log(console: Console, name: str) -> str:
    try:
        with log_path(console.vault.home.logs, name).open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            text = file.read(_LOG_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return ""
    # Again, since a value may have become a secret after it was logged.
    return console.runtime.roster.scrub_text(text.partition("\n")[2] if start else text)


@Action
async def check(console: Console, name: str) -> str | None:
    """Start it and list it again. Returns what is wrong with it."""
    if (child := console.runtime.roster.children.get(name)) is None:
        raise PcmcpError(f"There is no server {clipped(name, 100)}.")
    await servers.start([child])
    await child.refresh("tools")  # it may have been running already
    return child.problem


@Action
async def accept(console: Console, subject: str, digest: str) -> None:
    review = await trust.gather(console.vault, subject)
    if _digest(list(review.differences())) != digest:
        raise PcmcpError(f"{subject} has changed again since that was shown. Read it again; nothing was trusted.")
    await trust.accept(console.vault, review)


@Action
async def call(console: Console, name: str, arguments: str) -> dict[str, Any]:
    """Through the gate, like any other call. `arguments` is JSON text, so that a page cannot round its numbers."""
    try:
        args = json.loads(arguments, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError) as error:
        raise PcmcpError(f"The arguments are not JSON: {error}.") from None
    params = {"name": INVOKE, "arguments": {"name": name, "args": args}}
    try:
        result = plain(await console.runtime.service.serve("tools/call", params, Requester(CALLER)))
    except (Refusal, RpcError) as error:
        return {"is_error": True, "text": shown(error.body())}
    return {"is_error": result.get("isError") is True, "text": clipped(servers.text_of(result), _RESULT_LENGTH)}


def _tools_of(console: Console, child: Child) -> dict[str, tuple[Entry, list[str]]]:
    """By name, each with the callers for whom it is reserved, such as a form that they found behind a login."""
    directory, owners = console.runtime.directory, dict[str, list[str]]()
    for key, rule in child.manifest.tools.items():
        if rule.callers:
            owners.setdefault(key.partition("@")[0], []).extend(rule.callers)
    tools = {name: (entry, list[str]()) for name, entry in directory.offer(child).shelf.entries.items()}
    for name, callers in owners.items():
        offer = directory.catalog(Caller(callers[0])).offers.get(child.origin)
        if offer and name in offer.shelf.entries:
            tools.setdefault(name, (offer.shelf.entries[name], sorted(callers)))
    return tools


def _tool_rows(console: Console, review: trust.Review) -> list[dict[str, Any]]:
    children = console.runtime.roster.children
    catalog = Catalog({origin: console.runtime.directory.offer(child) for origin, child in children.items()})
    changes = {f"{origin}:{each.name}": each.kind for origin, (_, found) in review.servers.items() for each in found}
    listed = {entry.id: name for name, entry in catalog.tools.listed.items()}
    winners = {collision.loser: collision.winner for collision in catalog.tools.collisions}

    def row(entry: Entry, owners: list[str]) -> dict[str, Any]:
        return {
            "id": entry.id,
            "listed_as": listed.get(entry.id),
            "description": str(entry.served.get("description") or "")[:_SUMMARY_LENGTH],
            "effect": entry.profile.effect,
            "tier": entry.tier,
            "collides_with": winners.get(entry.id),
            "change": changes.get(entry.id),
            "owners": owners,
        }

    builtins_last = sorted(children.values(), key=lambda child: child.manifest.entry is not None)
    return [row(*found) for child in builtins_last for found in _tools_of(console, child).values()]


def _by_subject(review: trust.Review) -> dict[str, list[trust.Difference]]:
    grouped: dict[str, list[trust.Difference]] = {}
    for difference in review.differences():
        grouped.setdefault(difference.subject, []).append(difference)
    return grouped


def _digest(differences: list[trust.Difference]) -> str:
    return hashlib.sha256(json.dumps(sorted(differences)).encode()).hexdigest()
