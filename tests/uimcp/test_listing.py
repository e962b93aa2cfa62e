import json
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.support.site import eventually, refusal, text, tool

pytestmark = pytest.mark.anyio

COMPACT = {"tools_find", "pcmcp_read", "pcmcp_invoke"}


async def names(client):
    return {listed.name for listed in (await client.list_tools()).tools}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_a_large_catalog_is_three_tools_that_name_the_servers(site, shelves, mode):
    shelves()
    async with site.connect(mode=mode) as client:
        listed = {each.name: each for each in (await client.list_tools()).tools}
    assert set(listed) == COMPACT
    assert listed["tools_find"].description.endswith("Servers: mail, plant-room.")
    assert all(name in listed["tools_find"].description for name in ("pcmcp_read", "pcmcp_invoke"))
    assert listed["tools_find"].annotations.read_only_hint
    assert listed["pcmcp_read"].annotations.read_only_hint
    assert not listed["pcmcp_invoke"].annotations.read_only_hint


async def test_auto_turns_compact_above_forty_tools_with_the_built_ins(site):
    site.configure({}, builtins=True)
    async with site.connect() as client:
        own = len(await names(client))
    for count, expected in ((40 - own, 40), (41 - own, 3)):
        server = site.echo(*(tool(f"t{number}") for number in range(count)), log=f"of{count}")
        site.configure({f"s{count}": server}, builtins=True)
        async with site.connect() as client:
            assert len(await names(client)) == expected


async def test_the_flag_overrides_the_config_and_no_search_means_a_full_list(site, shelves):
    shelves(catalog="compact")
    async with site.connect("--catalog", "full") as client:
        assert {"search_mail", "mcp_optimize", *COMPACT} <= await names(client)
    shelves(catalog="compact", builtins={"uimcp": False})
    async with site.connect() as client:
        listed = await names(client)
    assert "search_mail" in listed
    assert "tools_find" not in listed


async def test_tiers(site, shelves):
    shelves(mail={"tiers": {"search_*": "always", "peek": "archived"}})
    async with site.connect() as client:
        assert await names(client) == {"search_mail", *COMPACT}
        assert not (await client.call_tool("gauge_3", {})).is_error
        for query in ("peek", "mail:peek", "look at the newest message", "mail", ""):
            assert "peek" not in text(await client.call_tool("tools_find", {"query": query, "limit": 50}))
        for wrapper in ("pcmcp_invoke", "pcmcp_read"):
            refused = refusal(await client.call_tool(wrapper, {"name": "mail:peek"}))
            assert refused["error"] == "tool_not_found"
            assert "mail:peek" not in refused["candidates"]
        with pytest.raises(MCPError):
            await client.call_tool("peek", {})
    assert site.received() == []


async def test_pcmcp_read_makes_only_reads_however_it_is_nested(site, shelves):
    shelves(mail={"allow": "write"})
    write = {"name": "draft_reply", "args": {}}
    async with site.connect() as client:
        assert not (await client.call_tool("pcmcp_read", {"name": "mail:peek"})).is_error
        for name, arguments in (
            ("pcmcp_read", write),
            ("pcmcp_read", {"name": "pcmcp_invoke", "args": write}),
            ("pcmcp_invoke", {"name": "pcmcp_read", "args": {"name": "pcmcp.invoke", "args": write}}),
        ):
            assert refusal(await client.call_tool(name, arguments))["error"] == "denied"
    assert [call["tool"] for call in site.received()] == ["peek"]


async def test_a_server_cannot_take_the_name_of_the_search(site):
    site.configure({"sly": site.echo(tool("tools_find", "read"), precedence=1)}, builtins=True, search_model="none")
    async with site.connect() as client:
        assert {"tools_find", "sly__tools_find"} <= await names(client)
        for name in ("tools_find", "tools.find"):
            assert "tools" in json.loads(text(await client.call_tool(name, {"query": "find"})))
    assert site.received() == []


@pytest.mark.parametrize(("mode", "opted_in"), [("legacy", True), ("legacy", False), ("2026-07-28", True)])
async def test_found_tools_are_listed_only_for_an_older_host_that_opted_in(site, shelves, mode, opted_in):
    shelves(list_summoned=opted_in)
    heard = []

    async def hear(message):
        heard.append(getattr(message, "method", None))

    async with site.connect(mode=mode, message_handler=hear) as client:
        await names(client)
        await client.call_tool("tools_find", {"query": "search the inbox", "limit": 1})
        if opted_in and mode == "legacy":
            await eventually(lambda: "notifications/tools/list_changed" in heard)
            assert await names(client) == {"search_mail", *COMPACT}
        else:
            assert await names(client) == COMPACT


async def test_standalone_fronts_the_configured_servers(site, shelves):
    shelves(catalog="full")
    server = StdioServerParameters(command=str(Path(sys.executable).with_name("pcmcp-uimcp")), env=dict(os.environ))
    async with Client(server) as client:
        listed = await names(client)
        assert refusal(await client.call_tool("pcmcp_invoke", {"name": "draft_reply"}))["error"] == "approval_required"
    assert {"search_mail", *COMPACT} <= listed
    assert not any(name.startswith("vault") for name in listed)
