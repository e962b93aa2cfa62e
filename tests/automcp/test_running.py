"""Macros run step by step through the gate, and stop and resume without doing anything twice."""

import asyncio
import json
import sys

import pytest

from pcmcp.errors import PcmcpError
from pcmcp.vault.secrets import Binding
from tests.automcp.tracker import COMMENT, CREATE, LABEL, statuses, step, takes
from tests.gate.rig import CANARY, answer, approve, grant, held, keep_secret, sql
from tests.support.site import eventually, refusal, tool

pytestmark = pytest.mark.anyio


def unsaved(*steps, title="Crash"):
    return {"macro": {"parameters": {"title": {"type": "string"}}, "steps": list(steps)}, "args": {"title": title}}


async def stopped(gateway, args, name="macro_run"):
    return refusal(await gateway.invoke(name, args))


async def test_an_approved_macro_is_a_typed_tool_whose_steps_are_audited_under_it(site, tracker):
    async with tracker.gateway() as gateway:
        await tracker.save("file_bug", CREATE, LABEL, COMMENT, title="string")
        listed = next(tool for tool in await gateway.tools() if tool["name"] == "file_bug")
        assert listed["inputSchema"]["required"] == ["title"]
        assert listed["annotations"]["readOnlyHint"] is False
        assert (await stopped(gateway, {"title": []}, "file_bug"))["error"] == "invalid_arguments"
        report = await answer(gateway, "automcp:file_bug", {"title": "{{new.number}} stays text"})
    assert tracker.received[1:] == [
        ("label", {"issue": 107, "labels": ["bug"]}),
        ("comment", {"issue": 107, "body": "Filed {{new.number}} stays text"}),
    ]
    *steps, macro = [call for call in site.json("audit", "list") if call["status"] == "ok"]
    assert macro["tool"] == "automcp:file_bug"
    assert [(call["tool"], call["parent"], call["run"]) for call in steps] == [
        (tool, macro["id"], report["run"]) for tool in ("t:comment", "t:label", "t:create")
    ]


async def test_a_macro_has_the_union_of_its_steps_needs(tracker):
    tracker.policy["requires"] = ["tracker.private"]
    assert (await tracker.save("look", step("search"), step("get", {"issue": 1})))["effect"] == "read"
    saved = await tracker.save("wipe", {"tool": "look"}, step("purge", {"issue": 1}))
    assert (saved["effect"], saved["requires"]) == ("destructive", ["tracker.private"])
    async with tracker.gateway() as gateway:
        assert (await stopped(gateway, {"name": "wipe"}, "pcmcp_read"))["error"] == "denied"


async def test_a_known_destructive_step_holds_the_macro_before_anything_runs(tracker):
    await tracker.save("replace", CREATE, step("purge", {"issue": "{{old}}"}), title="string", old="integer")
    args = {"title": "Again", "old": 3}
    async with tracker.gateway() as gateway:
        direct, hold = await held(gateway, "purge", {"issue": 3}), await held(gateway, "replace", args)
        assert (hold["approval_id"], hold["step"], tracker.received) == (direct["approval_id"], 2, [])
        await approve(hold["approval_id"])
        assert statuses(await answer(gateway, "replace", args)) == ["done", "done"]
        await held(gateway, "replace", args)  # the approval worked once
    async with tracker.gateway(unattended=True) as gateway:
        assert (await stopped(gateway, args | {"old": 4}, "replace"))["error"] == "denied"
    assert tracker.names == ["create", "purge"]


@pytest.mark.parametrize("by", ["id", "repeating", "operator"])
async def test_a_step_held_in_its_turn_resumes_there(tracker, by):
    call = unsaved(CREATE, step("purge", {"issue": "{{new.number}}"}), step("search"))
    async with tracker.gateway() as gateway:
        hold = await held(gateway, "macro_run", call)
        assert (hold["status"], statuses(hold)) == ("held", ["done", "held", "pending"])
        assert (await held(gateway, "macro_run", {"resume": hold["run"]}))["approval_id"] == hold["approval_id"]
        await approve(hold["approval_id"])
        if by == "operator":
            report = await tracker.operate("resume", hold["run"])
        else:
            report = await answer(gateway, "macro_run", {"resume": hold["run"]} if by == "id" else call)
        assert (report["run"], report["status"]) == (hold["run"], "done")
        await answer(gateway, "macro_run", {"resume": hold["run"]})
    assert tracker.names == ["create", "purge", "search"]


