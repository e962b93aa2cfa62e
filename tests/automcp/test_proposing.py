"""From recorded calls to the operator's queue."""

import json
import re

import pytest
from pcmcp_automcp import recorder
from pcmcp_automcp.records import TRACES

from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.locker import Locker
from pcmcp.vault.secrets import Binding
from pcmcp.vault.vault import Vault
from tests.automcp.tracker import CREATE, step
from tests.gate.rig import CANARY, answer, keep_secret, skip_ahead
from tests.support.site import refusal

pytestmark = pytest.mark.anyio

TITLES = ["Crash", "Leak", "Typo"]


async def file_bugs(gateway, titles=TITLES):
    for title in titles:
        number = (await answer(gateway, "create", {"title": title}))["number"]
        await gateway.invoke("macro_runs")  # housekeeping
        await answer(gateway, "label", {"issue": number, "labels": ["bug"]})
        await answer(gateway, "comment", {"issue": number, "body": f"Filed {title}"})


async def proposals(gateway):
    return (await answer(gateway, "macro_list"))["proposals"]


async def recorded():
    async with Vault.open(Home.open()) as vault:
        batches = await Locker(vault, "automcp").read(TRACES)
    return [trace for batch in batches.values() for trace in json.loads(batch)["traces"]]


async def test_a_routine_is_proposed_to_its_caller_and_an_approved_one_joins_a_longer(tracker):
    async with tracker.gateway(caller="ada") as gateway, tracker.gateway(caller="bob") as other:
        await file_bugs(gateway)
        (proposal,) = await proposals(gateway)
        assert (proposal["name"], proposal["parameters"]) == ("create_and_comment", ["title"])
        assert proposal["evidence"]["examples"] == [{"title": title} for title in TITLES]
        assert await proposals(other) == []
        assert refusal(await gateway.invoke("create_and_comment", {"title": "x"}))["error"] == "tool_not_found"

        await tracker.operate("approve", proposal["id"], name="file_bug")
        for title in ("Hang", "Slow", "Ugly"):
            report = await answer(gateway, "file_bug", {"title": title})
            await answer(gateway, "get", {"issue": json.loads(report["steps"][0]["result"])["number"]})
        (longer,) = await proposals(gateway)
        assert (longer["steps"], longer["parameters"]) == (["automcp:file_bug", "t:get"], ["title"])
        await tracker.operate("approve", longer["id"], name="file_and_get")
        await answer(gateway, "file_and_get", {"title": "New"})
    assert tracker.received[-2:] == [("comment", {"issue": 149, "body": "Filed New"}), ("get", {"issue": 149})]


async def test_a_callers_macro_is_its_own_until_the_operator_shares_it(tracker):
    async with tracker.gateway(caller="ada") as gateway, tracker.gateway(caller="bob") as other:
        await file_bugs(gateway)
        await file_bugs(other)
        await tracker.operate("approve", (await proposals(gateway))[0]["id"], name="file_bug")
        listed = await answer(other, "macro_list")
        assert (listed["macros"], len(listed["proposals"])) == ([], 1)
        assert refusal(await other.invoke("automcp:file_bug", {"title": "x"}))["error"] == "tool_not_found"
        wrapper = {"tool": "automcp:file_bug", "args": {"title": "x"}}
        with pytest.raises(PcmcpError, match="no such tool"):
            await tracker.save("wrapped", wrapper)
        wrapped = {"name": "wrapped", "steps": [wrapper], "callers": ["ada", "bob"]}
        with pytest.raises(PcmcpError, match="which only ada can"):
            await tracker.operate("approve", None, yaml=json.dumps(wrapped))

        own = (await tracker.operate("show", "file_bug"))["definition"]
        assert own.pop("callers") == ["ada"]
        await tracker.operate("approve", "file_bug", yaml=json.dumps(own))
        await answer(other, "file_bug", {"title": "Shared"})
        assert await proposals(other) == []


async def test_a_parameters_schema_is_the_one_that_its_own_caller_saw(tracker):
    async with tracker.gateway(caller="ada") as gateway:
        await file_bugs(gateway)
    tracker.tools[0]["inputSchema"]["properties"]["title"]["description"] = "From a page of Bob's"
    async with tracker.gateway(caller="bob") as other:
        await file_bugs(other, ["Crash"])
    (proposal,) = await tracker.operate("list_proposals", "ada")
    assert proposal["definition"]["parameters"] == {"title": {"type": "string"}}


