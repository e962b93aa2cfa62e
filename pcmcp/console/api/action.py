"""Makes a function an action, whose request is checked against its signature."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from pcmcp.console.console import Console
from pcmcp.errors import PcmcpError

T = TypeVar("T")


class Action:
    """Its function takes the console first. It returns JSON, or yields lines of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__.rpartition('.')[2]}/{function.__name__}"
        self._function = function
        fields: list[Any] = [
            (name, each.annotation, *([] if each.default is each.empty else [each.default]))
            for name, each in list(inspect.signature(function).parameters.items())[1:]
        ]
        self._request = msgspec.defstruct("Request", fields, forbid_unknown_fields=True, kw_only=True)

    async def __call__(self, console: Console, body: bytes) -> Any:
        try:
            request = msgspec.json.decode(body or b"{}", type=self._request)
        except (ValueError, RecursionError) as error:
            raise PcmcpError(f"The request for {self.name} is not valid: {error}") from None
        answer = self._function(console, **msgspec.structs.asdict(request))
        return await answer if inspect.isawaitable(answer) else answer


def required(label: str, text: str, read: Callable[[str], T]) -> T:
    """A field of a form, by the reader of the same option of a command."""
    try:
        return read(text.strip())
    except ValueError as error:
        raise PcmcpError(f"{label}: {error}.") from None


def optional(label: str, text: str, read: Callable[[str], T]) -> T | None:
    return required(label, text, read) if text.strip() else None


def each_line(label: str, text: str, read: Callable[[str], T]) -> tuple[T, ...]:
    return tuple(required(label, line, read) for line in text.splitlines() if line.strip())
