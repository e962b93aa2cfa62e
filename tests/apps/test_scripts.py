"""The script language's checks and its compiled form, the planner, and scripts for desktop windows."""

import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.apps.rig import HERE, opened, written
from tests.support.desktop import SYSTEM_PYTHON, Desktop, missing
from tests.support.site import text
from tests.support.web_server import Reply, WebServer

GREETER = """
    import click

    @click.command()
    @click.argument("who")
    def main(who):
        click.echo(f"Hello, {who}")
        open(__file__ + ".ran", "a").write(who)

    main()
    """


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = written(tmp_path_factory.mktemp("scripts"), {"greeter.py": GREETER})
    with opened(folder) as rig:
        rig.add(HERE / "board")
        rig.add(folder / "greeter.py")
        yield rig


@pytest.fixture(scope="module")
def planner(rig):
    """A gateway that was started with a model, whose provider gives `answers` in turn."""

    def reply(request):
        chunk = {"choices": [{"index": 0, "delta": {"content": provider.answers.pop(0)}, "finish_reason": "stop"}]}
        return Reply(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")

    with WebServer({"*": reply}) as provider:
        config = with_model(rig, rig.site.folder / "planning.json", provider)
        with rig.beside(config=config) as planner:
            planner.provider, planner.config, provider.answers = provider, config, []
            yield planner


def with_model(rig, path, provider):
    llm = {"routes": {"planner": "lab/small"}, "providers": {"lab": {"url": provider.url("/v1")}}}
    path.write_text(json.dumps(json.loads(rig.site.config.read_text()) | {"llm": llm}))
    return path


def test_a_script_compiles_to_a_macro(rig):
    script = (
        "\ufeff# Saved by Notepad\r\n\r\nNAV /tasks/7\r\non_error continue\r\n"
        "fill \u201cTitle\u201d 007  # stays text\r\nwait 1.5\r\nuncheck 'Finish a b' on_error=stop\r\n"
        'window "Calculator"\r\nmenu "View" "Basic"\r\nwait_gone "Busy" timeout=3\r\n'
    )
    steps = rig.json("ui_script", app="board", script=script, dry_run=True)["macro"]["steps"]
    assert [step.pop("note").split(":")[0] for step in steps] == [f"line {n}" for n in (3, 5, 6, 7, 9, 10)]
    lenient = {"on_error": "continue"}
    assert steps == [
        {"tool": "uimcp:board_tasks_number_page", "args": {"number": "7"}},
        {"tool": "uimcp:board_title", "args": {"value": "007"}, **lenient},
        {"wait": 1.5},
        {"tool": "uimcp:board_finish_title", "args": {"title": "a b", "value": False}},
        {
            "tool": "desktop_a11y:select_menu_item",
            "args": {"path": ["View", "Basic"], "window": "Calculator"},
            **lenient,
        },
        {
            "tool": "desktop_a11y:wait_for",
            "args": {"text": "Busy", "timeout": 3, "gone": True, "window": "Calculator"},
            **lenient,
        },
    ]


def test_every_error_is_reported_by_line_and_nothing_runs(rig):
    mistakes = {
        'clik "Add task"': "there is no verb 'clik'",
        'click "Add tusk"': "There is no button 'Add tusk'",
        'click "Go"': "fits more than one label",
        'click "account"': "only part of a destructive label",
        'fill "Add task" "x"': "There is no field",
        'fill "Title"': 'write it as fill "FIELD" "VALUE"',
        'fill "Title" "x': "a quotation is not closed",
        'select "Priority" "Middling"': 'not one of "Low" or "High"',
        'nav "/set"': "there is no route '/set'",
        'nav "https://example.org/"': "There is no route",
        'click "Add task" on_error=shrug': "on_error is stop or continue",
        'click "Add task" colour=red': "colour",
        "wait 600": "a pause is from 0 to 60 seconds",
        "greeter#run": "who",
        "nothing#run": "There is no app 'nothing'",
    }
    script = "\n".join(["greeter#run(early)", *mistakes])
    errors = rig.refused("invalid_arguments", "ui_script", app="board", script=script)["errors"]
    assert [error["line"] for error in errors] == list(range(2, len(mistakes) + 2))
    for error, expected in zip(errors, mistakes.values(), strict=True):
        assert expected in error["message"]
    assert errors[1]["candidates"][0] == "board#add_task"
    assert "early" not in ran(rig)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("", "no steps"),
        ("click x", "say first what this acts on"),
        ("wait 0\n" * 201, "200 steps"),
        ("#" * 200_001, "characters"),
    ],
    ids=["empty", "aimless", "long", "large"],
)
def test_limits(rig, script, problem):
    assert problem in rig.refused("invalid_arguments", "ui_script", script=script)["message"]


def test_a_web_app_without_an_address_says_how_to_give_one(rig):
    assert "--url URL" in rig.failure("board#screen")


def ran(rig):
    return ((path := rig.site.folder / "greeter.py.ran").exists() and path.read_text()) or ""


