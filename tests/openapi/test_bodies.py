import email
import email.policy
from urllib.parse import unquote

import pytest
from pcmcp_net.messages import WebError

from tests.openapi.documents import (
    BINARY,
    FORM,
    INTEGER,
    MULTIPART,
    STRING,
    STRINGS,
    accepts,
    body,
    call,
    load,
    operation,
    record,
    swagger,
)


def sent(request):
    return request.headers.get("Content-Type"), request.body


def parts(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    message = email.message_from_bytes(head + request.body, policy=email.policy.HTTP)
    return [
        (
            part["Content-Disposition"].params["name"],
            part.get_filename(),
            part["Content-Type"],
            part.get_payload(decode=True),
        )
        for part in message.iter_parts()
    ]


def swagger_operation(*parameters, **more):
    return load(swagger({"/things": {"post": {"parameters": list(parameters)}}}, **more)).operations[0]


def test_json_is_preferred_and_keeps_a_null():
    offer = {"schema": record(a=STRING | {"nullable": True}, b=STRING)}
    tool = operation(
        {"requestBody": {"content": dict.fromkeys(["application/xml", FORM, "application/x+json"], offer)}}
    )
    assert sent(call(tool, a=None, b="é")) == ("application/x+json", '{"a":null,"b":"é"}'.encode())


@pytest.mark.parametrize(("method", "expected"), [("post", ("application/json", b"{}")), ("get", (None, None))])
def test_an_object_with_nothing_in_it(method, expected):
    assert sent(call(operation(body(record(a=STRING)), method=method))) == expected


def test_a_form_by_default():
    tool = operation(body(record(a=STRING, tags=STRINGS, meta=record(), none={}), FORM))
    request = call(tool, a="x y&z", tags=["p", "q"], meta={"k": 1}, none=None)
    assert sent(request) == (FORM, b"a=x%20y%26z&tags=p&tags=q&meta=%7B%22k%22%3A1%7D")


def test_a_form_as_stripe_wants_it():
    names = ("metadata", "items", "expand", "shipping")
    encoding = {name: {"style": "deepObject", "explode": True} for name in names}
    tool = operation(body(record(**{name: {} for name in names}), FORM, encoding=encoding))
    request = call(tool, metadata={"k": "v"}, items=[{"price": "p", "tax": {"on": True}}], expand=[], shipping={})
    assert unquote(request.body) == "metadata[k]=v&items[0][price]=p&items[0][tax][on]=true&expand="


def test_multipart():
    fields = record(files={"type": "array", "items": BINARY}, n=INTEGER, tags=STRINGS, meta=record(), csv=STRINGS)
    tool = operation(body(fields, MULTIPART, encoding={"csv": {"explode": False}}))
    files = [{"filename": "a.png", "base64": "AP8="}, {"filename": "b", "content": "é", "content_type": "text/x-b"}]
    assert parts(call(tool, files=files, n=1, tags=["p", "q"], meta={"content": "x"}, csv=["r", "s"])) == [
        ("files", "a.png", "image/png", b"\x00\xff"),
        ("files", "b", "text/x-b", "é".encode()),
        ("n", None, None, b"1"),
        ("tags", None, None, b"p"),
        ("tags", None, None, b"q"),
        ("meta", None, "application/json", b'{"content":"x"}'),
        ("csv", None, None, b"r,s"),
    ]


def test_multipart_is_preferred_when_there_is_a_file():
    offer = {"schema": record(photo=BINARY)}
    tool = operation({"requestBody": {"content": {"application/json": offer, MULTIPART: offer}}})
    assert parts(call(tool, photo={"filename": "a.txt", "content": ""})) == [("photo", "a.txt", "text/plain", b"")]


def test_an_upload_is_never_a_path_and_cannot_add_a_header():
    tool = operation(body(record(file={"contentMediaType": "image/png"}), MULTIPART))
    assert not accepts(tool, file="/etc/passwd")
    assert not accepts(tool, file={"filename": "a", "path": "/etc/passwd"})
    [(_, filename, _, _)] = parts(call(tool, file={"filename": 'a"\r\nX: y', "content": ""}))
    assert filename == "a%22%0D%0AX: y"


@pytest.mark.parametrize(
    "upload",
    [{}, {"content": "a", "base64": "YQ=="}, {"base64": "not base64!"}, {"content": "", "content_type": "a/b\r\nX: y"}],
)
def test_a_bad_upload(upload):
    with pytest.raises(WebError, match="file's"):
        call(operation(body(record(file=BINARY), MULTIPART)), file={"filename": "a", **upload})


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "expected"),
    [
        ("text/plain", STRING, "é", ("text/plain", "é".encode())),
        ("application/xml", record(a=STRING), "<a/>", ("application/xml", b"<a/>")),
        ("application/x-tar", BINARY, {"base64": "AP8="}, ("application/x-tar", b"\x00\xff")),
        ("application/pdf", None, {"content": "a"}, ("application/pdf", b"a")),
        ("image/*", BINARY, {"content": "a", "content_type": "image/gif"}, ("image/gif", b"a")),
        ("*/*", STRINGS, ["a"], ("application/json", b'["a"]')),
    ],
)
def test_other_media_types(media_type, schema, value, expected):
    assert sent(call(operation(body(schema, media_type)), body=value)) == expected


def test_swaggers_body():
    pet = {"name": "pet", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}
    tool = swagger_operation(pet, definitions={"Pet": record("name", name=STRING)})
    assert sent(call(tool, name="Rex")) == ("application/json", b'{"name":"Rex"}')


def test_swaggers_content_type_parameter_beats_consumes():
    header = {"name": "Content-type", "in": "header", "type": "string", "enum": ["application/x-tar"]}
    tool = swagger_operation({"in": "body", "schema": BINARY}, header, consumes=["application/octet-stream"])
    assert sent(call(tool, body={"content": "a"})) == ("application/x-tar", b"a")


def test_swaggers_forms():
    ids = {"name": "ids", "in": "formData", "type": "array", "items": INTEGER, "required": True}
    assert sent(call(swagger_operation(ids), ids=[1, 2])) == (FORM, b"ids=1,2")
    tool = swagger_operation(ids, {"name": "file", "in": "formData", "type": "file"})
    request = call(tool, ids=[1, 2], file={"filename": "a.txt", "content": "b"})
    assert parts(request) == [("ids", None, None, b"1,2"), ("file", "a.txt", "text/plain", b"b")]
