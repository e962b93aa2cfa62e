"""An API as plain values, which survive a round trip through JSON."""

from typing import Any, Literal

from msgspec import Struct

Place = Literal["path", "query", "header", "cookie"]
BodyKind = Literal["json", "form", "multipart", "raw"]


class Encoding(Struct, frozen=True, omit_defaults=True):
    """How a value is written: as a document of `media_type` if there is one, else in `style`."""

    style: str = "form"
    explode: bool = True
    allow_reserved: bool = False
    media_type: str | None = None


class Parameter(Struct, frozen=True, omit_defaults=True):
    argument: str
    name: str
    place: Place
    encoding: Encoding = Encoding()
    members: tuple[str, ...] = ()
    """Of a cookie that is an object, the declared properties, each of which may be sent as a cookie of its own."""


class Body(Struct, frozen=True, omit_defaults=True):
    kind: BodyKind
    media_type: str
    argument: str | None = None
    """The argument that holds the whole body. Without one, the body is an object of `fields`."""
    fields: dict[str, str] = {}
    """Each argument's name in the body."""
    encodings: dict[str, Encoding] = {}
    """By name in the body, where the document gives one."""
    sent_empty: bool = True
    """Whether to send an object with none of `fields`, rather than no body."""


class Operation(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str
    method: str
    """In upper case."""
    path: str
    schema: dict[str, Any]
    tags: tuple[str, ...] = ()
    security: tuple[tuple[str, ...], ...] | None = None
    """Alternative sets of scheme names. `None` if the document does not say."""
    credential_parameters: tuple[str, ...] = ()
    """The schemes that fill those of its parameters which are credentials, and so not arguments."""
    parameters: tuple[Parameter, ...] = ()
    body: Body | None = None
    accept: str | None = None
    rivals: tuple[str, ...] = ()
    """The other routes of this method that some path value would reach."""
    server: str | None = None
    """The base URL that the document gives this operation, if not the API's. Using it is the caller's choice."""


class Scheme(Struct, frozen=True, omit_defaults=True):
    """Where a secret goes, and in what form."""

    kind: Literal["key", "basic", "bearer"]
    place: Literal["header", "query", "cookie"] = "header"
    name: str = "Authorization"
    description: str = ""


class Api(Struct, frozen=True):
    title: str
    base_url: str | None
    operations: tuple[Operation, ...]
    schemes: dict[str, Scheme] = {}
    warnings: tuple[str, ...] = ()
