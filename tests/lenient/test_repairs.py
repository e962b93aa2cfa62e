"""Names, arguments and coercers."""

import json

import pytest

from pcmcp.lenient import Call, Coercers, EarlierResult, Parser, aliases, ids_from_results, nest, parse, render_call
from pcmcp.lenient.names import similarity
from tests.lenient.replies import TOOLS, strict


def admitted(name, arguments, tools=TOOLS, **options):
    [event] = Parser(tools, **options).native(name, arguments)
    return event


def named(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize(
    "written",
    ["roll_back", "ROLL-BACK", "rollBack", "functions.RollBack", "rol_back", "roll_backk", "roll_bakc", "roll_beck"],
)
def test_a_spelling_or_one_slip_is_corrected(written):
    assert admitted(written, {"service": "a"}).name == "roll_back"


@pytest.mark.parametrize(
    "written", ["roll_back_database", "roll", "safe_roll_back", "rol_bak", "roll_back2", "x.roll_back"]
)
def test_any_other_name_is_refused_with_the_near_matches(written):
    error = admitted(written, {"service": "a"})
    assert (error.flag, error.name) == ("unknown_tool", written)
    assert error.body()["candidates"][0] == "roll_back"
    assert "roll_back" in error.feedback


def test_an_exact_name_wins_and_a_tie_is_refused():
    tools = named("get_user", "getUser", "set_item", "get_item", "add")
    assert admitted("getUser", {}, tools).name == "getUser"
    assert {admitted(name, {}, tools).flag for name in ("GET_USER", "let_item", "and")} == {"unknown_tool"}


def test_each_signal_scores():
    assert similarity("agent_widget_create", "widget_create") == 0.9
    assert similarity("create_markdown_widget", "widget_create") == 0.85
    assert similarity("dd_cc_bb_aa_x", "aa_bb_cc_dd_y") == 4 / 6
    assert 0.7 < similarity("wigdet_craete", "widget_create") < 0.85
    assert similarity("graph_write", "list_services") < 0.5


def test_a_paraphrase_runs_only_when_asked_for_and_unrivalled():
    tools = named("widget_create", "widget_delete")
    assert admitted("create_markdown_widget", {}, tools).candidates[0] == "widget_create"
    assert admitted("create_markdown_widget", {}, tools, resolve_paraphrases=True).name == "widget_create"
    for name in ("widget", "graph_write"):
        assert admitted(name, {}, tools, resolve_paraphrases=True).flag == "unknown_tool"


def repaired(value, schema):
    root = {"properties": {"x": schema}, "$defs": {"n": {"type": "integer"}, "loop": {"$ref": "#/$defs/loop"}}}
    call = admitted("t", {"x": value}, [{"name": "t", "inputSchema": root}])
    assert bool(call.repairs) == (strict(call.arguments) != strict({"x": value}))
    return call.arguments.get("x", "left out")


INTEGERS = {"type": "array", "items": {"type": "integer"}}


@pytest.mark.parametrize(
    ("value", "schema", "expected"),
    [
        ("3", {"type": "integer"}, 3),
        (3.0, {"type": "integer"}, 3),
        ("3", {"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]}, 3),
        ("0.50", {"type": "number"}, 0.5),
        ("False", {"type": "boolean"}, False),
        (72, {"type": "string"}, "72"),
        ('["1", 2]', INTEGERS, [1, 2]),
        ("7", {"type": "array", "items": {"type": "string"}}, ["7"]),
        (7, INTEGERS, [7]),
        ("{'a': 1}", {"type": "object"}, {"a": 1}),
        ("OPEN", {"type": "string", "enum": ["open", "closed"]}, "open"),
        (None, {"type": "string"}, "left out"),
    ],
)
def test_a_lossless_repair_is_made(value, schema, expected):
    assert strict(repaired(value, schema)) == strict(expected)


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        ("3", {"type": ["string", "integer"]}),
        ("3", {}),
        ("3", {"$ref": "#/$defs/loop"}),
        ("3", {"type": {"nonsense": 1}, "anyOf": 3, "items": "x"}),
        ("3.5", {"type": "integer"}),
        ("(3.5)", {"type": "number"}),
        (3, {"type": "array", "items": INTEGERS}),
        ("3", {"anyOf": [{"type": "integer"}, {"$ref": "other.json"}]}),
        ("007", {"type": "integer"}),
        (True, {"type": "integer"}),
        (1, {"type": "boolean"}),
        ("yes", {"type": "boolean"}),
        ("0.12345678901234567890123", {"type": "number"}),
        (4.1, {"type": "string"}),
        (4.0, {"type": "string"}),
        ("a, b", {"type": "array"}),
        ('["a"', {"type": "array"}),
        ("Open", {"enum": ["open", "OPEN"]}),
        ("m", {"enum": ["d", "M"]}),
        ("Mb", {"enum": ["KB", "MB"]}),
        ("Maße", {"enum": ["MASSE"]}),
        (None, {"type": ["string", "null"]}),
    ],
)
def test_what_fits_or_would_lose_something_is_left(value, schema):
    assert strict(repaired(value, schema)) == strict(value)


def test_a_key_moves_to_the_one_place_that_it_can_mean():
    assert admitted("read_file", {"arguments": {"Path": "a", "maxLines": 2}}).arguments == {"path": "a", "max_lines": 2}
    flat = admitted("create_alert", {"name": "n", "metric": "m", "threshold": "2"})
    assert flat.arguments == {"name": "n", "rule": {"metric": "m", "threshold": 2}}
    assert admitted("read_file", {"path": "a", "Path": "b"}).arguments == {"path": "a", "Path": "b"}


@pytest.mark.parametrize(
    ("schema", "text", "expected"),
    [
        ({"type": ["string", "null"]}, "null", None),
        ({"anyOf": [{"type": "string"}, {"type": "number"}]}, "4.10", "4.10"),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, " 012 ", 12),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({}, '{"a": 1}', {"a": 1}),
        ({}, "a b", "a b"),
    ],
)
def test_a_raw_value_takes_its_type_from_any_form_of_schema(schema, text, expected):
    tools = [{"type": "function", "function": {"name": "t", "parameters": {"properties": {"x": schema}}}}]
    [call] = parse(render_call("t", {"x": text}, "invoke_xml"), tools).calls
    assert strict(call.arguments) == strict({"x": expected})


