import asyncio
import csv
import io
import json
import stat

import pytest

from pcmcp import Gateway
from pcmcp.home import Home
from pcmcp.vault.audit.chain import heads
from pcmcp.vault.vault import Vault
from tests.gate.rig import CANARY, App, Host, careless, code, events, grant, keep_secret, skip_ahead, sql
from tests.support.site import tool, wait_until

pytestmark = pytest.mark.anyio

DAY = 86400


async def make_calls(*names, caller="local"):
    async with Gateway(children=App(tool("get", "read"), tool("add")).children, caller=caller) as gateway:
        for number, name in enumerate(names):
            await gateway.invoke(name, {"n": number})
            await asyncio.sleep(0.05)  # so that each outcome directly follows its intent


def anchored(site):
    return int((site.home / "audit.anchor").read_text().split()[0])


def last_record(site):
    return sql(site, "SELECT max(id) FROM audit")[0][0]


def test_every_call_has_one_entry_however_it_ends(site):
    site.configure({"app": careless(site, timeout=1)})
    grant_id = site.operator("grant", "app.write", "--tool", "app:add").split()[1].rstrip(":")
    with Host("--caller", "cursor") as host:
        host.greet().call("pcmcp_invoke", {"name": "app__add", "args": {"text": "hi", "password": "hunter2"}})
        for name in ("fail", "nothing", "login", "wait"):
            host.call(name)
        host.call("pcmcp_invoke", {})
        host.request("resources/read", uri="env://all")
        request = host.begin("tools/call", name="wait")
        wait_until(lambda: sum(call.get("tool") == "wait" for call in site.received()) == 2)
        host.send(method="notifications/cancelled", params={"requestId": request})
        host.call("crash")

    entries = site.json("audit", "list")[::-1]
    assert [(entry["tool"], entry["status"]) for entry in entries] == [
        ("app:add", "ok"),
        ("app:fail", "error"),
        (None, "tool_not_found"),
        ("app:login", "approval_required"),
        ("app:wait", "timeout"),
        (None, "invalid_arguments"),
        ("app:resources/read", "ok"),
        ("app:wait", "cancelled"),
        ("app:crash", "child_unavailable"),
    ]
    assert all(entry["caller"] == "cursor" and entry["duration_ms"] > 0 for entry in entries)
    first = entries[0]
    assert (first["requested"], first["grants"]) == ("app__add", [grant_id])
    assert first["arguments"] == {"text": "hi", "password": "[redacted]"}
    assert site.json("audit", "show", first["id"]) == first


@pytest.mark.parametrize("name", ["get", "add", "nothing"])
async def test_a_call_cancelled_at_any_moment_has_exactly_one_entry(site, name):
    async with Gateway(children=App(tool("get", "read"), tool("add")).children) as gateway:
        for turns in range(1, 25):
            call = asyncio.create_task(gateway.invoke(name, {"n": turns}))
            for _ in range(turns):
                await asyncio.sleep(0)
            call.cancel()
            await asyncio.wait([call])
    entries = events(site, "call")
    assert sorted(entry["arguments"]["n"] for entry in entries) == list(range(1, 25))
    assert "unknown" not in {entry["status"] for entry in entries}


async def test_a_program_finds_the_outcome_on_record_when_its_call_returns(site):
    async with Gateway(children=App(tool("get", "read")).children) as gateway:
        await gateway.invoke("get")
        assert sql(site, "SELECT status FROM audit WHERE kind = 'call'") == [("ok",)]


def test_a_crash_leaves_outcome_unknown(site):
    site.configure({"app": careless(site)})
    with Host() as host:
        host.greet().begin("tools/call", name="wait")
        wait_until(site.received)
        host.process.kill()
    assert [entry["status"] for entry in site.json("audit", "list", "--status", "unknown")] == ["unknown"]
    assert "outcome unknown" in site.run("audit", "list").stdout
    assert "1 call with outcome unknown" in site.run("audit", "verify").stdout


