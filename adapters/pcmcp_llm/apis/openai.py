"""OpenAI's Chat Completions, with the ways in which compatible servers stray from it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from pcmcp_llm.apis.reading import Draft, Received, cut_short, decoded, finished, reported
from pcmcp_llm.messages import Call, Content, End, Finish, Json, ModelError, Reasoning, Request, Usage

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
}
_FAILURES = ("error", "abort", "insufficient_system_resource")
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")


def body(request: Request, model: str) -> Json:
    options = {key: value for key, value in request.options.items() if request.tools or key not in _ONLY_WITH_TOOLS}
    return {
        **options,
        **({"model": model} if model else {}),
        "messages": request.messages,
        **({"tools": request.tools} if request.tools else {}),
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def written_call(call: Call) -> Json:
    function = {"name": call.name, "arguments": msgspec.json.encode(call.arguments).decode()}
    extra = {"extra_content": call.extra} if call.extra else {}
    return {"id": call.id, "type": "function", "function": function, **extra}


def written_reply(content: str, reasoning: str, calls: list[Call]) -> Json:
    """An assistant's message."""
    return {
        "role": "assistant",
        "content": content or (None if calls else ""),
        **({"reasoning_content": reasoning} if reasoning else {}),
        **({"tool_calls": [written_call(call) for call in calls]} if calls else {}),
    }


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _Part(Struct):
    """Mistral's reasoning models send their content as a list of these."""

    text: str = ""
    thinking: "list[_Part] | str" = ""


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_CallPiece] | None = None
    function_call: _Function | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def common(self) -> Usage:
        cached = (self.prompt_tokens_details or _Details()).cached_tokens
        reasoning = (self.completion_tokens_details or _Details()).reasoning_tokens
        return Usage(self.prompt_tokens or 0, self.completion_tokens or 0, cached or 0, reasoning or 0)


class _Chunk(Struct):
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None
    object: Any = None
    message: Any = None
    code: Any = None


_CHUNK = msgspec.json.Decoder(_Chunk, strict=False)  # some servers count tokens in floats


class Decoder:
    def __init__(self) -> None:
        self.is_over = False
        self._has_choice = False
        self._model = ""
        self._reason: str | None = None
        self._usage: Usage | None = None
        self._drafts: list[Draft] = []
        self._by_index: dict[int | None, Draft] = {}

    def feed(self, data: str) -> Iterator[Received]:
        if data.startswith("[DONE]"):
            self.is_over = True
            return
        chunk = self._read(data)
        for choice in (chunk.choices or [])[:1]:
            yield from self._delta(choice.delta or _Delta())

    def whole(self, body: str) -> Iterator[Received]:
        chunk = self._read(body)
        if not (chunk.choices and (message := chunk.choices[0].message)):
            raise ModelError("sent JSON that is not a chat completion", code="malformed_response")
        for index, piece in enumerate(message.tool_calls or []):
            piece.index = index
        self.is_over = True
        yield from self._delta(message)

    def close(self) -> Iterator[Received]:
        if self._reason in _FAILURES or not (self._reason or (self.is_over and self._has_choice)):
            raise cut_short()
        finish = _FINISHES.get(self._reason or "", "stop")
        # With no reason given, nothing vouches for a last call that has no arguments yet.
        yield from finished(self._drafts, finish if self._reason else "length")
        yield End(finish, self._usage, model=self._model)

    def _read(self, data: str) -> _Chunk:
        chunk = decoded(_CHUNK, data)
        if chunk.error or chunk.object == "error":  # the second is vLLM's older form
            raise reported(chunk.error or {"message": chunk.message, "code": chunk.code})
        self._has_choice |= bool(chunk.choices)
        self._model = chunk.model or self._model
        self._usage = chunk.usage.common() if chunk.usage else self._usage
        self._reason = (chunk.choices and chunk.choices[0].finish_reason) or self._reason
        return chunk

    def _delta(self, delta: _Delta) -> Iterator[Received]:
        if reasoning := delta.reasoning_content or delta.reasoning:  # some servers send both
            yield Reasoning(reasoning)
        if isinstance(delta.content, list):
            for part in delta.content:
                thought = part.thinking if isinstance(part.thinking, str) else "".join(it.text for it in part.thinking)
                if thought or part.text:
                    yield Reasoning(thought) if thought else Content(part.text)
        elif text := delta.content or delta.refusal:
            yield Content(text)
        for piece in delta.tool_calls or ():
            self._add(piece)
        if delta.function_call and not delta.tool_calls:  # the older field
            self._add(_CallPiece(0, function=delta.function_call))

    def _add(self, piece: _CallPiece) -> None:
        function, draft = piece.function or _Function(), self._by_index.get(piece.index)
        given = function.arguments
        text = msgspec.json.encode(given).decode() if isinstance(given, dict) else given or ""
        earlier = draft and _superseded(draft, text)
        # Some servers open with `{}`, or close with all of the arguments again.
        is_restated = earlier in ("{}", text.strip())
        if draft is None or _begins_another(piece, draft, has_new_arguments=bool(earlier) and not is_restated):
            draft = self._by_index[piece.index] = Draft()
            self._drafts.append(draft)
        elif is_restated:
            draft.pieces.clear()
        draft.id = draft.id or piece.id or ""
        draft.extra = piece.extra_content or draft.extra
        if function.name and function.name != draft.name:  # it may be repeated, or come in pieces
            draft.name += function.name
        if text:
            draft.pieces.append(text)


def _begins_another(piece: _CallPiece, draft: Draft, *, has_new_arguments: bool) -> bool:
    """Gemini leaves the index out, and others have given every call the same index, or the same id too."""
    if not (piece.function and piece.function.name and draft.name):
        return False
    is_renamed = bool(draft.pieces) and piece.function.name != draft.name
    return has_new_arguments or is_renamed or (piece.id != draft.id if piece.id else piece.index is None)


def _superseded(draft: Draft, text: str) -> str | None:
    """The arguments so far, if they are whole and this text opens another object."""
    if not (text.startswith("{") and draft.pieces and draft.pieces[-1].endswith("}")):
        return None
    try:
        msgspec.json.decode(earlier := "".join(draft.pieces).strip(), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return None
    return earlier
