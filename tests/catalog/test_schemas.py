import copy
import json

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp_types.methods import parse_server_result

from pcmcp.catalog.schemas import host_safe
from pcmcp.catalog.validation import compile_check

DRAFTS = {number: f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 6, 7)}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
quick = settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))


def listed(field, schema):
    return host_safe({"name": "x", field: schema}).get(field)


def accepts(schema, value):
    return jsonschema.validators.validator_for(schema)(schema).is_valid(value)


def test_a_sound_tool_is_returned_as_it_is():
    schema = {"$schema": DRAFTS[7], "type": "object", "properties": {"a": {"$ref": "#/definitions/a b"}}}
    tool = {"name": "x", "inputSchema": schema | {"definitions": {"a b": {"oneOf": [TEXT, NUMBER]}}}, "new": None}
    assert host_safe(tool) is tool


def test_a_repair_keeps_unknown_fields_and_their_order():
    tool = {"z": 1, "name": "x", "title": None, "_meta": {"k": None}, "annotations": {"readOnlyHint": "yes", "new": 1}}
    expected = {"z": 1, "name": "x", "_meta": {"k": None}, "annotations": {"new": 1}}
    assert json.dumps(host_safe(tool)) == json.dumps(expected | {"inputSchema": {"type": "object", "properties": {}}})


@pytest.mark.parametrize("tool", [None, [], {}, {"name": 1}, {"name": ""}, {"name": "x", "description": "\ud800"}])
def test_what_cannot_be_served_is_refused(tool):
    with pytest.raises(ValueError, match=r"^it "):
        host_safe(tool)


@pytest.mark.parametrize(
    ("schema", "repaired"),
    [
        ({}, {}),
        ({"type": ["object", "null"], "required": None, "properties": []}, {}),
        ({"required": ["a", 1, "a"]}, {"required": ["a"]}),
        ({"properties": {"a": True, "b": False, "c": None}}, {"properties": {"a": {}, "b": {"not": {}}, "c": {}}}),
        ({"properties": {"a": TEXT | {"required": True, "description": None}}}, {"properties": {"a": TEXT}}),
        ({"properties": {"a": {"$ref": "#/nowhere"}}}, {"properties": {"a": {}}}),
    ],
)
def test_input_schemas_become_well_formed_objects(schema, repaired):
    assert listed("inputSchema", schema) == {"type": "object", **repaired}


@pytest.mark.parametrize(
    ("draft", "old", "new"),
    [
        (7, {"items": [TEXT], "additionalItems": False}, {"prefixItems": [TEXT], "unevaluatedItems": False}),
        (
            7,
            {"dependencies": {"a": ["b"], "c": {}}},
            {"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"c": {}}},
        ),
        (7, {"$ref": "#", "minimum": 1, "title": "T"}, {"$ref": "#", "title": "T"}),
        (
            7,
            {"items": [{}, {"$ref": "#/properties/a/items/0"}]},
            {"prefixItems": [{}, {"$ref": "#/properties/a/prefixItems/0"}]},
        ),
        (7, {"default": {"items": [1]}, "enum": [{"id": 1}]}, {"default": {"items": [1]}, "enum": [{"id": 1}]}),
        (6, {"if": TEXT, "then": False}, {}),
        (4, {"id": "a", "minimum": 1, "exclusiveMinimum": True, "exclusiveMaximum": False}, {"exclusiveMinimum": 1}),
    ],
)
def test_output_schemas_are_translated_to_2020_12(draft, old, new):
    schema = {"$schema": DRAFTS[draft], "type": "object", "properties": {"a": old}}
    assert listed("outputSchema", schema) == {"type": "object", "properties": {"a": new}}


@pytest.mark.parametrize(
    "uncompilable",
    [
        *({"pattern": pattern} for pattern in ("(", "(?P<a>b)", r"\_", "(?i)a", r"[\w-.]", "a{", "(?=a)*", r"\p{L}")),
        *({"$ref": target} for target in ("#/nowhere", "other.json", "#/properties/a")),
        *({"type": "text"}, {"enum": []}, {"nullable": True}, {"formatMinimum": "2020"}),
        {"patternProperties": {"(": {}}, "additionalProperties": False},
    ],
)
def test_what_a_client_cannot_compile_is_left_out_of_an_output_schema(uncompilable):
    schema = {"type": "object", "properties": {"a": uncompilable, "b": {"pattern": r"^(?!\.)[\w\-.]{1,9}$"}}}
    assert listed("outputSchema", schema)["properties"] == schema["properties"] | {"a": {}}


@pytest.mark.parametrize("schema", [{"type": "array"}, {"anyOf": [TEXT, NUMBER]}, None, "object"])
def test_an_output_schema_that_need_not_be_an_object_is_dropped(schema):
    assert "outputSchema" not in host_safe({"name": "x", "outputSchema": schema})


def test_a_top_level_choice_is_flattened_and_told_in_words():
    def form(kind, **properties):
        properties = {"kind": {"const": kind}, **properties}
        return {"properties": properties, "required": list(properties)[:2], "additionalProperties": False}

    schema = {"oneOf": [form("file", path=TEXT, tail=NUMBER), {"$ref": "#/$defs/page"}]}
    definitions = {"$defs": {"page": form("page", url=TEXT)}}
    tool = host_safe({"name": "open", "description": "Opens.", "inputSchema": schema | definitions})

    assert tool["inputSchema"] == definitions | {
        "type": "object",
        "properties": {
            "kind": {"anyOf": [{"const": "file"}, {"const": "page"}]},
            "path": TEXT,
            "tail": NUMBER,
            "url": TEXT,
        },
        "required": ["kind"],
        "additionalProperties": False,
    }
    assert tool["description"] == (
        "Opens.\n\nThe arguments must fit exactly one of these forms: "
        '(kind="file", path, optional tail) or (kind="page", url).'
    )


def test_flattening_keeps_what_a_recursive_reference_means():
    leaf, branch = {"required": ["value"]}, {"properties": {"child": {"$ref": "#"}}, "required": ["child"]}
    schema = listed("inputSchema", {"type": "object", "allOf": [{"oneOf": [leaf, branch]}]})
    assert accepts(schema, {"child": {"child": {"value": 1}}})


@pytest.mark.timeout(20)
def test_references_cannot_multiply_the_work():
    doubling = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(20)} | {"20": {}}
    assert "anyOf" not in listed("inputSchema", {"anyOf": [{"$ref": "#/$defs/0"}], "$defs": doubling})


