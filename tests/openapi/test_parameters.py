from urllib.parse import parse_qs

import pytest
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_net.messages import WebError

from tests.openapi.documents import BASE, STRING, call, load, operation, parameter, record, swagger, target

VALUES = ("blue", ["blue", "black"], {"R": 100, "G": 200})
# After the style examples of OpenAPI 3.1.1.
STYLES = {
    ("path", "matrix", False): (";color=blue", ";color=blue,black", ";color=R,100,G,200"),
    ("path", "matrix", True): (";color=blue", ";color=blue;color=black", ";R=100;G=200"),
    ("path", "label", False): (".blue", ".blue,black", ".R,100,G,200"),
    ("path", "label", True): (".blue", ".blue.black", ".R=100.G=200"),
    ("path", "simple", False): ("blue", "blue,black", "R,100,G,200"),
    ("path", "simple", True): ("blue", "blue,black", "R=100,G=200"),
    ("header", "simple", False): ("blue", "blue,black", "R,100,G,200"),
    ("header", "simple", True): ("blue", "blue,black", "R=100,G=200"),
    ("query", "form", False): ("color=blue", "color=blue,black", "color=R,100,G,200"),
    ("query", "form", True): ("color=blue", "color=blue&color=black", "R=100&G=200"),
    ("query", "spaceDelimited", False): ("color=blue", "color=blue%20black", "color=R%20100%20G%20200"),
    ("query", "pipeDelimited", False): ("color=blue", "color=blue%7Cblack", "color=R%7C100%7CG%7C200"),
    ("query", "deepObject", True): (
        "color=blue",
        "color%5B0%5D=blue&color%5B1%5D=black",
        "color%5BR%5D=100&color%5BG%5D=200",
    ),
    ("cookie", "form", False): ("color=blue", "color=blue,black", "color=R,100,G,200"),
    ("cookie", "form", True): ("color=blue", "color=blue; color=black", "R=100; G=200"),
}
READERS = {
    "path": lambda request: request.url.rpartition("/")[2],
    "query": lambda request: request.url.partition("?")[2],
    "header": lambda request: request.headers["color"],
    "cookie": lambda request: request.headers["Cookie"],
}


def taking(place, **more):
    declared = parameter("color", place, {"properties": {"R": {}, "G": {}}}, **more)
    return operation({"parameters": [declared]}, "/things/{color}" if place == "path" else "/things")


@pytest.mark.parametrize(("place", "style", "explode"), STYLES)
def test_every_style(place, style, explode):
    tool = taking(place, style=style, explode=explode)
    assert tuple(READERS[place](call(tool, color=value)) for value in VALUES) == STYLES[place, style, explode]


@pytest.mark.parametrize(
    ("more", "value", "query"),
    [
        ({}, ["a", "b"], "?color=a&color=b"),
        ({}, [True, 0, 3.0, 1.5, ""], "?color=true&color=0&color=3&color=1.5&color="),
        ({}, None, ""),
        ({}, "a&b=c#d+é/", "?color=a%26b%3Dc%23d%2B%C3%A9%2F"),
        ({"explode": False}, ["a,b", "c"], "?color=a%2Cb,c"),
        ({"style": "deepObject"}, {"eq": "x"}, "?color%5Beq%5D=x"),
        ({"allowReserved": True}, "/a:b%20%&c=d#", "?color=/a:b%20%25%26c%3Dd%23"),
    ],
)
def test_query_values(more, value, query):
    assert target(taking("query", **more), color=value) == "/things" + query


def test_a_parameter_with_a_media_type():
    node = {"parameters": [{"name": "where", "in": "query", "content": {"application/json": {"schema": record()}}}]}
    assert parse_qs(READERS["query"](call(operation(node), where={"a": [1]}))) == {"where": ['{"a":[1]}']}


@pytest.mark.parametrize(
    ("written", "query"),
    [(None, "a,b"), ("csv", "a,b"), ("ssv", "a%20b"), ("tsv", "a%09b"), ("pipes", "a%7Cb"), ("multi", "a&id=b")],
)
def test_swaggers_collection_formats(written, query):
    ids = {"name": "id", "in": "query", "type": "array", "items": STRING, "collectionFormat": written}
    tool = load(swagger({"/things": {"get": {"parameters": [ids]}}})).operations[0]
    assert target(tool, id=["a", "b"]) == f"/things?id={query}"


def test_a_query_or_fragment_in_the_documents_path():
    tool = operation({"parameters": [parameter("q", "query")]}, "/a b?action=list&q={q}#variant")
    assert target(tool, q="x") == "/a%20b?action=list&q=x"


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("header", "a\r\nX-Admin: 1"),
        ("header", ["a", "b\n"]),
        ("header", "a\x00"),
        ("header", "\u010aX-Admin: 1"),
        ("cookie", "a; session=theirs"),
        ("cookie", "a\r\nX-Admin: 1"),
        ("cookie", {"session": "theirs"}),
        ("query", "\ud800"),
        ("query", float("nan")),
    ],
)
def test_a_value_cannot_add_a_header_or_a_cookie_or_be_garbled(place, value):
    with pytest.raises(WebError):
        request_for(taking(place), BASE, {"color": value})


def test_headers_that_steer_the_request_are_not_arguments():
    names = ["Host", "content-length", "Transfer-Encoding", "Cookie", "Accept", "X-HTTP-Method-Override", "If-Match"]
    tool = operation({"parameters": [parameter(name, "header") for name in names]})
    assert list(tool.schema["properties"]) == ["If-Match"]
