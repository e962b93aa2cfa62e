"""Macro files, as people write them and as they are exported."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import UNSET
from pcmcp_automcp.bindings import Binding, escaped, filled, pieces
from pcmcp_automcp.files import read_macro, write_macro
from pcmcp_automcp.model import Macro, MacroError, Step
from pcmcp_automcp.results import part_of, parts_of
from pcmcp_automcp.steps import Known

AWKWARD = st.text("{}[]\"'\\.:#-~ \t\n\r\x85\u2028\x1b\ufeff01eEnul€😀<", max_size=10) | st.sampled_from(
    ["no", "null", "TRUE", "1e3", "007", "<<", "=", "2026-01-01", " a\n b\n"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | AWKWARD.map(escaped),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
@settings(max_examples=150)
def test_what_is_exported_is_imported_unchanged(value):
    macro = Macro(name="m", steps=[Step(tool="t:x", args={"value": value})])
    assert json.dumps(read_macro(write_macro(macro)).steps[0].args) == json.dumps(macro.steps[0].args)


@given(AWKWARD, st.lists(AWKWARD | st.integers(0, 99), max_size=3), AWKWARD)
def test_any_text_can_stand_beside_any_binding(before, path, after):
    binding = Binding("name", tuple(path))
    template = f"{escaped(before)}{binding}{escaped(after)}"
    assert [piece for piece in pieces(template) if isinstance(piece, Binding)] == [binding]
    assert filled(template, lambda _: "{{x}}") == before + "{{x}}" + after


@given(st.data())
def test_a_damaged_file_is_a_macro_or_a_clear_error(data):
    text = 'parameters: {a: {type: string}}\nsteps:\n  - {id: b, tool: "t:x", args: {c: "{{a}}"}}\n  - wait: 1\n'
    at = data.draw(st.integers(0, len(text)))
    with contextlib.suppress(MacroError):
        assert read_macro(text[:at] + data.draw(AWKWARD) + text[at + data.draw(st.integers(0, 4)) :]).steps


def test_yaml_s_surprises_stay_text_and_json_is_read_too():
    macro = read_macro(
        "\ufeff# mine\r\nsteps:\r\n- tool: t:x\r\n  args: {a: no, b: 007, c: 2026-01-01, d: 1.5, e: true}\r\n"
    )
    assert macro.steps[0].args == {"a": "no", "b": "007", "c": "2026-01-01", "d": 1.5, "e": True}
    assert read_macro(json.dumps({"description": "😀", "steps": [{"wait": 1}]}, indent="\t")).description == "😀"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "needs `steps`"),
        ("- a list", "not a macro"),
        ("version: 2\nsteps: [{wait: 1}]", "reads macros of `version` 1"),
        ("parameters: {a: string}\nsteps: [{wait: 1}]", "Each of `parameters` needs a JSON Schema"),
        ("callers: []\nsteps: [{wait: 1}]", "`callers`"),
        ("steps:\n- tool: t:x\n  args:\n    a: {{title}}", "Line 4: a value that starts with a binding needs quotes"),
        ("steps: [{wait: 1}]\nsteps: []", "Line 2: `steps` is given twice"),
        ("steps: !!python/object/apply:os.getcwd []", "tags are not supported"),
        ("steps: [{wait: 1}, {tool: t:x, arg: {}}]", "Step 2: Object contains unknown field `arg`"),
        ("steps: [{wait: 1}, {wait: 61}]", "Step 2, in `wait`"),
        ("steps: [{tool: t:x, wait: 1}]", "either `tool` or `wait`"),
        ("steps: [{tool: t:x, args: {a: '{{b}}'}}, {id: b, tool: t:y}]", "Step 1 (t:x): {{b}} names neither"),
        ("steps: [{tool: t:x, args: {a: '{{ 6 * 7 }}'}}]", "is not a binding"),
        ("steps: [{id: a, tool: t:x}, {id: a, tool: t:y}]", "Step 2 (t:y): its `id`"),
        ("steps: [{tool: t:x, expect: [{path: a}]}]", "an assertion needs one of"),
        ("parameters: {a: {type: text}}\nsteps: [{wait: 1}]", "The parameter a needs a JSON Schema"),
        ("parameters: {a: {type: string, default: 1}}\nsteps: [{wait: 1}]", "default of the parameter a"),
        pytest.param("steps:\n" + "- wait: 1\n" * 201, "1 to 200", id="too many"),
        pytest.param("steps: " + "[" * 500, "nested more than", id="too deep"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(text, said):
    with pytest.raises(MacroError) as raised:
        read_macro(text)
    assert said in str(raised.value)


def test_a_binding_reads_data_and_never_attributes():
    result = {
        "structuredContent": {"result": '{"ids": [4]}'},
        "content": [{"text": 'Made it: {"a.b": {"id": 5}} (ok)'}],
    }
    assert (part_of(result, ("result", "ids", 0)), part_of(result, ("a.b", "id"))) == (4, 5)
    assert part_of(result, ("result", "__class__")) is UNSET
    assert all(part_of(result, path) == value for path, value in parts_of(result, 100).items())


def test_an_optional_parameter_that_is_not_given_is_left_out():
    step = Step(tool="t:x", args={"a": "{{tag}}", "b": "[{{tag}}]", "c": "{{later.id}}"})
    assert Known({"tag": None}, {}).arguments(step, None) == ({"b": "[]"}, ["c"])
