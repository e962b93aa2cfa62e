"""Whatever is written as a script or an opcode is read as it was meant, or refused."""

import contextlib
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pcmcp_apps.model import AppError, Command, Element, Launch, Parameter, Scan
from pcmcp_apps.scanning import scan
from pcmcp_uimcp.apps.compiling import Setting, compile_script
from pcmcp_uimcp.apps.library import App
from pcmcp_uimcp.apps.literals import parse_arguments, quoted
from pcmcp_uimcp.apps.lookup import resolve
from pcmcp_uimcp.apps.offering import tools_of
from pcmcp_uimcp.apps.opcodes import Opcode, bound
from pcmcp_uimcp.apps.script import VERBS, Fault, Line, parse

from pcmcp.catalog.validation import compile_check
from pcmcp.errors import Refusal
from pcmcp.wire.jsonrpc import encode
from tests.apps.rig import HERE

COPY = (
    Parameter("files", least=0, most=None),
    Parameter("jobs", ("-j", "--jobs"), type="integer"),
    Parameter("at", ("--at",), type="number", least=2, most=2, repeats=True),
    Parameter("mode", ("--mode",), least=0, choices=("keep", "delete")),
    Parameter("loud", ("-v",), type="boolean", least=0, most=0),
)
PIECES = (
    *VERBS,
    *("kit#", "board#", "notes#", "copy", "title", "Add task", "Finish a", "/tasks/7", "Colour", "Red", "kit", "1.5"),
    *("jobs=", "at=", "mode=", "v=", "nth=", "near=", "timeout=", "value=", "on_error=", "continue", "true", "null"),
    *("\\ud800", "{{", "-1", *"\"'\\=[](){},:#\n\u201c\u201d\0"),
)
written = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " ", " "])).map("".join), max_size=9).map(
    "".join
)


@cache
def setting():
    kit = Element("command", "copy", "copy", command=Command(Launch("kit", "/", "kit"), ("copy",), COPY))
    scans = {"kit": Scan("cli_argparse", (kit,)), "board": scan(HERE / "board"), "notes": scan(HERE / "notes")}
    apps = {name: list(tools_of(App(1, name, "/", found))) for name, found in scans.items()}

    def tools_of_app(name):
        if name not in apps:
            raise AppError("There is no such app.")
        return apps[name]

    checks = {f"uimcp:{tool.name}": compile_check(tool.schema) for tools in apps.values() for tool in tools}
    return Setting(tools_of_app, {name: SimpleNamespace(check=check) for name, check in checks.items()})


def check_script(script, app):
    steps, faults = compile_script(script, setting(), app=app, window=None if app else "")
    assert steps or faults
    assert all(1 <= fault.line <= script.count("\n") + script.count("\r") + 1 for fault in faults)
    encode([steps, faults])


def check_opcode(text, app):
    with contextlib.suppress(Refusal):
        if opcode := Opcode.of(f"{app}#{text}"):
            match = resolve(setting().tools_of(app), opcode.element)
            encode(bound(match, opcode.arguments(), {}))


@given(st.sampled_from([*VERBS, ""]), written, st.sampled_from(["kit", "board", "notes", None]))
def test_any_script_has_steps_or_faults_by_line(verb, rest, app):
    check_script(f"{verb} {rest}", app)


@given(st.sampled_from([("kit", "copy"), ("board", "title"), ("notes", "colour")]), written)
def test_any_opcode_is_a_call_or_a_refusal(element, arguments):
    check_opcode(f"{element[1]}({arguments})", element[0])


@given(
    values=st.lists(st.text(), max_size=3), named=st.text(), form=st.sampled_from(["run x {}", "run(x, {})", "a#b({})"])
)
def test_any_text_can_be_written_as_a_value(values, named, form):
    arguments = " ".join([*map(quoted, values), f"name={quoted(named)}"])
    assert parse_arguments(arguments) == (values, {"name": named})
    (line,) = parse(form.format(arguments) + " on_error=continue  # it's (a) comment")
    assert (line.arguments.by_place[form.startswith("run") :], line.arguments.by_name) == (values, {"name": named})
    assert line.on_error == "continue"


@given(st.text("click fill#\"'\\=[](){},a1 \n", max_size=40))
def test_every_line_is_a_step_or_a_fault(script):
    lines = [number for number, text in enumerate(script.split("\n"), 1) if text.strip()[:1] not in ("", "#")]
    assert [each[0] for each in parse(script) if isinstance(each, Line | Fault)] == lines


@pytest.mark.parametrize(
    ("line", "args"),
    [
        ('assert_not("Saved")', {"text": "Saved", "timeout": 2, "absent": True}),
        ("fill(Title, Milk)", {"value": "Milk"}),
        ('click "Finish Milk"', {"title": "Milk", "value": "toggle"}),
        ("board#finish_title(Milk, false)", {"title": "Milk", "value": False}),
        ("board#title(#1)  # the first", {"value": "#1"}),
    ],
)
def test_lines_as_models_write_them(line, args):
    steps, faults = compile_script(line, setting(), app="board", window=None)
    assert ([step["args"] for step in steps], faults) == ([args], [])


@pytest.mark.parametrize(
    "line",
    [
        'fill "Title" "a" value="b"',
        'assert "a" text="b"',
        'assert_not "a" absent=false',
        "wait 2 timeout=9",
        'app "board" window="x"',
        'assert ""',
        "run [copy]",
        "board#title(a # b)",
        "on_error continue on_error=stop",
    ],
)
def test_no_part_of_a_line_is_dropped_in_silence(line):
    steps, faults = compile_script(f"wait 0\n{line}", setting(), app="board", window=None)
    assert (len(steps), [fault.line for fault in faults]) == (1, [2])
