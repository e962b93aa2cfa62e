"""How a Python program, or a built-in, adds a child."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class ChildDescriptor:
    """A child that runs inside the gateway's process. Its calls pass the same gate as any other's."""

    origin: str
    tools: Sequence[Mapping[str, Any]]
    """MCP tool definitions."""
    invoker: Callable[[str, dict[str, Any]], Awaitable[Mapping[str, Any] | str]]
    """Takes a tool's name and arguments, and returns an MCP tool result or plain text."""
    _: KW_ONLY
    precedence: int = 20
    allow: Literal["none", "read", "write"] = "read"
    requires: Sequence[str] = ()
    """Further capabilities, which only a grant of that name meets."""
    effects: Mapping[str, Literal["read", "write", "destructive"]] = field(default_factory=dict)
    destructive_labels: Sequence[str] = ()
