"""Anthropic's Messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from pcmcp_llm.apis.reading import Draft, Received, cut_short, decoded, finished, reported
from pcmcp_llm.messages import (
    Content,
    End,
    Finish,
    Json,
    ModelError,
    Reasoning,
    Request,
    Usage,
    arguments_of,
    text_of,
)

VERSION = "2026-10-21"

_MAX_TOKENS = 8192  # the API has no default
_CHOICES = {"auto": "auto", "required": "any", "none": "none"}
_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}
_DATA_URL = re.compile(r"data:([^;,]+);base64,")


def body(request: Request, model: str) -> Json:
    """The API has no sampling options, so those are left out."""
    options = request.options
    system = [text_of(message.get("content")) for message in request.messages if _is_system(message)]
    stop = options.get("stop")
    members = {
        "model": model,
        "max_tokens": options.get("max_completion_tokens") or options.get("max_tokens") or _MAX_TOKENS,
        "system": "\n\n".join(filter(None, system)),
        "messages": _turns([message for message in request.messages if not _is_system(message)]),
        "tools": [_tool(tool["function"]) for tool in request.tools],
        "tool_choice": request.tools and _choice(options),
        "stop_sequences": [stop] if isinstance(stop, str) else stop,
        "output_config": _output_config(options),
        "stream": True,
    }
    return {key: value for key, value in members.items() if value}


def _is_system(message: Json) -> bool:
    return message["role"] in ("system", "developer")


def _tool(function: Json) -> Json:
    described = {"description": function["description"]} if function.get("description") else {}
    schema = {"type": "object", **(function.get("parameters") or {})}
    return {"name": function["name"], **described, "input_schema": schema}


def _choice(options: Json) -> Json:
    given = options.get("tool_choice") or "auto"
    named = given.get("function") if isinstance(given, dict) else None
    choice = {"type": "tool", "name": named["name"]} if named else {"type": _CHOICES.get(str(given), "auto")}
    is_single = options.get("parallel_tool_calls") is False and given != "none"
    return {**choice, "disable_parallel_tool_use": True} if is_single else choice


def _output_config(options: Json) -> Json:
    schema = ((options.get("response_format") or {}).get("json_schema") or {}).get("schema")
    return {"format": {"type": "json_schema", "schema": schema}} if schema else {}


def _turns(messages: Sequence[Json]) -> list[Json]:
    """The results of parallel calls must share one turn, so neighbours of one role are joined."""
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        if not (blocks := _blocks(message)):
            continue
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Json) -> list[Json]:
    content = message.get("content")
    parts = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    blocks = [_block(part) for part in parts if part["type"] != "text" or part["text"].strip()]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": _id(message["tool_call_id"]), "content": blocks}]
    calls = message.get("tool_calls") or ()
    thinking = [block for call in calls for block in (call.get("extra_content") or {}).get("anthropic", ())]
    uses = [
        {"type": "tool_use", "id": _id(call["id"]), "name": call["function"]["name"], "input": arguments_of(call)}
        for call in calls
    ]
    return [*thinking, *blocks, *uses]


def _block(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    if part["type"] != "image_url":
        raise ModelError(f"cannot be sent a `{part['type']}` part. Send text and images only", 400)
    url = part["image_url"]["url"]
    if inline := _DATA_URL.match(url):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}}
    return {"type": "image", "source": {"type": "url", "url": url}}


def _id(given: str) -> str:
    """Another provider of the route may have made it, as Kimi's `functions.read:0`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", given)


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Piece(Struct):
    """A content block, or a delta to one or to the message."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    signature: str = ""
    data: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    partial_json: str = ""
    stop_reason: str | None = None


class _Message(Struct):
    model: str = ""
    content: list[_Piece] = []
    stop_reason: str | None = None
    usage: _Usage | None = None
    error: Any = None


class _Event(Struct):
    type: str
    index: int = 0
    message: _Message | None = None
    content_block: _Piece | None = None
    delta: _Piece | None = None
    usage: _Usage | None = None
    error: Any = None


_EVENT = msgspec.json.Decoder(_Event)
_MESSAGE = msgspec.json.Decoder(_Message)


class Decoder:
    def __init__(self) -> None:
        self.is_over = False
        self._model = ""
        self._reason: str | None = None
        self._counts: dict[str, int] = {}
        self._drafts: dict[int, Draft] = {}
        self._thoughts: dict[int, list[_Piece]] = {}

    def feed(self, data: str) -> Iterator[Received]:
        match event := decoded(_EVENT, data):
            case _Event(type="error"):
                raise reported(event.error)
            case _Event(type="message_start", message=_Message() as message):
                yield from self._message(message)
            case _Event(type="content_block_start", content_block=_Piece() as block):
                yield from self._begin(event.index, block)
            case _Event(type="content_block_delta", delta=_Piece() as delta):
                yield from self._add(event.index, delta)
            case _Event(type="message_delta", delta=_Piece() as delta):
                self._reason = delta.stop_reason or self._reason
                self._count(event.usage)
            case _Event(type="message_stop"):
                self.is_over = True

    def whole(self, body: str) -> Iterator[Received]:
        if (message := decoded(_MESSAGE, body)).error:
            raise reported(message.error)
        yield from self._message(message)

    def close(self) -> Iterator[Received]:
        if not self._reason:
            raise cut_short()
        finish, drafts = _FINISHES.get(self._reason, "stop"), list(self._drafts.values())
        if drafts and self._thoughts:  # the results are accepted only after the signed thinking that led to the calls
            drafts[0].extra = {"anthropic": [_thought(pieces) for pieces in self._thoughts.values()]}
        yield from finished(drafts, finish)
        counts = _Usage(**self._counts)
        cached = counts.cache_read_input_tokens or 0
        read = (counts.input_tokens or 0) + (counts.cache_creation_input_tokens or 0) + cached
        yield End(finish, Usage(read, counts.output_tokens or 0, cached) if self._counts else None, model=self._model)

    def _message(self, message: _Message) -> Iterator[Received]:
        self._model, self._reason = message.model, message.stop_reason
        self._count(message.usage)
        for index, block in enumerate(message.content):
            yield from self._begin(index, block)

    def _begin(self, index: int, block: _Piece) -> Iterator[Received]:
        if block.type == "tool_use":
            given = [msgspec.json.encode(block.input).decode()] if block.input else []
            self._drafts[index] = Draft(block.id, block.name, given)
        elif block.type in ("thinking", "redacted_thinking"):
            self._thoughts[index] = []
        yield from self._add(index, block)

    def _add(self, index: int, piece: _Piece) -> Iterator[Received]:
        if index in self._drafts:
            self._drafts[index].pieces.append(piece.partial_json)
        elif index in self._thoughts:
            self._thoughts[index].append(piece)
        if piece.thinking or piece.text:
            yield Reasoning(piece.thinking) if piece.thinking else Content(piece.text)

    def _count(self, usage: _Usage | None) -> None:
        """Each count is a total so far, and one that has not changed may be left out."""
        self._counts |= {name: count for name, count in structs.asdict(usage or _Usage()).items() if count is not None}


def _thought(pieces: list[_Piece]) -> Json:
    if pieces[0].type == "redacted_thinking":
        return {"type": "redacted_thinking", "data": pieces[0].data}
    signature = next((piece.signature for piece in reversed(pieces) if piece.signature), "")
    return {"type": "thinking", "thinking": "".join(piece.thinking for piece in pieces), "signature": signature}
