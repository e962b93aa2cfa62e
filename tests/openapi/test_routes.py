from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_net.messages import WebError

from tests.openapi.documents import BASE, load, openapi, operation, parameter, target

ROUTES = (
    "/users/{id}",
    "/users/me",
    "/users/{id}/keys",
    "/pulls/{index}",
    "/pulls/{index}.{format}",
    "/pulls/{base}/{head}",
    "/pulls/{index}/files",
    "/raw/{filepath}",
    "/raw/{name}/history",
    "/raw/private/{path}",
    "/proxy/{rest+}",
)
DOCUMENT = openapi({route: {"get": {}} for route in ROUTES} | {"/users/all": {"delete": {}}})
TOOLS = {tool.path: tool for tool in load(DOCUMENT).operations}
ESCAPES = ("", " ", ".", "..", "..;x", "../admin", "a/keys", "a\\keys", "a?b=c", "a#", "a\n", "\x00")
DISGUISES = ("%2e%2e", ".%2E", "a%2Fkeys", "a%252Fkeys", "a%25252525252Fkeys", "a%3F", "．．", "a／keys")


@pytest.mark.parametrize("value", [*ESCAPES, *DISGUISES, None, [], ["a", "/"]])
def test_a_value_stays_in_its_segment(value):
    with pytest.raises(WebError, match="id is part of the URL's path"):
        request_for(TOOLS["/users/{id}"], BASE, {"id": value})


@pytest.mark.parametrize("value", ["", "."])
def test_a_label_cannot_make_a_dot_segment(value):
    with pytest.raises(WebError):
        target(operation({"parameters": [parameter("a", "path", style="label")]}, "/x/{a}/y"), a=value)


@pytest.mark.parametrize(
    ("route", "args", "rival"),
    [
        *(("/users/{id}", {"id": me}, "/users/me") for me in ("me", "ME", "%6De", "me;x", "me ", "me.json")),
        ("/pulls/{index}", {"index": "1.diff"}, "/pulls/{index}.{format}"),
        ("/pulls/{base}/{head}", {"base": "1", "head": "files"}, "/pulls/{index}/files"),
        ("/raw/{filepath}", {"filepath": "a/history"}, "/raw/{name}/history"),
        ("/raw/{filepath}", {"filepath": "private/a/b"}, "/raw/private/{path}"),
    ],
)
def test_a_value_cannot_spell_a_sibling_route(route, args, rival):
    with pytest.raises(WebError) as refusal:
        target(TOOLS[route], **args)
    assert f"would reach {rival}," in str(refusal.value)


def test_nor_one_that_is_filtered_out():
    with pytest.raises(WebError, match="would reach"):
        target(load(DOCUMENT, paths=["/users/{id}"]).operations[0], id="me")


@pytest.mark.parametrize(
    ("route", "args", "path"),
    [
        ("/users/{id}", {"id": "all"}, "/users/all"),  # only DELETE has that route
        ("/users/{id}/keys", {"id": "me"}, "/users/me/keys"),
        ("/users/{id}", {"id": "a@b.c 100% é..{id}"}, "/users/a%40b.c%20100%25%20%C3%A9..%7Bid%7D"),
        ("/pulls/{index}.{format}", {"index": "1", "format": "diff"}, "/pulls/1.diff"),
        ("/pulls/{index}/files", {"index": "1"}, "/pulls/1/files"),
        ("/raw/{filepath}", {"filepath": "docs/.hidden"}, "/raw/docs%2F.hidden"),
        ("/proxy/{rest+}", {"rest": "a/b c"}, "/proxy/a/b%20c"),
    ],
)
def test_ordinary_values_pass(route, args, path):
    assert target(TOOLS[route], **args) == path


@pytest.mark.parametrize("value", ["/a", "a/", "a//b", "a/../../users", "a/%2e%2e/b", "a/b?c"])
def test_a_files_path_only_descends(value):
    with pytest.raises(WebError):
        target(TOOLS["/raw/{filepath}"], filepath=value)


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*"./\\?#%;2eEfF5 ", "me", "keys", "%25", "%2e"]) | st.text(max_size=2), max_size=6))
def test_whatever_is_sent_reaches_its_own_route_however_often_it_is_decoded(pieces):
    value = "".join(pieces)
    try:
        url = request_for(TOOLS["/users/{id}"], BASE, {"id": value}).url
    except WebError:
        return
    assert unquote(url) == f"{BASE}/users/{value}"
    for _ in range(6):
        parts = urlsplit(url := unquote(url))
        _, users, segment = parts.path.replace("\\", "/").split("/")
        assert (users, parts.query, parts.fragment) == ("users", "", "")
        assert segment.lower() not in ("", ".", "..", "me")
