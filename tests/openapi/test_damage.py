"""However a document or a call is damaged, the outcome is a sound value or a `WebError`."""

import contextlib
import copy
import json
import re

import jsonschema_rs
import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_autoweb.openapi.loading import parse_document
from pcmcp_autoweb.openapi.model import Api
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_autoweb.openapi.security import credentials_for
from pcmcp_net.messages import WebError

from tests.openapi.documents import (
    BASE,
    BINARY,
    FORM,
    MULTIPART,
    STRING,
    STRINGS,
    body,
    load,
    openapi,
    parameter,
    record,
    ref,
    swagger,
)

KEY = {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}
SCHEMAS = {
    "Pet": {"allOf": [ref("Named"), record("id", id=STRING | {"readOnly": True}, name=STRING, kin=ref("Any"))]},
    "Named": record("name", name=STRING | {"nullable": True, "enum": ["a"]}, photo=BINARY),
    "Any": {"oneOf": [ref("Pet"), STRINGS], "discriminator": {"propertyName": "name", "mapping": {"a": "Pet"}}},
}
OPENAPI = openapi(
    {
        "/pets/{id}": {
            "parameters": [parameter("id", "path", style="label"), parameter("c", "cookie", ref("Named"))],
            "put": {"operationId": "put", "tags": ["t"], "parameters": [parameter("h", "header")], **body(ref("Pet"))},
            "post": body(ref("Named"), MULTIPART, encoding={"photo": {"contentType": "image/png"}}),
            "patch": body(ref("Any"), FORM, encoding={"name": {"style": "deepObject"}}),
        },
        "/pets/mine": {"put": {"responses": {"200": {"content": {"application/json": {}}}}, **body(BINARY, "a/b")}},
    },
    components={"schemas": SCHEMAS, "securitySchemes": KEY},
    servers=[{"url": "https://{host}/v1", "variables": {"host": {"default": "api.test"}}}],
    security=[{"key": []}],
)
SWAGGER = swagger(
    {
        "/pets/{id}": {
            "put": {
                "parameters": [{"name": "q", "in": "query", **STRINGS}, parameter("pet", "body", record(a=STRING))]
            },
            "post": {"parameters": [{"name": "f", "in": "formData", "type": "file"}], "consumes": [MULTIPART]},
        }
    },
    host="api.test",
    basePath="/v1",
    schemes=["https"],
    securityDefinitions=KEY,
)
WORDS = [
    "",
    "$ref",
    "#",
    ref("Pet")["$ref"],
    "//[",
    "\r\n",
    "{",
    "body",
    "path",
    "type",
    "object",
    "filename",
    "content",
]
WORDS += ["allOf", "anyOf", "properties", "items", "required", "not", "enum", "nullable", "additionalProperties"]
JUNK = st.recursive(
    st.sampled_from([None, True, False, -1, 1.5, *WORDS]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=4,
)


def slots(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from slots(child)


def check(api, value):
    assert msgspec.json.decode(msgspec.json.encode(api), type=Api) == api
    for operation in api.operations:
        jsonschema_rs.validator_for(operation.schema, offline=True)
        assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in operation.schema["properties"])
        credentials_for(api.schemes, operation, BASE, dict.fromkeys(api.schemes, "secret"))
        with contextlib.suppress(WebError):
            request = request_for(
                operation, BASE, dict.fromkeys(operation.schema["properties"], value) | ids(operation)
            )
            assert request.url.startswith(BASE + "/")
            assert "".join([request.url, *request.headers, *request.headers.values()]).isprintable()


def ids(operation):
    return {each.argument: "1" for each in operation.parameters if each.place == "path"}


@pytest.mark.parametrize("document", [OPENAPI, SWAGGER], ids=["openapi", "swagger"])
@settings(max_examples=300)
@given(data=st.data())
def test_damaged_values(document, data):
    damaged = json.loads(json.dumps(document))
    for _ in range(data.draw(st.integers(0, 3))):
        everywhere = list(slots(damaged))
        holder, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
        if isinstance(holder, dict) and data.draw(st.booleans()):
            key = data.draw(st.sampled_from(WORDS))
        holder[key] = data.draw(JUNK)
    before = copy.deepcopy(damaged)
    with contextlib.suppress(WebError):
        check(load(damaged), data.draw(JUNK))
    assert damaged == before


@pytest.mark.parametrize(
    "source", [json.dumps(OPENAPI).encode(), yaml.safe_dump(OPENAPI).encode()], ids=["json", "yaml"]
)
@settings(max_examples=150)
@given(start=st.integers(0, 2500), length=st.integers(0, 40), junk=st.binary(max_size=3))
def test_damaged_bytes(source, start, length, junk):
    with contextlib.suppress(WebError):
        if document := parse_document(source[:start] + junk + source[start + length :]):
            check(load(document), "a")
