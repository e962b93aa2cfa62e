import asyncio
import re
import subprocess
import sys

import pytest
from pcmcp_autoweb.openapi import loading
from pcmcp_net.messages import WebError

from tests.openapi.documents import URL, Files, body, load, openapi, operation, parameter, ref, swagger

SHOP = {
    "/pets": {"get": {"tags": ["Pets"]}, "post": {"tags": ["Pets", "admin"]}, "summary": "Not an operation"},
    "/pets/{petId}": {"get": {"tags": ["Pets"]}},
    "/orders": {"get": {"operationId": "orders/list all", "tags": ["store"]}},
    "x-internal": {"get": {}},
}


def names(api):
    return [operation.name for operation in api.operations]


def test_one_tool_per_operation():
    assert names(load(openapi(SHOP))) == ["get_pets", "post_pets", "get_pets_by_petid", "orders_list_all"]


def test_there_is_no_cap():
    assert len(load(openapi({f"/r{n}/{{id}}": {"get": {}} for n in range(3000)})).operations) == 3000


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"paths": ["/pets/*", "/orders"]}, ["get_pets_by_petid", "orders_list_all"]),
        ({"tags": ["ADMIN", "store"]}, ["post_pets", "orders_list_all"]),
        ({"paths": ["/pets*"], "tags": ["admin"]}, ["post_pets"]),
    ],
)
def test_filters(filters, expected):
    assert names(load(openapi(SHOP), **filters)) == expected


def test_a_filter_that_matches_nothing_says_what_would():
    with pytest.raises(WebError, match="/pets, and the tags are: Pets, admin, store"):
        load(openapi(SHOP), tags=["cats"])


def test_names_are_short_unique_and_the_same_in_any_order_and_under_any_filter():
    ids = ["same", "same", "x" * 100 + "a", "x" * 100 + "b", "créer", "列表"]
    paths = {f"/p{n}": {"get": {"operationId": name}} for n, name in enumerate(ids)}
    found = names(load(openapi(paths)))
    assert len(set(found)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in found)
    assert found[4:] == ["creer", "get_p5"]
    assert names(load(openapi(dict(reversed(paths.items()))))) == found[::-1]
    assert names(load(openapi(paths), paths=["/p1"])) == [found[1]]


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ({}, "POST /things"),
        ({"summary": "New", "description": "<p>Adds <b>a</b> <id> &amp; [b](/x).</p>"}, "New. Adds a <id> & b."),
        ({"summary": "Add it.", "description": "Add it now.<!-- hidden -->"}, "Add it now."),
        ({"summary": "Add", "deprecated": True}, "Deprecated. Add"),
        ({"description": "A sentence. " * 500}, ("A sentence. " * 83).strip()),
    ],
)
def test_descriptions(node, expected):
    assert operation(node).description == expected


@pytest.mark.parametrize(
    ("path", "node", "cause"),
    [
        ("/bad", body(ref("Missing")), "points at nothing"),
        ("/bad", {"parameters": [{"name": "a"}]}, "lacks"),
        ("/bad", {"parameters": [{"$ref": "#/paths/~1bad/get/parameters/0"}]}, "circle"),
        ("/bad", {"parameters": [parameter("a\r\nb", "header")]}, "name of a header"),
        ("/bad", "text", "not an object"),
        ("@other.test/", {}, "below the base URL"),
        ("/%2e%2e/admin", {}, "below the base URL"),
    ],
)
def test_one_bad_operation_is_skipped_with_a_warning(path, node, cause):
    api = load(openapi({path: {"get": node}, "/good": {"get": {}}}))
    assert names(api) == ["get_good"]
    assert len(api.warnings) == 1
    assert api.warnings[0].startswith(f"Skipped GET {path}.")
    assert cause in api.warnings[0]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"swagger": "1.2", "paths": SHOP}, "swagger: 1.2"),
        ({"openapi": "4.0.0", "paths": SHOP}, "openapi: 4.0.0"),
        (openapi({}), "no usable operation"),
        (openapi({"/bad": {"post": body(ref("Missing"))}}), "no usable operation.*points at nothing"),
    ],
)
def test_an_unusable_document(document, cause):
    with pytest.raises(WebError, match=cause):
        load(document)


def test_a_small_document_cannot_stand_for_a_huge_tool_list():
    paths = {f"/p{n}": {"post": body(ref("Wide"))} for n in range(200)}
    with pytest.raises(WebError, match=f"over {loading.MAX_API_BYTES >> 20} MB. Filter them"):
        load(openapi(paths, {"Wide": {"const": "x" * 1_000_000}}))


@pytest.mark.anyio
async def test_a_deadline_can_end_a_load():
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await loading.load_api(openapi(SHOP), URL, Files())


LOCAL, FILE = "http://localhost:3000/swagger.v1.json", "file:///specs/api.yaml"
REGIONAL = {
    "url": "https://{region}.b.test:{port}/",
    "variables": {"region": {"default": "eu"}, "port": {"default": 84}},
}


@pytest.mark.parametrize(
    ("document", "url", "expected"),
    [
        (openapi(SHOP), URL, "https://api.test"),
        (openapi(SHOP), FILE, None),
        (openapi(SHOP, servers=[{"url": "/v2/"}]), URL, "https://api.test/v2"),
        (openapi(SHOP, servers=[{"url": "v2"}]), URL, "https://api.test/docs/v2"),
        (openapi(SHOP, servers=[REGIONAL]), FILE, "https://eu.b.test:84"),
        (openapi(SHOP, servers=[{"url": "https://{tenant}.b.test"}, {"url": "file:///etc"}]), URL, None),
        (openapi(SHOP, servers=[{"url": "https://user:pw@b.test/v1?x#y"}]), URL, "https://b.test/v1"),
        (openapi(SHOP, servers=[{"url": "https://b.test"}, {"url": "/v1"}]), LOCAL, "http://localhost:3000/v1"),
        (openapi({"/a": {"servers": [{"url": "https://b.test"}], "get": {}}}), FILE, "https://b.test"),
        (swagger(SHOP, basePath="/api/v1", schemes=["https", "http"]), LOCAL, "http://localhost:3000/api/v1"),
        (swagger(SHOP, host="b.test", schemes=["http", "https"]), LOCAL, "https://b.test"),
        (swagger(SHOP, host="b.test", basePath="v1"), LOCAL, "http://b.test/v1"),
        (swagger(SHOP, host="b.test"), FILE, "https://b.test"),
        (swagger(SHOP, basePath="/v1"), FILE, None),
    ],
)
def test_base_url(document, url, expected):
    assert load(document, url).base_url == expected


def test_an_operation_notes_a_server_of_its_own():
    paths = {"/a": {"get": {}}, "/files": {"post": {"servers": [{"url": "https://files.test/"}]}}}
    assert [each.server for each in load(openapi(paths)).operations] == [None, "https://files.test"]


def test_the_model_is_cheap_to_import():
    code = "import sys, pcmcp_autoweb.openapi.model; print({'yaml', 'pcmcp', 'pcmcp_net'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
