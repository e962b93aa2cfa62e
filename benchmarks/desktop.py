"""Reading and clicking in three real applications: through the whole gateway, beside xa11y called in process.

Run from the repository: python -m benchmarks.desktop
It starts a headless desktop of its own, and exits non-zero if a target is missed.
"""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xa11y

from benchmarks.gateway import report_targets
from benchmarks.o200k import count_tokens
from pcmcp import Gateway
from tests.support.desktop import INHERITED, SYSTEM_PYTHON, Desktop

ROUNDS, STARTS = 7, 3
OURS, THEIRS = "ours", "xa11y"
# How many times faster each must be. Pressing an element that xa11y already holds involves no finding.
MEASURES = {"first dump": 4, "dump": 4, "cold click": 5, "warm click": None, "click, reading back": None}
PAUSE = 0.35  # GTK 4 acts a quarter of a second after a press, and nobody is to be charged for the other's wait
APPS = Path(__file__).parents[1] / "tests/desktop/apps"


class Case(NamedTuple):
    argv: list[str]
    app: str
    tool: str
    args: dict[str, Any]
    cold: dict[str, Any]
    """A call that presses the same control, and that no remembered tree may answer."""
    selector: str


CASES = (
    Case(  # it shows no button, so the control is a menu's item
        ["mousepad", "--disable-server"],
        "mousepad",
        "select_menu_item",
        {"path": ["Edit", "Select All"]},
        {"tool": "select_menu_item", "path": ["Edti", "Select All"]},
        "menu_item[name^='Select All']",
    ),
    Case(
        ["gnome-calculator"],
        "gnome-calculator",
        "click_button",
        {"label": "7"},
        {"tool": "select_menu_item", "path": ["7"]},
        "button[name^='7']",
    ),
    Case(
        ["featherpad", "--standalone"],
        "FeatherPad",
        "click_button",
        {"label": "Jump to"},
        {"tool": "click_button", "label": "Jmup to"},
        "button[name='Jump to']",
    ),
)


class Bench:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.times: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        self.dumps: dict[str, tuple[str, str]] = {}

    async def call(self, tool: str, **args: Any) -> str:
        result = await self._gateway.invoke(tool, args)
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    async def timed(self, app: str, measure: str, side: str, work: Awaitable[Any]) -> Any:
        await asyncio.sleep(PAUSE)
        started = time.perf_counter()
        result = await work
        self.times[app, measure, side].append(1000 * (time.perf_counter() - started))
        return result

    def median(self, app: str, measure: str, side: str) -> float:
        return statistics.median(self.times[app, measure, side])

    async def first_dumps(self, desktop: Desktop, case: Case) -> None:
        """Of an application that nobody has read since it started, which has yet to make its accessible objects."""
        for side in (OURS, THEIRS) * STARTS:
            process = desktop.start(*case.argv)
            await self.call("wait_for", role="window", window=case.app, timeout=60)  # this reads no tree
            await asyncio.sleep(1)
            peer = xa11y.App.by_name(case.app)
            work = self.call("dump_visible", window=case.app) if side == OURS else asyncio.to_thread(peer.dump)
            await self.timed(case.app, "first dump", side, work)
            desktop.stop(process)
            await self.call("wait_for", window=case.app, gone=True)

    async def compare(self, case: Case) -> None:
        name = case.app
        await self.call("wait_for", window=name, timeout=60)
        peer = xa11y.App.by_name(name)
        control, click = peer.locator(case.selector), partial(self.call, case.tool, **case.args, window=name)
        bare, thread = partial(click, read_back=False), asyncio.to_thread

        def press_and_read_back() -> None:
            before = peer.dump()
            control.press()
            deadline = time.monotonic() + PAUSE
            while peer.dump() == before and time.monotonic() < deadline:
                pass

        for _ in range(ROUNDS):
            ours = await self.timed(name, "dump", OURS, self.call("dump_visible", window=name))
            theirs = await self.timed(name, "dump", THEIRS, thread(peer.dump))
            await self.timed(name, "warm click", OURS, bare())
            await self.timed(name, "warm click", THEIRS, thread(control.element().press))
            await self.timed(name, "click, reading back", OURS, click())
            await self.timed(name, "click, reading back", THEIRS, thread(press_and_read_back))
            self.dumps.setdefault(name, (ours, theirs))
            await self.timed(name, "cold click", OURS, self.call(**case.cold, window=name, read_back=False))
            await self.timed(name, "cold click", THEIRS, thread(control.press))

    async def table(self, title: str) -> None:
        await self.call("wait_for", window=title, timeout=60)
        for first_row in range(1, 10_000, 2000):
            dump = await self.timed(title, "dump", OURS, self.call("dump_visible", window=title, first_row=first_row))
            assert f"item {first_row} " in dump
            await self.timed(
                title, "click", OURS, self.call("click_button", label="Ping", window=title, read_back=False)
            )


async def measure(desktop: Desktop, home: Path) -> Bench:
    (home / "config.yaml").write_text(json.dumps({"builtins": {"desktop_a11y": {"allow": "write"}}}))
    async with Gateway(home=home) as gateway:
        bench = Bench(gateway)
        for case in CASES:
            await bench.first_dumps(desktop, case)
            process = desktop.start(*case.argv)
            await bench.compare(case)
            desktop.stop(process)
        for toolkit in ("gtk3", "qt6"):
            desktop.start(SYSTEM_PYTHON, APPS / f"{toolkit}.py", f"{toolkit} table", "table")
            await bench.table(f"{toolkit} table")
    return bench


def main() -> None:
    with Desktop() as desktop, tempfile.TemporaryDirectory() as home:
        for name in INHERITED:
            os.environ.pop(name, None)
        os.environ.update(desktop.env, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        bench = asyncio.run(measure(desktop, Path(home)))
    tokens = iter(count_tokens(text for pair in bench.dumps.values() for text in pair))
    print(f"| Median ms, ours / xa11y's | {' | '.join(MEASURES)} | tokens a dump |\n|{' --- |' * (len(MEASURES) + 2)}")
    targets = []
    for name in bench.dumps:
        pairs = {each: (bench.median(name, each, OURS), bench.median(name, each, THEIRS)) for each in MEASURES}
        cells = " | ".join(f"{ours:,.0f} / {theirs:,.0f}" for ours, theirs in pairs.values())
        print(f"| {name} | {cells} | {next(tokens):,} / {next(tokens):,} |")
        for each, (ours, theirs) in pairs.items():
            if times := MEASURES[each]:
                targets.append((f"{name}: {each}, times faster than xa11y", theirs / ours, ">=", times))
        searching = pairs["cold click"][1] / pairs["warm click"][0]
        targets.append((f"{name}: warm click, times faster than xa11y's search and press", searching, ">=", 5))
    for title in ("gtk3 table", "qt6 table"):
        targets += [
            (f"{title}: slowest {each}, ms", max(bench.times[title, each, OURS]), "<=", 1000)
            for each in ("dump", "click")
        ]
    sys.exit(0 if report_targets(targets) else 1)


if __name__ == "__main__":
    main()
