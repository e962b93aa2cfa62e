"""What a reply turns out to hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

ErrorCode = Literal["truncated", "malformed", "unknown_tool", "too_large"]

CALL_FORM = '<tool_call>{"name": "TOOL", "arguments": {...}}</tool_call>'

_ADVICE: dict[ErrorCode, str] = {
    "truncated": "Send the whole call again, with shorter arguments if they were long.",
    "malformed": f"Send it again as {CALL_FORM}, with literal values.",
    "unknown_tool": "Use the exact name of a listed tool.",
    "too_large": "Split the work into smaller calls.",
}


@dataclass(frozen=True, slots=True)
class Content:
    """Text for the user."""

    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """Text that the model wrote for itself."""

    text: str


@dataclass(frozen=True, slots=True)
class Call:
    """A complete call of a listed tool. Whether it is valid and allowed is still for the gateway to say."""

    name: str
    arguments: dict[str, Any]
    dialect: str = "native"
    id: str | None = None
    """The provider's, for a native call."""
    repairs: tuple[str, ...] = ()
    """What was changed in the name or the arguments, in words."""


@dataclass(frozen=True, slots=True)
class ProtocolError:
    """A call that was dropped."""

    flag: ErrorCode
    message: str
    excerpt: str = ""
    dialect: str = "native"
    name: str | None = None
    """As the model wrote it."""
    candidates: tuple[str, ...] = ()
    """For an unknown name: the near matches, best first."""
    id: str | None = None

    @property
    def feedback(self) -> str:
        near = f" The nearest: {', '.join(self.candidates)}." if self.candidates else ""
        return f"A tool call did not run. {self.message} {_ADVICE[self.flag]}{near}"

    def body(self) -> dict[str, Any]:
        """As a JSON object, to stand in for the call's result."""
        near = {"candidates": list(self.candidates)} if self.flag == "unknown_tool" else {}
        return {"error": self.flag, "message": self.feedback, **near}


@dataclass(frozen=True, slots=True)
class InventedResult:
    """A tool result that the model wrote itself. It is left out of the content."""

    excerpt: str
    flag: ClassVar[str] = "hallucinated_results"

    @property
    def feedback(self) -> str:
        return (
            "You wrote a tool result yourself, and it was discarded. Make the call, then stop and wait for its result."
        )


@dataclass(frozen=True, slots=True)
class UnparsedSyntax:
    """Text with the shape of a call, which did not run."""

    shape: str
    excerpt: str
    flag: ClassVar[str] = "unparsed_tool_syntax"

    @property
    def feedback(self) -> str:
        return (
            f"This looks like a tool call, but did not run: {self.excerpt}\n"
            f"If you meant it to, write it as {CALL_FORM}, outside any code fence or backticks."
        )


Problem = ProtocolError | InventedResult | UnparsedSyntax
Event = Content | Reasoning | Call | Problem


def feedback(events: Iterable[Event]) -> str:
    """What to tell the model, once, about the problems among these events. Empty if there were none."""
    return "\n".join(dict.fromkeys(event.feedback for event in events if isinstance(event, Problem)))