def values_of(scalars, keys):
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4), max_leaves=12
    )


NAMES = st.sampled_from("ab")
VALUES = [0, 1, "", "a", None, [], [0], ["a", 0], {}, {"a": 0}, {"a": "a", "b": 1}]
CALLS = [{}, *({name: value} for name in "abc" for value in VALUES)]
CALLS += [{"a": a, "b": b} for a in VALUES[::2] for b in VALUES[1::2]]


def schemas_of(inner):
    """Well-formed draft-07 schemas."""
    branches = st.lists(inner, min_size=1, max_size=3)
    members = {
        "type": st.sampled_from(["object", "string", "integer", "array", ["object", "null"]]),
        "const": st.sampled_from(VALUES),
        "required": st.lists(NAMES, unique=True),
        "properties": st.dictionaries(NAMES, inner | st.sampled_from([{"$ref": "#"}, {"$ref": "#/definitions/d"}])),
        "patternProperties": st.dictionaries(st.just("^[ac]"), inner),
        "dependencies": st.dictionaries(NAMES, inner | st.lists(NAMES, unique=True)),
        "items": st.just(TEXT) | branches,
        **dict.fromkeys(("additionalProperties", "additionalItems", "not"), inner),
        **dict.fromkeys(("oneOf", "anyOf", "allOf"), branches),
    }
    keywords = st.lists(st.sampled_from([*members, "properties", "properties", "required"]), min_size=1, max_size=3)
    return keywords.flatmap(lambda chosen: st.fixed_dictionaries({keyword: members[keyword] for keyword in chosen}))


LEAVES = st.sampled_from([TEXT, NUMBER, {}, True, False])
SCHEMAS = schemas_of(LEAVES | schemas_of(LEAVES))
ROOT = {"$schema": DRAFTS[7], "definitions": {"d": {"items": [TEXT], "required": ["a"]}}}


@quick
@given(SCHEMAS, st.sampled_from(["oneOf", "anyOf", "allOf"]), st.lists(SCHEMAS, max_size=3))
def test_every_valid_call_stays_valid(schema, combinator, branches):
    original = ROOT | schema | ({combinator: branches} if branches else {})
    repaired = listed("inputSchema", original)
    assert repaired.keys().isdisjoint({"oneOf", "anyOf", "allOf"})
    assert [call for call in CALLS if accepts(original, call) and not accepts(repaired, call)] == []


@quick
@given(SCHEMAS)
def test_a_translated_output_schema_means_the_same(schema):
    original = ROOT | schema | {"type": "object"}
    translated = listed("outputSchema", original)
    assert "$schema" not in translated
    assert [call for call in CALLS if accepts(original, call) != accepts(translated, call)] == []


KEYWORDS = "type properties required items oneOf allOf not $ref $defs $schema $id enum pattern minimum dependencies"
FIELDS = "title description annotations icons execution _meta inputSchema outputSchema input_schema output_schema"
MEMBERS = "readOnlyHint read_only_hint title taskSupport src sizes theme mimeType"
JUNK = values_of(
    st.sampled_from([None, True, False, -1, 1.5, "", "object", "(", "#", "#/$defs", "#/title", "#/items/0"]),
    st.sampled_from(f"{KEYWORDS} {MEMBERS}".split()),
)
JUNK_SCHEMAS = st.dictionaries(st.sampled_from(KEYWORDS.split()), JUNK, max_size=5)
JUNK_TOOLS = st.builds(
    lambda fields, given, returned: (
        {"name": "x", "inputSchema": given, "outputSchema": returned | {"type": "object"}} | fields
    ),
    st.dictionaries(st.sampled_from(FIELDS.split()), JUNK, max_size=4),
    JUNK_SCHEMAS,
    JUNK_SCHEMAS,
)


@quick
@given(JUNK_TOOLS)
def test_no_tool_makes_the_official_client_reject_the_list(tool):
    untouched = copy.deepcopy(tool)
    repaired = host_safe(tool)
    for version in ("2025-11-25", "2026-07-28"):
        result = {"tools": [repaired], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        assert len(parse_server_result("tools/list", version, result).tools) == 1
    jsonschema.Draft202012Validator.check_schema(repaired.get("outputSchema", {}))
    compile_check(tool["inputSchema"])({"title": 1})
    assert tool == untouched
    assert host_safe(repaired) is repaired
