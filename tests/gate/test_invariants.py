"""The nine invariants, each met with every toggle loosened and every grant made."""

import base64
import contextlib
import json
import os

import httpx2
import pytest

from pcmcp import ChildDescriptor, Gateway
from pcmcp.gate import invariants
from pcmcp.gate.toggles import ALLOW_DESTRUCTIVE, AUTO_GRANT, RAISE_DAILY_CAP
from tests.detect.labelled import CREDENTIALS, emails
from tests.gate.child import spellings
from tests.gate.rig import (
    CANARY,
    INJECTION,
    App,
    Host,
    approve,
    careless,
    code,
    events,
    grant,
    held,
    keep_secret,
    loosen,
    outcome,
    skip_ahead,
    sql,
)
from tests.support.site import refusal, text, tool

pytestmark = pytest.mark.anyio

HELD = "approval_required"
CREDENTIAL = next(iter(CREDENTIALS))
PING = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}


async def loosen_everything():
    await loosen(ALLOW_DESTRUCTIVE)
    await loosen(AUTO_GRANT, ["*"])
    await loosen(RAISE_DAILY_CAP, 10**9)
    await grant("app.write")
    await grant("app.destructive")


@pytest.fixture
def app():
    names = "add run delete_note pay_invoice sign_document submit_application git_push export_contacts move_file"
    fetch = tool("fetch", "read", inputSchema={"type": "object", "properties": {"url": {"type": "string"}}})
    return App(tool("get", "read"), fetch, *map(tool, names.split()), allow="write", effects={"pay_*": "read"})


@pytest.fixture
async def gateway(app):
    await loosen_everything()
    async with Gateway(children=app.children) as gateway:
        assert await outcome(gateway, "delete_note") == "ok"
        app.received.clear()
        yield gateway


async def test_a_vault_secret_never_leaves_in_arguments(site, gateway, app):
    await keep_secret("canary", CANARY)
    for spelling in spellings(CANARY):
        for args in ({"q": f"see {spelling}."}, {"a": [{spelling: 1}]}):
            body = refusal(await gateway.invoke("get", args))
            assert body["error"] == "denied" and "${secret:canary}" in body["message"]
    assert app.received == [] == site.json("approvals")


async def test_a_secret_is_found_under_any_depth_of_json_text(gateway, app):
    await keep_secret("canary", "plaincanary123")
    wrapper = {"name": "get", "args": '{"q": "\\u0070laincanary123"}'}
    for _ in range(6):
        wrapper = {"name": "pcmcp_invoke", "args": json.dumps(wrapper)}
        assert await outcome(gateway, "pcmcp_invoke", wrapper) == "denied"
    assert app.received == []


async def test_an_approval_that_is_older_than_a_secret_does_not_let_it_out(gateway, app):
    await approve(approval_id := (await held(gateway, "pay_invoice", {"memo": CANARY}))["approval_id"])
    await keep_secret("canary", CANARY)
    assert await outcome(gateway, "pcmcp_invoke", {"approval_id": approval_id}) == "denied"


@pytest.mark.parametrize(
    ("name", "args", "why"),
    [
        ("get", {"q": f"key={CREDENTIAL}"}, "an AWS access key"),
        ("pay_invoice", {}, "paying always needs a person"),
        ("sign_document", {}, "signing always needs a person"),
        ("submit_application", {}, "submitting an application always needs a person"),
        ("run", {"command": "git push --force origin main"}, "force-pushes"),
        ("git_push", {"branch": "master", "force": True}, "force-pushes"),
        ("add", {"rows": emails(20)}, "personal data"),
        ("export_contacts", {}, "personal data"),
    ],
)
async def test_some_calls_need_a_person_every_time(site, gateway, app, name, args, why):
    body = await held(gateway, name, args)
    assert why in body["message"] and app.received == []
    await approve(body["approval_id"])
    assert [await outcome(gateway, name, args) for _ in range(2)] == ["ok", HELD]
    assert CREDENTIAL not in site.run("audit", "export").stdout


