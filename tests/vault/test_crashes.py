import contextlib
import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gate.rig import Host, careless

KILLS = 200
GATEWAYS = 4
IN_FLIGHT = 8


@pytest.mark.timeout(600)
def test_after_200_sigkills_under_load_the_chain_verifies_and_every_received_call_has_a_record(site):
    site.configure({"app": careless(site, effects={"get": "read"})})
    grant_id = site.operator("grant", "app.write").split()[1].rstrip(":")

    def live_and_die(life):
        names = itertools.cycle(["add", "get"])  # a write is synced to disk, and a read only committed
        requests = (
            {"id": n, "method": "tools/call", "params": {"name": name, "arguments": {"n": f"{life}.{n}"}}}
            for n, name in enumerate(names)
        )
        chance = random.Random(life)
        with Host() as host, contextlib.suppress(BrokenPipeError):
            # Most die in the thick of their calls; some while starting, and some after moving the anchor.
            while_starting = life % 10 == 0
            killer = threading.Timer(chance.uniform(0, 0.8 if life % 10 < 2 else 0.04), host.process.kill)
            if while_starting:
                killer.start()
            host.send(*itertools.islice(requests, IN_FLIGHT))
            for answered, _ in enumerate(host.process.stdout):
                if answered == 0 and not while_starting:
                    killer.start()
                host.send(next(requests))
        return host.process.returncode

    with ThreadPoolExecutor(GATEWAYS) as pool:
        assert list(pool.map(live_and_die, range(KILLS))) == [-9] * KILLS

    verdict = site.json("audit", "verify")
    assert verdict["ok"] and verdict["unknown_outcomes"] > KILLS / 2
    entries = [
        entry for entry in map(json.loads, site.run("audit", "export").stdout.splitlines()) if "arguments" in entry
    ]
    recorded = {entry["arguments"]["n"]: entry["status"] for entry in entries}
    received = [call["arguments"]["n"] for call in site.received()]
    assert len(recorded) == len(entries) and len(set(received)) == len(received) > KILLS * IN_FLIGHT / 2
    assert set(received) <= recorded.keys()
    assert {number for number, status in recorded.items() if status == "ok"} <= set(received)
    assert set(recorded.values()) == {"ok", "unknown"}
    [row] = site.json("grants")
    assert row["used"] == sum(entry.get("grants") == [grant_id] for entry in entries)
