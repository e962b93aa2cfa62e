"""The `autowebmcp` child's tools. The rest is imported once there is a site, or a call."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from pcmcp.builtin import Builtin, Context, define_tool
from pcmcp.errors import Refusal
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester

if TYPE_CHECKING:
    from pcmcp_autoweb.clerk import Clerk

_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": "array", "items": _TEXT}
_tool = partial(define_tool, readOnlyHint=False)

_INVOKE = _tool("webmcp_invoke", "Call a site's tool by name.", {"name": _TEXT, "args": {"type": "object"}}, "name")
_OWN_TOOLS = (
    _tool(
        "webmcp_create",
        "Add a web site, web app or REST API (OpenAPI) by its URL, to browse and fetch its pages, log in (sign in), "
        "and fill in and submit forms. For a private address, ask the person to run `pcmcp web add URL --name NAME "
        "--allow-private`. `paths` (globs) and `tags` filter an API's operations.",
        {"url": _TEXT, "name": _TEXT, "paths": _TEXTS, "tags": _TEXTS},
        "url",
    ),
    _tool(
        "webmcp_list",
        "List the sites that have been added, or all the tools of one.",
        {"site": _TEXT},
        readOnlyHint=True,
    ),
    _INVOKE,
    _tool("webmcp_remove", "Remove a site, with its tools and cookies, for everyone.", {"site": _TEXT}, "site"),
    _tool(
        "webmcp_page",
        "Read a further page of a site's long answer.",
        {"handle": _TEXT, "page": {"type": "integer"}},
        "handle",
        "page",
        readOnlyHint=True,
    ),
)


class AutoWeb(Builtin):
    tools: tuple[Json, ...] = _OWN_TOOLS

    def __init__(self, context: Context) -> None:
        self._context = context
        self._clerk: Clerk | None = None

    @property
    def clerk(self) -> "Clerk":
        from pcmcp_autoweb.clerk import Clerk

        self._clerk = self._clerk or Clerk(self._context)
        return self._clerk

    async def reload(self) -> None:
        if not (self._clerk or await self._context.locker.read("site/")):
            return
        await self.clerk.reload()
        listing = list(self.clerk.toolbox.listing())
        tools = (*_OWN_TOOLS, *(definition for definition, _ in listing))
        rules = {definition["name"]: rule for definition, rule in listing}
        if (tools, rules) != (self.tools, self.rules):  # a new token in a form is no reason to tell the hosts
            self.tools, self.rules, self.subjects = tools, rules, tuple(self.clerk.sites.library.sites)

    def unwrap(self, name: str, args: Json) -> tuple[str, Json] | None:
        if name != "webmcp_invoke":
            return None
        inner, inner_args = args.get("name"), args.get("args", {})
        if not isinstance(inner, str) or not isinstance(inner_args, dict) or args.keys() - {"name", "args"}:
            message = "webmcp_invoke takes a tool's `name`, and its arguments in `args`."
            raise Refusal("invalid_arguments", message, schema=_INVOKE["inputSchema"])
        return inner.removeprefix("autowebmcp:"), inner_args

    async def invoke(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        return await self.clerk.answer(name, args, requester)

    async def aclose(self) -> None:
        if self._clerk:
            await self._clerk.aclose()
