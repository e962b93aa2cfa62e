"""Macros on replicas that share a PostgreSQL."""

import itertools
import json

import pytest

from tests.automcp.tracker import statuses
from tests.gate.rig import approve
from tests.support.site import tool
from tests.team.fleet import token

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres"), pytest.mark.usefixtures("database")]


async def test_a_routine_spread_over_replicas_becomes_its_callers_macro_on_all_of_them(site, fleet):
    tools = tool("open"), tool("fill"), tool("close"), tool("drop", "destructive")
    site.configure({"app": site.echo(*tools, allow="write")}, builtins={"automcp": {}})
    one, two = await fleet.start(2)
    ann, bob = await token("ann"), await token("bob")

    balancer = itertools.cycle((one, two))
    for title in ("Crash", "Leak", "Typo"):
        await next(balancer).call(ann, "open", title=title, folder="ann's own")
        await next(balancer).call(ann, "fill", title=title)
        await next(balancer).call(ann, "close", title=title)

    await two.call(ann, "macro_list")  # which saves its latest calls at once
    (proposal,) = (await one.call(ann, "macro_list"))["proposals"]
    assert (proposal["steps"], proposal["parameters"]) == (["app:open", "app:fill", "app:close"], ["title"])
    assert await two.call(bob, "macro_list") == {"macros": [], "proposals": []}

    site.operator("macros", "approve", proposal["id"], "--name", "file_bug")
    assert (await two.call(ann, "file_bug", title="New"))["status"] == "done"
    assert site.received()[-3] == {"tool": "open", "arguments": {"title": "New", "folder": "ann's own"}}
    assert await two.outcome(bob, "automcp:file_bug", title="New") == "tool_not_found"
    assert "file_bug" not in json.dumps([await two.call(bob, "macro_list"), *await two.tools(bob)])
    site.operator("macros", "approve", "file_bug", "--share")
    assert await one.outcome(bob, "automcp:file_bug", title="Shared") == "ok"

    steps = [{"id": "made", "tool": "app:open"}, {"tool": "app:drop", "args": {"what": "{{made}}"}}]
    held = await one.call(ann, "macro_run", macro={"steps": steps})
    assert statuses(held) == ["done", "held"]
    assert len((await two.call(bob, "macro_runs"))["runs"]) == 1  # his own
    assert await two.outcome(bob, "macro_run", resume=held["run"]) == "invalid_arguments"
    await approve(held["approval_id"])
    assert statuses(await two.call(ann, "macro_run", resume=held["run"])) == ["done", "done"]
    assert [call["tool"] for call in site.received()[15:]] == ["open", "drop"]
