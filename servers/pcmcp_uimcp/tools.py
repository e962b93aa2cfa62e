"""The `uimcp` child's tools. Search and apps are imported at their first use, which may never come."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from pcmcp.builtin import Builtin, Context, define_tool
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester

if TYPE_CHECKING:
    from pcmcp_uimcp.apps.clerk import Clerk
    from pcmcp_uimcp.librarian import Librarian

# Left open, since `tools_find` is in the compact list, where every token counts.
_tool = partial(define_tool, closed=False, readOnlyHint=True)
_TEXT = {"type": "string"}
_GOAL = {"type": "string", "maxLength": 2000}

_OWN_TOOLS = (
    _tool(
        "tools_find",
        "Search all tools by what you need done, then call one with pcmcp_read or pcmcp_invoke. "
        "A server's name, or no query, browses.",
        {"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1}},
    ),
    _tool(
        "mcp_optimize",
        "Report each server's cost in tokens, near-duplicate tools, and suggested tiers. It changes nothing.",
        {},
    ),
    _tool(
        "result_page",
        "Read a further page of a long result.",
        {"handle": {"type": "string"}, "page": {"type": "integer"}},
        "handle",
        "page",
    ),
    define_tool(
        "ui_script",
        'Check and run a script on an app or desktop window, a step a line: nav "/route", click "X", '
        'fill "field" "value", key "Enter", wait "text", assert "text", run "command" option=1.',
        {"script": _TEXT, "app": _TEXT, "window": _TEXT, "goal": _GOAL, "dry_run": {"type": "boolean"}},
        "script",
        readOnlyHint=False,
    ),
    define_tool(
        "ui_plan",
        "Draft a ui_script for a goal in an app or desktop window. It runs nothing.",
        {"goal": _GOAL, "app": _TEXT, "window": _TEXT, "screen": _TEXT},
        "goal",
        readOnlyHint=True,
    ),
)
_LIST_APPS = define_tool(
    "ui_apps",
    "List the apps, one app's opcodes, or one element's schema. An opcode, app#element(args), is a tool's name.",
    {"app": _TEXT, "element": _TEXT},
    readOnlyHint=True,
)
OWN_NAMES = frozenset(tool["name"] for tool in (*_OWN_TOOLS, _LIST_APPS))


class Uimcp(Builtin):
    tools: tuple[Json, ...] = _OWN_TOOLS
    borrows: ClassVar[Mapping[str, tuple[str, ...]]] = {"automcp": ("macro_run", "macro_runs")}  # a script is a macro

    def __init__(self, context: Context) -> None:
        self._context = context
        self._librarian: Librarian | None = None
        self._clerk: Clerk | None = None

    @property
    def librarian(self) -> "Librarian":
        from pcmcp_uimcp.librarian import Librarian

        self._librarian = self._librarian or Librarian(self._context)
        return self._librarian

    @property
    def clerk(self) -> "Clerk":
        from pcmcp_uimcp.apps.clerk import Clerk

        self._clerk = self._clerk or Clerk(self._context, lambda: self.policy.destructive_labels)
        return self._clerk

    async def reload(self) -> None:
        if (self._clerk or await self._context.locker.keys("app/")) and await self.clerk.reload():
            made = self.clerk.tools
            self.tools = (*_OWN_TOOLS, *([_LIST_APPS] if made else []), *(tool.definition for tool in made.values()))
            self.rules = {name: tool.rule for name, tool in made.items()}
            self.subjects = tuple(self.clerk.library.apps)

    def unwrap(self, name: str, args: Json) -> tuple[str, Json] | None:
        return self._clerk.unwrap(name, args) if self._clerk and "#" in name else None

    async def complete(self, name: str, args: Json, requester: Requester) -> Json:
        return self._clerk.complete(name, args) if self._clerk else args

    async def invoke(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        if name == "result_page":
            return self._context.presentation.pages.page(requester.caller, args["handle"], int(args["page"]))
        answerer = self.librarian if name in ("tools_find", "mcp_optimize") else self.clerk
        return await answerer.answer(name, args, requester)

    def status(self) -> str:
        return self.librarian.status()

    def activity(self) -> str | None:
        return self._librarian.status() if self._librarian and self._librarian.has_needed_model else None

    async def aclose(self) -> None:
        if self._librarian:
            await self._librarian.aclose()
        if self._clerk:
            await self._clerk.aclose()
