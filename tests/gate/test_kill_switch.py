import pytest

from pcmcp import Gateway
from tests.gate.rig import App, Host, approve, careless, code, events, held, outcome
from tests.support.site import refusal, tool, wait_until

pytestmark = pytest.mark.anyio


def test_stop_cancels_calls_in_flight_and_refuses_new_ones_in_every_process(site):
    site.configure({"app": careless(site)})
    with Host() as first, Host() as second:
        waiting = [(host, host.greet().begin("tools/call", name="wait")) for host in (first, second) for _ in "ab"]
        wait_until(lambda: len(site.received()) == 4)
        site.run("stop")
        assert [code(host.response(request)) for host, request in waiting] == ["kill_switch"] * 4
        wait_until(lambda: site.received().count({"cancelled": True}) == 4)
        for host in (first, second):
            assert " resume" in refusal(host.call("leak"))["message"]
        assert first.request("resources/read", uri="env://all")["error"]["data"]["error"] == "kill_switch"
        assert len(site.received()) == 8

        site.operator("resume")
        assert code(first.call("leak")) == code(second.call("leak")) == "ok"
    assert [entry["status"] for entry in events(site, "call")] == ["kill_switch"] * 7 + ["ok"] * 2
    assert [entry["action"] for entry in events(site, "kill_switch")] == ["stopped", "resumed"]


async def test_the_file_stops_even_an_approved_call_and_spends_nothing(site):
    async with Gateway(children=App(tool("add")).children) as gateway:
        await approve((await held(gateway, "add"))["approval_id"])
        (site.home / "STOP").touch()
        assert await outcome(gateway, "add") == await outcome(gateway, "vault_list_grants") == "kill_switch"
        (site.home / "STOP").unlink()
        assert await outcome(gateway, "add") == "ok"


def test_the_variable_stops_its_process_and_resume_cannot_lift_it(site, monkeypatch):
    assert "kill_switch" in site.run("call", "vault_list_grants", env={"PCMCP_STOP": "1"}, ok=False).stdout
    site.run("call", "vault_list_grants", env={"PCMCP_STOP": "0"})
    monkeypatch.setenv("PCMCP_STOP", "1")
    with pytest.raises(AssertionError, match="still on"):
        site.operator("resume")


def test_stop_ends_a_call_that_is_waiting_for_the_person(site):
    site.configure({"app": careless(site)})
    with Host() as host:
        request = host.greet(elicitation={}).begin("tools/call", name="add")
        host.hear(lambda message: message.get("method") == "elicitation/create")
        site.run("stop")
        assert code(host.response(request)) == "kill_switch"


def test_stop_works_when_the_store_does_not(site):
    (site.home / "pcmcp.db").write_bytes(b"not a database" * 100)
    assert "The stop holds" in site.run("stop").stderr
    assert (site.home / "STOP").exists()
