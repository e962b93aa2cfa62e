import json
import signal
import subprocess

import pytest
from pcmcp_uimcp.familiarity import familiarity

from pcmcp import Gateway
from tests.support.site import PCMCP, eventually, refusal, text, tool

pytestmark = pytest.mark.anyio


async def find(gateway, query, **more):
    return json.loads(text(await gateway.invoke("tools_find", {"query": query, **more})))


def ids(answer):
    return [found["name"] for found in answer["tools"]]


async def test_a_found_tool_can_be_called_from_what_the_answer_says(site, shelves):
    shelves()
    async with Gateway() as gateway:
        best = (await find(gateway, "search my inbox"))["tools"][0]
        assert best == {
            "name": "mail:search_mail",
            "description": "Search the inbox for messages.",
            "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
            "effect": "read",
        }
        await gateway.invoke("pcmcp_read", {"name": best["name"], "args": {"query": "x"}})
        assert len(ids(await find(gateway, "read a gauge"))) == 5
        assert len(ids(await find(gateway, "read a gauge", limit=12))) == 12
    assert site.received() == [{"tool": "search_mail", "arguments": {"query": "x"}}]


async def test_browsing(shelves):
    shelves()
    async with Gateway() as gateway:
        everything = await find(gateway, " ")
        assert {"mail": 4, "plant-room": 40}.items() <= everything["servers"].items()
        assert ids(everything) == ["mail:search_mail", "plant-room:gauge_0"]
        for spelling in ("plant-room", "Plant Room", "plant-room:*"):
            server = await find(gateway, spelling)
            assert ids(server) == [f"plant-room:gauge_{number}" for number in range(5)]
            assert server["others"] == [f"gauge_{number}" for number in range(5, 40)]


async def test_a_server_that_shares_its_name_with_a_tool_is_browsed_after_that_tool(site):
    servers = {
        "fetch": site.echo(tool("head"), tool("fetch"), tool("post")),
        "git": site.echo(tool("pull", description="Fetch and merge."), log="git"),
    }
    site.configure(servers, builtins=True, search_model="none")
    async with Gateway() as gateway:
        answer = await find(gateway, "fetch", limit=2)
    assert (ids(answer), answer["others"]) == (["fetch:fetch", "fetch:head"], ["post"])


async def test_a_wrong_name_points_to_the_search(shelves):
    shelves()
    async with Gateway() as gateway:
        assert "tools_find" in refusal(await gateway.invoke("pcmcp_invoke", {"name": "zzz"}))["message"]


async def test_status_says_why_a_running_gateway_has_no_model(site, shelves):
    (broken := site.folder / "model").mkdir()
    for name in ("model.onnx", "tokenizer.json"):
        (broken / name).write_text("damaged")
    shelves(search_model=str(broken))
    async with site.connect() as client:
        assert "by_words_only" in text(await client.call_tool("tools_find", {"query": "inbox"}))
        await eventually(lambda: "Search by meaning: failed" in site.run("status").stdout)


async def test_no_good_match_is_said(shelves):
    shelves()
    async with Gateway() as gateway:
        assert (await find(gateway, "bake sourdough"))["no_good_match"]
        assert "no_good_match" not in await find(gateway, "draft a reply")


async def test_what_is_cut_can_be_asked_for(site):
    fields = {f"field_{n}": {"type": "string", "description": f"The {n}th part of the form. " * 10} for n in range(60)}
    schema = {"type": "object", "properties": fields}
    site.configure(
        {"big": site.echo(tool("fill_form", description="Fill in the form.", inputSchema=schema))},
        builtins=True,
        search_model="none",
    )
    async with Gateway() as gateway:
        answer = await find(gateway, "fill in a form")
        assert answer["tools"][0]["cut"]
        assert "full name" in answer["note"]
        assert (await find(gateway, "big:fill_form"))["tools"][0]["inputSchema"] == schema


async def test_use_is_remembered_for_its_caller_and_wins_only_ties(site, shelves):
    shelves()
    async with Gateway() as gateway:
        for _ in range(3):
            await gateway.invoke("gauge_31")
    async with Gateway() as gateway, Gateway(caller="other") as other:
        assert ids(await find(gateway, "read a gauge"))[0] == "plant-room:gauge_31"
        assert ids(await find(other, "read a gauge"))[0] != "plant-room:gauge_31"
        assert ids(await find(gateway, "gauge_7"))[0] == "plant-room:gauge_7"
        assert ids(await find(gateway, "read the newest message"))[0] == "mail:peek"


async def test_a_caller_finds_only_its_own_servers(shelves):
    shelves(mail={"callers": ["cursor"]})
    async with Gateway() as gateway:
        assert "mail" not in json.dumps(
            [await gateway.tools(), await find(gateway, ""), ids(await find(gateway, "mail:peek"))]
        )


def test_familiarity_grows_with_tier_recency_and_use():
    scores = familiarity(["just", "often", "often", "often", "once", *["other"] * 30, "old"], always=["pinned", "just"])
    assert scores["just"] > scores["pinned"] > scores["often"] > scores["once"] > scores["old"] > 0
    assert max(scores.values()) <= 1


def test_the_commands(site, shelves):
    shelves()
    assert site.json("find", "search", "the", "inbox")[0]["name"] == "mail:search_mail"
    assert "mail:draft_reply" in site.run("find", "draft an answer").stdout.splitlines()[1]
    assert "No tool matches" in site.run("find", "bake sourdough").stderr
    lines = site.run("find", "-", "--limit", "1", input="\ufefflist folders\r\n\r\ngauge_9").stdout.splitlines()
    assert [json.loads(line)[0]["name"] for line in lines] == [
        "mail:list_folders",
        "mail:search_mail",
        "plant-room:gauge_9",
    ]
    assert "lexical" in site.run("status").stdout

    costs = {row["server"]: row for row in site.json("optimize")["servers"]}
    assert costs["plant-room"]["tools"] == 40
    assert costs["plant-room"]["tokens"] > costs["mail"]["tokens"]
    printed = site.run("optimize").stdout
    assert "plant-room" in printed
    assert "Suggested tiers\nNone." in printed
    assert "[" not in printed


def test_find_sees_the_built_ins_that_an_agent_would(site, shelves):
    shelves()
    assert site.json("find", "list my grants")[0]["name"] == "vault:vault_list_grants"
    shelves(builtins=False)
    assert [found["name"] for found in site.json("find", "inbox grants")] == ["mail:search_mail"]


def test_a_refused_line_does_not_end_the_others(site, shelves):
    shelves()
    done = site.run("find", "-", input=f"read {site.config}\nlist folders\n", ok=False)
    refused, answered = map(json.loads, done.stdout.splitlines())
    assert (refused, answered[0]["name"]) == ([], "mail:list_folders")
    assert "Line 1: " in done.stderr


def test_find_can_be_interrupted_while_it_waits_for_a_line(site):
    site.configure({}, search_model="none")
    with subprocess.Popen([*PCMCP, "find", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"anything\n")
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 1
