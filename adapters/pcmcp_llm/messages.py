"""The one request, and the one stream of events, whichever provider answers. No I/O."""

import secrets
import string
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pcmcp.errors import PcmcpError

Json = dict[str, Any]
Finish = Literal["stop", "tool_calls", "length", "content_filter"]

NATIVE = "native"
"""The dialect of a call that came in the API's own field, and not as text."""

_ID_CHARACTERS = string.ascii_letters + string.digits


class Request(Struct, frozen=True):
    """In the shape of Chat Completions, so that what a client sends through the bridge arrives as it was written."""

    messages: Sequence[Json]
    tools: Sequence[Json] = ()
    options: Json = {}
    """The rest of the body, such as `temperature` and `tool_choice`."""
    unlisted: Sequence[Json] = ()
    """Tools that may be called although they are not offered, such as those that a search has found."""

    @property
    def may_call(self) -> bool:
        return bool(self.tools) and self.options.get("tool_choice") != "none"


class Content(Struct, frozen=True):
    text: str


class Reasoning(Struct, frozen=True):
    text: str


class Call(Struct, frozen=True):
    """Always a whole one."""

    id: str
    name: str
    arguments: Json
    dialect: str = NATIVE
    extra: Json | None = None
    """What the provider wants back with this call, such as the signature of its reasoning."""


class Problem(Struct, frozen=True):
    """Something that the model wrote, and that does not run."""

    flag: str
    """As in `pcmcp.lenient`."""
    feedback: str
    """What to tell the model."""


class Usage(Struct, frozen=True):
    input: int = 0
    output: int = 0
    cached: int = 0
    """Of the input."""
    reasoning: int = 0
    """Of the output."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.reasoning + other.reasoning,
        )


class End(Struct, frozen=True):
    """The last event of every stream that does not raise."""

    finish: Finish
    usage: Usage | None = None
    provider: str = ""
    model: str = ""


Event = Content | Reasoning | Call | Problem | End


class Reply(Struct, frozen=True):
    content: str
    reasoning: str
    calls: list[Call]
    problems: list[Problem]
    end: End

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Reply":
        *before, end = events
        assert isinstance(end, End)
        return cls(
            "".join(event.text for event in before if isinstance(event, Content)),
            "".join(event.text for event in before if isinstance(event, Reasoning)),
            [event for event in before if isinstance(event, Call)],
            [event for event in before if isinstance(event, Problem)],
            end,
        )


class ModelError(PcmcpError):
    """A request that got no whole answer."""

    def __init__(
        self, message: str, status: int = 502, *, code: str | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        """The provider's, or the one that a proxy gives for this fault."""
        self.code = code
        self.retry_after = retry_after

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500

    @property
    def is_bad_key(self) -> bool:
        return self.status in (401, 403)


def new_call_id() -> str:
    """Nine letters and digits, which is all that Mistral's templates accept."""
    return "".join(secrets.choice(_ID_CHARACTERS) for _ in range(9))


def text_of(content: Any) -> str:
    """A message's `content`, which may be text, a list of parts or null."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
    return content or ""


def arguments_of(call: Json) -> Json:
    """Of a call in the history, which ran or failed long ago. So what cannot be read is no reason to stop."""
    given = call["function"].get("arguments")
    try:
        arguments = msgspec.json.decode(given) if isinstance(given, str) else given
    except (msgspec.DecodeError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}
