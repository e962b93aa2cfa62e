"""Small documents, and short ways to load and call them."""

import asyncio
import json

import jsonschema_rs
from pcmcp_autoweb.openapi.loading import load_api
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_net.messages import WebError

BASE = "https://api.test"
URL = f"{BASE}/docs/openapi.json"
STRING, INTEGER = {"type": "string"}, {"type": "integer"}
STRINGS = {"type": "array", "items": STRING}
BINARY = {"type": "string", "format": "binary"}
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


class Files(dict):
    """A `fetch` over documents by URL."""

    def __init__(self, files=()):
        super().__init__(files)
        self.fetched = []

    async def __call__(self, url):
        self.fetched.append(url)
        if url not in self:
            raise WebError("It answered 404.")
        return self[url] if isinstance(self[url], bytes) else json.dumps(self[url]).encode()


def load(document, url=URL, files=None, **filters):
    return asyncio.run(load_api(document, url, Files() if files is None else files, **filters))


def openapi(paths, schemas=None, **more):
    return {"openapi": "3.0.3", "info": {"title": "Test"}, "paths": paths, "components": {"schemas": schemas}, **more}


def swagger(paths, **more):
    return {"swagger": "2.0", "info": {"title": "Test"}, "paths": paths, **more}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def parameter(name, place, schema=STRING, **more):
    return {"name": name, "in": place, "schema": schema, **more}


def body(schema, media_type="application/json", **more):
    return {"requestBody": {"content": {media_type: {"schema": schema, **more}}}}


def operation(node, path="/things", method="post", schemas=None):
    return load(openapi({path: {method: node}}, schemas)).operations[0]


def accepts(operation, /, **args):
    jsonschema_rs.meta.validate(operation.schema)
    return jsonschema_rs.validator_for(operation.schema, offline=True).is_valid(args)


def call(operation, /, **args):
    """As the gateway would: only with arguments that fit the schema."""
    assert accepts(operation, **args)
    return request_for(operation, BASE, args)


def target(operation, /, **args):
    return call(operation, **args).url.removeprefix(BASE)
