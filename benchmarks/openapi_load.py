"""How long Stripe's document takes to become a tool list, here and in FastMCP, interleaved in one run.

Run from the repository, on an idle machine: python -m benchmarks.openapi_load [ROUNDS]
Each load is a fresh process, timed after its imports. FastMCP takes about a minute a round.
It exits non-zero if a target is missed.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import msgspec
from pcmcp_autoweb.openapi.loading import load_api, parse_document

from benchmarks import peers
from benchmarks.gateway import report_targets
from benchmarks.openapi_documents import documents, fetch_nothing

OURS, PEER, LEAN_PEER = "PCMCP", "FastMCP", "FastMCP, validate_output=False"
COLUMNS = ("Parse, s", "Build and list, s", "Both, s", "Tools", "List, MB")


def load_once(path: Path) -> dict[str, float]:
    body = path.read_bytes()
    started = time.process_time()
    document = parse_document(body)
    parsed = time.process_time()
    assert document is not None
    operations = asyncio.run(load_api(document, path.as_uri(), fetch_nothing)).operations
    tools = [{"name": each.name, "description": each.description, "inputSchema": each.schema} for each in operations]
    size = len(msgspec.json.encode({"tools": tools}))
    return {"parse": parsed - started, "build": time.process_time() - parsed, "tools": len(tools), "bytes": size}


def measure(path: Path, rounds: int) -> dict[str, dict[str, float]]:
    peer = [str(peers.peer_python()), str(Path(__file__).with_name("openapi_fastmcp.py")), str(path)]
    subjects = {
        OURS: [sys.executable, "-m", "benchmarks.openapi_load", "--once", str(path)],
        PEER: peer,
        LEAN_PEER: [*peer, "--no-output-schemas"],
    }
    samples: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for number in range(rounds):
        for name, argv in list(subjects.items())[:: -1 if number % 2 else 1]:
            run = json.loads(subprocess.check_output(argv, env=os.environ | peers.ENVIRONMENT))
            parse, build = run["parse"], run["build"]
            samples[name].append((parse, build, parse + build, run["tools"], run["bytes"] / 1e6))
    return {
        name: dict(zip(COLUMNS, map(statistics.median, zip(*rows, strict=True)), strict=True))
        for name, rows in samples.items()
    }


def main() -> None:
    if sys.argv[1:2] == ["--once"]:
        print(json.dumps(load_once(Path(sys.argv[2]))))
        return
    stripe = next(path for path in documents() if path.name.startswith("stripe"))
    figures = measure(stripe, rounds=int(sys.argv[1]) if sys.argv[1:] else 3)
    print(f"| Loader | {' | '.join(COLUMNS)} |\n|{' --- |' * (len(COLUMNS) + 1)}")
    for name, row in figures.items():
        print(f"| {name} | {' | '.join(f'{value:.3g}' for value in row.values())} |")
    speeds = [
        (f"Times faster than {peer}, {scope} parsing", figures[peer][column] / figures[OURS][column], ">=", 10)
        for peer in (PEER, LEAN_PEER)
        for scope, column in (("with", "Both, s"), ("without", "Build and list, s"))
    ]
    sys.exit(0 if report_targets([*speeds, ("Tool list, MB", figures[OURS]["List, MB"], "<=", 2)]) else 1)


if __name__ == "__main__":
    main()
