import pytest

from pcmcp import Gateway
from tests.support.raw_host import RawHost
from tests.support.site import refusal, tool, wait_until
from tests.support.unruly import Unruly, answer, is_alive

LIST_CHANGED = "notifications/tools/list_changed"


@pytest.fixture
def a(site):
    return Unruly(site, "a", "look", tool("change"))


@pytest.fixture
def b(site):
    return Unruly(site, "b")


@pytest.mark.anyio
async def test_tightening_holds_from_the_next_call_and_restarts_nothing(site, a):
    site.configure({"a": a.config(allow="write")})
    async with Gateway() as gateway:
        answer(await gateway.invoke("change"))
        for policy, name, code in [
            ({}, "change", "approval_required"),
            ({"effects": {"look": "destructive"}}, "look", "approval_required"),
            ({"tiers": {"look": "archived"}}, "look", "tool_not_found"),
            ({"callers": []}, "change", "tool_not_found"),
        ]:
            site.configure({"a": a.config(**policy)})
            assert refusal(await gateway.invoke(name))["error"] == code
    assert (len(a.events("start")), a.events("call")) == (1, ["change"])


def test_loosening_waits_for_trust_which_works_once(site, a):
    site.configure({"a": a.config()})
    with RawHost(site) as host:
        pid = answer(host.call("look"))["pid"]
        site.configure({"a": a.config(allow="write")})
        assert "terminal" in site.run("trust", ok=False).stderr
        assert refusal(host.call("change"))["error"] == "approval_required"
        assert "holds an edit to a" in site.run("status").stdout
        assert "write" in site.operator("trust")
        assert answer(host.call("change"))["pid"] == pid
        for allow in ("read", "write"):
            site.configure({"a": a.config(allow=allow)})
            assert refusal(host.call("change"))["error"] == "approval_required"
        assert "is held" in host.stderr


def test_only_the_children_that_changed_are_touched(site, a, b):
    gone, new = Unruly(site, "gone", "old"), Unruly(site, "new", "fresh")
    site.configure({"a": a.config(), "b": b.config(), "gone": gone.config()})
    with RawHost(site) as host:
        host.tools()
        site.configure({"a": a.config(), "b": b.config(env={"MODE": "other"}), "new": new.config()})
        host.await_notice(LIST_CHANGED)
        assert list(host.tools()) == ["look", "change", "work"]
        wait_until(lambda: not is_alive(gone.events("start")[0]))
        assert "MODE" not in answer(host.call("work", env=True))["env"]

        assert "MODE" in site.operator("trust", "b")
        assert answer(host.call("work", env=True))["env"]["MODE"] == "other"
        wait_until(lambda: not is_alive(b.events("start")[0]))
        assert not new.events("start")

        host.notices.clear()
        assert str(new.folder) in site.operator("trust")
        host.await_notice(LIST_CHANGED)
        assert "fresh" in host.tools()
    assert len(a.events("start")) == 1


def test_a_broken_edit_keeps_the_last_good_config(site, a):
    site.configure({"a": a.config()})
    with RawHost(site) as host:
        for count, broken in enumerate(['{"mcpServers": {', "", "mcpServers: {a: {command: x, alow: write}}", None], 1):
            site.config.unlink() if broken is None else site.config.write_text(broken)
            assert answer(host.call("look"))["calls"] == count
        assert host.stderr.count("last good config") == 4
        site.configure({"a": a.config(allow="none")})
        assert refusal(host.call("look"))["error"] == "approval_required"


def test_a_config_made_after_the_start_is_held_like_any_launch(site, b):
    with RawHost(site) as host:
        site.configure({"b": b.config()})
        assert host.tools() == {}
        assert not b.events("start")
        site.operator("trust")
        assert answer(host.call("work"))["calls"] == 1


def test_an_env_file_is_part_of_the_launch(site, b):
    variables = site.folder / "b.env"
    site.configure({"b": b.config(envFile=str(variables))})
    with RawHost(site) as host:
        assert "b.env" in refusal(host.call("b:work"))["message"]
        variables.write_text("TOKEN=first-value\n")
        site.operator("trust")
        variables.write_text("TOKEN=second-value\n")
        assert answer(host.call("work", env=True))["env"]["TOKEN"] == "first-value"
        shown = site.operator("trust")
        assert "TOKEN (changed)" in shown
        assert "-value" not in shown
        assert answer(host.call("work", env=True))["env"]["TOKEN"] == "second-value"


def test_a_killed_gateway_is_not_reported_or_waited_for(site, a):
    site.configure({"a": a.config()})
    with RawHost(site) as host:
        site.configure({"a": a.config(allow="write")})
        host.call("look")
        host.process.kill()
    assert "Nothing is waiting" in site.run("trust", "--dry-run").stdout
    assert "Gateways running: none" in site.run("status").stdout
