"""What the gate sees, and what is off limits."""

import asyncio
import re
import sys
import time

import pytest
from msgspec.structs import replace
from pcmcp_desktop.pace import GAP_SECONDS, Pace
from pcmcp_desktop.worker import Jobs, Order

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
        ("select_menu_item", {"Path": "File/Delete file"}),
        ("click_button", {"name": "Delete"}),
        ("select_dropdown", {"field": "Colour", "value": "Erase colour"}),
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


@pytest.mark.parametrize("app", ["gtk3", "gtk4", "qt6"], indirect=True)
def test_yes_to_a_question_about_deleting_is_held_and_no_is_not(agent, app):
    dialog = re.search(r"Opened: (.*]) ", agent("click_button", label="Tidy", window=app.title))[1]
    agent("focus_window", title=dialog)
    ref = agent.refused("not_found", "click_button", label="Cancel", window=dialog)["candidates"][0]["ref"]
    for args in ({"label": "yes"}, {"label": "Yes", "confirms": "Nothing"}, {"ref": ref}):
        agent.refused("approval_required", "click_button", window=dialog, **args)
    agent.refused("needs_exact_label", "select_menu_item", path=["Yes"], window=dialog)

    agent("click_button", label="No", window=dialog)
    assert app.says("answered 0")


def test_the_person_approves_the_question_and_not_the_word(agent, app, stage, site, monkeypatch):
    monkeypatch.setenv("PCMCP_HOME", str(stage.home))
    dialog = re.search(r"Opened: (.*]) ", agent("click_button", label="Tidy", window=app.title))[1]
    held = agent.refused("approval_required", "click_button", label="Yes", window=dialog)
    assert "notes" not in str(held)
    assert "3 notes will be deleted" in site.operator("approve", held["approval_id"])

    agent("pcmcp_invoke", approval_id=held["approval_id"])
    assert app.says("answered 1")


def test_actions_sent_at_once_are_spaced(agent, app):
    started = time.monotonic()
    calls = [agent.start("click_button", label="Far", window=app.title, read_back=False) for _ in range(8)]
    assert not any(call.result().is_error for call in calls)
    assert time.monotonic() - started >= 7 * GAP_SECONDS
    wait_until(lambda: app.said() == ["clicked Far"] * 8)


def test_past_the_rate_nothing_is_pressed_and_reading_goes_on(stage, app, monkeypatch):
    async def answers():
        jobs = Jobs(Pace(per_minute=2))
        order = Order("click_button", {"window": app.title}, True, "local", [], [], 0)
        named = await jobs.complete(order)
        click = replace(order, args=named | {"label": "Far"})
        orders = (click, click, click, replace(order, tool="dump_visible", args=named))
        results = [await jobs.call(each) for each in orders]
        await jobs.aclose()
        return [result["content"][0]["text"] for result in results]

    stage.desktop.lend(monkeypatch)
    *_, refused, dump = asyncio.run(answers())
    assert re.search(r'"rate_limited".*Wait \d+ s', refused)
    assert "Far" in dump
    assert app.said() == ["clicked Far"] * 2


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
