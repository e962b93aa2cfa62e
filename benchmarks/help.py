"""How long each command's `--help` takes, beside a Python that only imports click.

    python -m benchmarks.help

It counts CPU time, which other work on the machine disturbs least, and exits non-zero if a command misses its target.
"""

import resource
import statistics
import subprocess
import sys

import click

from pcmcp.cli import main as pcmcp

TARGET_MS = 200
ROUNDS = 5
FLOOR = "import click"


def cpu_ms(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def main() -> None:
    runs = {FLOOR: ["-c", FLOOR], "pcmcp": ["-m", "pcmcp", "--help"]}
    runs |= {name: ["-m", "pcmcp", name, "--help"] for name in pcmcp.list_commands(click.Context(pcmcp))}
    rounds = [{name: cpu_ms(*arguments) for name, arguments in runs.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in runs}
    for name, ms in sorted(medians.items(), key=lambda pair: pair[1]):
        print(f"{name:14}{ms:5.0f} ms {ms / medians[FLOOR]:5.1f}x")
    if slow := [name for name, ms in medians.items() if ms > TARGET_MS]:
        sys.exit(f"Over {TARGET_MS} ms: {', '.join(slow)}")


if __name__ == "__main__":
    main()
