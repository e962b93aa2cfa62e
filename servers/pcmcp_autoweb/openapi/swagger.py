"""Restates a Swagger 2.0 operation in OpenAPI 3's terms, so that the rest knows one format."""

from pcmcp_autoweb.openapi.media import FORM, JSON, MULTIPART, kind_of
from pcmcp_autoweb.openapi.nodes import Node, text, texts

_NOT_OF_THE_SCHEMA = ("name", "in", "required")
_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


def upgrade(operation: Node, parameters: list[Node], document: Node) -> tuple[Node, list[Node]]:
    """The operation with its `requestBody`, and the parameters that are not part of that."""
    consumes, produces = (texts(operation.get(key, document.get(key))) for key in ("consumes", "produces"))
    upgraded: Node = operation | {"responses": {"200": {"content": {media_type: {} for media_type in produces}}}}
    if fields := [parameter for parameter in parameters if parameter["in"] == "formData"]:
        upgraded["requestBody"] = _form(fields, consumes)
    elif body := next((parameter for parameter in parameters if parameter["in"] == "body"), None):
        media = {"schema": body.get("schema")}
        upgraded["requestBody"] = body | {"content": dict.fromkeys(_insisted(parameters) or consumes or [JSON], media)}
    others = (parameter for parameter in parameters if parameter["in"] not in ("formData", "body"))
    return upgraded, [{"schema": _schema(parameter), **_style(parameter), **parameter} for parameter in others]


def _insisted(parameters: list[Node]) -> list[str]:
    """The media types that a Content-Type parameter allows, as on Docker's /build."""
    headers = {parameter["name"].lower(): parameter for parameter in parameters if parameter["in"] == "header"}
    return texts(headers.get("content-type", {}).get("enum"))


def _form(fields: list[Node], consumes: list[str]) -> Node:
    kinds = set(map(kind_of, consumes))
    has_file = any(field.get("type") == "file" for field in fields)
    schema = {
        "type": "object",
        "properties": {field["name"]: _schema(field) for field in fields},
        "required": [field["name"] for field in fields if field.get("required") is True],
    }
    encoding = {field["name"]: _style(field) for field in fields if field.get("type") == "array"}
    media_type = MULTIPART if has_file or ("multipart" in kinds and "form" not in kinds) else FORM
    return {"content": {media_type: {"schema": schema, "encoding": encoding}}}


def _schema(parameter: Node) -> Node:
    return {key: value for key, value in parameter.items() if key not in _NOT_OF_THE_SCHEMA}


def _style(parameter: Node) -> Node:
    if parameter.get("type") != "array":
        return {}
    written = text(parameter.get("collectionFormat"))
    return {"style": _STYLES[written], "explode": False} if written in _STYLES else {"explode": written == "multi"}
