"""Makes one tool's schema self-contained: what it uses once is written in place, and the rest goes under `$defs`."""

from collections import Counter, deque

from pcmcp_net.messages import WebError

from pcmcp.catalog.dialects import Schema, modernise
from pcmcp_autoweb.openapi.schemas import Schemas, intersect, map_subschemas
from pcmcp_autoweb.openapi.wording import argument_name, unused

MAX_DESCRIBED_CHARACTERS = 100_000
"""Past this, references are not followed and their values go unchecked. In some APIs each type leads to all others."""

_MAX_CHARACTERS = 2_000_000
_MAX_INLINED_DEPTH = 16
_MAX_REPEATED_CHARACTERS = 200

CONTENT: Schema = {
    "type": "object",
    "properties": {
        "filename": {"type": "string"},
        "content": {"type": "string", "description": "The content, if it is text. Otherwise give base64."},
        "base64": {"type": "string"},
        "content_type": {"type": "string"},
    },
    "additionalProperties": False,
}
UPLOAD: Schema = CONTENT | {"required": ["filename"]}


def is_binary(schema: Schema) -> bool:
    if "binary" in (schema.get("format"), schema.get("contentEncoding")):
        return "items" not in schema
    return "contentMediaType" in schema and schema.keys().isdisjoint({"contentEncoding", "properties"})


def described(schema: Schema, like: Schema) -> Schema:
    return schema | {"description": like["description"]} if "description" in like else schema


def writable(schema: Schema, schemas: Schemas) -> Schema:
    """Without the properties that only the server sets."""
    properties = schema.get("properties", {})
    read_only = {name for name, item in properties.items() if schemas.opened(item).get("readOnly") is True}
    if not read_only:
        return schema
    return schema | {
        "properties": {name: item for name, item in properties.items() if name not in read_only},
        "required": [name for name in schema.get("required", ()) if name not in read_only],
    }


def bundle(schema: Schema, schemas: Schemas, *, uploads: bool) -> Schema:
    """With `uploads`, binary strings become files."""
    return modernise(_Bundle(schema, schemas, uploads).result, portable=True)


class _Bundle:
    def __init__(self, root: Schema, schemas: Schemas, uploads: bool) -> None:
        self._schemas, self._uploads = schemas, uploads
        self._characters = 0
        self._uses: Counter[str] = Counter()
        self._followed: set[str] = set()
        self._pending: deque[str] = deque()
        self._count(root)
        while self._pending and self._characters < MAX_DESCRIBED_CHARACTERS:  # the nearest first
            self._followed.add(reference := self._pending.popleft())
            self._count(schemas.target(reference))

        self._names: dict[str, str] = {}
        self._unwritten: list[str] = []
        self.result = self._write(root, 0)
        while self._unwritten:
            reference = self._unwritten.pop()
            self.result.setdefault("$defs", {})[self._names[reference]] = self._write(schemas.target(reference), 0)

    def _count(self, schema: Schema) -> None:
        schema = writable(schema, self._schemas)
        if (reference := schema.get("$ref")) is not None:
            self._uses[reference] += 1
            self._pending += [reference] if self._uses[reference] == 1 else []
        without_subschemas = map_subschemas(schema, self._count)
        self._characters += len(str(without_subschemas))
        if self._characters > _MAX_CHARACTERS:
            raise WebError(f"The schema of its arguments is over {_MAX_CHARACTERS:,} characters long.")

    def _write(self, schema: Schema, depth: int) -> Schema:
        while "$ref" in schema and self._belongs_in_place(schema["$ref"], depth):
            beside = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
            schema = intersect(self._schemas.target(schema["$ref"]), beside)
        if self._uploads and is_binary(schema):
            return described(UPLOAD, like=schema)
        written = map_subschemas(writable(schema, self._schemas), lambda item: self._write(item, depth + 1))
        written.pop("readOnly", None)
        if "$ref" in written:
            # `modernise` takes out a reference to nothing, and whatever its loss would make stricter.
            written["$ref"] = "#/$defs/" + (self._name(written["$ref"]) if written["$ref"] in self._followed else "")
        return written

    def _belongs_in_place(self, reference: str, depth: int) -> bool:
        if reference not in self._followed:
            return False
        if self._uses[reference] == 1:  # the way into a cycle is always used twice
            return depth < _MAX_INLINED_DEPTH
        target = self._schemas.target(reference)
        nests = "$ref" in target or any(isinstance(v, dict | list) for k, v in target.items() if k != "enum")
        return not nests and len(str(target)) <= _MAX_REPEATED_CHARACTERS

    def _name(self, reference: str) -> str:
        if reference not in self._names:
            title = argument_name(reference.rstrip("#").rpartition("/")[2])
            self._names[reference] = unused(title, self._names.values())
            self._unwritten.append(reference)
        return self._names[reference]
