"""Each ends soon, in an error that says what to do."""

import asyncio
import os
import signal

import pytest
from pcmcp_desktop.checks import diagnose

from tests.desktop.rig import Stage, connect
from tests.support.desktop import INHERITED, Desktop, missing
from tests.support.site import wait_until


def test_with_no_desktop_the_gateway_serves_and_says_so(site):
    env = {name: value for name, value in os.environ.items() if name not in (*INHERITED, "XDG_RUNTIME_DIR")}
    with connect(site.home, env) as agent:
        for tool, args in (("list_windows", {}), ("click_button", {"label": "OK"}), ("computer_screenshot", {})):
            assert "DBUS_SESSION_BUS_ADDRESS" in agent.refused("no_desktop", tool, **args)["message"]


@pytest.mark.parametrize("address", ["unix:path={}/absent", "nonsense", "autolaunch:"])
def test_a_bus_that_is_not_there_is_diagnosed(monkeypatch, tmp_path, address):
    monkeypatch.delenv("AT_SPI_BUS_ADDRESS", raising=False)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address.format(tmp_path))
    ((ok, advice),) = asyncio.run(diagnose())
    assert not ok
    assert "DBUS_SESSION_BUS_ADDRESS" in advice


def test_a_working_desktop_is_diagnosed_and_so_is_a_missing_display(stage, app, monkeypatch):
    stage.desktop.lend(monkeypatch)
    assert all(ok for ok, _ in asyncio.run(diagnose()))
    monkeypatch.delenv("DISPLAY")
    assert [(ok, "DISPLAY" in advice) for ok, advice in asyncio.run(diagnose())] == [(True, False), (False, True)]


def test_a_frozen_application_holds_up_no_other_and_recovers(agent, app, fresh):
    frozen = fresh("gtk3", "Frozen")
    frozen.process.send_signal(signal.SIGSTOP)
    assert "wait_for" in agent.refused("not_responding", "click_button", label="Greet", window="Frozen")["message"]
    assert "not responding" in agent("list_windows", window="Frozen")
    assert "Greet" in agent("dump_visible", window=app.title)
    agent.refused("timeout", "wait_for", label="Greet", window="Frozen", gone=True, timeout=0)

    frozen.process.send_signal(signal.SIGCONT)
    agent("wait_for", label="Greet", window="Frozen")
    assert frozen.said() == []


def test_a_window_that_closes_mid_action_is_reported(agent, fresh):
    fresh("gtk3", "Brief")
    name = agent("list_windows", window="Brief").removesuffix(" active")
    assert f"Closed: {name}" in agent("click_button", label="Vanish")
    agent.refused("not_found", "click_button", label="Greet", window=name)


def test_typing_stops_when_its_window_goes(agent, app, fresh, stage):
    brief = fresh("gtk3", "Brief")
    typing = agent.start("type_into", field="Name", text="x" * 4000, keystrokes=True)
    brief.says("Name xxx")
    stage.desktop.stop(brief.process)
    assert "window_changed" in typing.result().content[0].text


def test_an_application_with_no_tree_is_listed_with_the_remedy(agent, fresh):
    fresh("gtk3", "Bare", wait=False, env={"NO_AT_BRIDGE": "1"})
    wait_until(lambda: "no accessibility tree" in agent("list_windows", window="Bare"))
    assert "QT_LINUX_ACCESSIBILITY" in agent.refused("unsupported", "dump_visible", window="Bare")["message"]
    assert "Pressed tab" in agent("computer_key", key="tab", window="Bare")


@pytest.mark.skipif(missing("weston"), reason="weston is not installed")
def test_on_wayland_labels_work_and_the_rest_says_why_not(tmp_path):
    with Desktop(wayland=True) as desktop, Stage(desktop, tmp_path) as stage:
        app, agent = stage.open("gtk4", "Native", wait=False), stage.agent
        agent("wait_for", label="Greet", timeout=60)
        assert "Hello" in agent("click_button", label="Greet")
        agent("type_into", field="Name", text="Ada")
        for tool, args in (("focus_window", {}), ("set_checkbox", {"label": "Subscribe"}), ("computer_screenshot", {})):
            assert "Wayland" in agent.refused("unsupported", tool, **args)["message"]
        assert app.said() == ["clicked Greet", "Name Ada"]
