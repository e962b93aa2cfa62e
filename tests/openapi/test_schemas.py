import json

import pytest
from pcmcp_autoweb.openapi.bundling import MAX_DESCRIBED_CHARACTERS
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_net.messages import WebError

from pcmcp.catalog.schemas import host_safe
from tests.openapi.documents import (
    BASE,
    INTEGER,
    STRING,
    STRINGS,
    accepts,
    body,
    call,
    load,
    openapi,
    operation,
    parameter,
    record,
    ref,
    target,
)


def taking(schema, **schemas):
    """An operation whose one argument is `value`."""
    return operation(body(record(value=schema)), schemas=schemas)


def test_parameters_and_an_objects_properties_stand_side_by_side():
    node = {"parameters": [parameter("dry", "query", description="Only <em>check</em>")], **body(ref("Pet"))}
    schema = operation(node, "/owners/{owner}", schemas={"Pet": record("name", name=STRING, age=INTEGER)}).schema
    assert schema == {
        "type": "object",
        "properties": {"owner": STRING, "dry": STRING | {"description": "Only check"}, "name": STRING, "age": INTEGER},
        "required": ["owner", "name"],
        "additionalProperties": False,
    }


def test_a_name_used_in_path_query_and_body():
    tool = operation({"parameters": [parameter("id", "query")], **body(record(id=INTEGER))}, "/things/{id}")
    request = call(tool, id="a", query_id="b", body_id=3)
    assert (request.url, request.body) == (f"{BASE}/things/a?id=b", b'{"id":3}')


def test_an_operations_parameter_overrides_its_paths():
    item = {"parameters": [parameter("n", "query")], "get": {"parameters": [parameter("n", "query", INTEGER)]}}
    assert load(openapi({"/a": item})).operations[0].schema["properties"] == {"n": INTEGER}


def test_awkward_names_are_mapped_back():
    names = ["$top", "filter[a]", "Sent<", "Sent>", "Sent", "名", "x" * 70, "前", "後"]
    tool = operation({"parameters": [parameter(name, "query") for name in names]})
    arguments = list(tool.schema["properties"])
    assert arguments[:6] == ["top", "filter_a", "Sent_before", "Sent_after", "Sent", "value"]
    assert len(arguments[6]) == 64
    assert [each.get("title", "Sent") for each in tool.schema["properties"].values()] == names
    assert target(tool, top="1", filter_a="2", Sent_before="3") == "/things?%24top=1&filter%5Ba%5D=2&Sent%3C=3"


def test_a_misspelt_or_missing_argument_is_refused():
    tool = operation(body(record("title", title=STRING)))
    assert not accepts(tool, title="a", titel="b")
    with pytest.raises(WebError, match="Did you mean title"):
        request_for(tool, BASE, {"titel": "a"})
    with pytest.raises(WebError, match="needs title"):
        request_for(tool, BASE, {})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (STRINGS, ["a"]),
        (INTEGER, 0),
        (STRING, "a"),
        ({"type": "object"}, {"any": 1}),
        (record(a=STRING) | {"additionalProperties": INTEGER}, {"a": "b", "more": 1}),
        ({"oneOf": [record("a", a=STRING), record("b", b=STRING)]}, {"b": "c"}),
    ],
)
def test_any_other_body_is_one_argument(schema, value):
    tool = operation(body(schema))
    assert json.loads(call(tool, body=value).body) == value
    listed = {"name": tool.name, "inputSchema": tool.schema}
    assert host_safe(listed) is listed


def test_all_of_is_merged_and_read_only_properties_are_left_out():
    schemas = {"Id": INTEGER | {"readOnly": True}, "Base": record(id=ref("Id"), name=STRING | {"minLength": 2})}
    pet = {"allOf": [ref("Base"), record("id", "name", name={"maxLength": 3}, friend=ref("Base"))]}
    tool = operation(body(pet), schemas=schemas)
    assert list(tool.schema["properties"]) == ["name", "friend"]
    assert '"id"' not in json.dumps(tool.schema)
    assert [accepts(tool, name=name) for name in ("a", "ab", "abcd")] == [False, True, False]


