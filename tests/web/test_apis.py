import json

import pytest

from pcmcp import Gateway
from pcmcp.gate import toggles
from tests.gate.rig import loosen
from tests.support.site import refusal, text
from tests.support.web_server import Reply, WebServer, redirect

pytestmark = pytest.mark.anyio

KEY = "a-key-for-the-pets-api"
PET_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
NEW_PET = {"content": {"application/json": {"schema": {"type": "object", "properties": {"name": {"type": "string"}}}}}}


def document(base):
    return {
        "openapi": "3.0.3",
        "info": {"title": "Pets", "version": "1"},
        "servers": [{"url": base}],
        "security": [{"key": []}],
        "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
        "paths": {
            "/pets": {"post": {"operationId": "addPet", "tags": ["write"], "requestBody": NEW_PET}},
            "/pets/{id}": {
                "parameters": [PET_ID],
                "get": {"operationId": "getPet"},
                "delete": {"operationId": "retirePet"},
            },
        },
    }


def as_json(value, status=200):
    return Reply(json.dumps(value), status, content_type="application/json")


async def test_an_api_from_a_file_with_its_key_from_the_vault(site, server, web):
    (file := site.folder / "my pets.json").write_text(json.dumps(document("https://pets.invalid/v1")))
    site.run("secret", "set", "pets", input=KEY)
    web(file, "--base-url", server.url("/v1"), "--auth", "key=pets")
    with WebServer() as other:
        server.routes |= {
            "/v1/pets": lambda request: as_json({"id": 2**70, "echo": request.headers["x-key"]}, 201),
            "/v1/pets/moved": redirect(other.url()),
            "/v1/pets/photo": Reply(b"\x89PNG\0", content_type="image/png"),
            "*": as_json({"message": "No such pet"}, 404),
        }
        async with Gateway() as gateway:
            added = json.loads(text(await gateway.invoke("shop_addPet", {"name": "Rex"})))
            assert added == {"status": 201, "body": {"id": 2**70, "echo": "${secret:pets}"}}
            assert refusal(await gateway.invoke("shop_getPet", {"id": "7"}))["body"] == {"message": "No such pet"}
            assert (await gateway.invoke("shop_getPet", {"id": "photo"}))["content"][1]["type"] == "image"
            assert (await gateway.invoke("shop_getPet", {"id": ".."}))["isError"]
            assert (await gateway.invoke("shop_getPet", {"id": "moved"}))["isError"]
            assert refusal(await gateway.invoke("shop_retirePet", {"id": "7"}))["error"] == "approval_required"
        assert other.requests == []
    assert json.loads(server.last("/v1/pets").body) == {"name": "Rex"}
    assert server.last("/v1/pets").headers["x-key"] == KEY
    assert any(event.get("purpose") == "site shop" for event in site.json("audit", "list", "--secret", "pets"))


@pytest.mark.parametrize(
    "routes",
    [
        {"/": "<h1>Pets</h1>", "/openapi.json": None},
        {
            "/": '<a href="/api/swagger">API</a>',
            "/api/swagger": '<div id="swagger-ui" data-source="/d/swagger.v1.json">',
            "/d/swagger.v1.json": None,
        },
        {"/openapi.json": None},
    ],
)
def test_a_document_is_found_and_a_private_copy_keeps_its_own_address(site, server, web, routes):
    server.routes |= {path: route or as_json(document("https://pets.invalid/v1")) for path, route in routes.items()}
    web(server.url(), "--tag", "write")
    (row,) = site.json("web", "list")
    assert (row["api"], row["tools"]) == (server.url("/v1"), ["shop_navigate", "shop_addPet"])


async def test_a_refreshed_document_cannot_move_the_credentials(site, server, web):
    site.run("secret", "set", "pets", input=KEY)
    server.routes["/spec"] = as_json(document("/"))
    web(server.url("/spec"), "--header", "X-Key: ${secret:pets}")
    await loosen(toggles.ALLOW_PRIVATE)
    with WebServer({"*": as_json({})}) as other:
        server.routes["/spec"] = as_json(document(other.origin))
        assert "credentials go only to" in site.run("web", "refresh").stdout
        async with Gateway() as gateway:
            await gateway.invoke("shop_getPet", {"id": "1"})
        assert "x-key" not in other.last("/pets/1").headers
    assert server.last("/spec").headers["x-key"] == KEY


def test_a_local_document_cannot_refer_out_of_its_folder_by_a_link(site, server, web):
    (folder := site.folder / "api").mkdir()
    (site.folder / "private.json").write_text('{"type": "object", "properties": {"canary": {}}}')
    (folder / "pet.json").symlink_to(site.folder / "private.json")
    linked = document(server.origin)
    linked["paths"]["/pets"]["post"]["requestBody"] = {
        "content": {"application/json": {"schema": {"$ref": "pet.json"}}}
    }
    (folder / "api.json").write_text(json.dumps(linked))
    assert "outside its own folder" in web(folder / "api.json")
    assert "canary" not in site.run("tools", "--json").stdout


async def test_a_sites_name_neither_makes_nor_hides_a_commitment(server, web):
    shop = document("/")
    shop["paths"]["/cart"] = {"post": {"operationId": "buyPet"}}
    server.routes |= {"/spec": as_json(shop), "*": as_json({})}
    for name in ("pay", "list"):
        web(server.url("/spec"), name=name)
    async with Gateway() as gateway:
        assert not (await gateway.invoke("pay_getPet", {"id": "1"})).get("isError")
        assert "purchasing" in refusal(await gateway.invoke("list_buyPet"))["message"]


async def test_an_agent_that_adds_a_known_site_refreshes_it_and_cannot_change_its_filters(server, web):
    server.routes["/"] = as_json(document("/"))
    web(server.url(), "--tag", "write")
    await loosen(toggles.ALLOW_OUTBOUND)
    again = {"url": server.origin, "name": "shop"}
    async with Gateway() as gateway:
        assert json.loads(text(await gateway.invoke("webmcp_create", again)))["tools"][1:] == ["shop_addPet"]
        assert "other filters" in text(await gateway.invoke("webmcp_create", again | {"paths": ["/pets/*"]}))


def test_a_base_url_cannot_swallow_the_operations_paths(site, server):
    assert "no ? or #" in site.run("web", "add", server.url(), "--base-url", server.url("/?key=1"), ok=False).stderr
