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
from pathlib import Path
from typing import Any, NamedTuple

import xa11y

from benchmarks.gateway import report_targets
from benchmarks.o200k import count_tokens
from pcmcp import Gateway
from tests.support.desktop import INHERITED, SYSTEM_PYTHON, Desktop

ROUNDS = 7
PAUSE = 0.35  # GTK 4 acts a quarter of a second after a press, and nobody is to be charged for the other's wait
APPS = Path(__file__).parents[1] / "tests/desktop/apps"


class Case(NamedTuple):
    argv: list[str]
    app: str
    tool: str
    args: dict[str, Any]
    misspelt: dict[str, Any]
    """A click that no remembered tree may answer."""
    selector: str


CASES = (
    Case(  # it shows no button, so the control is a menu's item
        ["mousepad", "--disable-server"],
        "mousepad",
        "select_menu_item",
        {"path": ["Edit", "Select All"]},
        {"path": ["Edti", "Select All"]},
        "menu_item[name^='Select All']",
    ),
    Case(
        ["gnome-calculator"],
        "gnome-calculator",
        "click_button",
        {"label": "7"},
        {"label": "Clear Dispaly"},
        "button[name^='7']",
    ),
    Case(
        ["featherpad", "--standalone"],
        "FeatherPad",
        "click_button",
        {"label": "Jump to"},
        {"label": "Jmup to"},
        "button[name='Jump to']",
    ),
)


class Bench:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.times: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.dumps: dict[str, tuple[str, str]] = {}

    async def call(self, tool: str, **args: Any) -> str:
        result = await self._gateway.invoke(tool, args)
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    async def timed(self, app: str, measure: str, work: Awaitable[Any]) -> Any:
        await asyncio.sleep(PAUSE)
        started = time.perf_counter()
        result = await work
        self.times[app, measure].append(1000 * (time.perf_counter() - started))
        return result

    def median(self, app: str, measure: str) -> float:
        return statistics.median(self.times[app, measure])

    async def compare(self, case: Case) -> None:
        name = case.app
        await self.call("wait_for", window=name, timeout=60)
        peer = xa11y.App.by_name(name)
        click = {**case.args, "window": name}
        by_slip = click | case.misspelt
        for _ in range(ROUNDS):
            ours = await self.timed(name, "dump", self.call("dump_visible", window=name))
            theirs = await self.timed(name, "xa11y dump", asyncio.to_thread(peer.dump))
            await self.timed(name, "click", self.call(case.tool, **click, read_back=False))
            await self.timed(name, "xa11y click", asyncio.to_thread(peer.locator(case.selector).press))
            await self.timed(name, "click, reading first", self.call(case.tool, **by_slip, read_back=False))
            await self.timed(name, "click, reading back", self.call(case.tool, **click))
            self.dumps.setdefault(name, (ours, theirs))

    async def table(self, title: str) -> None:
        await self.call("wait_for", window=title, timeout=60)
        for first_row in range(1, 10_000, 2000):
            dump = await self.timed(title, "dump", self.call("dump_visible", window=title, first_row=first_row))
            assert f"item {first_row} " in dump
            await self.timed(title, "click", self.call("click_button", label="Ping", window=title, read_back=False))


async def measure(desktop: Desktop, home: Path) -> Bench:
    (home / "config.yaml").write_text(json.dumps({"builtins": {"desktop_a11y": {"allow": "write"}}}))
    async with Gateway(home=home) as gateway:
        bench = Bench(gateway)
        for case in CASES:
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
    measures = ("dump", "xa11y dump", "click", "xa11y click", "click, reading first", "click, reading back")
    tokens = iter(count_tokens(text for pair in bench.dumps.values() for text in pair))
    print(f"| Median ms | {' | '.join(measures)} | tokens | xa11y tokens |\n|{' --- |' * (len(measures) + 3)}")
    targets = []
    for name in bench.dumps:
        cells = " | ".join(f"{bench.median(name, each):.0f}" for each in measures)
        print(f"| {name} | {cells} | {next(tokens):,} | {next(tokens):,} |")
        for each, times in (("dump", 4), ("click", 5)):
            ratio = bench.median(name, f"xa11y {each}") / bench.median(name, each)
            targets.append((f"{name}: {each}, times faster than xa11y", ratio, ">=", times))
    for title in ("gtk3 table", "qt6 table"):
        targets += [
            (f"{title}: slowest {each}, ms", max(bench.times[title, each]), "<=", 1000) for each in ("dump", "click")
        ]
    sys.exit(0 if report_targets(targets) else 1)


if __name__ == "__main__":
    main()