async def test_skipping_passes_over_the_step_that_stopped_the_run(tracker):
    async with tracker.gateway() as gateway:
        hold = await held(gateway, "macro_run", unsaved(CREATE, step("purge", {"issue": 1}), LABEL))
        report = await answer(gateway, "macro_run", {"resume": hold["run"], "stopped_step": "skip"})
    assert (statuses(report), tracker.names) == (["done", "skipped", "done"], ["create", "label"])


async def test_the_kill_switch_ends_a_run_whatever_its_policy(site, tracker):
    tracker.script["label"] = ["hang"]
    async with tracker.gateway() as gateway:
        call = asyncio.ensure_future(stopped(gateway, unsaved(CREATE, LABEL | {"on_error": "continue"}, COMMENT)))
        await eventually(lambda: "label" in tracker.names)
        (site.home / "STOP").touch()
        assert (await call)["error"] == "kill_switch"
    (run,) = await tracker.operate("list_runs")
    assert (run["status"], statuses(run)) == ("interrupted", ["done", "unknown", "pending"])


async def test_a_grant_is_looked_for_first_and_spent_once_by_each_step(tracker):
    tracker.policy["allow"] = "read"
    call = unsaved(step("search", id="found"), step("create", {"title": "{{found}}"}))
    async with tracker.gateway() as gateway:
        assert (await held(gateway, "macro_run", call))["step"] == 2
        assert tracker.received == []
        await grant("t.write", uses=2)
        await answer(gateway, "macro_run", call)
        await answer(gateway, "macro_run", call)
        await held(gateway, "macro_run", call)
    assert tracker.names == ["search", "create"] * 2


@pytest.mark.parametrize("last", [LABEL, step("log_in")], ids=["bound", "known"])
async def test_a_grant_with_too_few_uses_holds_the_run_before_its_first_step(tracker, last):
    tracker.policy["allow"] = "read"
    call = unsaved(CREATE, COMMENT, last)
    async with tracker.gateway() as gateway:
        await grant("t.write", uses=2)
        hold = await held(gateway, "macro_run", call)
        assert (hold["step"], tracker.received) == (3, [])
        await approve(hold["approval_id"])
        assert statuses(await answer(gateway, "macro_run", call)) == ["done"] * 3
    assert len(tracker.received) == 3


async def test_a_run_does_not_start_or_wait_for_a_server_that_it_has_no_step_in(site, tracker):
    started = site.folder / "started"
    silent = {"command": sys.executable, "args": ["-c", f"open({str(started)!r}, 'w'); import sys; sys.stdin.read()"]}
    site.configure({"silent": silent, "app": site.echo(tool("get", "read"))}, builtins={"automcp": {}})
    await tracker.save("look", step("search"), {"tool": "app:get"})
    async with tracker.gateway() as gateway:
        assert statuses(await answer(gateway, "automcp:look")) == ["done", "done"]
    assert not started.exists()


@pytest.mark.parametrize(
    ("bad", "code", "said"),
    [
        (step("gone"), "tool_not_found", "no tool named"),
        (step("get", {"issue": []}), "invalid_arguments", "issue"),
        (step("comment", {"issue": "{{new.number}}"}), "invalid_arguments", "body"),
        (step("get", {"issue": "{{new.number}}", "typo": "{{new}}"}), "invalid_arguments", "typo"),
        (step("get", {"issue": "{{old.number}}"}), "invalid_arguments", "{{old.number}}"),
        (step("search", {"for": "{{title.inner}}"}), "invalid_arguments", "{{title.inner}}"),
        ({"tool": "macro_runs"}, "invalid_arguments", "cannot be a step"),
        ({"tool": "pcmcp_invoke", "args": {"name": "macro_runs"}}, "invalid_arguments", "cannot be a step"),
    ],
)
async def test_a_fault_that_can_be_known_is_named_before_any_effect(tracker, bad, code, said):
    async with tracker.gateway() as gateway:
        body = await stopped(gateway, unsaved(CREATE, bad))
    assert (body["error"], tracker.received) == (code, [])
    assert body["message"].startswith("Step 2")
    assert said in body["message"]


