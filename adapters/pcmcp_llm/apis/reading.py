"""What the formats share: calls that arrive in pieces, and errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from pcmcp_llm.messages import Content, End, Finish, Json, ModelError, Reasoning

T = TypeVar("T")

_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


@dataclass
class Draft:
    """A native call as it arrives, which nobody has judged yet."""

    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: Json | None = None
    may_be_cut: bool = False


Received = Content | Reasoning | Draft | End


def finished(drafts: Sequence[Draft], finish: Finish) -> Sequence[Draft]:
    for last in drafts[-1:]:
        last.may_be_cut = finish != "stop"
    return drafts


def decoded(decoder: "msgspec.json.Decoder[T]", data: str) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ModelError(f"sent a malformed event ({error})", code="malformed_response") from None


def cut_short() -> ModelError:
    return ModelError("ended its stream before the reply was complete", code="stream_cut")


def reported(error: Any) -> ModelError:
    """An error that came inside a successful response."""
    details = error if isinstance(error, dict) else {}
    code = details.get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else _STATUS_OF_TYPE.get(str(details.get("type")), 502)
    return ModelError(f"reported an error: {complaint(error)}", status, code=code_of(error))


def complaint(body: Any) -> str:
    """The message in an error body. Providers nest it in many ways."""
    if isinstance(body, list) and len(body) == 1 and isinstance(body[0], dict) and "error" in body[0]:
        body = body[0]
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    text = body if isinstance(body, str) else msgspec.json.encode(body).decode()
    return " ".join(text.split())


def code_of(body: Any) -> str | None:
    """Clients act on some, such as `context_length_exceeded`."""
    error = body.get("error", body) if isinstance(body, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, str) and code.isidentifier() else None
