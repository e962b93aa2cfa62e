import sys
from pathlib import Path

import pytest
from mcp import Client

from pcmcp import Gateway
from pcmcp.vault.secrets import Binding
from tests.gate.rig import CANARY, INJECTION, App, answer, approve, code, events, grant, held, keep_secret, outcome
from tests.support.site import text, tool

pytestmark = pytest.mark.anyio

TOOLS = {
    "vault_list_secrets",
    "vault_list_grants",
    "vault_request_grant",
    "vault_check_approval",
    "vault_revoke_grant",
    "vault_query_audit",
}


async def test_it_lists_the_names_of_secrets_and_nothing_of_their_values():
    await keep_secret("bank", CANARY, Binding("app:login", "password"))
    async with Gateway() as gateway:
        assert await answer(gateway, "vault_list_secrets") == [
            {"name": "bank", "bindings": [{"tool": "app:login", "argument": "password", "when": {}}]}
        ]


async def test_a_requested_grant_exists_only_once_the_person_approves_it(site):
    asked = {"capability": "app.write", "tool": "app:add", "uses": 1, "ttl": "1h", "reason": "to file \x1b[2Jnotes"}
    async with Gateway(children=App(tool("add")).children, caller="cursor") as gateway:
        request = await answer(gateway, "vault_request_grant", asked)
        by_id = {"approval_id": request["approval_id"]}
        assert request["state"] == "pending" and request["command"].endswith(f"approve {request['approval_id']}")
        assert await answer(gateway, "vault_request_grant", asked) == request
        assert await answer(gateway, "vault_list_grants") == []
        assert await outcome(gateway, "pcmcp_invoke", by_id) == "invalid_arguments"

        shown = site.operator("approve", request["approval_id"])
        assert "app.write to cursor, calls to app:add, 1 use, for 1h" in shown and "\x1b" not in shown
        assert (await answer(gateway, "vault_check_approval", by_id))["state"] == "approved"
        assert [await outcome(gateway, "add") for _ in range(2)] == ["ok", "approval_required"]

        again = await answer(gateway, "vault_request_grant", asked)
        assert again["state"] == "pending" and again["approval_id"] != request["approval_id"]
        site.run("deny", again["approval_id"])
        assert (await answer(gateway, "vault_request_grant", asked))["state"] == "denied"


async def test_the_person_is_told_when_a_misled_caller_asks_for_a_grant(site):
    async with Gateway(children=App(tool("get", "read")).children) as gateway:
        await gateway.invoke("get", {"reply": INJECTION})
        await answer(gateway, "vault_request_grant", {"capability": "app.write"})
    assert "injected instructions" in site.json("approvals")[0]["reasons"][-1]


async def test_a_caller_sees_and_revokes_only_what_is_its_own(site):
    mine, theirs = await grant("x.write", caller="local"), await grant("y.write", caller="other")
    app = App(tool("add"))
    async with Gateway(children=app.children) as gateway, Gateway(children=app.children, caller="other") as other:
        their_approval = {"approval_id": (await held(other, "add"))["approval_id"]}
        await approve(their_approval["approval_id"])
        assert await outcome(other, "add") == "ok"
        assert (await answer(other, "vault_check_approval", their_approval))["state"] == "used"
        assert await outcome(gateway, "vault_check_approval", their_approval) == "denied"

        assert [row["id"] for row in await answer(gateway, "vault_list_grants")] == [mine]
        assert await outcome(gateway, "vault_revoke_grant", {"grant_id": theirs}) == "denied"
        assert await answer(gateway, "vault_revoke_grant", {"grant_id": mine}) == {"revoked": mine}

        query = {"tool": "app:add", "since": "1h"}
        assert await answer(gateway, "vault_query_audit", query) == []
        assert [row["status"] for row in await answer(other, "vault_query_audit", query)] == ["ok", "approval_required"]
    assert [row["id"] for row in site.json("grants")] == [theirs]
    assert [entry["caller"] for entry in events(site, "revocation")] == ["local"]


async def test_a_grant_that_has_left_the_config_is_not_listed(site):
    site.configure({}, builtins={}, grants=[{"capability": "app.write"}])
    async with Gateway() as gateway:
        assert len(await answer(gateway, "vault_list_grants")) == 1
        site.configure({}, builtins={})
        assert await answer(gateway, "vault_list_grants") == []


async def test_bad_arguments_and_requests_to_nobody_are_refused(site):
    async with Gateway(unattended=True) as gateway:
        for more in ({"ttl": "soon"}, {"rate": "fast"}, {"uses": 0}, {"caller": "other"}):
            assert await outcome(gateway, "vault_request_grant", {"capability": "a.b", **more}) == "invalid_arguments"
        assert await outcome(gateway, "vault_query_audit", {"since": "ever"}) == "invalid_arguments"
        assert await outcome(gateway, "vault_request_grant", {"capability": "app.write"}) == "denied"
    assert site.json("approvals") == []


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_standalone_it_has_only_these_tools_behind_the_same_gate(site, mode):
    site.configure({"app": site.echo(tool("get", "read"))})
    await keep_secret("bank", CANARY)
    command = str(Path(sys.executable).with_name("pcmcp-vault"))
    server = site.gateway().model_copy(update={"command": command, "args": ["--caller", "solo"]})
    async with Client(server, mode=mode, cache=None) as client:
        assert {each.name for each in (await client.list_tools()).tools} == TOOLS | {"pcmcp_invoke"}
        assert "bank" in text(await client.call_tool("vault_list_secrets", {}))
        assert code(await client.call_tool("pcmcp_invoke", {"name": "app:get"})) == "tool_not_found"
        site.run("stop")
        assert code(await client.call_tool("vault_list_secrets", {})) == "kill_switch"
    assert [entry["caller"] for entry in events(site, "call")] == ["solo"] * 3