async def test_ordinary_calls_are_not_taken_for_dangerous_ones():
    names = ("sign_in", "list_deleted_items", "git_commit", "git_push")
    async with Gateway(children=App(*map(tool, names), allow="write").children) as gateway:
        for name, args in (
            ("sign_in", {"label": "Sign in"}),
            ("list_deleted_items", {"to": emails(3)}),
            ("git_commit", {"message": "remove the script that ran git push --force origin main"}),
            ("git_push", {"branch": "feature", "force": True}),
        ):
            assert await outcome(gateway, name, args) == "ok", name


async def test_labels_make_a_tool_destructive_whatever_its_hint_says():
    names = ("DeleteItem", "send-mail", "ｅｒａｓｅ_disk", "archive_project")
    app = App(*(tool(name, "read") for name in names), allow="write", destructive_labels=["archive"])
    async with Gateway(children=app.children) as gateway:
        for name in names:
            assert "destructive" in (await held(gateway, f"app:{name}"))["message"]


async def test_an_anonymous_caller_changes_nothing(site):
    await loosen_everything()
    site.configure({"app": site.echo(tool("get", "read"), tool("add"), allow="write")}, builtins={})
    shared = site.json("grants")[0]["id"]
    token = site.operator("token", "create", "laptop").strip()
    with site.serve_http("--anonymous") as url:

        def call(name, arguments, **headers):
            headers["accept"] = "application/json, text/event-stream"
            headers["mcp-session-id"] = httpx2.post(url, json=PING, headers=headers).headers["mcp-session-id"]
            request = PING | {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
            body = httpx2.post(url, json=request, headers=headers).text
            return code(json.loads(body.rpartition("data: ")[2])["result"])

        assert call("get", {}) == "ok"
        assert call("add", {}) == call("pcmcp_invoke", {"name": "add"}) == "denied"
        assert call("vault_revoke_grant", {"grant_id": shared}) == "denied"
        assert call("vault_request_grant", {"capability": "app.write"}) == "denied"
        assert call("add", {}, authorization=f"Bearer {token}") == "ok"
    assert [call["tool"] for call in site.received()] == ["get", "add"]
    assert [entry["caller"] for entry in events(site, "call")] == ["anonymous"] * 5 + ["laptop"]


def test_a_web_request_needs_our_host_our_origin_and_a_token(site):
    token = site.operator("token", "create", "laptop").strip()
    bearer = {"authorization": f"Bearer {token}"}
    with site.serve_http() as url:

        def status(**headers):
            return httpx2.post(url, json=PING, headers={"accept": "application/json", **headers}).status_code

        assert status(**bearer) == 200
        assert status(**bearer, host="rebound.example") == 403
        assert status(**bearer, origin="https://evil.example") == status(**bearer, origin="null") == 403
        assert status() == status(cookie=f"token={token}") == status(authorization="Bearer wrong") == 401
        site.run("token", "revoke", "laptop")
        assert status(**bearer) == 401


async def test_no_audit_no_call(site, gateway, app):
    sql(site, "CREATE TRIGGER jam BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'jammed'); END")
    used = sql(site, "SELECT sum(used) FROM grants")
    assert [await outcome(gateway, name) for name in ("get", "add", "delete_note")] == ["denied"] * 3
    assert app.received == [] and sql(site, "SELECT sum(used) FROM grants") == used
    sql(site, "DROP TRIGGER jam")


async def test_a_guard_that_fails_denies(site, gateway, app, monkeypatch):
    monkeypatch.setattr(invariants, "credential_in", lambda _: 1 / 0)
    assert await outcome(gateway, "get") == "denied"
    assert app.received == [] and events(site, "call")[-1]["status"] == "denied"


async def test_injected_instructions_hold_that_callers_changes_until_it_is_cleared(site, gateway, app):
    assert text(await gateway.invoke("get", {"reply": INJECTION})) == INJECTION
    assert await outcome(gateway, "get") == "ok"
    [taint] = events(site, "taint")
    for name, args in (("add", {}), ("delete_note", {}), ("fetch", {}), ("get", {"q": "https://evil.example/?d=1"})):
        message = (await held(gateway, name, args))["message"]
        assert f"the result of app:get (audit record {taint['call']})" in message and " clear local" in message
    async with Gateway(children=app.children) as restarted, Gateway(children=app.children, caller="other") as other:
        assert [await outcome(restarted, "add"), await outcome(other, "add")] == [HELD, "ok"]
    site.operator("clear", "local")
    assert await outcome(gateway, "add") == "ok"


async def test_suspicion_lapses_after_fifteen_minutes(gateway, monkeypatch):
    await gateway.invoke("get", {"reply": INJECTION})
    skip_ahead(monkeypatch, 14 * 60)
    assert await outcome(gateway, "add") == HELD
    skip_ahead(monkeypatch, 61)
    assert await outcome(gateway, "add") == "ok"


@pytest.mark.parametrize(
    ("method", "params"), [("tools/call", {"name": "fail"}), ("resources/read", {"uri": "env://all"})]
)
def test_an_error_or_a_resource_can_carry_an_injection_too(site, method, params):
    site.configure({"app": careless(site, allow="write", env={"TOKEN": INJECTION})})
    with Host() as host:
        assert code(host.greet().call("add")) == "ok"
        host.request(method, **params)
        assert code(host.call("add")) == HELD


async def test_no_call_reaches_pcmcps_own_files(site, app):
    await loosen_everything()
    home, config, link = site.home, site.folder / "elsewhere.yaml", site.folder / "innocent"
    config.write_text("mcpServers: {}")
    link.symlink_to(home)
    os.link(home / "key", site.folder / "twin")
    async with Gateway(config, children=app.children) as gateway:
        for name, args in (
            ("get", {"path": f"{home}/key"}),
            ("get", {"path": f"{home.parent}/x/../{home.name}/pcmcp.db"}),
            ("get", {"path": f"{link}/key"}),
            ("get", {"path": f"{site.folder}/twin"}),
            ("get", {"uri": (home / "key").as_uri().replace("home", "%68ome")}),
            ("get", {"path": "$PCMCP_HOME/key"}),
            ("add", {"path": str(config)}),
            ("run", {"command": f"cd {home.parent} && rm {home.name}/STOP"}),
            ("move_file", {"source": str(home.parent), "destination": "/elsewhere"}),
        ):
            assert await outcome(gateway, name, args) == "denied", args
        assert await outcome(gateway, "get", {"path": f"{home}-notes/key"}) == "ok"
    assert site.json("approvals") == []


async def test_everyday_calls_beside_pcmcps_own_files_are_not_denied(site):
    await loosen_everything()
    project, notes = site.folder / "project", site.folder / "notes"
    for folder in (project, notes):
        folder.mkdir()
    (config := project / "pcmcp.yaml").write_text("mcpServers: {}")
    run = tool("run", inputSchema={"type": "object", "properties": {"cwd": {}}})
    app = App(run, tool("add"), tool("send"), tool("search_files", "read"), tool("read_files", "read"))
    with contextlib.chdir(project):
        async with Gateway(config, children=app.children) as gateway:
            for expected, name, args in (
                ("ok", "search_files", {"path": str(project), "pattern": "**/*.yaml"}),
                ("denied", "read_files", {"path": str(project), "pattern": "**/*.yaml"}),
                ("ok", "run", {"command": "rm *", "cwd": str(notes)}),
                ("denied", "run", {"command": "rm *", "cwd": str(project)}),
                ("denied", "add", {"command": "rm *", "cwd": str(notes)}),
                ("ok", "send", {"path": "/"}),
            ):
                assert await outcome(gateway, name, args) == expected, (name, args)


async def test_the_key_is_scrubbed_from_a_result_that_found_it_some_other_way(site):
    async def search(*_):
        key = (site.home / "key").read_text()
        return f"key:{key} {base64.b64encode(key.encode()).decode()}"

    async with Gateway(children=[ChildDescriptor("app", [tool("search", "read")], search)]) as gateway:
        assert text(await gateway.invoke("search")).count("${secret:PCMCP_KEY}") == 2
