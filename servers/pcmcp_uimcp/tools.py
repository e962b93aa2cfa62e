"""The `uimcp` child's tools. Search is imported at its first use, which in many gateways never comes."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from pcmcp.builtin import Builtin, Context, define_tool
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester

if TYPE_CHECKING:
    from pcmcp_uimcp.librarian import Librarian

# Left open, since `tools_find` is in the compact list, where every token counts.
_tool = partial(define_tool, closed=False, readOnlyHint=True)


class Uimcp(Builtin):
    tools = (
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
    )

    def __init__(self, context: Context) -> None:
        self._context = context
        self._librarian: Librarian | None = None

    @property
    def librarian(self) -> "Librarian":
        from pcmcp_uimcp.librarian import Librarian

        self._librarian = self._librarian or Librarian(self._context)
        return self._librarian

    async def invoke(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        if name == "result_page":
            return self._context.presentation.pages.page(requester.caller, args["handle"], int(args["page"]))
        return await self.librarian.answer(name, args, requester)

    def status(self) -> str:
        return self.librarian.status()

    def activity(self) -> str | None:
        return self._librarian.status() if self._librarian and self._librarian.has_needed_model else None

    async def aclose(self) -> None:
        if self._librarian:
            await self._librarian.aclose()
