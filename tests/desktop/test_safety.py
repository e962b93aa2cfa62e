"""What the gate sees, and what is off limits."""

import sys

import pytest

from tests.desktop.rig import APPS, connect
from tests.support.desktop import SYSTEM_PYTHON
from tests.support.site import refusal, wait_until


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        *(
            ("click_button", {"label": label})
            for label in ("Delete", "DELETE", "_Delete…", "De&lete...", "  delete ", "Dеlete draft", "De\u200blete")
        ),
        ("click_button", {"label": "Ｄｅｌｅｔｅ"}),
        ("click_button", {"label": "Archive"}),
        ("select_menu_item", {"path": ["File", "Delete file"]}),
        ("select_menu_item", {"path": "File>delete file"}),
        ("select_dropdown", {"label": "Colour", "option": "Erase colour"}),
        ("set_checkbox", {"label": "Remove backups"}),
    ],
)
def test_what_is_destructive_is_held(agent, app, tool, args):
    agent.refused("approval_required", tool, window=app.title, **args)
    assert app.said() == []


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        *(("click_button", {"label": label}) for label in ("Delet", "Deleet", "Del ete", "Archiv", "Dlete draft")),
        ("click_button", {"label": "✕"}),
        ("select_menu_item", {"path": ["File", "Delet file"]}),
        ("select_dropdown", {"label": "Colour", "option": "Erasecolour"}),
        ("set_checkbox", {"label": "Remov backups"}),
    ],
)
def test_what_is_destructive_is_not_reached_by_a_label_that_the_gate_lets_pass(agent, app, tool, args):
    agent.refused("needs_exact_label", tool, window=app.title, **args)
    assert app.said() == []


def test_nor_by_a_reference(agent, app):
    ref = agent.refused("needs_exact_label", "click_button", label="Delet", window=app.title)["candidates"][0]["ref"]

    agent.refused("needs_exact_label", "click_button", ref=ref, window=app.title)
    agent.refused("needs_exact_label", "click_button", label=ref, window=app.title)
    agent.refused("not_found", "click_button", label="Greet", ref=ref, window=app.title)
    assert app.said() == []


def test_an_approval_is_for_one_press_in_the_window_that_was_active(agent, app, stage, site, monkeypatch):
    monkeypatch.setenv("PCMCP_HOME", str(stage.home))
    other = stage.shared("qt6")
    agent("focus_window", title=app.title)
    held = agent.refused("approval_required", "click_button", label="delete")
    assert app.title in site.operator("approve", held["approval_id"])

    agent("focus_window", title=other.title)
    agent.refused("approval_required", "click_button", label="delete")
    agent("focus_window", title=app.title)
    agent("click_button", label="delete")
    agent.refused("approval_required", "click_button", label="delete")
    assert app.said() == ["clicked _Delete…"]


def test_each_capability_admits_only_its_own_tools(stage, app, site):
    grants = [{"capability": "ui.read"}, {"capability": "ui.input", "tool": "desktop_a11y:[fc]o*"}]
    with connect(site.home, stage.desktop.environment(), {}, grants, ["pcmcp_desktop"]) as agent:
        assert "Greet" in agent("dump_visible", window=app.title)
        agent("focus_window", title=app.title)
        held = [
            agent.refused("approval_required", "click_button", label="Greet"),
            agent.refused("approval_required", "click_button", label="Greet", window="no such window"),
            agent.refused("approval_required", "computer_screenshot"),
            agent.refused("approval_required", "computer_key", key="enter"),
            agent.refused("approval_required", "computer_launch", argv=["true"]),
        ]
    assert "form" not in str(held), "nothing is told before it is allowed"
    assert app.said() == []


@pytest.mark.parametrize(
    "args", [("Approvals · PCMCP console — Browser",), ("My Private notes",), ("Editor", "terminal")]
)
def test_a_window_that_is_off_limits_is_not_seen_or_used(agent, app, fresh, stage, args):
    agent("focus_window", title=app.title)
    barred = fresh("gtk3", *args, wait=False)
    if "terminal" in args:
        wait_until(lambda: "Editor" in agent("list_windows"))
        agent.refused("off_limits", "dump_visible", window="Editor")
    wait_until(lambda: "Off limits" in (listed := agent("list_windows")) and "active" not in listed)

    assert barred.title not in agent("list_windows")
    for tool, more in (("dump_visible", {}), ("click_button", {"label": "Greet"}), ("computer_key", {"key": "y"})):
        assert barred.title not in str(agent.refused("not_found", tool, window=barred.title, **more)["candidates"])
    agent.refused("timeout", "wait_for", label=barred.title, timeout=0)
    if "terminal" not in args:
        assert agent("dump_visible").startswith(f"window {app.title}"), "the last one used is the default"
    assert barred.said() == []


def test_the_window_of_whatever_started_the_gateway_is_off_limits(stage, agent, app, site):
    host = [SYSTEM_PYTHON, APPS / "gtk3.py", "Host", "host", sys.executable, "-m", "pcmcp", "call", "list_windows"]
    (site.home / "config.yaml").write_text("builtins: {desktop_a11y: {allow: read}}")
    with (log := site.folder / "said").open("w") as stdout:
        process = stage.desktop.start(*host, stdout=stdout)
    try:
        agent("wait_for", window="Host", timeout=60)
        agent("click_button", label="Run", window="Host", read_back=False)
        wait_until(lambda: app.title in log.read_text())
    finally:
        stage.desktop.stop(process)
    assert "Host" not in log.read_text()
    assert "Off limits: 1 window" in log.read_text()


def test_the_kill_switch_stops_typing_at_once(agent, app, stage):
    typing = agent.start("type_into", field="Name", text="x" * 4000, keystrokes=True, window=app.title)
    app.says("Name xxx")
    (stage.home / "STOP").touch()
    try:
        assert refusal(typing.result())["error"] == "kill_switch"
        agent.refused("kill_switch", "click_button", label="Greet", window=app.title)
    finally:
        (stage.home / "STOP").unlink()

    agent("click_button", label="Ask", window=app.title)  # by now, any key that was on its way has arrived
    agent("click_button", label="Cancel", window="Question")
    typed = agent("read_text", field="Name", window=app.title)
    assert len(typed) < 1000
    assert agent("read_text", field="Name", window=app.title) == typed