async def test_a_binding_that_a_result_lacks_stops_the_run_at_once(tracker):
    tracker.script["create"] = ["Created."]
    async with tracker.gateway() as gateway:
        report = await stopped(gateway, unsaved(CREATE, step("log_in"), LABEL))
    assert "Step 3 (t:label): nothing was found for {{new.number}}" in report["message"]
    assert tracker.names == ["create"]


async def test_a_failed_run_resumes_in_another_gateway_and_replays_on_new_arguments(tracker):
    tracker.script["label"] = ["fail"]
    async with tracker.gateway() as gateway:
        report = await stopped(gateway, unsaved(CREATE, LABEL, COMMENT))
    assert (report["error"], report["step"], statuses(report)) == ("step_failed", 2, ["done", "failed", "pending"])
    async with tracker.gateway() as gateway:
        await answer(gateway, "macro_run", {"resume": report["run"]})
        assert tracker.names == ["create", "label", "label", "comment"]
        again = await answer(gateway, "macro_run", {"replay": report["run"], "args": {"title": "Leak"}})
        assert tracker.received[-1] == ("comment", {"issue": 114, "body": "Filed Leak"})
        assert [run["run"] for run in (await answer(gateway, "macro_runs"))["runs"]] == [again["run"], report["run"]]
    async with tracker.gateway(caller="other") as gateway:
        assert await answer(gateway, "macro_runs") == {"runs": []}
        for name, key in (("macro_run", "resume"), ("macro_run", "replay"), ("macro_runs", "run")):
            assert "has no run" in (await stopped(gateway, {key: report["run"]}, name))["message"]


async def test_policies_retry_only_what_is_safe_and_can_pass_over_a_failure(tracker):
    tracker.script = {"get": ["fail", '{"state": "new"}', '{"state": "open"}'], "log_in": ["fail"]}
    patient = {"retries": 5, "retry_delay": 0}
    polled = step("get", {"issue": 1}, expect=[{"path": "state", "equals": "open"}], **patient)
    wrong = step("search", {"for": "{{title}}"}, expect=[{"lacks": "{{title}}"}], note="line 4")
    async with tracker.gateway() as gateway:
        call = unsaved(polled, {"wait": 0.01}, step("log_in", on_error="continue", **patient), wrong)
        report = await stopped(gateway, call)
    assert statuses(report) == ["done", "done", "failed", "failed"]
    assert report["message"].startswith('Step 4 (t:search, line 4): the assertion `lacks: "Crash"` failed')
    assert tracker.names == ["get", "get", "get", "log_in", "search"]


async def cut_short(gateway, tracker, name, args):
    """Cancels a call once its hanging step has been reached, and returns the report of its run."""
    call = asyncio.ensure_future(gateway.invoke(name, args))
    await eventually(lambda: not any(tracker.script.values()))
    run = (await answer(gateway, "macro_runs"))["runs"][-1]
    assert "still going" in (await stopped(gateway, {"resume": run["run"]}))["message"]
    assert "still going" in (await tracker.operate("resume", run["run"]))["message"]
    call.cancel()
    await asyncio.wait([call])
    return await answer(gateway, "macro_runs", {"run": run["run"]})


@pytest.mark.parametrize(("choice", "labels"), [("skip", 1), ("repeat", 2)])
@pytest.mark.parametrize("is_nested", [False, True])
async def test_a_write_whose_outcome_is_unknown_is_repeated_only_on_request(tracker, choice, labels, is_nested):
    await tracker.save("inner", CREATE, LABEL | {"on_error": "continue", "retries": 2}, COMMENT, title="string")
    await tracker.save("outer", {"tool": "inner", "args": {"title": "{{title}}"}}, step("search"), title="string")
    tracker.script["label"] = ["hang"]
    async with tracker.gateway() as gateway:
        run = await cut_short(gateway, tracker, "outer" if is_nested else "inner", {"title": "Crash"})
        assert (run["status"], statuses(run)[not is_nested]) == ("interrupted", "unknown")
        for _ in range(2):
            assert (await stopped(gateway, {"resume": run["run"]}))["error"] == "outcome_unknown"
        await answer(gateway, "macro_run", {"resume": run["run"], "stopped_step": choice})
    assert tracker.names == ["create", *["label"] * labels, "comment", *["search"] * is_nested]