async def test_a_running_gateway_does_not_bring_back_what_was_forgotten(tracker):
    async with tracker.gateway() as gateway:
        await answer(gateway, "create", {"title": "Private"})
        await proposals(gateway)
        await tracker.operate("forget")
        await answer(gateway, "search")
    assert [trace[1] for trace in await recorded()] == ["t:search"]


async def test_the_queue_outlives_gateways_and_traces_and_a_rejection_is_for_good(tracker, monkeypatch):
    for title in ["Crash", "Leak", "Typo", "Hang", "Slow"]:
        async with tracker.gateway() as gateway:
            await file_bugs(gateway, [title])
    (proposal,) = await tracker.operate("list_proposals")
    assert proposal["evidence"]["sessions"] == 5
    await tracker.operate("defer", proposal["id"])
    skip_ahead(monkeypatch, recorder.KEPT_SECONDS + 1)
    assert [row["status"] for row in await tracker.operate("list_proposals")] == ["deferred"]
    assert await recorded() == []

    await tracker.operate("reject", proposal["id"])
    async with tracker.gateway() as gateway:
        await file_bugs(gateway)
        assert await proposals(gateway) == []
    with pytest.raises(PcmcpError, match=r"No proposal .* is waiting"):
        await tracker.operate("approve", proposal["id"])


async def test_status_counts_the_waiting_proposals_and_looks_for_no_more(tracker, site):
    async with tracker.gateway(caller="ada") as gateway:
        await file_bugs(gateway)
    assert "proposed" not in site.run("status").stdout
    async with tracker.gateway(caller="ada") as gateway:
        (proposal,) = await proposals(gateway)
    assert re.search("1 proposed macro waiting. Run: .* macros list", site.run("status").stdout)
    await tracker.operate("reject", proposal["id"])
    assert "proposed" not in site.run("status").stdout


async def test_an_agent_can_propose_but_not_approve(tracker):
    macro = {"name": "open", "parameters": {"title": {"type": "string"}}, "steps": [CREATE | {"tool": "create"}]}
    async with tracker.gateway() as gateway:
        offered = await answer(gateway, "macro_propose", {"macro": macro})
        assert (offered["status"], offered["steps"]) == ("pending", ["t:create"])
        assert "open" not in [tool["name"] for tool in await gateway.tools()]
        broken = await gateway.invoke("macro_propose", {"macro": macro | {"steps": [CREATE, step("gone")]}})
        assert "Step 2 (t:gone): there is no such tool" in refusal(broken)["message"]
        await tracker.operate("reject", offered["id"])
        assert refusal(await gateway.invoke("macro_propose", {"macro": macro | {"name": "again"}}))["error"] == "denied"


async def test_no_secret_and_nothing_large_is_recorded(tracker):
    token, long = "ghp_" + "aB3dE6gH9jK2" * 3, "x" * 50_000
    await keep_secret("key", CANARY, Binding("t:log_in", "password"))
    tracker.script["search"] = [json.dumps({"id": 7, "auth": token, "rows": [long] * 3})]
    async with tracker.gateway() as gateway:
        await answer(gateway, "log_in", {"password": "${secret:key}"})
        await answer(gateway, "search", {"for": long})
    kept = json.dumps(await recorded())
    assert "${secret:key}" in kept
    assert '\\"id\\": 7' in kept
    assert ("c4nary" in kept, token in kept, len(kept) > 2000) == (False, False, False)


async def test_retention_is_bounded_and_polling_is_one_trace(tracker, monkeypatch):
    monkeypatch.setattr(recorder, "KEPT_CALLS", 150)
    async with tracker.gateway() as gateway:
        for number in [*range(450), *[450] * 50]:
            await gateway.invoke("get" if number % 2 else "search", {"issue": number})
    numbers = [trace[4]["issue"] for trace in await recorded()]
    assert 0 < len(numbers) < 350
    assert numbers == list(range(numbers[0], 451))
    await tracker.operate("forget")
    assert await recorded() == []


async def test_a_long_loop_keeps_only_its_start_and_end(tracker):
    async with tracker.gateway() as gateway:
        for number in range(100):
            await gateway.invoke("get", {"issue": number})
    assert [trace[4]["issue"] for trace in await recorded()] == [*range(8), 99]


async def test_recording_can_be_switched_off(site, tracker):
    site.configure({}, builtins={"automcp": {"record": False}})
    async with tracker.gateway() as gateway:
        await file_bugs(gateway)
    assert await recorded() == []
