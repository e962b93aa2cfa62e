"""Mixed calls for a long time, while children are killed, the config is edited, and clients come and go.

Run from the repository, on Linux: python -m benchmarks.soak [MINUTES]
It exits non-zero if memory, descriptors or processes leak, or if a call has no record.
"""

import asyncio
import contextlib
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil

from benchmarks.gateway import report_targets
from benchmarks.homes import free_port, in_vault
from benchmarks.hosts import Host, HttpHost, Subject
from benchmarks.team import Client
from pcmcp.gate import toggles
from pcmcp.vault.audit.verifying import verify
from pcmcp.vault.tokens import create_token
from tests.support.site import Site, tool

MINUTES = float(sys.argv[1]) if len(sys.argv) > 1 else 20
TOOLS = tool("get", "read"), tool("add"), tool("drop", "destructive")
NAMES = ["a:get", "b:get", "c:get", "a:add", "b:add", "c:add", "a:drop", "nothing", "tools_find", "vault_list_grants"]


class Soak:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.events: Counter[str] = Counter()
        self.answered: set[int] = set()
        self.samples: list[tuple[float, int, int]] = []
        self._numbers = itertools.count()
        self._random = random.Random(1)
        self._servers = {
            "a": site.echo(*TOOLS, log="a", allow="write"),
            "b": site.echo(*TOOLS, log="b", allow="write", cache={"get": "1s"}),
            "c": site.echo(*TOOLS, log="c", allow="write", per_caller=True, idle="0.3s"),
        }
        site.configure(self._servers, builtins={}, search_model="none")
        in_vault(site.home, lambda vault, db: toggles.loosen(db, vault.chain, toggles.RAISE_DAILY_CAP, 10**9, None))
        token, port = in_vault(site.home, lambda vault, db: create_token(db, vault.chain, "soak")), free_port()
        self._stdio = [sys.executable, "-m", "pcmcp", "serve"]
        self.http = Subject("HTTP", [*self._stdio, "--transport", "http", "--port", str(port)], port=port, token=token)

    async def run(self, gateway: psutil.Process) -> None:
        habits = [(0, self._visit)] * 3 + [(3, self._edit), (15, self._start_another)]
        habits += [(4, lambda: self._kill_a_child(gateway)), (5, lambda: self._sample(gateway))]
        deadline = time.monotonic() + MINUTES * 60

        async def repeat(pause: float, act: Callable[[], Awaitable[None]]) -> None:
            while time.monotonic() < deadline:
                await act()
                await asyncio.sleep(pause * self._random.uniform(0.5, 1.5))

        await asyncio.gather(*itertools.starmap(repeat, habits))

    async def _visit(self) -> None:
        """It never ends its session, and sometimes hangs up in the middle of a call."""
        client = await Client.connect(self.http)
        for _ in range(self._random.randrange(1, 40)):
            number, name = next(self._numbers), self._random.choice(NAMES)
            arguments = {"query": f"n{number}"} if name == "tools_find" else {"n": number}
            call = {"id": number, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            try:
                await asyncio.wait_for(client.post(call), 0.0005 if self._random.random() < 0.01 else None)
            except TimeoutError:
                self.events["hang-ups"] += 1
                break
            self.answered.add(number)
            await asyncio.sleep(0.03)
        client.writer.close()
        self.events["clients"] += 1

    async def _edit(self) -> None:
        self._servers["a"]["timeout"] = self._random.randrange(60, 120)
        held = {"d": self._servers["b"]} if self._random.random() < 0.3 else {}
        self.site.configure(self._servers | held, builtins={}, search_model="none")
        self.events["edits"] += 1

    async def _start_another(self) -> None:
        def come_and_go() -> None:
            with contextlib.closing(Host(Subject("stdio", self._stdio))) as host:
                host.time_call("a:get", {"n": next(self._numbers)})

        await asyncio.to_thread(come_and_go)
        self.events["stdio gateways"] += 1

    async def _kill_a_child(self, gateway: psutil.Process) -> None:
        with contextlib.suppress(psutil.Error, IndexError):
            children = [it for it in gateway.children(recursive=True) if "echo_server" in "".join(it.cmdline()[:2])]
            self._random.choice(children).kill()
            self.events["children killed"] += 1

    async def _sample(self, gateway: psutil.Process) -> None:
        self.samples.append((gateway.memory_info().rss / 1e6, gateway.num_fds(), len(gateway.children(recursive=True))))


def recorded_numbers(site: Site) -> Counter[int]:
    lines = subprocess.run([sys.executable, "-m", "pcmcp", "audit", "export"], capture_output=True, check=True).stdout
    calls = (entry["arguments"] for line in lines.splitlines() if (entry := json.loads(line))["kind"] == "call")
    return Counter(arguments["n"] if "n" in arguments else int(arguments["query"][1:]) for arguments in calls)


def left_running(folder: str) -> int:
    return sum(folder in " ".join(it.info["cmdline"] or ()) for it in psutil.process_iter(["cmdline"]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PCMCP_HOME=(home := f"{folder}/home"), PCMCP_NOTIFY="0")
        Path(home).mkdir()
        soak = Soak(site := Site(Path(folder)))
        with contextlib.closing(HttpHost(soak.http)) as host:
            asyncio.run(soak.run(psutil.Process(host.pid)))
        time.sleep(3)
        recorded, survivors = recorded_numbers(site), left_running(folder)
        received = {call["arguments"]["n"] for log in "abc" for call in site.received(log)}
        verdict = in_vault(site.home, lambda vault, db: verify(db, vault.chain, vault.anchor.read()))

    # The first half is for the bounded tables of sessions, approvals and traces to fill.
    quarter = len(soak.samples) // 4
    medians = [list(map(statistics.median, zip(*soak.samples[n * quarter :][:quarter], strict=True))) for n in range(4)]
    memory, descriptors, processes = (last - third for third, last in zip(*medians[2:], strict=True))
    print(f"{MINUTES:g} minutes, {len(soak.answered):,} calls, {dict(soak.events)}")
    print(f"MB, descriptors and processes in each quarter: {[[round(it, 1) for it in row] for row in medians]}")
    targets = [
        ("Memory gained in the last quarter, MB", memory, "<=", 2),
        ("Descriptors gained", descriptors, "<=", 4),
        ("Processes gained", processes, "<=", 2),
        ("Processes left at the end", survivors, "<=", 0),
        ("Calls that were answered or ran, with no record", len((soak.answered | received) - set(recorded)), "<=", 0),
        ("Calls recorded twice", sum(count > 1 for count in recorded.values()), "<=", 0),
        ("Faults in the chain, and calls with no outcome", len(verdict.faults) + verdict.unknown_outcomes, "<=", 0),
    ]
    sys.exit(0 if report_targets(targets) else 1)


if __name__ == "__main__":
    main()
