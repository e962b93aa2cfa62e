import json

import pytest

from pcmcp import Gateway
from tests.support.raw_host import RawHost
from tests.support.site import refusal, tool
from tests.support.unruly import Unruly, answer

pytestmark = pytest.mark.anyio


def reached(result):
    return "{origin}:{tool}".format(**answer(result))


def test_every_spelling_reaches_its_tool_and_a_collision_is_recorded_once(site):
    a, b, c = (Unruly(site, origin, "search", f"only.{origin}") for origin in "abc")
    site.configure({"b": b.config(), "a": a.config(), "c": c.config(precedence=1)})
    with RawHost(site) as host:
        assert list(host.tools()) == ["search", "only_c", "a__search", "only_a", "b__search", "only_b"]
        for spellings, target in [
            (["search", "c:search", "c__search"], "c:search"),
            (["a__search", "a:search", "raw:a:search"], "a:search"),
            (["only_b", "only.b", "b:only.b", "b__only.b", "b__only_b"], "b:only.b"),
        ]:
            for name in spellings:
                assert reached(host.call(name)) == target
                assert reached(host.call("pcmcp_invoke", name=name)) == target
                assert reached(host.call("pcmcp.invoke", name="pcmcp_invoke", args={"name": name})) == target
    with RawHost(site) as host:
        host.tools()
    records = map(json.loads, site.run("audit", "export").stdout.splitlines())
    assert sorted(r["loser"] for r in records if r["kind"] == "collision") == ["a:search", "b:search"]


async def test_a_first_call_goes_to_the_winner_though_the_loser_starts_sooner(site):
    site.configure({"a": Unruly(site, "a", delay=0.3).config(), "b": Unruly(site, "b").config()})
    async with Gateway() as gateway:
        assert reached(await gateway.invoke("work")) == "a:work"


async def test_the_official_client_gets_safe_names_that_work(site):
    awkward = [
        "files.read",
        "files/read",
        "n" * 63,
        "n" * 64,
        "搜索",
        "pcmcp_invoke",
        "tools_find",
        "b__work",
        "b:work",
    ]
    site.configure({"a": Unruly(site, "a", *awkward).config(), "b": Unruly(site, "b").config()})
    async with site.connect() as client:
        names = [listed.name for listed in (await client.list_tools()).tools if listed.name != "pcmcp_invoke"]
        results = [await client.call_tool(name, {}) for name in names]
        assert list(map(reached, results)) == [*(f"a:{name}" for name in awkward), "b:work"]
        for name in ("b__work", "b:work"):
            assert reached(await client.call_tool(name, {})) == "b:work"
    assert all(name.isascii() and name.isidentifier() and len(name) <= 48 for name in names)


async def test_rename_callers_and_archive(site):
    a, b = Unruly(site, "a", "search", "old"), Unruly(site, "b", "old", "private")
    site.configure(
        {"a": a.config(rename={"search": "find"}, tiers={"old": "archived"}), "b": b.config(callers=["cursor"])}
    )
    async with Gateway() as gateway:
        assert [listed["name"] for listed in await gateway.tools()] == ["find", "pcmcp_invoke"]
        for name in ("find", "a:find", "a:search", "a__search"):
            assert reached(await gateway.invoke(name)) == "a:search"
        for name in ("search", "old", "a:old", "raw:a:old", "a__old", "private", "b:private"):
            refused = refusal(await gateway.invoke(name))
            assert refused["error"] == "tool_not_found"
            assert set(refused["candidates"]) <= {"a:search"}
    assert not b.events("start")
    async with Gateway(caller="cursor") as gateway:
        assert reached(await gateway.invoke("old")) == "b:old"


async def test_a_malformed_tool_costs_only_itself(site):
    deep = '{"name":"deep","inputSchema":' + '{"not":' * 600 + "{}" + "}" * 601
    odd = [
        r'{"name":"emoji","description":"half \ud83d"}',
        '{"name":"huge","inputSchema":{"type":"object","properties":{"n":{"maximum":1e999,"minimum":-%s}}}}'
        % ("9" * 5000),
        '{"name":"loose","description":7,"inputSchema":"none","annotations":[1],"outputSchema":{"type":[]}}',
    ]
    bad = ["null", "7", "[]", "{}", '{"name":7}', '{"name":""}', deep, json.dumps(tool("work"))]
    child = Unruly(site, "child", tools_text=f"[{','.join([json.dumps(tool('work', 'read')), *odd, *bad])}]")
    site.configure({"child": child.config(allow="write")})
    for _ in range(2):  # fresh, then remembered and pinned
        async with Gateway() as gateway:
            names = [listed["name"] for listed in await gateway.tools()][:-1]
            assert names == ["work", "emoji", "huge", "loose"]
            assert [reached(await gateway.invoke(name)) for name in names] == [f"child:{name}" for name in names]
    assert "8 of its tools were left out" in site.json("status")[0]["problems"][0]


def test_refusals_have_their_documented_shapes(site):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    child = Unruly(site, "child", tool("count_sheep", "read", inputSchema=schema), tool("shear"))
    site.configure({"child": child.config()})
    with RawHost(site) as host:
        assert host.ask("tools/call", name="wool_price")["error"]["code"] == -32602
        unknown = refusal(host.call("pcmcp_invoke", name="count_the_goats"))
        assert (unknown["error"], unknown["candidates"]) == ("tool_not_found", ["child:count_sheep"])
        invalid = refusal(host.call("count_sheep", n="many"))
        assert (invalid["error"], invalid["schema"]) == ("invalid_arguments", schema)
        held = refusal(host.call("shear"))
        assert held["error"] == "approval_required"
        assert f"approve {held['approval_id']}" in held["message"]
        for wrapper in ({}, {"name": 7}, {"name": "shear", "args": []}, {"name": "count_sheep", "n": 1}):
            assert refusal(host.call("pcmcp_invoke", **wrapper))["error"] == "invalid_arguments"
    assert not child.events("call")
