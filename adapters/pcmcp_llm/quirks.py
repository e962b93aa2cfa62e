"""What an OpenAI-compatible endpoint cannot take, as told by its errors. No I/O."""

import re
from collections.abc import Iterator

from pcmcp_llm import prompting
from pcmcp_llm.messages import Json, ModelError

TOOLS = "tools"

# Each of these is wanted by some providers and refused by others, and a request means the same without it.
_IN_BODY = ("stream_options", "parallel_tool_calls")  # the splice holds a reply to one call in any case
_IN_MESSAGES = ("reasoning_content", "extra_content")
# What stands in for a role that a template has no place for, as Gemma's has none for `system`.
_STAND_INS = {"developer": "system", "system": "user"}

_REFUSING_STATUSES = (400, 404, 422, 500, 501)  # llama.cpp says it with 500, and OpenRouter with 404
_ABOUT_TOOLS = re.compile(r"\btools?\b|function.call", re.IGNORECASE)
_ABOUT_STREAMING = re.compile(r"\bstream(?:ing)?\b", re.IGNORECASE)
_ABOUT_ONE_TOOL = re.compile(r"schema|tools(?:\[|\.|\", ?)\d", re.IGNORECASE)
_UNABLE = re.compile(
    r"(?:not?|n't) (?:\w+ ){0,3}(?:support|permit|allow|enable|implement|accept|availab)|requires --"
    r"|un(?:supported|recogni[sz]ed|expected|known (?:field|param|arg))|extra_forbidden|disabled|cannot use"
    r"|must be verified",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|(?:prompt|input) is too long|reduce the length|maximum (?:prompt|model) length"
    r"|exceed\w* (?:\w+ ){0,3}(?:token limit|number of tokens)",
    re.IGNORECASE,
)


def is_overflow(error: ModelError) -> bool:
    """Whether the conversation is more than the model can take."""
    return error.status == 413 or (error.status != 429 and bool(_TOO_LONG.search(f"{error.code} {error}")))


def refused(error: ModelError, body: Json) -> Iterator[str]:
    """The parts of this body that the error may be turning down as such, the least missed first."""
    message = str(error)
    if error.status not in _REFUSING_STATUSES:
        return
    yield from (name for name in (*_IN_BODY, *_IN_MESSAGES) if name in message and without(body, {name}) != body)
    if "max_completion_tokens" in message and "max_tokens" in body:
        yield "max_tokens"
    for role in _STAND_INS:
        is_named = re.search(rf"\b{role}\W+(?:role|instruction)|\brole\W+{role}\b", message, re.IGNORECASE)
        if is_named and any(said["role"] == role for said in body["messages"]):
            yield role
    if _UNABLE.search(message):
        if _ABOUT_TOOLS.search(message) and not _ABOUT_ONE_TOOL.search(message):
            yield TOOLS
        if _ABOUT_STREAMING.search(message):
            yield "stream"


def without(body: Json, parts: frozenset[str] | set[str]) -> Json:
    """All but `tools`, which have to be put in the prompt instead."""
    body = {key: value for key, value in body.items() if key not in parts or key not in _IN_BODY}
    if "stream" in parts:
        body = {key: value for key, value in body.items() if key != "stream_options"} | {"stream": False}
    if "max_tokens" in parts and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if unwanted := parts & set(_IN_MESSAGES):
        body["messages"] = [_stripped(message, unwanted) for message in body["messages"]]
    for role, stand_in in _STAND_INS.items():
        if role in parts:
            recast = (said | {"role": stand_in} if said["role"] == role else said for said in body["messages"])
            body["messages"] = prompting.alternating(recast)
    return body


def _stripped(message: Json, unwanted: frozenset[str] | set[str]) -> Json:
    kept = {key: value for key, value in message.items() if key not in unwanted}
    if kept.get("tool_calls"):
        kept["tool_calls"] = [_stripped(call, unwanted) for call in kept["tool_calls"]]
    return kept
