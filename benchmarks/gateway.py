"""What a call costs through PCMCP and through its peers, interleaved in one run.

Run from the repository, on an idle machine: python -m benchmarks.gateway [--quick]
It exits non-zero if a target is missed.
"""

import compileall
import contextlib
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import peers
from benchmarks.homes import child, free_port, pcmcp
from benchmarks.hosts import Host, HttpHost, Subject

QUICK = "--quick" in sys.argv
ROUNDS = 3 if QUICK else 20
SOAK_CALLS = 10_000 if QUICK else 100_000

OURS, MANY, OURS_HTTP = "PCMCP", "PCMCP, 5,000 tools", "PCMCP, HTTP"
PEER, PEER_HTTP = "FastMCP", "FastMCP, HTTP"

Figures = dict[str, dict[str, float]]


def subjects(scratch: Path) -> list[Subject]:
    python = peers.peer_python()

    def fastmcp(name: str, port: int | None) -> Subject:
        argv = [str(python), str(Path(__file__).with_name("fastmcp_proxy.py")), str(port or 0), *child(50)]
        return Subject(
            name, argv, peers.ENVIRONMENT, lambda tool, args: {"name": f"bench_{tool}", "arguments": args}, port
        )

    return [
        Subject("No gateway", child(50)),
        pcmcp(OURS, scratch / "few"),
        pcmcp(MANY, scratch / "many", tools=5000),
        fastmcp(PEER, None),
        Subject(
            "mcp-compressor",
            [str(python.with_name("mcp-compressor")), "-n", "bench", "--", *child(50)],
            {"HOME": str(scratch)},
            lambda tool, args: {"name": "bench_invoke_tool", "arguments": {"tool_name": tool, "tool_input": args}},
        ),
        pcmcp(OURS_HTTP, scratch / "http", port=free_port()),
        fastmcp(PEER_HTTP, free_port()),
    ]


def milliseconds(tool: str, calls: int) -> Callable[[Host], list[float]]:
    return lambda host: [host.time_call(tool)[0] * 1000 for _ in range(calls)]


MEASURES: dict[str, Callable[[Host], Iterable[float]]] = {
    "Read, ms": milliseconds("echo", 100),
    "Write, ms": milliseconds("save", 50),
    "1 MB of rows, ms": milliseconds("rows", 3),
    "Calls/s, 32 in flight": lambda host: [] if host.subject.port else [host.calls_per_second(320, 32)],
}


def measure(scratch: Path) -> tuple[Figures, list[float]]:
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with contextlib.ExitStack() as stack:
        hosts = {
            subject.name: stack.enter_context(contextlib.closing((HttpHost if subject.port else Host)(subject)))
            for subject in subjects(scratch)
        }
        for host in hosts.values():
            milliseconds("echo", 50)(host)
        for number in range(ROUNDS):
            order = random.Random(number).sample(list(hosts.values()), len(hosts))
            for column, sample in MEASURES.items():
                for host in order:
                    samples[host.subject.name][column] += sample(host)
            for subject in (host.subject for host in order if not host.subject.port):
                samples[subject.name]["Start, ms"].append(start_milliseconds(subject))
            fresh = pcmcp(OURS, scratch / f"fresh-{number}")
            samples[OURS]["First ever start, ms"].append(start_milliseconds(fresh))
        for name, host in hosts.items():
            samples[name]["Resident, MB"].append(host.resident_megabytes())
        soak = []
        for _ in range(10):
            hosts[OURS].calls_per_second(SOAK_CALLS // 10, 32)
            soak.append(hosts[OURS].resident_megabytes())
    return {name: {c: statistics.median(v) for c, v in row.items() if v} for name, row in samples.items()}, soak


def start_milliseconds(subject: Subject) -> float:
    with contextlib.closing(Host(subject)) as host:
        return host.start_seconds * 1000


def targets(figures: Figures, soak: list[float]) -> list[tuple[str, float, str, float]]:
    ours, peer = figures[OURS], figures[PEER]
    return [
        ("Small read, times faster than FastMCP", peer["Read, ms"] / ours["Read, ms"], ">=", 8),
        ("1 MB of rows, times faster", peer["1 MB of rows, ms"] / ours["1 MB of rows, ms"], ">=", 10),
        ("Throughput, times higher", ours["Calls/s, 32 in flight"] / peer["Calls/s, 32 in flight"], ">=", 10),
        ("Start, times faster", peer["Start, ms"] / ours["Start, ms"], ">=", 3),
        ("First ever start, times faster", peer["Start, ms"] / ours["First ever start, ms"], ">=", 3),
        (f"Most resident over {SOAK_CALLS:,} calls, MB", max(soak), "<=", 60),
        ("Growth after the first tenth of them, MB", soak[-1] - soak[0], "<=", 2),
        ("A read with 5,000 tools, times one with 50", figures[MANY]["Read, ms"] / ours["Read, ms"], "<=", 1.2),
    ]


def report_targets(rows: Iterable[tuple[str, float, str, float]]) -> bool:
    print("\n| Target | Measured | Wanted | Met |\n| --- | --- | --- | --- |")
    verdicts = []
    for name, value, relation, bound in rows:
        verdicts.append(value >= bound if relation == ">=" else value <= bound)
        print(f"| {name} | {value:,.2f} | {relation} {bound} | {'yes' if verdicts[-1] else 'NO'} |")
    return all(verdicts)


def main() -> None:
    for package in ("pcmcp", "adapters", "servers"):  # as an installer does, and has done for the peers
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        figures, soak = measure(Path(scratch))
    columns = [*MEASURES, "Start, ms", "Resident, MB"]
    print(f"| Path | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, row in sorted(figures.items()):
        cells = (f"{row[column]:,.{2 if row[column] < 20 else 0}f}" if column in row else "-" for column in columns)
        print(f"| {name} | {' | '.join(cells)} |")
    sys.exit(0 if report_targets(targets(figures, soak)) else 1)


if __name__ == "__main__":
    main()
