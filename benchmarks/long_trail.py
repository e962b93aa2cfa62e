"""Queries and calls on a trail of 1,000,000 calls, interleaved with calls on an empty one.

Run from the repository, on an idle machine: python -m benchmarks.long_trail
"""

import contextlib
import random
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.gateway import report_targets
from benchmarks.homes import in_vault, pcmcp
from benchmarks.hosts import Host
from pcmcp.store import Db
from pcmcp.vault.audit.chain import Ending
from pcmcp.vault.audit.reading import Query, search
from pcmcp.vault.audit.verifying import verify
from pcmcp.vault.vault import Vault

CALLS = 1_000_000

# A filter that matches nothing has to rule out every record, so it is the slowest kind.
QUERIES = {
    "the newest": Query(),
    "a common tool": Query(tool="files:tool_0"),
    "a glob of 100 tools": Query(tool="files:*"),
    "a rare status": Query(status="timeout"),
    "a common tool with a status that it never had": Query(tool="files:tool_0", status="quarantined"),
    "every tool with a status that none had": Query(tool="*", status="quarantined"),
    "a caller that never called": Query(caller="nobody"),
    "a common status with that caller": Query(status="ok", caller="nobody"),
    "a grant": Query(subject="grant:g-1"),
    "a grant with a status that it never had": Query(subject="grant:g-1", status="quarantined"),
    "a secret": Query(subject="secret:key0"),
    "before a time": Query(until=time.time() + 10),
}


def fill(vault: Vault, db: Db) -> None:
    draw = random.Random(0)
    for number in range(CALLS):
        tool = "files:tool_0" if number % 2 else f"{draw.choice(('files', 'git', 'web'))}:tool_{draw.randrange(100)}"
        used = {"grants": ["g-1"]} if number % 10 == 0 else {"secrets": ["key0"]} if number % 1001 == 0 else {}
        detail = {"status": "unknown", "requested": tool, "arguments": {"path": f"notes/{number}.txt"}, **used}
        intent = vault.chain.append(db, "call", "local", tool, **detail)
        status = "timeout" if number % 50_000 == 0 else "ok"
        vault.chain.conclude(db, [Ending(intent, "local", status, {"duration_ms": 0.3})])


def query_milliseconds(query: Query, _: Vault, db: Db) -> float:
    began = time.perf_counter()
    list(search(db, query))
    return (time.perf_counter() - began) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        long = Path(scratch, "long")
        subjects = pcmcp("empty", Path(scratch, "empty")), pcmcp("long", long)
        in_vault(long, fill)
        times = {
            name: statistics.median(in_vault(long, partial(query_milliseconds, query)) for _ in range(3))
            for name, query in QUERIES.items()
        }
        calls: dict[str, list[float]] = {"empty": [], "long": []}
        with contextlib.ExitStack() as stack:
            hosts = [stack.enter_context(contextlib.closing(Host(subject))) for subject in subjects]
            for number in range(40):
                for host in hosts[:: 1 if number % 2 else -1]:
                    calls[host.subject.name] += [host.time_call("echo")[0] for _ in range(100)]
        began = time.perf_counter()
        verdict = in_vault(long, lambda vault, db: verify(db, vault.chain, vault.anchor.read()))
        seconds, size = time.perf_counter() - began, (long / "pcmcp.db").stat().st_size
    print(f"{verdict.records:,} records in {size / 1e6:.0f} MB, verified in {seconds:.0f} s, faults: {verdict.faults}")
    ratio = statistics.median(calls["long"]) / statistics.median(calls["empty"])
    rows = [(f"Query for {name}, ms", value, "<=", 100.0) for name, value in times.items()]
    met = report_targets([*rows, ("A call, times one on an empty trail", ratio, "<=", 1.1)])
    sys.exit(0 if met and not verdict.faults else 1)


if __name__ == "__main__":
    main()
