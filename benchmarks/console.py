"""What each page of the console waits for, on a trail of 1,000,000 records from 30 days.

Run from the repository, on an idle machine: python -m benchmarks.console
"""

import contextlib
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
from pcmcp.store import Db
from pcmcp.vault.vault import Vault
from tests.console.rig import running_console, set_password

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
                vault.chain.conclude(db, intent, caller, "ok", duration_ms=draw.lognormvariate(2, 1))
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


def measure(home: Path) -> list[tuple[str, float, str, float]]:
    with running_console(home) as console, contextlib.closing(console.log_in()) as client:

        def milliseconds(action: str, parameters: dict[str, Any]) -> float:
            began = time.perf_counter()
            client.post(f"/api/{action}", json=parameters).raise_for_status()
            return (time.perf_counter() - began) * 1000

        rows, process = [], psutil.Process(console.process.pid)
        for name, action, parameters in requests():
            worked = sum(process.cpu_times()[:2])
            waited = statistics.median(milliseconds(action, parameters) for _ in range(ROUNDS))
            worked = (sum(process.cpu_times()[:2]) - worked) * 1000 / ROUNDS  # which a busy machine hardly changes
            rows.append((f"{name} ({worked:.0f} ms of CPU), ms", waited, "<=", 200.0))
        return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        pcmcp("console", home)
        set_password(home)
        in_vault(home, fill)
        sys.exit(0 if report_targets(measure(home)) else 1)


if __name__ == "__main__":
    main()
