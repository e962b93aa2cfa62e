"""How well routines are found, what recording costs a call, and how long a search of the traces takes.

Run from the repository, on an idle machine: python -m benchmarks.macros
"""

import asyncio
import contextlib
import itertools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from pcmcp_automcp.recorder import KEPT_CALLS, Extent
from pcmcp_automcp.records import TRACES

from benchmarks import homes  # noqa: F401  it sets a key, which spares the keychain
from benchmarks.gateway import report_targets
from benchmarks.macros_traces import PLANTED, PURE_NOISE, Setting, proposed, score, world
from pcmcp import ChildDescriptor
from pcmcp.runtime import Options, Runtime
from pcmcp.wire.requester import Caller, Requester

SEEDS = range(1000, 1030)  # the thresholds were chosen on seeds below 100
BLOCKS, CALLS = 15, 200
TOOLS = [
    {"name": f"tool_{n}", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}} for n in range(7)
]
_numbers = itertools.count()


async def _answer(name: str, arguments: dict) -> str:
    return json.dumps({"id": next(_numbers), "state": "open", "body": "lorem ipsum " * 20, **arguments})


class Subject:
    """A gateway in this process. No two calls in a row are to one tool, so every one is recorded."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.automcp = runtime.builtins.loaded["automcp"]

    async def milliseconds(self, calls: int, caller: str) -> float:
        """Of this process's CPU for each call, with the saving that follows it."""
        requester, began = Requester(Caller(caller)), time.process_time()
        for number in range(calls):
            params = {"name": f"tool_{number % len(TOOLS)}", "arguments": {"path": f"notes/{next(_numbers)}.txt"}}
            await self.runtime.service.serve("tools/call", params, requester)
            await asyncio.sleep(0)
        await self.automcp.recorder.flush()
        await self.runtime.vault.store.flush()
        return (time.process_time() - began) * 1000 / calls

    async def traces(self) -> int:
        return sum(Extent.of(key).calls for key in await self.automcp.clerk.context.locker.keys(TRACES))


async def recording(scratch: Path) -> dict[str, float]:
    """What recording adds to a call, over a gateway that has it switched off."""
    async with contextlib.AsyncExitStack() as stack:
        subjects = {}
        for name, record in (("off", False), ("1,000", True), ("100,000", True)):
            (home := scratch / name).mkdir()
            (home / "config.yaml").write_text(json.dumps({"builtins": {"automcp": {"record": record}}}))
            options = Options(home=home, children=[ChildDescriptor("bench", TOOLS, _answer)])
            subjects[name] = Subject(await stack.enter_async_context(Runtime.open(options)))
        await subjects["off"].milliseconds(1000, "0")
        await subjects["1,000"].milliseconds(1000, "0")
        for caller in range(10, -1, -1):  # each caller's traces are bounded
            await subjects["100,000"].milliseconds(KEPT_CALLS, str(caller))
        await subjects["100,000"].automcp.clerk.scout.look(None)  # so that no search is under way
        for name, subject in subjects.items():
            print(f"Traces in the store, {name}: {await subject.traces():,}")
        blocks = [{name: await it.milliseconds(CALLS, "0") for name, it in subjects.items()} for _ in range(BLOCKS)]
    print(f"A call with recording off: {statistics.median(block['off'] for block in blocks):.3f} ms")
    return {name: statistics.median(block[name] - block["off"] for block in blocks) for name in ("1,000", "100,000")}


def quality() -> tuple[float, float, int]:
    print("\n| Traces | Planted | Precision | Recall |\n| --- | --- | --- | --- |")
    scores = {name: score(setting, SEEDS) for name, setting in PLANTED.items()}
    scores["All"] = right, made, planted = tuple(map(sum, zip(*scores.values(), strict=True)))
    for name, (hits, proposals, routines) in scores.items():
        print(f"| {name} | {routines} | {hits / proposals:.1%} | {hits / routines:.1%} |")
    print("\n| Pure noise | Traces | Proposals |\n| --- | --- | --- |")
    false = {name: score(setting, SEEDS)[1] for name, setting in PURE_NOISE.items()}
    for name, count in false.items():
        print(f"| {name} | {len(SEEDS)} | {count} |")
    return right / made, right / planted, sum(false.values())


def main() -> None:
    precision, recall, false = quality()
    traces = world(SEEDS[0], Setting(noise=KEPT_CALLS)).traces
    began = time.process_time()
    proposed(traces)
    print(f"\nA first search of {len(traces):,} traces, in the worker: {time.process_time() - began:.1f} s")
    with tempfile.TemporaryDirectory() as scratch:
        added = asyncio.run(recording(Path(scratch)))
    met = report_targets(
        [
            ("Precision", precision, ">=", 0.9),
            ("Recall", recall, ">=", 0.9),
            ("Proposals from pure noise", false, "<=", 0),
            *(
                (f"Microseconds added to a call, from {name} traces", ms * 1000, "<=", 100)
                for name, ms in added.items()
            ),
        ]
    )
    sys.exit(not met)


if __name__ == "__main__":
    main()
