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

from pcmcp_automcp import operations
from pcmcp_automcp.inference.miner import Miner
from pcmcp_automcp.recorder import KEPT_CALLS, Extent
from pcmcp_automcp.records import TRACES, Batch, Survey, Trace, put

from benchmarks import homes  # noqa: F401  it sets a key, which spares the keychain
from benchmarks.gateway import report_targets
from benchmarks.macros_traces import PLANTED, PURE_NOISE, Setting, score, world
from pcmcp import ChildDescriptor
from pcmcp.runtime import Options, Runtime
from pcmcp.wire.requester import Caller, Requester

SEEDS = range(1000, 1030)  # the thresholds were chosen on seeds below 100
BLOCKS, CALLS = 240, 100
OFF, SMALL, LARGE = "off", "1,000", "100,000"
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
        self.locker = self.automcp.clerk.context.locker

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
        return sum(Extent.of(key).calls for key in await self.locker.keys(TRACES))

    async def cut_to(self, calls: int) -> None:
        """Drops the oldest traces, so that measuring does not make a small store large."""
        keys, excess, dropped = await self.locker.keys(TRACES), await self.traces() - calls, []
        while excess >= Extent.of(keys[0]).calls:
            excess -= Extent.of(keys[0]).calls
            dropped.append(keys.pop(0))
        await self.locker.change(dict.fromkeys(dropped, put(None)), relist=False)


async def recording(scratch: Path) -> list[dict[str, float]]:
    """Blocks of calls to each of three gateways, in every order in turn, so that the machine's drift favours none."""
    async with contextlib.AsyncExitStack() as stack:
        subjects = {}
        for name in (OFF, SMALL, LARGE):
            (home := scratch / name).mkdir()
            (home / "config.yaml").write_text(json.dumps({"builtins": {"automcp": {"record": name != OFF}}}))
            options = Options(home=home, children=[ChildDescriptor("bench", TOOLS, _answer)])
            subjects[name] = Subject(await stack.enter_async_context(Runtime.open(options)))
        # All three make the same calls, so that their audit trails are as long and only their traces differ.
        for subject in subjects.values():
            for caller in range(10, -1, -1):  # each caller's traces are bounded
                await subject.milliseconds(KEPT_CALLS, str(caller))
            await subject.automcp.clerk.scout.look(None)  # so that no search is under way
        await operations.forget(subjects[SMALL].runtime)
        await subjects[SMALL].milliseconds(1000, "0")
        blocks = []
        for order in itertools.islice(itertools.cycle(itertools.permutations(subjects)), BLOCKS):
            blocks.append({name: await subjects[name].milliseconds(CALLS, "0") for name in order})
            await subjects[SMALL].cut_to(1000)
        for name, subject in subjects.items():
            print(f"Traces in the store, {name}: {await subject.traces():,}")
    return blocks


def microseconds_more(blocks: list[dict[str, float]], one: str, other: str) -> float:
    """The median of the paired differences. It prints that with its 95% interval, which assumes no distribution."""
    differences = sorted((block[one] - block[other]) * 1000 for block in blocks)
    edge, median = int(len(blocks) / 2 - 0.98 * len(blocks) ** 0.5), statistics.median(differences)
    print(f"{one} less {other}: {median:.1f} µs a call ({differences[edge - 1]:.1f} to {differences[-edge]:.1f})")
    return median


def searching() -> None:
    traces, miner = world(SEEDS[0], Setting(noise=KEPT_CALLS)).traces, Miner()

    def timed(label: str, miner: Miner, new: list[Trace], last: Survey) -> Survey:
        began = time.process_time()
        miner.add(str(new[0].at), Batch("local", "session", new))
        _, survey = miner.search({}, last)
        print(f"{label}: {time.process_time() - began:.2f} s")
        return survey

    survey = timed(f"\nA first search of {len(traces) - 10:,} traces", miner, traces[:-10], Survey())
    timed("The next, 10 calls later", miner, traces[-10:], survey)
    timed("The same in a new worker", Miner(), traces, survey)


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
    searching()
    with tempfile.TemporaryDirectory() as scratch:
        blocks = asyncio.run(recording(Path(scratch)))
    print(f"A call with recording off: {statistics.median(block[OFF] for block in blocks):.3f} ms")
    added = {name: microseconds_more(blocks, name, OFF) for name in (SMALL, LARGE)}
    growth = microseconds_more(blocks, LARGE, SMALL)
    met = report_targets(
        [
            ("Precision", precision, ">=", 0.9),
            ("Recall", recall, ">=", 0.9),
            ("Proposals from pure noise", false, "<=", 0),
            *((f"Microseconds added to a call, with {name} traces", cost, "<=", 100) for name, cost in added.items()),
            ("Microseconds that the further traces cost a call", growth, "<=", 10),
        ]
    )
    sys.exit(not met)


if __name__ == "__main__":
    main()
