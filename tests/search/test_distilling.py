import copy

import jsonschema_rs
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pcmcp_uimcp.distilling import distil, fit

from pcmcp.tokens import estimate

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
NAMES = st.sampled_from(["title", "description", "$schema"])
SCALARS = st.sampled_from([None, True, 0, 7, "", "text"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=4)
SAMPLES = [None, True, 0, 7, "", "text", [], [7], ["text", None], {}, {"title": "text"}, {"title": 7, "$schema": None}]


def schemas(draft, references):
    plain = st.sampled_from(
        [
            *({"type": kind} for kind in ("string", "integer", "object", "array", "null")),
            *({"$ref": reference} for reference in references),
            {"title": "Title", "description": "Some words. " * 30, "default": None},
            {"enum": [7, {"title": "text"}]},
            {"const": {"title": "text"}},
            {"required": ["title"]},
            {"required": [], "minLength": 0},
            {"minimum": 1, "minLength": 1},
            {"additionalProperties": True},
            {"additionalProperties": False},
            {"unevaluatedProperties": False},
            {"propertyNames": {"type": "string"}, "items": {}},
        ]
    )

    def nested(inner):
        lists = ["allOf", "anyOf", "oneOf", "items" if draft == DRAFT_7 else "prefixItems"]
        singles = ["not", "items", "additionalProperties", "if", "then", "contains"]
        return st.one_of(
            st.dictionaries(st.sampled_from(singles), inner, min_size=1, max_size=2),
            st.dictionaries(st.sampled_from(lists), st.lists(inner, min_size=1, max_size=2), min_size=1, max_size=1),
            st.builds(lambda members: {"properties": members}, st.dictionaries(NAMES, inner)),
            st.builds(lambda branch: {"anyOf": [branch, {"type": "null"}]}, inner),
            st.builds(lambda one, other: one | other, inner, inner),
        )

    return st.recursive(st.builds(lambda one, other: one | other, plain, plain), nested, max_leaves=6)


def whole_schemas(draft):
    definitions = {"a/b": schemas(draft, ["#/$defs/title"]), "title": schemas(draft, []), "unused": schemas(draft, [])}
    return st.builds(
        lambda body, defined: copy.deepcopy({"$schema": draft, **body, "$defs": defined}),
        schemas(draft, ["#/$defs/a~1b", "#/$defs/title"]),
        st.fixed_dictionaries(definitions),
    )


SCHEMAS = whole_schemas(DRAFT_7) | whole_schemas(DRAFT_2020)
THOROUGHLY = settings(max_examples=300, suppress_health_check=[HealthCheck.too_slow])


def verdicts(schema, values):
    return list(map(jsonschema_rs.validator_for(schema).is_valid, [*SAMPLES, *values]))


def result(name, schema, description="Does a thing."):
    return {"name": name, "description": description, "inputSchema": schema, "effect": "read"}


def wordy(name):
    text = "What it is for. " + "And a good deal more about it. " * 10
    nested = {"type": "object", "properties": {f"inner{n}": {"type": "integer", "minimum": 0} for n in range(6)}}
    properties = {"path": {"type": "string", "description": text}, "options": nested | {"description": text}}
    return result(name, {"type": "object", "properties": properties, "required": ["path"]}, text * 2)


@THOROUGHLY
@given(SCHEMAS, st.lists(VALUES, max_size=5))
def test_distilling_never_changes_what_is_valid(schema, values):
    original = copy.deepcopy(schema)
    assert verdicts(distil(schema), values) == verdicts(original, values)
    assert schema == original


@THOROUGHLY
@given(SCHEMAS, st.lists(VALUES, max_size=5), st.integers(0, 150))
def test_a_cut_schema_never_rejects_a_valid_call(schema, values, budget):
    (tool,) = fit([result("a:b", schema)], budget)
    pairs = zip(verdicts(schema, values), verdicts(tool["inputSchema"], values), strict=True)
    assert all(after for before, after in pairs if before)


def test_boilerplate_goes_but_parameters_and_data_named_like_it_stay():
    schema = {
        "$schema": DRAFT_7,
        "title": "Arguments",
        "type": "object",
        "additionalProperties": True,
        "required": [],
        "properties": {
            "title": {"title": "Title", "anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
            "$schema": {"$ref": "#/$defs/Used", "default": {"title": "kept"}},
        },
        "$defs": {"Used": {"items": {"$ref": "#/$defs/Used"}}, "Unused": {"items": {"$ref": "#/$defs/Unused"}}},
    }
    assert distil(schema) == {
        "type": "object",
        "properties": {
            "title": {"type": ["string", "null"]},
            "$schema": {"$ref": "#/$defs/Used", "default": {"title": "kept"}},
        },
        "$defs": {"Used": {"items": {"$ref": "#/$defs/Used"}}},
    }


@pytest.mark.parametrize(
    "schema",
    [
        {"contains": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "items": {"$ref": "#/contains/anyOf/0"}},
        {"additionalProperties": {}, "items": {"$ref": "#/additionalProperties"}},
        {"items": {"$ref": "#/$defs/a%2525"}, "$defs": {"a%25": {"type": "string"}}},
        {"items": {"$ref": "#/$defs/a/items"}, "$defs": {"a": {"items": {"type": "string"}}}},
        {"items": {"$ref": "#/$defs/never"}, "$defs": {"never": False}},
        {"items": {"$ref": "#name"}, "$defs": {"a": {"$anchor": "name", "type": "string"}}},
        {"$schema": DRAFT_7, "items": {"$ref": "#name"}, "definitions": {"a": {"$id": "#name", "type": "string"}}},
        {"items": {"$ref": "#/parts/a"}, "parts": {"a": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"type": "string"}}},
        {"allOf": [{"additionalProperties": True}], "unevaluatedProperties": False},
    ],
)
def test_unusual_references_keep_their_meaning(schema):
    assert verdicts(distil(schema), [["text"]]) == verdicts(schema, [["text"]])


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": [], "required": True, "anyOf": 3, "$defs": "none", "enum": 1},
        {"items": {"$ref": "#/$defs/missing"}, "properties": {"a": None, "b": {"$ref": 5}}},
        {"$ref": "other.json", "properties": 4, "allOf": {}},
    ],
)
def test_a_malformed_schema_is_shown_at_any_budget(schema):
    for budget in range(0, 80, 4):
        assert isinstance(fit([result("a:b", schema)], budget)[0]["inputSchema"], dict)


