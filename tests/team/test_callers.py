"""What a token reaches, and that callers are kept apart."""

import asyncio
import json

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.gate.rig import approve
from tests.support.site import eventually, text, tool
from tests.team.fleet import stateful, token

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres")]

TOOLS = tool("get", "read"), tool("add"), tool("drop", "destructive")


async def test_a_token_is_scoped_to_servers_and_effects_and_expires(site, fleet):
    site.configure({"app": site.echo(*TOOLS, allow="write"), "hr": site.echo(tool("salary", "read"), log="hr")})
    options = "--server", "app", "--effect", "write", "--ttl", "30d", "--rate", "100/m"
    writer = site.operator("token", "create", "writer", *options).split()[-1]
    reader, brief = await token("reader", effect="read"), await token("brief", ttl=0.001)
    (replica,) = await fleet.start(1)

    assert await replica.tools(writer) == {"get", "add", "pcmcp_invoke"}
    assert await replica.tools(reader) == {"get", "salary", "pcmcp_invoke"}
    outcomes = [await replica.outcome(writer, name) for name in ("get", "add", "drop", "hr:salary")]
    assert outcomes == ["ok", "ok", "denied", "tool_not_found"]
    assert "token does not allow write" in (await replica.call(reader, "app:add"))["message"]
    assert (await replica.post(brief, "tools/list")).status_code == 401
    listed = {row["name"]: row for row in site.json("token", "list")}
    assert (listed["brief"]["state"], listed["writer"]["servers"]) == ("expired", ["app"])
    assert (await replica.post(await token("brief"), "tools/list")).status_code == 200  # its name is free again


async def test_two_callers_see_nothing_of_each_other_s(site, fleet, database):
    servers = {
        "app": site.echo(*TOOLS, cache={"get": "1h"}),
        "own": site.echo(tool("diary"), log="own", callers=["ann"]),
    }
    site.configure(servers, builtins={"desktop_a11y": False}, catalog="full")
    (first, second), ann, bob = await fleet.start(2), await token("ann"), await token("bob")

    assert await first.tools(ann) - await first.tools(bob) == {"diary"}
    assert "diary" not in json.dumps(await first.call(bob, "tools_find", query="diary"))

    for caller in (ann, ann, bob):
        await first.call(caller, "get", topic="salaries")
    assert len(site.received()) == 2  # ann's second read came from the cache, and bob's did not

    approval_id = (await first.call(ann, "add", topic="merger"))["approval_id"]
    await approve(approval_id)
    assert await second.outcome(bob, "add", topic="merger") == "approval_required"
    borrowed = await second.post(bob, "tools/call", name="pcmcp_invoke", arguments={"approval_id": approval_id})
    assert "no such" in borrowed.text
    assert await second.outcome(ann, "add", topic="merger") == "ok"

    await first.call(ann, "get", topic="only ann's")
    assert "only ann's" in json.dumps(await second.call(ann, "vault_query_audit"))
    assert "only ann's" not in json.dumps(await second.call(bob, "vault_query_audit"))


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_progress_goes_only_to_the_caller_whose_call_it_is(site, fleet, mode):
    site.configure({"notes": stateful()})
    (replica,), gate = await fleet.start(1), site.folder / "gate"

    async def heard_by(name):
        heard, headers = [], {"authorization": f"Bearer {await token(name)}"}

        async def hear(_progress, _total, message):
            heard.append(message)

        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(replica.url, http_client=http), mode=mode, cache=None) as client,
        ):
            assert name in text(
                await client.call_tool("note", {"text": name, "wait_for": str(gate)}, progress_callback=hear)
            )
        return heard

    both = asyncio.gather(heard_by("ann"), heard_by("bob"))
    await eventually(lambda: len(list(site.folder.glob("gate.*"))) == 2)
    gate.touch()
    assert await both == [["ann"], ["bob"]]


async def test_a_stateful_server_runs_once_for_each_caller_and_stops_when_idle(site, fleet):
    site.configure({"notes": stateful(per_caller=True)})
    (replica,), ann, bob = await fleet.start(1), await token("ann"), await token("bob")
    await replica.call(ann, "note", text="a")
    bobs, anns = await replica.call(bob, "note", text="b"), await replica.call(ann, "note", text="c")
    assert (anns["notes"], bobs["notes"]) == (["a", "c"], ["b"])

    site.configure({"notes": stateful(per_caller=True, idle="0.2s")})
    gate = site.folder / "gate"
    busy = asyncio.create_task(replica.call(ann, "note", text="d", wait_for=str(gate)))
    await eventually(lambda: gate.with_suffix(".d").exists())
    await eventually(lambda: not psutil.pid_exists(bobs["pid"]))
    gate.touch()
    assert (await busy)["notes"] == ["a", "c", "d"]
    await eventually(lambda: not psutil.Process(replica.process.pid).children())
    assert (await replica.call(ann, "note"))["notes"] == []
