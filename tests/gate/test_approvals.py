import asyncio
import json
import os
import subprocess
import sys

import pytest

from pcmcp import Gateway
from tests.gate.rig import App, approve, events, held, outcome, skip_ahead
from tests.support.site import PCMCP, eventually, refusal, tool
from tests.support.terminal import Terminal

pytestmark = pytest.mark.anyio

HELD = "approval_required"


async def test_the_refusals_command_works_from_any_shell_and_admits_the_call_once(site):
    app = App(tool("add"))
    async with Gateway(children=app.children) as gateway:
        body = await held(gateway, "add", {"n": 1})
        assert body["command"] in body["message"] and app.received == []
        keyboard, terminal = os.openpty()
        os.write(keyboard, b"y\n")
        bare = {"PATH": "/nowhere", "PYTHON_KEYRING_BACKEND": os.environ["PYTHON_KEYRING_BACKEND"]}
        subprocess.run(body["command"], shell=True, stdin=terminal, env=bare, cwd="/", check=True, capture_output=True)
        os.close(keyboard)
        os.close(terminal)
        assert await outcome(gateway, "add", {"n": 1}) == "ok"
        assert (await held(gateway, "add", {"n": 1}))["approval_id"] != body["approval_id"]
    assert app.received == [("add", {"n": 1})]
    history = [entry.get("action") or entry["status"] for entry in site.json("audit", "show", body["approval_id"])]
    assert history == ["requested", HELD, "approved", "ok"]


async def test_declining_to_approve_leaves_the_call_waiting_and_says_how_to_refuse_it(site):
    async with Gateway(children=App(tool("add")).children) as gateway:
        approval_id = (await held(gateway, "add", {}))["approval_id"]
    with Terminal("approve", approval_id) as terminal:
        assert terminal.expect("[y/N]").paste("n\n").exit_code() == 1
    assert [row["id"] for row in site.json("approvals")] == [approval_id]
    command = terminal.screen.partition("still waiting. To refuse it, run: ")[2].strip()
    assert subprocess.check_output(command, shell=True, text=True) == "Denied.\n"
    assert site.json("approvals") == []


async def test_an_approval_is_for_that_exact_call():
    app = App(tool("add"), tool("edit"))
    async with Gateway(children=app.children) as gateway, Gateway(children=app.children, caller="other") as other:
        await approve((await held(gateway, "add", {"a": 1, "b": "x"}))["approval_id"])
        for args in ({"a": 2, "b": "x"}, {"a": True, "b": "x"}, {"a": 1}, {"a": 1, "b": "x", "c": None}):
            await held(gateway, "add", args)
        await held(gateway, "edit", {"a": 1, "b": "x"})
        await held(other, "add", {"a": 1, "b": "x"})
        async with Gateway(children=App(tool("add", description="Something else.")).children) as changed:
            await held(changed, "add", {"a": 1, "b": "x"})
        assert await outcome(gateway, "raw:app:add", {"b": "x", "a": 1}) == "ok"


async def test_an_approved_call_can_be_sent_by_its_id_once_and_only_by_its_caller():
    app = App(tool("delete_note"))
    async with Gateway(children=app.children) as gateway, Gateway(children=app.children, caller="other") as other:
        by_id = {"approval_id": (await held(gateway, "delete_note", {"n": 7}))["approval_id"]}
        assert (await held(gateway, "pcmcp_invoke", by_id))["approval_id"] == by_id["approval_id"]
        await approve(by_id["approval_id"])
        assert await outcome(other, "pcmcp_invoke", by_id) == "invalid_arguments"
        assert await outcome(gateway, "pcmcp_invoke", {"approval_id": "a-guessed"}) == "invalid_arguments"
        assert [await outcome(gateway, "pcmcp_invoke", by_id) for _ in range(2)] == ["ok", "denied"]
    assert app.received == [("delete_note", {"n": 7})]


async def test_repeating_a_pending_call_makes_no_second_request_and_racing_an_approved_one_runs_it_once(site):
    app = App(tool("add"))
    async with Gateway(children=app.children) as first, Gateway(children=app.children) as second:
        bodies = await asyncio.gather(*(held(gateway, "add") for gateway in (first, second) * 5))
        [waiting] = site.json("approvals")
        assert {body["approval_id"] for body in bodies} == {waiting["id"]}
        assert len(events(site, "approval")) == 1
        await approve(waiting["id"])
        await asyncio.gather(*(gateway.invoke("add") for gateway in (first, second) * 5))
    assert len(app.received) == 1


