import json
import subprocess
import sys

import pytest

from pcmcp.catalog.validation import compile_check

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def check(schema, value, **top):
    return compile_check({"type": "object", "properties": {"x": schema}, **top})({"x": value})


def test_a_fault_names_the_argument():
    schema = {"items": {"properties": {"size": {"type": "integer"}}}}
    assert check(schema, [{"size": 1}]) is None
    assert check(schema, [{}, {"size": "big"}]) == 'x[1].size: the value is not of type "integer"'
    assert check({}, 1, required=["path"]) == '"path" is a required property'


def test_the_fault_of_an_optional_argument_is_that_of_the_branch_meant():
    optional = {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]}
    assert check(optional, 0) == "x: the value is less than the minimum of 1"
    assert '"integer", or x: the value is not of type "null"' in check(optional, "")


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *[(schema, "canary") for schema in ({"type": "null"}, {"enum": [1]}, {"const": 1}, {"pattern": "^$"}, False)],
        *[(schema, "canary") for schema in ({"maxLength": 1}, {"not": {}}, {"oneOf": [{}, {}]}, {"anyOf": [False]})],
        *[(schema, ["canary"] * 2) for schema in ({"uniqueItems": True}, {"contains": False}, {"items": False})],
        ({"unevaluatedItems": False}, ["canary"]),
        ({"additionalProperties": False}, {"key": "canary"}),
    ],
)
def test_a_fault_never_quotes_the_value(schema, value):
    assert "canary" not in check(schema, value)


def test_a_fault_is_short():
    assert len(check({"items": {"const": "long" * 1000}}, [0] * 1000)) < 700


@pytest.mark.timeout(20)
def test_a_million_faults_are_not_all_collected():
    assert "too large" in check({"items": {"type": "string"}}, [0] * 1_000_000)


@pytest.mark.timeout(20)
def test_a_deep_fault_in_a_recursive_union_is_not_explored():
    operators = [{"properties": {"of": {"$ref": "#/properties/x"}, "op": {"const": op}}} for op in ("and", "or")]
    value = {"op": "xor"}
    for _ in range(60):
        value = {"of": value, "op": "or"}
    assert "too deep" in check({"anyOf": operators}, value)


def test_the_schema_s_own_draft_is_honoured():
    assert check({"minimum": 1, "exclusiveMinimum": True}, 1, **{"$schema": DRAFT_4})
    assert check({"items": [{"type": "string"}]}, [1], **{"$schema": DRAFT_7})
    assert check({"prefixItems": [{"type": "string"}]}, [1], **{"$schema": DRAFT_7}) is None
    assert check({"prefixItems": [{"type": "string"}]}, [1])


def test_formats_and_encodings_are_not_asserted():
    assert check({"format": "email", "contentEncoding": "base64"}, "!", **{"$schema": DRAFT_7}) is None


def test_a_reference_to_a_file_is_not_followed(tmp_path):
    (path := tmp_path / "schema.json").write_text(json.dumps({"type": "null"}))
    assert check({"$ref": path.as_uri()}, "anything") is None


@pytest.mark.parametrize(
    "broken",
    [
        *({"type": "text"}, {"pattern": "("}, {"$ref": "#/nowhere"}, {"required": True}, {"minimum": "1"}, None),
        *({"not": {"pattern": "("}}, {"oneOf": [{"type": "text"}, {"type": "string"}]}),
    ],
)
def test_a_broken_part_costs_only_its_own_check(broken):
    both = compile_check({"properties": {"a": broken, "b": {"type": "integer"}}})
    assert both({"a": "text", "b": 1}) is None
    assert both({"a": "text", "b": "1"}).startswith("b:")


@pytest.mark.parametrize("schema", [None, [], "object", False, {"type": "string"}, {"$schema": "urn:x"}, {"$ref": "#"}])
def test_no_schema_makes_a_tool_unusable(schema):
    assert compile_check(schema)({"a": 1}) is None


def test_lookahead_is_checked_but_backtracking_is_bounded():
    assert check({"pattern": "^(?!-)"}, "-rf")
    assert check({"pattern": r"^(a|aa)+\1(?!b)$"}, "a" * 200 + "!") is None


@pytest.mark.timeout(20)
def test_references_cannot_multiply_the_work():
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)} | {"60": {"type": "integer"}}
    assert check({"$ref": "#/$defs/0"}, 1, **{"$defs": doubling}) is None
    assert check({"$ref": "#/$defs/0"}, "", required=["y"], **{"$defs": doubling})


@pytest.mark.parametrize(
    "schema",
    [
        *({"pattern": "^ghp_"}, {"maxLength": 4}, {"minLength": 40}, {"enum": ["a"]}, {"const": "a"}),
        {"anyOf": [{"type": "string", "pattern": "^ghp_"}, {"type": "null"}]},
    ],
)
def test_the_content_of_a_secret_is_not_judged_by_its_placeholder(schema):
    assert check(schema, "Bearer ${secret:token}") is None
    assert check(schema, "Bearer token")


def test_a_placeholder_excuses_nothing_else():
    assert check({"type": "integer"}, "${secret:pin}")
    assert check({"items": {"maxLength": 1}}, ["${secret:pin}", "long"]).startswith("x[1]")


def test_a_lone_surrogate_is_a_fault_not_a_crash():
    assert "surrogate" in check({"maxLength": 0}, "\ud800")


def test_listing_tools_imports_no_validator():
    script = (
        "import sys; from pcmcp.catalog import effects, schemas, validation;"
        "validation.compile_check(schemas.host_safe({'name': 'x'})['inputSchema']);"
        "sys.exit(bool({'jsonschema_rs', 'yaml', 'pydantic'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
