"""Tells a model about its tools in text, where its server or its training does not. No I/O."""

import re
from collections.abc import Iterable, Sequence

from msgspec import structs

from pcmcp import lenient
from pcmcp_llm.messages import Json, Request, arguments_of, text_of

TAUGHT_DIALECT = "hermes"

_NEEDS_HINT = re.compile(
    r"qwen|qwq|kimi|moonshot|llama|stral|mixtral|deepseek|glm|gemma|granite|hermes|nemotron|minimax|smollm|olmo"
    r"|internlm|functionary|apertus|seed-oss|\b(?:phi|yi|lfm)(?![a-z])",
    re.IGNORECASE,
)


def hinted(request: Request, model: str) -> Request:
    if not (request.may_call and _NEEDS_HINT.search(model)):
        return request
    return structs.replace(request, messages=with_system(request.messages, lenient.hint(request.tools)))


def in_text(request: Request, dialect: str) -> Request:
    """With no `tools` field, and no message that a server without one would refuse."""
    messages = flattened(request.messages, dialect)
    if request.may_call:
        parts = lenient.describe_tools(request.tools), lenient.hint(request.tools, dialect), _demand(request.options)
        messages = with_system(messages, "\n\n".join(filter(None, parts)))
    return structs.replace(request, messages=messages, tools=())


def flattened(messages: Sequence[Json], dialect: str) -> list[Json]:
    """Calls and results as the model's own kind of text."""
    flat: list[Json] = []
    names: dict[str, str] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["function"]["name"] for call in calls}
            written = [lenient.render_call(call["function"]["name"], arguments_of(call), dialect) for call in calls]
            text = "\n".join(filter(None, [text_of(message.get("content")).strip(), *written]))
            message = {"role": "assistant", "content": text}
        elif message["role"] == "tool":
            name = names.get(message["tool_call_id"], "a tool")
            message = {"role": "user", "content": lenient.render_result(name, text_of(message.get("content")), dialect)}
        flat.append(message)
    return alternating(flat)


def alternating(messages: Iterable[Json]) -> list[Json]:
    """With each run of the user's messages as one. Many templates insist on it."""
    joined: list[Json] = []
    for message in messages:
        if joined and joined[-1]["role"] == message["role"] == "user":
            joined[-1] = extended(joined[-1], message.get("content") or "")
        else:
            joined.append(message)
    return joined


def with_system(messages: Sequence[Json], text: str) -> list[Json]:
    """Added to the first system message, since many templates take only one."""
    if messages and messages[0]["role"] in ("system", "developer"):
        return [extended(messages[0], text), *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def extended(message: Json, more: str | list[Json]) -> Json:
    content = message.get("content") or ""
    if isinstance(content, str) and isinstance(more, str):
        return message | {"content": "\n\n".join(filter(None, (content, more)))}
    return message | {"content": [*_parts(content), *_parts(more)]}


def _parts(content: str | list[Json]) -> list[Json]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def _demand(options: Json) -> str:
    choice = options.get("tool_choice")
    if isinstance(choice, dict) and choice.get("function"):
        return f"You must call {choice['function']['name']} now."
    return "You must call a tool now." if choice == "required" else ""
