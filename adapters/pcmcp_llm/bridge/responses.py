"""Events, written as a chat completion or as its chunks. No I/O."""

import secrets
import time
from collections.abc import Iterator, Sequence

import msgspec

from pcmcp_llm.apis.openai import written_call, written_reply
from pcmcp_llm.bridge.requests import Order
from pcmcp_llm.messages import Call, Content, End, Event, Json, ModelError, Problem, Reasoning, Reply, Usage

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Response:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": order.model}
        self._opening = {"role": "assistant"}
        self._calls = 0
        self._problems: list[Problem] = []

    def whole(self, reply: Reply) -> Json:
        message = written_reply(reply.content, reply.reasoning, reply.calls)
        choice = {
            "index": 0,
            "message": self._in_form(message),
            "finish_reason": self._finish(reply.end),
            "logprobs": None,
        }
        return {
            **self._head,
            "object": "chat.completion",
            "model": reply.end.model or self._order.model,
            "choices": [choice],
            **({"usage": _usage(reply.end.usage)} if reply.end.usage else {}),
            **_remarks(reply.problems),
        }

    def chunks(self, event: Event) -> Iterator[bytes]:
        match event:
            case Content():
                yield self._delta({"content": event.text})
            case Reasoning():
                yield self._delta({"reasoning_content": event.text})
            case Call():
                yield self._delta(self._in_form({"tool_calls": [{"index": self._calls, **written_call(event)}]}))
                self._calls += 1
            case Problem():
                self._problems.append(event)
            case End():
                yield self._delta({}, self._finish(event), **_remarks(self._problems))
                if self._order.wants_usage and event.usage:
                    yield self._chunk(choices=[], usage=_usage(event.usage))
                yield b"data: [DONE]\n\n"

    def _in_form(self, message: Json) -> Json:
        """The one in which the client gave its tools."""
        if self._order.is_legacy and (calls := message.pop("tool_calls", None)):
            message["function_call"] = calls[0]["function"]
        return message

    def _finish(self, end: End) -> str:
        return "function_call" if self._order.is_legacy and end.finish == "tool_calls" else end.finish

    def _delta(self, delta: Json, finish: str | None = None, **members: object) -> bytes:
        delta, self._opening = self._opening | delta, {}
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}], **members)

    def _chunk(self, **members: object) -> bytes:
        return sent_event({**self._head, "object": "chat.completion.chunk", **members})


def sent_event(body: Json) -> bytes:
    return b"data: %b\n\n" % msgspec.json.encode(body)


def error_body(error: ModelError) -> Json:
    kind = _TYPES.get(error.status, "server_error" if error.status >= 500 else "invalid_request_error")
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.code}}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        **({"prompt_tokens_details": {"cached_tokens": usage.cached}} if usage.cached else {}),
        **({"completion_tokens_details": {"reasoning_tokens": usage.reasoning}} if usage.reasoning else {}),
    }


def _remarks(problems: Sequence[Problem]) -> Json:
    return {"pcmcp": {"problems": problems}} if problems else {}