def test_a_parameter_may_share_a_read_only_schema():
    node = {"parameters": [parameter("id", "path", ref("Id"))]}
    assert target(operation(node, "/a/{id}", schemas={"Id": INTEGER | {"readOnly": True}}), id=3) == "/a/3"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (STRING | {"nullable": True}, None, 1),
        (STRING | {"x-nullable": True, "enum": ["a"]}, None, "b"),
        ({"allOf": [ref("Name")], "nullable": True}, None, 1),
        ({"oneOf": [STRING, INTEGER], "nullable": True}, None, []),
        ({"type": ["string", None]}, None, 1),
        (STRING, "a", None),
        (STRING | {"enum": []}, "a", 1),
        (STRING | {"enum": [1, True]}, "true", 1),
        (INTEGER | {"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        (STRING | {"pattern": "(", "required": True}, "a", 1),
        ({"allOf": [{"enum": ["a", "b"]}, {"enum": ["b", "c"]}]}, "b", "c"),
        ({"oneOf": [record(a=STRING), record(b=STRING)]}, {"a": "overlaps"}, "a"),
        (ref("Name") | {"maxLength": 1}, "a", "ab"),
        ({"const": {"$ref": "data", "nullable": True}}, {"$ref": "data", "nullable": True}, None),
        (record("nullable", nullable=STRING, description=INTEGER), {"nullable": "", "description": 1}, {}),
    ],
)
def test_each_versions_dialect(schema, good, bad):
    tool = taking(schema, Name=STRING)
    assert accepts(tool, value=good)
    assert not accepts(tool, value=bad)


def test_responses_have_no_bearing_on_a_tool():
    broken = {"content": {"application/xml": {}, "application/json": {"schema": ref("Missing")}}}
    assert call(operation({"responses": {"200": broken}})).headers["Accept"].startswith("application/json")


@pytest.mark.parametrize("entry", ["Pet", "Cat"])
def test_a_discriminator_whose_branches_inherit_from_their_union(entry):
    mapping = {"propertyName": "kind", "mapping": {"cat": "Cat", "dog": ref("Dog")["$ref"]}}
    tool = taking(
        ref(entry),
        Pet=record("kind", kind=STRING) | {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": mapping},
        Cat={"allOf": [ref("Pet"), record("lives", lives=INTEGER)]},
        Dog={"allOf": [ref("Pet"), record("bark", bark=STRING)]},
    )
    assert accepts(tool, value={"kind": "cat", "lives": 9})
    assert not accepts(tool, value={"kind": "cat", "bark": "loud"})


@pytest.mark.parametrize(
    "link",
    [
        ref("Node"),
        {"allOf": [ref("Node")], "description": "The next"},
        {"allOf": [ref("Node"), record(weight=INTEGER)]},
        {"$ref": "#/components/schemas/Node/properties/next/anyOf/0", "anyOf": [ref("Node")]},
    ],
)
def test_cycles_go_through_defs(link):
    tool = operation(body(ref("Node")), schemas={"Node": record(n=INTEGER, next=link)})
    assert "$defs" in tool.schema
    assert accepts(tool, n=1, next={"next": {"next": {"n": 2}}})
    assert not accepts(tool, next={"next": {"next": {"n": "two"}}})


def test_a_cycle_through_a_plain_pointer():
    pointer = {"$ref": "#/paths/~1things/post/requestBody/content/application~1json/schema/properties/nodes/items"}
    tool = operation(body(record(nodes={"type": "array", "items": record(n=INTEGER, child=pointer)})))
    assert accepts(tool, nodes=[{"child": {"child": {"n": 1}}}])
    assert not accepts(tool, nodes=[{"child": {"child": {"n": "one"}}}])


def test_a_reference_to_itself_allows_anything():
    assert accepts(taking(ref("A"), A=ref("B"), B=ref("A")), value=1)


def test_shared_schemas_are_written_once():
    schemas = {f"S{n}": record(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(40)}
    assert len(json.dumps(taking(ref("S0"), **schemas, S40=STRING).schema)) < 10_000


def test_an_all_of_blow_up_is_skipped():
    def heir(n):
        return {"allOf": [ref(f"S{n}"), record(c=STRING)]}

    schemas = {f"S{n}": record(a=heir(n + 1), b=heir(n + 1)) for n in range(40)} | {"S40": record()}
    with pytest.raises(WebError, match="characters long"):
        taking(ref("S0"), **schemas)


def test_the_far_end_of_a_huge_graph_goes_unchecked():
    tool = taking(ref("S0"), **{f"S{n}": record(n=INTEGER, next=ref(f"S{n + 1}")) for n in range(5000)})
    assert len(json.dumps(tool.schema)) < 2 * MAX_DESCRIBED_CHARACTERS
    assert not accepts(tool, value={"next": {"n": "one"}})