async def test_an_interrupted_read_is_simply_made_again(tracker):
    tracker.script["search"] = ["hang"]
    async with tracker.gateway() as gateway:
        run = await cut_short(gateway, tracker, "macro_run", unsaved(CREATE, step("search")))
        await answer(gateway, "macro_run", {"resume": run["run"]})
    assert tracker.names == ["create", "search", "search"]


async def test_of_two_gateways_that_resume_one_run_only_one_takes_its_step(tracker):
    tracker.script["label"] = ["fail"]
    async with tracker.gateway() as one, tracker.gateway() as other:
        run = (await stopped(one, unsaved(CREATE, LABEL)))["run"]
        await asyncio.gather(*(gateway.invoke("macro_run", {"resume": run}) for gateway in (one, other, one)))
    assert tracker.names == ["create", "label", "label"]


async def test_a_macro_inside_another_is_checked_first_and_resumed_within(tracker):
    await tracker.save("inner", CREATE, step("purge", {"issue": "{{new.number}}"}), title="string")
    await tracker.save("wipe", step("purge", {"issue": 1}))
    async with tracker.gateway() as gateway:
        assert (
            "Step 2 (wipe): Step 1" in (await held(gateway, "macro_run", unsaved(CREATE, {"tool": "wipe"})))["message"]
        )
        call = unsaved(
            {"id": "a", "tool": "inner", "args": {"title": "x"}}, step("get", {"issue": "{{a.steps[0].result.number}}"})
        )
        hold = await held(gateway, "macro_run", call)
        await approve(hold["approval_id"])
        await answer(gateway, "macro_run", {"resume": hold["run"]})
    assert tracker.received == [("create", {"title": "x"}), ("purge", {"issue": 107}), ("get", {"issue": 107})]


async def test_macros_cannot_form_a_cycle_or_lose_a_step(tracker):
    await tracker.save("one", step("search"))
    await tracker.save("two", {"tool": "one"})
    with pytest.raises(PcmcpError, match="one > two > one"):
        await tracker.operate("approve", "one", yaml="steps: [{tool: 'automcp:two'}]")
    with pytest.raises(PcmcpError, match="lead back to itself"):
        await tracker.operate("approve", "one", yaml="steps: [{tool: one}]")
    with pytest.raises(PcmcpError, match="one is a step of two"):
        await tracker.operate("remove", "one")


async def test_a_changed_schema_makes_a_macro_stale_until_it_is_approved_again(tracker):
    await tracker.save("file_bug", CREATE, LABEL, title="string")
    tracker.tools[1]["inputSchema"]["properties"]["issue"]["description"] = "New wording is no change."
    async with tracker.gateway() as gateway:
        await answer(gateway, "file_bug", {"title": "Fine"})
    tracker.tools[1] = takes("label", issue="string", labels="array")
    async with tracker.gateway() as gateway:
        assert "stale" in (body := await stopped(gateway, {"title": "Not now"}, "file_bug"))["message"]
        assert (body["step"], len(tracker.received)) == (2, 2)
        assert (await answer(gateway, "macro_list"))["macros"][0]["status"] == "stale"
        assert (await tracker.operate("approve", "file_bug"))["status"] == "approved"
        await answer(gateway, "file_bug", {"title": "Mended"})
    assert tracker.received[-1] == ("label", {"issue": "114", "labels": ["bug"]})


async def test_a_read_macro_is_stale_once_a_step_writes(tracker):
    await tracker.save("look", step("search"))
    tracker.policy["effects"] = {"search": "write"}
    assert (await tracker.operate("list_macros"))[0]["problem"] == "Step 1 (t:search): it is now write"
    async with tracker.gateway() as gateway:
        assert (await stopped(gateway, {"name": "look"}, "pcmcp_read"))["error"] == "quarantined"


async def test_a_secret_reaches_only_the_step_that_may_have_it(site, tracker):
    await keep_secret("key", CANARY, Binding("t:log_in", "password"))
    async with tracker.gateway() as gateway:
        report = await answer(
            gateway, "macro_run", unsaved(step("log_in", {"password": "{{title}}"}), title="${secret:key}")
        )
        assert (await stopped(gateway, unsaved(step("search"), CREATE, title="${secret:key}")))["error"] == "denied"
    assert tracker.received == [("log_in", {"password": CANARY})]
    assert "c4nary" not in json.dumps(report)
    assert not any(b"log_in" in value for (value,) in sql(site, "SELECT value FROM builtin_data"))
