"""A macro, as people write it and as it is stored. docs/macros.md describes the format."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from pcmcp.errors import PcmcpError
from pcmcp.text import clipped

ORIGIN = "automcp"
OWN_PREFIX = "macro_"
"""Of the names of this child's own tools, which no macro may take or call."""

LOCAL = "local"
"""The caller that the operator's own commands are."""

MAX_STEPS = 200
MAX_NESTING = 8

Seconds = Annotated[float, Meta(ge=0, le=60)]


class MacroError(PcmcpError):
    """A macro that cannot be saved or run as it is written."""


class Assertion(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    path: str = ""
    equals: Any = UNSET
    contains: Any = UNSET
    lacks: Any = UNSET
    exists: bool | UnsetType = UNSET

    @property
    def tests(self) -> dict[str, Any]:
        given = {test: getattr(self, test) for test in ("equals", "contains", "lacks", "exists")}
        return {test: operand for test, operand in given.items() if operand is not UNSET}


class Step(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    id: str = ""
    tool: str = ""
    args: dict[str, Any] = {}
    wait: Seconds | None = None
    note: str = ""
    expect: list[Assertion] = []
    retries: Annotated[int, Meta(ge=0, le=20)] = 0
    retry_delay: Seconds = 1.0
    on_error: Literal["stop", "continue"] = "stop"

    @property
    def templates(self) -> list[Any]:
        """All that may hold bindings."""
        return [self.args, *(assertion.tests for assertion in self.expect)]

    def title(self, number: int) -> str:
        """How a message names it."""
        said = ", ".join(clipped(part, 100) for part in (self.tool or "wait", self.note) if part)
        return f"Step {number} ({said})"


class Macro(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    name: str = ""
    description: str = ""
    parameters: dict[str, dict[str, Any]] = {}
    steps: list[Step] = []
    callers: Annotated[list[str], Meta(min_length=1)] | None = None
    """The only ones who have it as a tool."""

    def is_for(self, caller: str) -> bool:
        return self.callers is None or caller in self.callers

    @property
    def tools(self) -> list[str]:
        return [step.tool for step in self.steps if step.tool]

    @property
    def inner_macros(self) -> set[str]:
        return set(filter(None, map(macro_called, self.tools)))

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: schema["default"] for name, schema in self.parameters.items() if "default" in schema}

    @property
    def input_schema(self) -> dict[str, Any]:
        """A default of null only makes a parameter optional, and would not fit its type."""
        properties = {
            name: {key: value for key, value in schema.items() if (key, value) != ("default", None)}
            for name, schema in self.parameters.items()
        }
        required = [name for name in self.parameters if name not in self.defaults]
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": required} if required else {})


def macro_called(tool: str) -> str | None:
    """The name of the macro that a tool is, if it is one."""
    origin, _, name = tool.partition(":")
    return name if origin == ORIGIN and not name.startswith(OWN_PREFIX) else None