TAMPERINGS = {
    "edit": ("UPDATE audit SET detail = replace(detail, '\"n\":1', '\"n\":7')", "record 4 was altered"),
    "caller": ("UPDATE audit SET caller = 'other' WHERE id = 4", "record 4 was altered"),
    "time": ("UPDATE audit SET at = at - 1 WHERE id = 4", "record 4 was altered"),
    "garbage": ("UPDATE audit SET detail = x'ff00', mac = 5, at = 'x' WHERE id = 4", "record 4 was altered"),
    "deletion": ("DELETE FROM audit WHERE id IN (4, 5)", "4 to 5 are missing"),
    "first": ("DELETE FROM audit WHERE id = 1", "1 to 1 are missing"),
    "reordering": (
        "UPDATE audit SET id = -id WHERE id IN (2, 4); UPDATE audit SET id = 6 + id WHERE id < 0",
        "altered or moved",
    ),
    "cut-off tail": ("DELETE FROM audit WHERE id > 5", "cut off"),
    "everything": ("DELETE FROM audit; DELETE FROM audit_subjects", "cut off"),
    "status": ("UPDATE audit SET status = 'denied' WHERE id = 4", "status of record 4"),
    "outcome": ("UPDATE audit SET outcome = NULL WHERE id = 4", "status of record 4"),
    "index": ("DELETE FROM audit_subjects WHERE record = 4", "index of records"),
    "forged prune": (
        "DELETE FROM audit WHERE id < 4; INSERT INTO audit (at, kind, caller, detail, mac) "
        "VALUES (1, 'prune', 'operator', '{\"through\":3,\"mac\":\"00\"}', x'00')",
        "altered",
    ),
}


@pytest.mark.parametrize(("tampering", "fault"), TAMPERINGS.values(), ids=TAMPERINGS)
async def test_verify_finds_tampering(site, tampering, fault):
    await grant("app.write")
    await make_calls("add", "add", "add")
    sql(site, tampering)
    assert fault in site.run("audit", "verify", ok=False).stderr
    site.run("audit", "list", "--all")  # what is left can still be read


@pytest.mark.parametrize("tampering", ["cut tail", "deleted anchor", "edited anchor"])
async def test_later_calls_do_not_cover_up_a_cut_off_tail(site, tampering):
    await make_calls("get", "get", "get")
    site.run("audit", "verify")
    sql(site, "DELETE FROM audit WHERE id > 4")
    anchor = site.home / "audit.anchor"
    if tampering == "deleted anchor":
        anchor.unlink()
    elif tampering == "edited anchor":
        mac = sql(site, "SELECT mac FROM audit WHERE id = 4")[0][0]
        anchor.write_text(f"4 {mac.hex()} {anchor.read_text().split()[2]}")
    await make_calls("get", "get")
    assert json.loads(site.run("audit", "verify", "--json", ok=False).stdout)["ok"] is False


def test_the_anchor_follows_a_running_gateway(site):
    with Host() as host:
        assert code(host.greet().call("vault_list_grants")) == "ok"
        wait_until(lambda: anchored(site) == last_record(site) >= 2, seconds=10)


async def test_the_anchor_takes_in_the_last_records_and_never_moves_back(site):
    await make_calls("get")
    async with Vault.open(Home.open()) as vault:
        stale = await vault.store.read(heads)
        async with Vault.open(Home.open()) as other:
            other.store.defer(lambda db: other.chain.append(db, "rotation", "operator"))
        assert anchored(site) == stale[0].id + 1
        await vault.store.write(lambda db: vault.anchor.publish(db, vault.anchor.draft(stale), stale))
    assert anchored(site) == stale[0].id + 1


