from collections import Counter
from contextlib import ExitStack

import pytest

from pcmcp import Gateway
from pcmcp.config.model import Rate
from tests.gate.rig import App, Host, careless, code, grant, held, outcome, skip_ahead
from tests.support.site import refusal, tool

pytestmark = pytest.mark.anyio

HELD = "approval_required"


def granted(site, *words):
    return site.operator("grant", *words).split()[1].rstrip(":")


@pytest.mark.parametrize(
    ("allow", "expected"), [("none", [HELD, HELD, HELD]), ("read", ["ok", HELD, HELD]), ("write", ["ok", "ok", HELD])]
)
async def test_allow_admits_its_level_and_never_a_destructive_call(allow, expected):
    app = App(tool("get", "read"), tool("add"), tool("delete_all"), allow=allow)
    async with Gateway(children=app.children) as gateway:
        assert [await outcome(gateway, name) for name in ("get", "add", "delete_all")] == expected
    assert len(app.received) == expected.count("ok")


async def test_a_write_grant_includes_read_but_no_other_origin():
    app, other = App(tool("get", "read"), tool("add"), allow="none"), App(tool("put"), origin="other")
    async with Gateway(children=app.children + other.children) as gateway:
        await grant("app.read")
        assert await outcome(gateway, "add") == HELD
        await grant("app.write")
        assert [await outcome(gateway, name) for name in ("get", "add", "put")] == ["ok", "ok", HELD]


@pytest.mark.parametrize(
    ("options", "inside", "outside"),
    [
        (["--arg", "repo=acme/*"], {"repo": "acme/site"}, [{"repo": "evil/site"}, {}, {"repo": ["acme/a", "b"]}]),
        (
            ["--url", "https://api.example/v1/*", "--method", "get"],
            {"url": "https://api.example/v1/items", "method": "GET"},
            [
                {"url": "https://api.example/v1/items", "method": "POST"},
                {"url": "https://api.example.evil.example/v1/items", "method": "GET"},
                {"url": "https://api.example/v1/../admin", "method": "GET"},
            ],
        ),
        (["--max-bytes", "100"], {"text": "short"}, [{"text": "long" * 30}]),
    ],
)
async def test_a_grant_covers_only_calls_within_its_constraints(site, options, inside, outside):
    granted(site, "app.write", *options)
    app = App(tool("add"))
    async with Gateway(children=app.children) as gateway:
        assert await outcome(gateway, "add", inside) == "ok"
        assert {await outcome(gateway, "add", args) for args in outside} == {HELD}
    assert app.received == [("add", inside)]


async def test_a_path_constraint_is_resolved_and_compared_by_whole_components(site):
    notes = site.folder / "notes"
    notes.mkdir()
    (notes / "out").symlink_to(site.folder)
    granted(site, "app.write", "--path", notes)
    async with Gateway(children=App(tool("add")).children) as gateway:
        assert await outcome(gateway, "add", {"path": f"{notes}/new/a.txt"}) == "ok"
        for path in (f"{notes}-private/a.txt", f"{notes}/../a.txt", f"{notes}/out/a.txt"):
            assert await outcome(gateway, "add", {"path": path}) == HELD, path


async def test_a_grant_is_held_to_its_tool_and_caller_under_any_spelling(site):
    granted(site, "app.write", "--tool", "app:add_*", "--caller", "cursor")
    app = App(tool("add_note"), tool("edit_note"))
    async with Gateway(children=app.children, caller="cursor") as cursor, Gateway(children=app.children) as local:
        for spelling in ("{}", "app:{}", "app__{}", "raw:app:{}"):
            assert await outcome(cursor, spelling.format("add_note")) == "ok"
            assert await outcome(cursor, spelling.format("edit_note")) == HELD
        assert await outcome(local, "add_note") == HELD


async def test_a_bare_tool_name_is_one_of_the_capabilitys_origin(site):
    granted(site, "app.write", "--tool", "a*")
    async with Gateway(children=App(tool("add"), tool("edit")).children) as gateway:
        assert [await outcome(gateway, name) for name in ("add", "edit")] == ["ok", HELD]
    assert "ORIGIN:add" in site.run("grant", "notes.private", "--tool", "add", ok=False).stderr


async def test_uses_run_out_and_a_refused_call_takes_none(site):
    grant_id = granted(site, "app.write", "--uses", 2)
    app = App({"name": "add", "inputSchema": {"type": "object", "required": ["n"]}})
    async with Gateway(children=app.children) as gateway:
        assert await outcome(gateway, "add") == "invalid_arguments"
        assert await outcome(gateway, "add", {"n": str(site.home)}) == "denied"
        assert [await outcome(gateway, "add", {"n": n}) for n in range(3)] == ["ok", "ok", HELD]
    assert site.json("grants") == []
    assert [(row["id"], row["state"], row["used"]) for row in site.json("grants", "--all")] == [(grant_id, "spent", 2)]


async def test_a_grant_expires(site, monkeypatch):
    granted(site, "app.write", "--ttl", "1h")
    async with Gateway(children=App(tool("add")).children) as gateway:
        skip_ahead(monkeypatch, 3500)
        assert await outcome(gateway, "add") == "ok"
        skip_ahead(monkeypatch, 101)
        assert await outcome(gateway, "add") == HELD


