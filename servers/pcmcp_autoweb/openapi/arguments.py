"""Lays an operation's parameters and body out as one flat set of arguments."""

from pcmcp.catalog.dialects import Schema
from pcmcp_autoweb.openapi import media
from pcmcp_autoweb.openapi.bundling import CONTENT, bundle, described, is_binary, writable
from pcmcp_autoweb.openapi.model import Body, BodyKind, Encoding, Parameter, Place
from pcmcp_autoweb.openapi.nodes import Node, mapping, text
from pcmcp_autoweb.openapi.schemas import Schemas
from pcmcp_autoweb.openapi.schemes import is_described_as_credential
from pcmcp_autoweb.openapi.styles import is_header_name
from pcmcp_autoweb.openapi.wording import argument_name, marked, plain, unused

_DELIMITED = ("spaceDelimited", "pipeDelimited", "tabDelimited")
_STYLES: dict[Place, tuple[str, ...]] = {  # the first is the default
    "path": ("simple", "label", "matrix", *_DELIMITED),
    "query": ("form", "deepObject", *_DELIMITED),
    "header": ("simple", *_DELIMITED),
    "cookie": ("form",),
}
_PREFERENCE: tuple[BodyKind, ...] = ("json", "form", "multipart", "raw")
_NOT_FLAT = frozenset({"$ref", "allOf", "anyOf", "oneOf", "not", "if", "patternProperties", "items"})
_METHODS_WITH_BODIES = ("POST", "PUT", "PATCH")


class Arguments:
    """Collects the arguments, giving each a name of its own."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._properties: dict[str, Schema] = {}
        self._required: list[str] = []
        self._uploads = False

    def schema(self) -> Schema:
        required = {"required": self._required} if self._required else {}
        flat = {"type": "object", "properties": self._properties, **required, "additionalProperties": False}
        return bundle(flat, self._schemas, uploads=self._uploads)

    def add_parameter(self, node: Node) -> Parameter:
        name, place = node["name"], node["in"]
        media_type, holder = next(iter(mapping(node.get("content")).items()), (None, node))
        schema = _with_description(self._schemas.translate(mapping(holder).get("schema")), node)
        required = place == "path" or node.get("required") is True
        # A parameter is always ours to send, even if its schema is shared with a property that is not.
        argument = self._add(name, place, schema | {"readOnly": False}, required=required)
        members = self._schemas.opened(schema).get("properties", ()) if place == "cookie" else ()
        return Parameter(argument, name, place, _encoding(node, place, media_type), (*filter(is_header_name, members),))

    def add_body(self, node: Node, method: str) -> Body | None:
        offers = {media_type: mapping(offer) for media_type, offer in mapping(node.get("content")).items()}
        if not offers:
            return None
        offered = min(offers, key=_preference)
        if media.MULTIPART in offers and self._has_file(self._schema_of(offers[offered])):
            offered = media.MULTIPART
        schema = self._schema_of(offers[offered])
        media_type = _to_send(offered, schema)
        kind = "raw" if is_binary(schema) else media.kind_of(media_type)
        self._uploads = kind == "multipart"
        encodings, required = _field_encodings(offers[offered]), node.get("required") is True
        if kind == "raw" or not _is_flat(schema):
            whole = _with_description(_raw_schema(media_type, schema) if kind == "raw" else schema, node)
            argument = self._add("body", "request", whole | {"readOnly": False}, required=required)
            return Body(kind, media_type, argument, encodings=encodings)
        fields = self._add_fields(writable(schema, self._schemas), kind)
        return Body(kind, media_type, None, fields, encodings, sent_empty=required or method in _METHODS_WITH_BODIES)

    def _schema_of(self, offer: Node) -> Schema:
        return self._schemas.opened(self._schemas.translate(offer.get("schema")))

    def _has_file(self, schema: Schema) -> bool:
        fields = writable(schema, self._schemas).get("properties", {}).values()
        return any(is_binary(self._schemas.opened(field)) for field in fields)

    def _add_fields(self, schema: Schema, kind: BodyKind) -> dict[str, str]:
        properties = schema.get("properties", {})
        # These hold even if the body is not marked as required, a mark that most documents leave out by oversight.
        required = dict.fromkeys(schema.get("required", ()))
        for name, field in properties.items():
            # Slack demands `token` in its forms, and takes it from the Authorization header just as well.
            if kind == "form" and is_described_as_credential(name, field.get("description")):
                required.pop(name, None)
        return {
            self._add(name, "body", properties.get(name, {}), required=name in required): name
            for name in dict.fromkeys((*properties, *required))
        }

    def _add(self, name: str, place: str, schema: Schema, *, required: bool) -> str:
        argument = argument_name(name)
        if argument in self._properties:
            argument = argument_name(f"{place}_{argument}")
        if argument in self._properties:
            argument = unused(marked(argument, name), self._properties)
        self._properties[argument] = schema if argument == name else schema | {"title": name}
        self._required += [argument] if required else []
        return argument


def _with_description(schema: Schema, holder: Node) -> Schema:
    return schema | {"description": words} if (words := plain(holder.get("description"))) else schema


def _encoding(node: Node, place: Place, media_type: str | None) -> Encoding:
    style = node["style"] if node.get("style") in _STYLES[place] else _STYLES[place][0]
    explode = node["explode"] if isinstance(node.get("explode"), bool) else style == "form"
    return Encoding(style, explode, place == "query" and node.get("allowReserved") is True, media_type)


def _field_encodings(offer: Node) -> dict[str, Encoding]:
    encodings = {}
    for name, node in mapping(offer.get("encoding")).items():
        if not mapping(node).keys().isdisjoint({"style", "explode", "allowReserved"}):  # these override contentType
            encodings[name] = _encoding(node, "query", None)
        elif media.is_concrete(first := text(mapping(node).get("contentType")).partition(",")[0].strip()):
            encodings[name] = Encoding(media_type=first)
    return encodings


def _preference(media_type: str) -> tuple[int, bool, bool]:
    return _PREFERENCE.index(media.kind_of(media_type)), media_type != media.JSON, not media.is_concrete(media_type)


def _to_send(offered: str, schema: Schema) -> str:
    if media.is_concrete(offered):
        return offered
    if is_binary(schema) or not schema:
        return media.BINARY
    return "text/plain" if offered.startswith("text/") else media.JSON


def _is_flat(schema: Schema) -> bool:
    """Whether its listed properties are all that the object can hold."""
    more = schema.get("additionalProperties", not schema.get("properties"))
    return (
        more is False
        and schema.get("type", "object") in ("object", ["object", "null"])
        and _NOT_FLAT.isdisjoint(schema)
    )


def _raw_schema(media_type: str, schema: Schema) -> Schema:
    if is_binary(schema) or not media.is_textual(media_type):
        return described(CONTENT, like=schema)
    if schema.get("type") == "string":
        return schema
    return {"type": "string", "description": f"The body, written as {media_type}."}