async def test_the_person_sees_the_whole_call_with_control_characters_made_harmless(site):
    args = {"to": "\x1b[2Kboss\r\u202e\x9b", "body": "x" * 5000 + "THE END"}
    async with Gateway(children=App(tool("send_mail")).children) as gateway:
        approval_id = (await held(gateway, "send_mail", args))["approval_id"]
    with Terminal("approve", approval_id) as terminal:
        assert terminal.expect("[y/N]").paste("n\n").exit_code() == 1
    assert "app:send_mail (destructive)" in terminal.screen and args["body"] in terminal.screen
    assert r"\u001b[2Kboss\r\u202e\x9b" in terminal.screen
    assert not set("\x1b\u202e\x9b") & set(terminal.screen + site.run("approvals").stdout)
    assert [row["arguments"] for row in site.json("approvals")] == [args]
    assert not any(b"THE END" in file.read_bytes() for file in site.home.iterdir() if file.is_file())


@pytest.mark.parametrize(("span", "later"), [("--hour", HELD), ("--always", "ok")])
async def test_a_standing_approval_covers_that_tool_for_that_caller(site, monkeypatch, span, later):
    app = App(tool("add[1]"), tool("add1"), requires=["notes.private"])
    async with Gateway(children=app.children) as gateway, Gateway(children=app.children, caller="other") as other:
        site.operator("approve", (await held(gateway, "app:add[1]"))["approval_id"], span)
        assert [await outcome(gateway, "app:add[1]", {"n": n}) for n in range(3)] == ["ok"] * 3
        assert [await outcome(gateway, "add1"), await outcome(other, "app:add[1]")] == [HELD, HELD]
        skip_ahead(monkeypatch, 3601)
        assert await outcome(gateway, "app:add[1]", {"n": 9}) == later


async def test_a_server_wide_approval_reaches_no_further_than_the_calls_effect_and_an_hour(site, monkeypatch):
    app = App(tool("get", "read"), tool("find", "read"), tool("add"), tool("edit"), tool("delete_note"), allow="none")
    async with Gateway(children=app.children) as gateway, Gateway(children=app.children, caller="other") as other:
        site.operator("approve", (await held(gateway, "get"))["approval_id"], "--server")
        assert [await outcome(gateway, name) for name in ("get", "find", "edit")] == ["ok", "ok", HELD]
        site.operator("approve", (await held(gateway, "add"))["approval_id"], "--server")
        assert [await outcome(gateway, name) for name in ("add", "edit", "delete_note")] == ["ok", "ok", HELD]
        assert await outcome(other, "find") == HELD
        skip_ahead(monkeypatch, 3601)
        assert await outcome(gateway, "find") == HELD


async def test_a_server_wide_approval_does_not_widen_a_capability_that_only_the_vault_grants(site):
    app = App(tool("get", "read"), tool("add"), tool("edit"), requires=["notes.private"])
    async with Gateway(children=app.children) as gateway:
        approval_id = (await held(gateway, "get"))["approval_id"]
        assert "Use --hour or --always" in site.run("approve", approval_id, "--server", ok=False).stderr
        site.operator("approve", (await held(gateway, "add"))["approval_id"], "--server")
        assert [await outcome(gateway, name, {"n": 1}) for name in ("add", "edit")] == ["ok", HELD]


async def test_a_destructive_call_or_an_invariants_hold_is_approved_only_once(site):
    async with Gateway(children=App(tool("delete_note"), tool("transfer_funds"), allow="write").children) as gateway:
        for name in ("delete_note", "transfer_funds"):
            approval_id = (await held(gateway, name))["approval_id"]
            assert "only once" in site.run("approve", approval_id, "--always", ok=False).stderr
            assert "own hint" in site.run("approve", approval_id, "--as-write", ok=False).stderr
    assert site.json("grants") == []


async def test_a_tool_that_only_its_hint_makes_destructive_can_be_relabelled_a_write(site):
    site.configure({"app": site.echo(tool("edit", "destructive"), tool("remove", "destructive"))})
    async with Gateway() as gateway:
        approval_id = (await held(gateway, "edit"))["approval_id"]
        assert "add --as-write" in site.run("approve", approval_id, "--always", ok=False).stderr
        site.operator("approve", approval_id, "--always", "--as-write")
        assert [await outcome(gateway, "edit", {"n": n}) for n in range(2)] == ["ok", "ok"]
        site.run("approve", (await held(gateway, "remove"))["approval_id"], "--as-write", ok=False)
    assert [entry["effect"] for entry in site.json("audit", "list", "--status", "ok")] == ["write", "write"]


