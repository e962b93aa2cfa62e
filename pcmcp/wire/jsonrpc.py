"""JSON-RPC messages to and from bytes. No I/O."""

import codecs
import json
import math
import re
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from pcmcp import limits
from pcmcp.errors import RpcError

Json = dict[str, Any]
RequestId = int | str
Result = dict[str, Any]
"""A result whose members may still be `Raw` bytes. Read one with `member`."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
REFUSED = -32000
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

_CONTAINERS = (dict, list)  # `dict | list` would be built again for every value


class Message(Struct):
    """A request, notification or response. A result is split at its top level and no further."""

    jsonrpc: str
    id: RequestId | UnsetType | None = UNSET
    method: str | None = None
    params: Json | None = None
    result: dict[str, Raw] | None = None
    error: Json | None = None

    def failure(self) -> RpcError:
        members = dict(self.error or {})
        code, text = members.pop("code", None), members.pop("message", None)
        message = "Unknown error" if text is None else str(text)
        return RpcError(code if type(code) is int else INTERNAL_ERROR, message, **members)


class Malformed(Struct):
    """Bytes that are no message, with as much as can be told about whom to tell."""

    code: int
    reason: str
    id: RequestId | None
    is_response: bool
    too_large: bool = False


class Oversized(Struct):
    """The two ends of a message that was too large to keep."""

    head: bytes
    tail: bytes


encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Message).decode

END_BYTES = 512
_TEXT_MEMBER = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
_ID_MEMBER = rb'\s*"id"\s*:\s*(-?(?:0|[1-9]\d{0,18})|"[ !#-\[\]-~]*")\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:%s,)*?%s[,}]" % (_TEXT_MEMBER, _ID_MEMBER))
_ID_LAST = re.compile(rb",%s(?:,%s)*\}\s*$" % (_ID_MEMBER, _TEXT_MEMBER))
_RESPONSE = re.compile(rb'\s*\{(?:(?:%s|%s),)*\s*"(?:result|error)"' % (_TEXT_MEMBER, _ID_MEMBER))
_SURROGATE = re.compile("[\ud800-\udfff]")


def request(request_id: RequestId, method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def notification(method: str, params: Json | None = None) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params} if params else {"jsonrpc": "2.0", "method": method}


def response(request_id: RequestId | None, outcome: Result | RpcError) -> Json:
    if isinstance(outcome, RpcError):
        return {"jsonrpc": "2.0", "id": request_id, "error": outcome.body()}
    return {"jsonrpc": "2.0", "id": request_id, "result": outcome}


def member(result: Result, name: str) -> Any:
    value = result.get(name)
    return _parsed(value) if isinstance(value, Raw) else value


def plain(result: Result) -> Json:
    return {name: member(result, name) for name in result}


def copied(value: Any) -> Any:
    return msgspec.json.decode(encode(value))


def decode(data: bytes | Oversized) -> Message | Malformed:
    if isinstance(data, Oversized):
        reason = f"The message is larger than {limits.MESSAGE_BYTES >> 20} MiB. Send or ask for less at a time."
        return msgspec.structs.replace(_malformed(INVALID_REQUEST, reason, data.head, data.tail), too_large=True)
    data = data.removeprefix(codecs.BOM_UTF8)  # PowerShell begins a pipe with one
    if b"\n" in data or b"\r" in data:
        # Raw members are copied into line-framed output, and in JSON a line break can only be white space.
        data = data.replace(b"\n", b" ").replace(b"\r", b" ")
    try:
        if not data.isascii():
            data.decode()  # msgspec checks only the strings that it builds
        message = _decode(data)
    except RecursionError:
        return _too_deep(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        return _diagnose(data, error)
    parsed = message.error if message.method is None else message.params
    if parsed and data.count(b"{") + data.count(b"[") > limits.NESTING and too_deep(parsed):
        return _too_deep(data)
    if problem := _shape_problem(message):
        return _malformed(INVALID_REQUEST, f"Not a JSON-RPC 2.0 message: {problem}.", data, data)
    return message


def mend(data: bytes) -> bytes | None:
    """Valid JSON for what servers get wrong: broken UTF-8, half an emoji, NaN. None if it is beyond that."""
    try:
        value = _decode_leniently(data.decode("utf-8-sig", "replace"))
        return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, allow_nan=False)).encode()
    except (ValueError, RecursionError):
        return None


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, _CONTAINERS)
        ]
        if not level:
            return False
    return True


def _parsed(raw: Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except msgspec.ValidationError:  # a number beyond a double, which is still JSON
        return _decode_leniently(bytes(raw).decode())
    except RecursionError:
        raise RpcError(INTERNAL_ERROR, "The server's answer nests too deeply to be read.") from None


def _decode_leniently(text: str) -> Any:
    """With null for any number that is beyond a double, or beyond the 4,300 digits that Python will read."""
    return json.loads(text, parse_constant=_finite, parse_float=_finite, parse_int=_whole, strict=False)


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _whole(text: str) -> int | None:
    try:
        return int(text)
    except ValueError:
        return None


def _shape_problem(message: Message) -> str | None:
    if message.jsonrpc != "2.0":
        return '`jsonrpc` must be "2.0"'
    if message.method is None:
        return "it has no `method`, `result` or `error`" if message.result is None and message.error is None else None
    return "a request's `id` cannot be null" if message.id is None else None


def _diagnose(data: bytes, error: Exception) -> Malformed:
    if isinstance(error, msgspec.ValidationError):
        if data.lstrip().startswith(b"["):
            return Malformed(INVALID_REQUEST, "Batches are not supported. Send one message at a time.", None, False)
        code = INVALID_PARAMS if "$.params" in str(error) else INVALID_REQUEST
        return _malformed(code, f"Not a JSON-RPC 2.0 message: {error}.", data, data)
    if mend(data) is not None:
        reason = "The message holds a lone surrogate, invalid UTF-8, a raw control character or NaN. Send valid JSON."
        return _malformed(INVALID_REQUEST, reason, data, data)
    return _malformed(PARSE_ERROR, f"Invalid JSON: {error}.", data, data)


def _too_deep(data: bytes) -> Malformed:
    return _malformed(INVALID_REQUEST, f"The message nests more than {limits.NESTING} levels deep.", data, data)


def _malformed(code: int, reason: str, head: bytes, tail: bytes) -> Malformed:
    # Senders put the id before or after the payload, so it survives whatever is wrong in between.
    head, tail = head[:END_BYTES], tail[-END_BYTES:]
    found = _ID_FIRST.match(head) or _ID_LAST.search(tail)
    return Malformed(code, reason, json.loads(found[1]) if found else None, bool(_RESPONSE.match(head)))
