"""What a model is told: how to call, what it can call, and what came back."""

import json
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from pcmcp.lenient.dialects import BY_NAME, HERMES
from pcmcp.lenient.markers import ALL_MARKERS, any_of
from pcmcp.lenient.rendering import render_call
from pcmcp.lenient.toolbox import read_tools

# Beyond the markers that are read here: whatever else has the form of a chat template's special token.
_SPECIAL_TOKEN = r"<[|\uff5c]|<\w+\|>|</?(?:start|end)_\w+>|</?seed:|\[/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS)\]"


def hint(tools: Iterable[Any], dialect: str = "hermes") -> str:
    """For the system prompt: how to write a call, and the names that exist. Empty if there are no tools."""
    if not (names := [tool.name for tool in read_tools(tools)]):
        return ""
    return (
        "To use a tool, write a call in exactly this form, outside any code fence:\n"
        f"{render_call('TOOL_NAME', {'ARGUMENT': 'VALUE'}, dialect)}\n"
        "After your calls, stop. The results come in the next message; never write one yourself.\n"
        f"Only these tool names exist, spelt exactly so: {defused(', '.join(names))}."
    )


def describe_tools(tools: Iterable[Any]) -> str:
    """The tools' definitions, one JSON object to a line, for a model whose server takes no `tools` field."""
    definitions = (
        {"name": tool.name, "description": tool.description, "parameters": tool.schema} for tool in read_tools(tools)
    )
    lines = [json.dumps(definition, ensure_ascii=False) for definition in definitions]
    escaped = (_marker_start().sub(lambda found: f"\\u{ord(found[0][0]):04x}{found[0][1:]}", line) for line in lines)
    return "\n".join(["Available tools, each with the JSON Schema of its arguments:", *escaped]) if lines else ""


def render_result(name: str, text: str, dialect: str = "hermes") -> str:
    """A tool's result as the text of the next message, in the markers that go with the call's dialect."""
    opener, closer = BY_NAME.get(dialect, HERMES).result
    return f"{opener}\n{defused(f'Result of {name}:')}\n{defused(text)}\n{closer}"


def defused(text: str) -> str:
    """With a backslash inside each marker, so that no tokenizer or parser takes it for one."""
    return _marker_start().sub(r"\g<0>\\", text)


@cache
def _marker_start() -> re.Pattern[str]:
    return re.compile(rf"(?=[<\[\]])(?={any_of(ALL_MARKERS)}|{_SPECIAL_TOKEN}).|functools(?=\[)", re.IGNORECASE)