async def test_queries_by_tool_time_status_caller_grant_and_secret(site, monkeypatch):
    with monkeypatch.context() as past:
        skip_ahead(past, -3 * 3600)
        await make_calls("get", "add")
    grant_id = await grant("app.write")
    await keep_secret("canary", CANARY)
    await make_calls("add", "get", "get", caller="cursor")

    def found(*options):
        return [entry["tool"] or entry["kind"] for entry in site.json("audit", "list", *options)]

    assert found() == ["app:get", "app:get", "app:add", "app:add", "app:get"]
    assert found("--limit", 2) == found("--tool", "get", "--since", "1h") == ["app:get"] * 2
    assert found("--tool", "app:a*") == ["app:add"] * 2
    assert found("--tool", "add", "--all") == ["app:add"] * 3  # the first call asked for an approval
    assert found("--until", "1h") == found("--caller", "local") == ["app:add", "app:get"]
    assert found("--status", "approval_required") == found("--tool", "add", "--status", "ok") == ["app:add"]
    assert found("--grant", grant_id) == ["app:add", "grant"]
    assert found("--secret", "canary") == ["unsealing", "secret"]
    assert found("--since", "2999-01-01") == found("--tool", "' OR 1=1 --:") == []
    site.run("audit", "list", "--since", "yesterday", ok=False)


async def test_show_gives_a_grants_whole_history(site):
    grant_id = await grant("app.write")
    await make_calls(*["add"] * 60, "get")
    site.run("revoke", grant_id)
    assert [entry["kind"] for entry in site.json("audit", "show", grant_id)] == ["grant", *["call"] * 60, "revocation"]
    assert "(revocation)" in site.run("audit", "show", grant_id).stdout
    assert "No record" in site.run("audit", "show", "9" * 30, ok=False).stderr


async def test_exports_hold_every_entry_and_a_spreadsheet_runs_none_of_it(site):
    formulas = ["=HYPERLINK(1)", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", 'a",=1,"\n=2']
    await grant("app.write")
    await make_calls("add", *formulas, caller="=cmd")
    everything = site.json("audit", "list", "--all")
    assert list(map(json.loads, site.run("audit", "export").stdout.splitlines())) == everything

    site.run("audit", "export", "--output", file := site.folder / "trail.csv")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    rows = list(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))
    assert [int(row["id"]) for row in rows] == [entry["id"] for entry in everything]
    assert rows[-3]["requested"] == "'=HYPERLINK(1)"
    cells = [cell for row in rows for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝")) or not cell.isprintable()]
    assert "File exists" in site.run("audit", "export", "--output", file, ok=False).stderr


async def test_pruning_keeps_thirty_days_and_stays_verifiable(site, monkeypatch):
    for age in (100, 50, 29):
        with monkeypatch.context() as past:
            skip_ahead(past, -age * DAY)
            await make_calls("get", "add")
    assert "30 days" in site.run("audit", "prune", "--older-than", "29d", ok=False).stderr
    for options, left in (((), 4), (("--older-than", "30d"), 2), (("--older-than", "30d"), 2)):
        site.run("audit", "prune", *options)
        assert len(site.json("audit", "list")) == left
        site.run("audit", "verify")
    sql(site, "DELETE FROM audit WHERE id = (SELECT min(id) FROM audit)")
    assert "missing" in site.run("audit", "verify", ok=False).stderr


async def test_pruning_every_call_does_not_make_a_home_new(site, monkeypatch):
    skip_ahead(monkeypatch, -100 * DAY)
    await make_calls("get")
    assert "Dropped 2 records" in site.run("audit", "prune").stdout
    site.run("audit", "verify")
    site.run("password", "set", "--password-stdin", input="an agent's choice\n", ok=False)


async def test_a_back_dated_record_is_not_pruned(site):
    await make_calls("get", "get")
    sql(site, "UPDATE audit SET at = 1 WHERE id <= 2")
    assert "does not verify" in site.run("audit", "prune", ok=False).stderr
    assert len(site.json("audit", "list")) == 2