def test_without_a_model_the_planner_returns_its_grounding(rig):
    report = rig.json("ui_script", app="greeter", script='run "run" "Ada"', goal="Greet Ada warmly")
    rig("ui_script", app="greeter", script='run "run" "x"', goal="Something unrelated")
    grounding = rig.json("ui_plan", app="greeter", goal="greet Bob warmly")
    assert "script" not in grounding and "No planner model" in grounding["note"]
    assert grounding["elements"] == ["run(who)"]
    assert grounding["earlier_run"].items() >= {"run": report["run"], "script": 'run "run" "Ada"'}.items()
    on_settings = rig.json("ui_plan", app="board", goal="greet Bob warmly", screen="/settings")
    assert "earlier_run" not in on_settings
    assert 'field "Reason"' in on_settings["elements"] and 'field "Title"' not in on_settings["elements"]


def test_a_plan_is_checked_sent_back_once_and_never_run(planner):
    model = planner.provider
    model.answers += ['run "wave" "Eve"', 'Here it is:\n```text\nrun "run" "Eve"\nassert "Hello"\n```']
    plan = planner.json("ui_plan", app="greeter", goal="Say hello to Eve")
    assert (plan["script"], plan["valid"]) == ('run "run" "Eve"\nassert "Hello"', True)
    first, second = (json.loads(request.body)["messages"][-1]["content"] for request in model.requests[-2:])
    assert "Say hello to Eve" in first and "run(who)" in first
    assert "There is no command 'wave'" in second

    model.answers += ["dance"] * 2
    plan = planner.json("ui_plan", app="greeter", goal="Say hello to Eve")
    assert (plan["valid"], plan["errors"][0]["line"]) == (False, 1)
    assert "Eve" not in ran(planner)


def test_when_the_model_fails_the_grounding_is_still_returned(planner, monkeypatch):
    monkeypatch.setitem(planner.provider.routes, "*", Reply('{"error": {"message": "no such model"}}', 404))
    plan = planner.json("ui_plan", app="greeter", goal="Say hello")
    assert "no such model" in plan["note"] and plan["elements"] == ["run(who)"]


def test_an_edit_to_the_config_does_not_give_a_running_planner_another_provider(rig, planner):
    planner.provider.answers.append('run "run" "Eve"')
    with WebServer({"*": Reply("", 404)}) as other:
        with_model(rig, planner.config, other)
        with_model(rig, rig.site.config, other)
        assert planner.json("ui_plan", app="greeter", goal="Say hello")["valid"]
        assert "No planner model" in rig.json("ui_plan", app="greeter", goal="Say hello")["note"]
        assert other.requests == []


def test_each_caller_has_its_own_history(rig):
    run = rig.json("ui_script", app="Greeter", script='run "run" "Kim"', goal="Wave at Kim")["run"]
    assert rig.json("ui_plan", app="greeter", goal="Wave at Kim")["earlier_run"]["run"] == run
    assert "earlier_run" not in rig.called_by("other").json("ui_plan", app="greeter", goal="Wave at Kim")
    assert "Kim" not in rig.called_by("other").failure("macro_runs", run=run)


@pytest.mark.anyio
async def test_the_standalone_server_runs_and_replays_a_script(rig):
    environment = {**os.environ, "PCMCP_HOME": str(rig.site.home)}
    server = StdioServerParameters(command=sys.executable, args=["-m", "pcmcp_uimcp"], env=environment)
    async with Client(server) as client:
        listed = {tool.name for tool in (await client.list_tools()).tools}
        report = json.loads(text(await client.call_tool("ui_script", {"script": "greeter#run(Lone)"})))
        await client.call_tool("macro_run", {"replay": report["run"]})
    assert ran(rig).endswith("LoneLone")
    assert {name for name in listed if name.startswith(("macro", "vault"))} == {"macro_run", "macro_runs"}


FORM = """
    import gi
    gi.require_version("Gtk", "3.0")
    from gi.repository import Gtk

    window, box = Gtk.Window(title="Greeter"), Gtk.Box()
    name, loud, button, said = Gtk.Entry(), Gtk.CheckButton(label="Loud"), Gtk.Button(label="Greet"), Gtk.Label()
    name.get_accessible().set_name("Name")
    button.connect("clicked", lambda _: said.set_text(f"Hello, {name.get_text()}{'!' * loud.get_active()}"))
    for widget in (name, loud, button, said):
        box.add(widget)
    window.add(box)
    window.show_all()
    Gtk.main()
    """


def test_a_script_drives_a_real_desktop_window(tmp_path, monkeypatch):
    if lacking := missing():
        pytest.skip(f"not installed: {', '.join(lacking)}")
    script = """
        wait "Greet" timeout=60
        fill "Name" "Ada"
        assert_value "Name" "Ada"
        check "Loud"
        click "Greet"
        assert "Hello, Ada!"
        """
    with Desktop() as desktop:
        desktop.lend(monkeypatch)
        desktop.start(SYSTEM_PYTHON, written(tmp_path, {"form.py": FORM}) / "form.py")
        with opened(tmp_path, allow="read", builtins={"desktop_a11y": {"allow": "write"}}) as rig:
            assert rig.json("ui_script", window="Greeter", script=script)["status"] == "done"
            rig.refused("step_failed", "ui_script", window="Greeter", script='assert "Goodbye" timeout=0')
            assert 'button "Greet"' in rig.json("ui_plan", window="Greeter", goal="Greet Bob")["shown"]