def test_a_native_call_passes_through():
    parser = Parser(TOOLS)
    assert parser.native("read_file", '{"path": "a"}', "c1") == [Call("read_file", {"path": "a"}, "native", "c1")]
    assert parser.native("list_services", "") == [Call("list_services", {})]
    [error] = parser.native("read_file", '{"path": "a', "c2")
    assert (error.flag, error.id) == ("malformed", "c2")


def test_coercers_rename_nest_and_find_ids():
    coercers = Coercers()
    coercers.add("board", aliases({"type": "kind", "widgets": "ids"}), nest("spec", "kind"))
    coercers.add("board", ids_from_results("ids", tool="widget"))
    history = [
        EarlierResult("widget", {"name": "clock"}, '{"id": 4}'),
        EarlierResult(
            "widget", {}, {"made": [{"id": 5, "name": "map"}, {"id": 6, "name": "twin"}, {"id": 7, "name": "twin"}]}
        ),
        EarlierResult("widget", {}, "not JSON"),
        EarlierResult("other", {}, {"id": 9, "name": "clock"}),
    ]
    given = {"type": "grid", "widgets": ["clock", {"name": "map"}, 6, "twin"]}
    call = admitted("board", json.dumps(given), named("board"), coercers=coercers, history=history)
    assert call.arguments == {"spec": {"kind": "grid"}, "ids": [4, 5, 6, "twin"]}


def test_a_failing_coercer_leaves_the_arguments_as_they_were():
    def spoil(arguments, history):
        arguments["a"].clear()
        raise RuntimeError

    coercers = Coercers()
    coercers.add("t", spoil, lambda arguments, history: None, aliases({"b": "a"}))
    assert admitted("t", {"a": [1], "b": 2}, named("t"), coercers=coercers) == Call("t", {"a": [1], "b": 2})
