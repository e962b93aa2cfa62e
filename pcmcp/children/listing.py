"""Asks a running child for its lists, and keeps what can be used of them."""

import asyncio
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from pcmcp import limits
from pcmcp.children.child import Listing
from pcmcp.children.connection import Connection
from pcmcp.wire.jsonrpc import too_deep

_SIDE_LIST_SECONDS = 5.0  # a server that never lists its resources still has tools worth serving


async def fetch_lists(connection: Connection, names: Sequence[str], base: Listing, known: Listing) -> Listing:
    """`base` with these lists fresh. One that cannot be had at all stays as it was `known`."""
    # Every fetch ends before any failure is raised, so that none is left running.
    outcomes = await asyncio.gather(*(_fetch(connection, name) for name in names), return_exceptions=True)
    lists, problems = {}, {name: text for name, text in base.problems.items() if name not in names}
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, BaseException):
            raise outcome
        items, problem = outcome
        lists[name] = getattr(known, name) if problem and not items else items
        if problem:
            problems[name] = problem
    return structs.replace(base, problems=problems, **lists)


async def _fetch(connection: Connection, name: str) -> tuple[list[Any], str | None]:
    try:
        items, problem = await connection.fetch(name, limits.START_SECONDS if name == "tools" else _SIDE_LIST_SECONDS)
    except TimeoutError:
        return [], f"it did not list its {name} in time"
    return [None if isinstance(item, dict | list) and too_deep(item) else item for item in items], problem