async def test_a_spent_rate_is_denied_until_its_window_slides(site, monkeypatch):
    granted(site, "app.write", "--rate", "2/h")
    async with Gateway(children=App(tool("add")).children) as gateway:
        assert await outcome(gateway, "add") == "ok"
        skip_ahead(monkeypatch, 2000)
        assert await outcome(gateway, "add") == "ok"
        body = refusal(await gateway.invoke("add"))
        assert body["error"] == "denied" and "Try again in" in body["message"]
        skip_ahead(monkeypatch, 1700)
        assert [await outcome(gateway, "add") for _ in range(2)] == ["ok", "denied"]
    assert site.json("approvals") == []


async def test_a_call_takes_one_use_of_every_grant_or_of_none(site):
    write = await grant("app.write", uses=5)
    async with Gateway(children=App(tool("add"), requires=["notes.private"]).children) as gateway:
        assert "notes.private" in (await held(gateway, "add"))["message"]
        private = await grant("notes.private", uses=1)
        assert [await outcome(gateway, "add") for _ in range(3)] == ["ok", HELD, HELD]
    assert {row["id"]: row["used"] for row in site.json("grants", "--all")} == {write: 1, private: 1}


async def test_allow_does_not_meet_a_requirement_of_the_config():
    async with Gateway(children=App(tool("get", "read"), allow="write", requires=["hr"]).children) as gateway:
        assert await outcome(gateway, "get") == HELD


async def test_an_unlimited_grant_is_used_before_a_counted_one(site):
    counted, _ = await grant("app.write", uses=1), await grant("app.write")
    async with Gateway(children=App(tool("add")).children) as gateway:
        assert await outcome(gateway, "add") == "ok"
    assert [row["uses_left"] for row in site.json("grants") if row["id"] == counted] == [1]


async def test_a_child_grant_stays_within_its_parent_and_dies_with_it(site):
    parent = granted(site, "app.write", "--arg", "repo=acme/*", "--uses", 5)
    child = granted(site, "app.write", "--parent", parent, "--uses", 99, "--tool", "app:*")
    async with Gateway(children=App(tool("add")).children) as gateway:
        assert await outcome(gateway, "add", {"repo": "evil/a"}) == HELD
        assert await outcome(gateway, "add", {"repo": "acme/a"}) == "ok"
        left = {row["id"]: (row["used"], row["uses_left"]) for row in site.json("grants")}
        assert left == {parent: (1, 4), child: (1, 4)}
        site.run("revoke", parent)
        assert await outcome(gateway, "add", {"repo": "acme/a"}) == HELD
    assert {row["state"] for row in site.json("grants", "--all")} == {"revoked"}
    assert [entry["kind"] for entry in site.json("audit", "show", child)] == ["grant", "call", "revocation"]


async def test_a_child_grant_shares_its_parents_rate_and_expiry(monkeypatch):
    await grant("app.write", parent=await grant("app.write", rate=Rate(1, 60), ttl=100))
    async with Gateway(children=App(tool("add")).children) as gateway:
        assert [await outcome(gateway, "add") for _ in range(2)] == ["ok", "denied"]
        skip_ahead(monkeypatch, 101)
        assert await outcome(gateway, "add") == HELD


async def test_a_child_grant_cannot_be_wider(site):
    parent = await grant("app.read", caller="cursor")
    site.set_password()
    for words, why in ((["app.write"], "does not include"), (["app.read", "--caller", "zed"], "not for the caller")):
        with pytest.raises(AssertionError, match=why):
            site.operator("grant", *words, "--parent", parent)


async def test_a_configs_grant_is_not_refilled_by_a_restart_and_ends_with_its_entry(site):
    app = App(tool("add"))
    site.configure({}, grants=[{"capability": "app.write", "tool": "app:add", "uses": 3}])
    for expected in (["ok", "ok"], ["ok", "denied"]):
        async with Gateway(children=app.children, unattended=True) as gateway:
            assert [await outcome(gateway, "add") for _ in expected] == expected

    site.configure({}, grants=[{"capability": "app.write"}])
    async with Gateway(children=app.children) as gateway:
        assert await outcome(gateway, "add") == "ok"
        site.configure({})
        assert await outcome(gateway, "add") == HELD


async def test_a_configs_grant_does_not_reach_another_config(site):
    app, other = App(tool("add")), site.folder / "other.yaml"
    other.write_text("grants: [{capability: app.write}]")
    async with Gateway(other, children=app.children) as first, Gateway(children=app.children) as second:
        assert [await outcome(first, "add"), await outcome(second, "add")] == ["ok", HELD]


def test_a_revocation_holds_in_another_process_from_its_next_call(site):
    site.configure({"app": careless(site)})
    grant_id = granted(site, "app.write")
    with Host() as host:
        assert code(host.greet().call("add")) == "ok"
        site.run("revoke", grant_id)
        assert code(host.call("add")) == HELD
    assert "no grant g-none" in site.run("revoke", "g-none", ok=False).stderr


def test_fifty_uses_raced_by_four_gateways_admit_exactly_fifty(site):
    site.configure({"app": careless(site)})
    grant_id = granted(site, "app.write", "--uses", 50)
    with ExitStack() as stack:
        hosts = [stack.enter_context(Host("--unattended")) for _ in range(4)]
        assert {code(host.greet().call("leak")) for host in hosts} == {"ok"}  # so that all are ready
        outcomes = []
        for _ in range(10):
            sent = [(host, host.begin("tools/call", name="add")) for _ in range(3) for host in hosts]
            outcomes += [code(host.response(request)) for host, request in sent]

    assert Counter(outcomes) == {"ok": 50, "denied": 70}
    assert sum(call["tool"] == "add" for call in site.received()) == 50
    assert Counter(entry["kind"] for entry in site.json("audit", "show", grant_id)) == {"grant": 1, "call": 50}
    site.run("audit", "verify")
