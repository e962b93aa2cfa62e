"""What each page of the console waits for, on a trail of 1,000,000 records from 30 days.

Run from the repository, on an idle machine: python -m benchmarks.console [--postgres]
"""

import asyncio
import contextlib
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from benchmarks.gateway import report_targets
from benchmarks.homes import in_vault, pcmcp
from pcmcp.home import Home
from pcmcp.operations import backups
from pcmcp.store import Db
from pcmcp.vault.audit.chain import Ending
from pcmcp.vault.vault import Vault
from tests.console.rig import running_console, set_password
from tests.support.postgres import Postgres, sql

RECORDS = 1_000_000
DAY = 86400
ROUNDS = 7


def fill(vault: Vault, db: Db) -> None:
    """A call that ran has two records, and a refused one has one."""
    draw, began, records = random.Random(0), time.time() - 30 * DAY, 0
    with mock.patch("time.time_ns", lambda: int((began + 30 * DAY * records / RECORDS) * 1e9)):
        while records < RECORDS:
            other = f"{draw.choice(('files', 'git', 'web'))}:tool_{draw.randrange(100)}"
            tool, caller = draw.choice(("files:tool_0", other)), draw.choice(("cursor", "claude"))
            detail = {"requested": tool, "arguments": {"path": f"notes/{records}.txt"}}
            if draw.random() < 0.03:
                vault.chain.append(db, "call", caller, tool, status="approval_required", duration_ms=0.4, **detail)
                records += 1
            else:
                used = {"grants": ["g-1"]} if draw.random() < 0.1 else {}
                intent = vault.chain.append(db, "call", caller, tool, status="unknown", **detail, **used)
                vault.chain.conclude(db, [Ending(intent, caller, "ok", {"duration_ms": draw.lognormvariate(2, 1)})])
                records += 2


def requests() -> Iterator[tuple[str, str, dict[str, Any]]]:
    now = time.time()
    month = {"since": now - 30 * DAY, "until": now}
    for page in ("approvals", "servers", "grants", "secrets", "toggles", "macros", "sites"):
        yield page.title(), f"{page}/listing", {}
    yield "Tokens saved", "activity/tokens", {}
    yield "One record", "activity/record", {"id": RECORDS // 2}
    yield "Chart and map of a day", "activity/overview", month | {"since": now - DAY}
    filters = {
        "everything": {},
        "a common tool": {"tool": "files:tool_0"},
        "a glob of 100 tools": {"tool": "git:*"},
        "a caller": {"caller": "cursor"},
        "a caller that never called": {"caller": "nobody"},
        "a glob and that caller": {"tool": "files:*", "caller": "nobody"},
    }
    for name, chosen in filters.items():
        yield f"Chart and map of 30 days: {name}", "activity/overview", month | chosen
        yield f"Timeline: {name}", "activity/timeline", {"filters": month | chosen}
    yield "Timeline: a grant", "activity/timeline", {"filters": {"subject": "grant:g-1"}}


def cpu_seconds() -> dict[int, float]:
    """Of the console and the database's server, by process. A busy machine hardly changes it."""
    found = {}
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            found[process.pid] = sum(process.cpu_times()[:2])
    return found


def measure(home: Path) -> list[tuple[str, float, str, float]]:
    with running_console(home) as console, contextlib.closing(console.log_in()) as client:

        def milliseconds(action: str, parameters: dict[str, Any]) -> float:
            began = time.perf_counter()
            client.post(f"/api/{action}", json=parameters).raise_for_status()
            return (time.perf_counter() - began) * 1000

        rows = []
        for name, action, parameters in requests():
            before = cpu_seconds()
            waited = statistics.median(milliseconds(action, parameters) for _ in range(ROUNDS))
            worked = sum(now - before.get(pid, 0) for pid, now in cpu_seconds().items()) * 1000 / ROUNDS
            rows.append((f"{name} ({worked:.0f} ms of CPU), ms", waited, "<=", 200.0))
        return rows


def move_to(postgres: Postgres, folder: Path) -> None:
    home, url = Home.open(folder), postgres.new_database()
    asyncio.run(backups.copy(home, home.store, url))
    sql(url, "VACUUM ANALYZE")  # as the server would have done by itself over 30 days
    os.environ["PCMCP_STORE"] = url


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as running:
        home = Path(scratch)
        pcmcp("console", home)
        set_password(home)
        in_vault(home, fill)
        if "--postgres" in sys.argv:
            move_to(running.enter_context(Postgres()), home)
        sys.exit(0 if report_targets(measure(home)) else 1)


if __name__ == "__main__":
    main()
