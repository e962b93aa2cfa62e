"""The HTTP headers in which a modern request mirrors its body. No I/O."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pcmcp.errors import RpcError
from pcmcp.wire import eras
from pcmcp.wire.jsonrpc import HEADER_MISMATCH, Json

VERSION = "mcp-protocol-version"
SESSION = "mcp-session-id"

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_WRAPPED = re.compile(r"=\?base64\?(.*)\?=", re.DOTALL)
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def mirror(method: str, params: Json, input_schema: Any) -> dict[str, str]:
    return {name: _wrap(text) for name, text in _mirrored(method, params, input_schema) if text is not None}


def check_mirror(headers: Mapping[str, str], method: str, params: Json, input_schema: Any) -> None:
    """Raise if whatever routed this request by its headers saw something other than its body."""
    for name, text in _mirrored(method, params, input_schema):
        try:
            agrees = _unwrap(headers.get(name)) == text
        except ValueError:
            agrees = False
        if not agrees:
            raise RpcError(HEADER_MISMATCH, f"The {name} header is missing or does not match the request's body.")


def _mirrored(method: str, params: Json, input_schema: Any) -> Iterator[tuple[str, str | None]]:
    yield VERSION, _as_text(eras.meta_of(params).get(eras.VERSION))
    yield "mcp-method", method
    if method in _NAMED_BY:
        yield "mcp-name", _as_text(params.get(_NAMED_BY[method]))
    yield from _marked_arguments(input_schema, params.get("arguments"))


def _marked_arguments(schema: Any, value: Any) -> Iterator[tuple[str, str | None]]:
    if not isinstance(schema, dict):
        return
    if isinstance(name := schema.get("x-mcp-header"), str) and _TOKEN.fullmatch(name):
        yield f"mcp-param-{name.lower()}", _as_text(value)
    if isinstance(properties := schema.get("properties"), dict):
        for key, inner in properties.items():
            yield from _marked_arguments(inner, value.get(key) if isinstance(value, dict) else None)


def _as_text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) else None


def _wrap(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not _WRAPPED.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def _unwrap(header: str | None) -> str | None:
    wrapped = _WRAPPED.fullmatch(header or "")
    return base64.b64decode(wrapped[1], validate=True).decode() if wrapped else header
