"""Writes a request's body."""

import base64
import hashlib
import mimetypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pcmcp_net.messages import WebError

from pcmcp_autoweb.openapi import media
from pcmcp_autoweb.openapi.model import Body, BodyKind, Encoding
from pcmcp_autoweb.openapi.styles import as_json, as_text, pairs, percent, query_string

_UPLOAD_KEYS = frozenset({"filename", "content", "base64", "content_type"})
_AS_BROWSERS_ESCAPE = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C"})


class Content(NamedTuple):
    media_type: str | None
    data: bytes
    filename: str | None = None


def write_body(body: Body, value: object) -> Content:
    return _WRITERS[body.kind](body, value)


def _json(body: Body, value: object) -> Content:
    return Content(body.media_type, as_json(value).encode())


def _raw(body: Body, value: object) -> Content:
    if isinstance(value, dict):
        return _upload(value, body.media_type)
    return Content(body.media_type, as_text(value).encode())


def _form(body: Body, value: object) -> Content:
    if isinstance(value, str):
        return _raw(body, value)
    written = []
    for name, field in _fields(value).items():
        # With no encoding given, an object is JSON and a list repeats its name.
        encoding = body.encodings.get(name, Encoding(media_type=media.JSON if isinstance(field, dict) else None))
        written += pairs(name, field, encoding, percent)
    return Content(body.media_type, query_string(written).encode())


def _multipart(body: Body, value: object) -> Content:
    fields = _fields(value).items()
    parts = [_part(*part) for name, field in fields for part in _contents(name, field, body.encodings.get(name))]
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:40]  # no content can hold its own hash
    delimiter = f"--{boundary}".encode()
    data = b"".join(delimiter + b"\r\n" + part + b"\r\n" for part in parts) + delimiter + b"--\r\n"
    return Content(f"{media.essence(body.media_type)}; boundary={boundary}", data)


_WRITERS: dict[BodyKind, Callable[[Body, object], Content]] = {
    "json": _json,
    "form": _form,
    "multipart": _multipart,
    "raw": _raw,
}


def _fields(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise WebError("The body is a form, so it has to be an object.")
    return {name: field for name, field in value.items() if field is not None}


def _contents(name: str, value: Any, encoding: Encoding | None) -> Iterator[tuple[str, Content]]:
    items = value if isinstance(value, list) else [value]
    media_type = encoding.media_type if encoding else None
    if items and all(map(_is_upload, items)):
        yield from ((name, _upload(item, media_type)) for item in items)
    elif media_type and media.kind_of(media_type) == "json":
        yield name, Content(media_type, as_json(value).encode())
    elif encoding and not media_type:
        yield from ((key, Content(None, item.encode())) for key, item in pairs(name, value, encoding, str))
    else:
        for item in items:
            default = media.JSON if isinstance(item, dict | list) else None
            yield name, Content(media_type or default, as_text(item).encode())


def _part(name: str, content: Content) -> bytes:
    head = f'Content-Disposition: form-data; name="{name.translate(_AS_BROWSERS_ESCAPE)}"'
    if content.filename is not None:
        head += f'; filename="{content.filename.translate(_AS_BROWSERS_ESCAPE)}"'
    if content.media_type:
        head += f"\r\nContent-Type: {content.media_type}"
    return f"{head}\r\n\r\n".encode() + content.data


def _is_upload(value: object) -> bool:
    return isinstance(value, dict) and "filename" in value and value.keys() <= _UPLOAD_KEYS


def _upload(upload: dict[str, Any], declared_type: str | None) -> Content:
    if ("content" in upload) == ("base64" in upload) or not all(isinstance(item, str) for item in upload.values()):
        raise WebError("Give a file's text as `content`, or its bytes as `base64`, and not both. Paths are not read.")
    filename = upload.get("filename", "")
    media_type = upload.get("content_type") or declared_type or mimetypes.guess_type(filename)[0] or media.BINARY
    if not media.is_concrete(media_type):
        raise WebError("A file's `content_type` has to be a media type, such as image/png.")
    if "content" in upload:
        return Content(media_type, upload["content"].encode(), filename)
    try:
        return Content(media_type, base64.b64decode("".join(upload["base64"].split()), validate=True), filename)
    except ValueError:
        raise WebError("A file's `base64` is not valid base64.") from None