def test_what_fits_is_not_cut():
    assert fit([wordy("a:b")], 1000) == [wordy("a:b")]


@pytest.mark.parametrize("budget", range(300, 2000, 100))
def test_the_budget_holds_and_the_best_result_keeps_most(budget):
    tools = [wordy(f"a:tool{rank}") for rank in range(5)]
    fitted = fit(tools, budget)
    assert estimate(fitted) <= budget
    assert estimate(fitted[0]) >= estimate(fitted[-1])
    for whole, shown in zip(tools, fitted, strict=True):
        assert shown.keys() - {"cut"} == whole.keys()
        assert shown.get("cut", False) == (shown != whole)
        assert shown["description"].startswith("What it is for.")
        assert shown["inputSchema"]["required"] == ["path"]


def test_the_best_result_is_whole_before_the_others_describe_their_parameters():
    tools = [wordy(f"a:tool{rank}") for rank in range(5)]
    best, *others = fit(tools, 950)
    assert best == tools[0]
    assert all(tool["inputSchema"]["properties"].keys() == best["inputSchema"]["properties"].keys() for tool in others)


def test_one_huge_result_leaves_room_for_the_rest():
    huge = result("a:huge", {"properties": {f"key{n}": {"type": "string"} for n in range(2000)}}, "很长" * 9000)
    fitted = fit([huge, wordy("a:small")], 700)
    assert estimate(fitted) <= 700
    assert fitted[1] == wordy("a:small")


def test_the_estimate_is_near_the_real_count():
    assert estimate(wordy("a:b")) == pytest.approx(457, rel=0.15)  # by o200k