async def test_a_denied_call_is_denied_for_five_minutes(site, monkeypatch):
    async with Gateway(children=App(tool("add")).children) as gateway:
        approval_id = (await held(gateway, "add"))["approval_id"]
        site.run("deny", approval_id)
        assert await outcome(gateway, "add") == "denied"
        assert await outcome(gateway, "pcmcp_invoke", {"approval_id": approval_id}) == "denied"
        assert site.json("approvals") == []
        assert "already denied" in site.run("approve", approval_id, ok=False).stderr
        skip_ahead(monkeypatch, 301)
        assert await outcome(gateway, "add") == HELD


async def test_denying_after_approving_takes_back_the_grants_too(site):
    async with Gateway(children=App(tool("add")).children) as gateway:
        await approve(approval_id := (await held(gateway, "add"))["approval_id"], "always")
        site.run("deny", approval_id)
        assert [await outcome(gateway, "add"), await outcome(gateway, "add", {"n": 1})] == ["denied", HELD]


async def test_requests_and_approvals_expire(monkeypatch):
    async with Gateway(children=App(tool("add")).children) as gateway:
        first = (await held(gateway, "add"))["approval_id"]
        skip_ahead(monkeypatch, 3601)
        second = (await held(gateway, "add"))["approval_id"]
        assert second != first
        await approve(second)
        skip_ahead(monkeypatch, 15 * 60 + 1)
        assert await outcome(gateway, "pcmcp_invoke", {"approval_id": second}) == "denied"
        assert await outcome(gateway, "add") == HELD


async def test_unattended_denies_every_hold_and_asks_nobody(site):
    app = App(tool("add"), tool("pay_invoice"), effects={"pay_invoice": "read"})
    async with Gateway(children=app.children, unattended=True) as gateway:
        for name in ("add", "pay_invoice"):
            body = refusal(await gateway.invoke(name))
            assert body["error"] == "denied" and "--unattended" in body["message"]
    assert site.json("approvals") == [] == app.received


async def test_an_approval_through_an_inner_gateway_is_for_the_name_that_was_shown(site):
    inner = site.folder / "inner.json"
    servers = {origin: site.echo(tool("add"), log=origin, allow="write") for origin in ("a", "b")}
    inner.write_text(json.dumps({"mcpServers": servers, "builtins": False}))
    env = {"PCMCP_HOME": str(site.folder / "inner"), "PYTHON_KEYRING_BACKEND": os.environ["PYTHON_KEYRING_BACKEND"]}
    site.configure({"inner": {"command": PCMCP[0], "args": [*PCMCP[1:], "serve", "--config", str(inner)], "env": env}})
    async with Gateway() as gateway:
        approval_id = (await held(gateway, "inner:pcmcp_invoke", {"name": "raw:a:add"}))["approval_id"]
        assert "raw:a:add through the gateway inner" in site.operator("approve", approval_id)
        await held(gateway, "inner:pcmcp_invoke", {"name": "a:add"})
        await held(gateway, "inner:pcmcp_invoke", {"name": "b:add"})
        assert await outcome(gateway, "pcmcp_invoke", {"approval_id": approval_id}) == "ok"
    assert (len(site.received("a")), site.received("b")) == (1, [])


@pytest.mark.parametrize(("setting", "notices"), [("1", 1), ("0", 0)])
async def test_a_hold_raises_one_desktop_notice_with_nothing_of_the_call_in_it(site, monkeypatch, setting, notices):
    shown = site.folder / "shown"
    shown.touch()
    notifier = site.folder / ("osascript" if sys.platform == "darwin" else "notify-send")
    notifier.write_text(f'#!/bin/sh\necho "$@" >> {shown}\n')
    notifier.chmod(0o700)
    monkeypatch.setenv("PATH", str(site.folder))
    monkeypatch.setenv("PCMCP_NOTIFY", setting)
    async with Gateway(children=App(tool("add")).children) as gateway:
        bodies = [await held(gateway, "add", {"text": f"private {n}"}) for n in range(3)]
        await eventually(lambda: not notices or shown.read_text())
        await asyncio.sleep(0.2)
    assert shown.read_text().count("\n") == shown.read_text().count(f"approve {bodies[0]['approval_id']}") == notices
    assert "private" not in shown.read_text()
