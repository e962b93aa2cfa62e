"""The tools that a page registers in script, on WebMCP's `document.modelContext`."""

import hashlib
import json
from typing import Any

import msgspec
from pcmcp_net.chromium import Tab
from pcmcp_net.messages import WebError

from pcmcp_autoweb.live.model import LiveTool
from pcmcp_autoweb.pages.elements import one_line
from pcmcp_autoweb.pages.model import Button
from pcmcp_autoweb.pages.naming import name_of

_MOST_TOOLS = 200
_LONGEST_DEFINITION = 100_000
_LONGEST_OUTPUT = 10_000_000

# A frame's tools are another site's, and a form that declares itself a tool is already offered as a form.
_OWN_TOOLS = """(await document.modelContext?.getTools?.() ?? []).filter(tool => (tool.window ?? window) === window
    && ![...document.forms].some(form => form.getAttribute("toolname") === tool.name))"""
_LIST = f"""async () => {_OWN_TOOLS}.map(({{name, description, inputSchema, annotations}}) => JSON.stringify({{
    name, description, ...annotations, schema: typeof inputSchema === "string" ? JSON.parse(inputSchema) : inputSchema
}}))"""
_CALL = f"""async ([name, input, most]) => {{
    const tool = {_OWN_TOOLS}.find(each => each.name === name);
    try {{
        return {{output: (await document.modelContext.executeTool(tool, JSON.parse(input)))?.slice(0, most) ?? null}};
    }} catch {{
        return null;
    }}
}}"""


class _Definition(msgspec.Struct, rename="camel"):
    name: str
    description: str = ""
    schema: dict[str, Any] = {}
    read_only_hint: bool = False
    consequential_hint: bool = False

    @property
    def tool(self) -> LiveTool:
        return LiveTool(
            "registered",
            hashlib.blake2b(ascii(self.name).encode(), digest_size=8, person=b"registered").hexdigest(),
            name_of({"toolname": self.name}, Button("tool", "", "", ""), heading="", is_search=False),
            one_line(self.description, 2000),
            {"properties": {}, **self.schema, "type": "object"},
            read_only=self.read_only_hint and not self.consequential_hint,
            needs_review=self.consequential_hint,
        )


async def registered_tools(tab: Tab) -> list[LiveTool]:
    return [definition.tool for definition in await _definitions(tab)]


async def call(tab: Tab, tool: LiveTool, args: dict[str, Any]) -> str | None:
    from playwright.async_api import Error

    current = next((each for each in await _definitions(tab) if each.tool.key == tool.key), None)
    if current is None:
        raise WebError("The page no longer offers this tool. Navigate to it again to see what it has now.")
    if (tool.read_only and not current.tool.read_only) or (current.tool.needs_review and not tool.needs_review):
        raise WebError("The page now says that this tool does more than it did, so it was not run. Navigate again.")
    try:
        result = await tab.page.evaluate(_CALL, [current.name, json.dumps(args), _LONGEST_OUTPUT])
    except Error as error:
        if "context was destroyed" in error.message:  # The tool led to another page, which is its result.
            return None
        raise
    if result is None:
        raise WebError("The page's tool failed. The browser does not say why; check the arguments.")
    return None if result["output"] in (None, "undefined") else str(result["output"])


async def _definitions(tab: Tab) -> list[_Definition]:
    """One that is malformed or huge is left out."""
    definitions = []
    for text in (await tab.page.evaluate(_LIST))[:_MOST_TOOLS]:
        try:
            if len(text) <= _LONGEST_DEFINITION:
                definitions.append(msgspec.json.decode(text, type=_Definition))
        except (msgspec.DecodeError, RecursionError):
            continue
    return definitions
