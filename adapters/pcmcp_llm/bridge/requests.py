"""Checks a client's body. Only the parts that the bridge reads have a type: the rest passes as it came. No I/O."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from pcmcp import limits
from pcmcp.wire.jsonrpc import too_deep
from pcmcp_llm.bridge.legacy import is_legacy, modernised
from pcmcp_llm.messages import Json, ModelError, Request

_OURS = ("model", "messages", "tools", "stream", "stream_options", "n", "logprobs", "top_logprobs", "audio")
_UNSERVED = {
    "logprobs": "The text that they describe is rewritten here, so ask the provider itself.",
    "audio": "Only text and tool calls come back through the bridge.",
}
_Name = Annotated[str, Meta(min_length=1, max_length=1000)]


class _Function(Struct):
    name: _Name
    description: str | None = None
    parameters: Json | None = None


class _Tool(Struct):
    function: _Function
    type: Literal["function"] = "function"


class _Call(Struct):
    id: str
    function: _Function
    extra_content: dict[str, Json | list[Json]] | None = None


class _Image(Struct):
    url: str


class _Part(Struct):
    type: str
    text: str | None = None
    image_url: _Image | None = None

    def __post_init__(self) -> None:
        if self.type in ("text", "image_url") and getattr(self, self.type) is None:
            raise ValueError(f"A `{self.type}` part needs its `{self.type}`")


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    function_call: _Function | None = None

    def __post_init__(self) -> None:
        if self.role == "tool" and self.tool_call_id is None:
            raise ValueError("A `tool` message needs its `tool_call_id`")


class _Choice(Struct):
    function: _Function | None = None


class _Format(Struct):
    json_schema: Json | None = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(Struct):
    messages: Annotated[list[_Message], Meta(min_length=1)]
    model: Annotated[str, Meta(max_length=1000)] | None = None
    tools: list[_Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | _Choice | None = None
    functions: list[_Function] | None = None
    function_call: Literal["none", "auto"] | _Function | None = None
    response_format: _Format | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: int | None = None


class Order(NamedTuple):
    request: Request
    model: str
    streams: bool
    wants_usage: bool
    is_legacy: bool
    """Whether it gave `functions`, and so expects a `function_call`."""


def read_order(data: bytes) -> Order:
    try:
        given = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"))
        body = msgspec.convert(given, _Body)
    except msgspec.ValidationError as error:
        raise _invalid(f"The request is not a chat completion: {error}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _invalid(f"The body cannot be read as JSON: {error}.") from None
    _refuse_unserved(given, body)
    newer = modernised(given)
    # A null says no more than its absence, and some providers refuse it.
    options = {key: value for key, value in newer.items() if key not in _OURS and value is not None}
    wants_usage = bool(body.stream_options and body.stream_options.include_usage)
    request = Request(newer["messages"], newer.get("tools") or (), options)
    return Order(request, body.model or "", bool(body.stream), wants_usage, is_legacy(given))


def _refuse_unserved(given: Any, body: _Body) -> None:
    if too_deep(given):
        raise _invalid(f"The body is nested more than {limits.NESTING} levels deep.")
    if body.n not in (None, 1):
        raise _invalid("`n` must be 1. Send one request for each choice.")
    for key, advice in _UNSERVED.items():
        if given.get(key):
            raise _invalid(f"`{key}` is not supported. {advice}")


def _invalid(message: str) -> ModelError:
    return ModelError(message, 400)
