"""Real replicas on a real PostgreSQL."""

import asyncio
import collections
import contextlib
import itertools
import json

import httpx2
import pytest

from pcmcp.config.model import Rate
from tests.gate.rig import approve, grant
from tests.support.postgres import PASSWORD, sql
from tests.support.site import eventually, tool
from tests.team.fleet import token

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres"), pytest.mark.usefixtures("database")]

TOOLS = tool("get", "read"), tool("add"), tool("drop", "destructive")


async def race(replicas, bearer, name, times, **arguments):
    turns, outcomes = itertools.islice(itertools.cycle(replicas), times), collections.Counter()

    async def client():
        for replica in turns:
            outcome = await replica.outcome(bearer, name, **arguments)
            outcomes[outcome] += 1

    await asyncio.gather(*(client() for _ in range(30)))
    return outcomes


async def test_authority_holds_across_three_replicas(site, fleet):
    site.configure({"app": site.echo(*TOOLS)})
    replicas = await fleet.start(3)  # which race to make the tables and the root key
    ann, slow = await token("ann"), await token("slow", rate=Rate(5, 3600))

    await grant("app.write", uses=100)
    assert await race(replicas, ann, "add", 1000) == {"ok": 100, "approval_required": 900}
    assert len(site.received()) == 100

    await approve((await replicas[0].call(ann, "drop"))["approval_id"])
    assert await race(replicas, ann, "drop", 30) == {"ok": 1, "approval_required": 29}

    await grant("app.write", rate=Rate(7, 3600))
    assert await race(replicas, ann, "add", 30) == {"ok": 7, "denied": 23}
    assert await race(replicas, slow, "get", 30) == {"ok": 5, "denied": 25}

    site.run("stop")
    assert await race(replicas, ann, "get", 3) == {"kill_switch": 3}
    site.operator("resume")
    assert await race(replicas, ann, "get", 3) == {"ok": 3}

    site.run("token", "revoke", "ann")
    assert [(await replica.post(ann, "tools/list")).status_code for replica in replicas] == [401] * 3
    assert site.json("audit", "verify")["ok"]


async def test_a_pin_made_by_one_replica_quarantines_a_changed_tool_on_another(site, fleet):
    site.configure({"app": site.echo(tool("get", "read"))})
    (first,), ann = await fleet.start(1), await token("ann")
    assert await first.outcome(ann, "get") == "ok"
    site.echo(tool("get", "read", inputSchema={"type": "object", "properties": {"key": {"type": "string"}}}))
    (second,) = await fleet.start(1)
    assert await second.outcome(ann, "get") == "quarantined"


async def test_no_call_that_ran_loses_its_record_when_a_replica_and_the_database_die(site, fleet, postgres, database):
    site.configure({"app": site.echo(*TOOLS, allow="write")})
    replicas, ann = await fleet.start(3), await token("ann")
    numbers, outcomes, refusals = itertools.count(), collections.Counter(), set()

    async def client(replica, name):
        while True:
            with contextlib.suppress(httpx2.TransportError):
                answer = await replica.call(ann, name, n=next(numbers))
                outcomes[replica, answer.get("error", "ok")] += 1
                refusals.add(answer.get("message"))
            await asyncio.sleep(0.005)

    async def each_has_more(outcome, *replicas):
        before = outcomes.copy()
        await eventually(lambda: all(outcomes[it, outcome] > before[it, outcome] + 20 for it in replicas), 60)

    load = [asyncio.create_task(client(replica, name)) for replica in replicas for name in ("get", "add") * 3]
    await each_has_more("ok", *replicas)
    killed, *survivors = replicas
    killed.process.kill()
    await each_has_more("ok", *survivors)
    await asyncio.to_thread(postgres.crash)
    try:
        await each_has_more("denied", *survivors)
        assert [(await survivors[0].get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    finally:
        await asyncio.to_thread(postgres.start)
    await each_has_more("ok", *survivors)
    assert (await survivors[0].get("/readyz")).status_code == 200
    for task in load:
        assert task.cancel()
    for replica in survivors:
        replica.process.terminate()
    await eventually(lambda: all(replica.process.poll() == 0 for replica in survivors))

    said = " ".join(filter(None, refusals))
    assert "cannot be reached" in said and PASSWORD not in said
    rows = sql(database, "SELECT detail FROM audit WHERE kind = 'call'")
    admitted = {it["arguments"]["n"] for (detail,) in rows if (it := json.loads(detail))["status"] == "unknown"}
    assert {call["arguments"]["n"] for call in site.received()} <= admitted
    for replica in replicas:  # each has its own anchor
        site.run("audit", "verify", env={"PCMCP_HOME": str(replica.home)})
