import time

import pytest

from pcmcp import Gateway
from pcmcp.errors import PcmcpError
from pcmcp.gate import toggles
from pcmcp.gate.toggles import ALLOW_DESTRUCTIVE, AUTO_GRANT, RAISE_DAILY_CAP
from tests.gate.rig import App, events, grant, loosen, outcome, skip_ahead, sql
from tests.support.site import PASSWORD, refusal, tool
from tests.support.terminal import Terminal

pytestmark = pytest.mark.anyio

HELD = "approval_required"


def loosened(site):
    return {row["id"]: row for row in site.json("toggle", "list") if row["state"] != "restrictive"}


def ceremony(toggle, *options):
    return Terminal("toggle", "loosen", toggle.name, *options)


def test_every_toggle_starts_restrictive(site):
    states = {row["id"]: row["state"] for row in site.json("toggle", "list")}
    assert {"pcmcp.allow_destructive", "vault.auto_grant_capabilities", "autonomous.raise_daily_op_cap"} <= set(states)
    assert set(states.values()) == {"restrictive"}
    assert "The toggles are" in site.run("toggle", "loosen", "pcmcp.no_audit", ok=False).stderr


def test_loosening_takes_the_warning_the_phrase_the_password_the_cap_and_a_cooldown(site):
    site.set_password()
    with ceremony(RAISE_DAILY_CAP, "--ttl", "2h") as terminal:
        terminal.expect("\n> ")
        assert all(
            f"{n}. {point}" in terminal.screen for n, point in zip("12345", RAISE_DAILY_CAP.warning, strict=True)
        )
        terminal.type(f"{RAISE_DAILY_CAP.phrase}\n").expect("Operator password:").paste(f"{PASSWORD}\n")
        assert terminal.expect("Cap (").paste("50,000\n").exit_code() == 0
    [row] = loosened(site).values()
    assert (row["id"], row["cap"], bool(row["until"])) == (RAISE_DAILY_CAP.name, 50_000, True)

    site.run("toggle", "tighten", RAISE_DAILY_CAP.name)
    with ceremony(RAISE_DAILY_CAP) as terminal:
        assert terminal.expect("cooldown").exit_code() == 1
    assert loosened(site) == {}
    assert [entry["action"] for entry in events(site, "toggle")] == ["loosened", "tightened", "refused"]


def test_any_step_of_the_ceremony_can_stop_it(site):
    phrase = AUTO_GRANT.phrase
    with ceremony(AUTO_GRANT) as terminal:
        assert terminal.expect("pcmcp password set").exit_code() == 1
    site.set_password()
    piped = site.run("toggle", "loosen", AUTO_GRANT.name, "--password-stdin", input=f"{PASSWORD}\n{phrase}\n", ok=False)
    assert "terminal" in piped.stderr
    for act, why in (
        (lambda t: t.paste(f"{phrase}\n"), "was pasted"),
        (lambda t: t.paste(phrase).type(" " * 10 + "\n"), "was pasted"),
        (lambda t: t.type("yes\n"), "not the phrase"),
        (lambda t: t.type(f"{phrase}\n").expect("password:").paste("a guess\n"), "Wrong password"),
        (lambda t: t.type(f"{phrase}\n").expect("password:").paste(f"{PASSWORD}\n\n"), "needs a cap"),
    ):
        with ceremony(AUTO_GRANT) as terminal:
            assert act(terminal.expect("\n> ")).expect(why).exit_code() == 1
    assert loosened(site) == {}
    assert {entry["action"] for entry in events(site, "toggle")} == {"refused"}


@pytest.mark.parametrize("cap", ["0", "-5", "many", "1.5", "9" * 5000, "²"])
def test_a_cap_must_be_a_positive_number(cap):
    with pytest.raises(PcmcpError, match="needs a cap"):
        toggles.parse_cap(RAISE_DAILY_CAP, cap)


async def test_a_destructive_call_needs_both_the_toggle_and_a_grant(site):
    app, other = App(tool("delete_note"), allow="write"), App(tool("delete_file"), origin="other", allow="write")
    async with Gateway(children=app.children + other.children) as gateway:
        await grant("app.destructive")
        assert await outcome(gateway, "delete_note") == HELD
        await loosen(ALLOW_DESTRUCTIVE)
        assert [await outcome(gateway, "delete_note"), await outcome(gateway, "delete_file")] == ["ok", HELD]
        site.run("toggle", "reset")
        assert await outcome(gateway, "delete_note") == HELD


async def test_a_time_limited_toggle_tightens_itself(monkeypatch):
    await grant("app.destructive")
    await loosen(ALLOW_DESTRUCTIVE, seconds=600)
    async with Gateway(children=App(tool("delete_note")).children) as gateway:
        assert await outcome(gateway, "delete_note") == "ok"
        skip_ahead(monkeypatch, 601)
        assert await outcome(gateway, "delete_note") == HELD
        await loosen(ALLOW_DESTRUCTIVE)  # its cooldown is over
        assert await outcome(gateway, "delete_note") == "ok"


@pytest.mark.parametrize("cap", ["app.write", "app.*"])
async def test_auto_grant_meets_the_named_capabilities_and_never_a_destructive_one(site, cap):
    app = App(tool("get", "read"), tool("add"), tool("delete_note"), allow="none")
    await loosen(AUTO_GRANT, [cap])
    await loosen(ALLOW_DESTRUCTIVE)
    async with Gateway(children=app.children + App(tool("put"), origin="other").children) as gateway:
        outcomes = [await outcome(gateway, name) for name in ("get", "add", "delete_note", "put")]
    assert outcomes == ["ok", "ok", HELD, HELD]
    assert [entry.get("auto_granted") for entry in events(site, "call")] == [["app.read"], ["app.write"], None, None]


async def test_the_daily_cap_counts_each_callers_non_read_calls(site, monkeypatch):
    app = App(tool("get", "read"), tool("add"), allow="write")
    skip_ahead(monkeypatch, 86400 - time.time() % 86400)  # so that the day cannot end meanwhile
    async with Gateway(children=app.children) as gateway, Gateway(children=app.children, caller="other") as other:
        assert await outcome(gateway, "add") == "ok"
        sql(site, "UPDATE daily_calls SET calls = 9999")
        assert [await outcome(gateway, name) for name in ("get", "add", "add", "get")] == ["ok", "ok", "denied", "ok"]
        assert f"toggle loosen {RAISE_DAILY_CAP.name}" in refusal(await gateway.invoke("add"))["message"]
        assert await outcome(other, "add") == "ok"
        await loosen(RAISE_DAILY_CAP, 10_001)
        assert [await outcome(gateway, "add") for _ in range(2)] == ["ok", "denied"]
        skip_ahead(monkeypatch, 86400)
        assert await outcome(gateway, "add") == "ok"
