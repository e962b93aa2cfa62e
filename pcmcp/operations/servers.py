"""How the servers and their tools stand."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.meta_tools import INVOKE_TOOL
from pcmcp.catalog.pins import INSTRUCTIONS
from pcmcp.children.child import Child
from pcmcp.children.log import log_path
from pcmcp.presence import Report, running_gateways
from pcmcp.runtime import Runtime


async def other_gateways(runtime: Runtime) -> list[Report]:
    reports = await runtime.vault.store.read(running_gateways)
    return [report for report in reports.values() if not report.is_this_process]


async def start(children: Iterable[Child]) -> None:
    await asyncio.gather(*(child.start("legacy") for child in children), return_exceptions=True)


def tool_rows(catalog: Catalog) -> list[dict[str, Any]]:
    winners = {collision.loser: collision.winner for collision in catalog.tools.collisions}

    def row(name: str, entry: Entry) -> dict[str, Any]:
        notes = {
            f"collides with {winners.get(entry.id)}": entry.id in winners,
            "quarantined": entry.drift == "structure",
            "its text has changed": entry.drift == "prose",
            "added since its server was trusted": entry.is_new,
        }
        return entry.served | {
            "id": entry.id,
            "name": name,
            "origin": entry.origin,
            "effect": entry.profile.effect,
            "requires": [
                f"{entry.origin}.{entry.profile.effect}",
                *entry.profile.requires,
                *entry.profile.requires_grant,
            ],
            "collides_with": winners.get(entry.id),
            "notes": [note for note, holds in notes.items() if holds],
        }

    invoke: dict[str, Any] = INVOKE_TOOL | {
        "id": "pcmcp:invoke",
        "origin": "pcmcp",
        "effect": None,
        "requires": [],
        "collides_with": None,
    }
    return [*(row(*listed) for listed in catalog.tools.listed.items()), invoke | {"notes": ["calls any other tool"]}]


def problems(runtime: Runtime, child: Child) -> list[str]:
    listed = child.listing.problems.values() if child.listing else ()
    return [*filter(None, [child.problem]), *listed, *runtime.directory.offer(child).shelf.problems]


def server_row(runtime: Runtime, child: Child, others: list[Report]) -> dict[str, Any]:
    offer = runtime.directory.offer(child)
    entries = offer.shelf.entries.values()
    reworded = [INSTRUCTIONS] if child.listing and child.listing.instructions != offer.instructions else []
    is_running = any(child.origin in report.running for report in others)
    builtin = runtime.builtins.loaded.get(child.origin)
    activity = (report.activity[child.origin] for report in others if child.origin in report.activity)
    return {
        "id": child.origin,
        "name": child.origin,
        "state": "running" if is_running else "failed" if child.problem else "ready",
        "kill_switch": runtime.gate.kill_switch.cause is not None,
        "allow": child.allow,
        "tools": len(entries),
        "unreviewed": reworded + [entry.name for entry in entries if entry.is_new or entry.drift != "none"],
        "problems": problems(runtime, child),
        "status": next(activity, builtin.status()) if builtin else None,
        "log": str(log_path(runtime.vault.home.logs, child.origin)),
    }


def text_of(result: dict[str, Any]) -> str:
    content = result.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    if not blocks and "structuredContent" in result:
        return json.dumps(result["structuredContent"], ensure_ascii=False)
    return "\n".join(
        str(block["text"]) if "text" in block else f"[{block.get('type')}: see --json]" for block in blocks
    )
