"""Answers the calls of the `webmcp_*` tools and of every site's."""

from collections.abc import Mapping
from typing import Any

from pcmcp_net.messages import WebError

from pcmcp.builtin import Context
from pcmcp.children.inline import text_result
from pcmcp.results.pages import Pages
from pcmcp.wire.jsonrpc import Json, encode
from pcmcp.wire.requester import Requester
from pcmcp_autoweb.model import Seen, Settings, Site, Visit
from pcmcp_autoweb.offering import Tool
from pcmcp_autoweb.openapi.model import Operation
from pcmcp_autoweb.reports import page_report, site_summary
from pcmcp_autoweb.sites import Sites
from pcmcp_autoweb.toolbox import Toolbox

PAGE_BYTES = 24_000
_NAMED_TOOLS = 50


class Clerk:
    def __init__(self, context: Context) -> None:
        self.sites = Sites(context)
        self.toolbox = Toolbox()
        self._pages = Pages("autowebmcp:webmcp_page")

    async def reload(self) -> None:
        library = self.sites.library
        await library.reload()
        self.toolbox.fill(library.sites, library.forms, library.own_forms)
        self.sites.close_orphaned_tabs()

    async def answer(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        if name == "webmcp_page":
            return self._pages.page(requester.caller, args["handle"], int(args["page"]))
        work = self._manage if name.startswith("webmcp_") else self._run
        try:
            result = await work(name, args, requester.caller.name)
        except WebError as error:
            return text_result(str(error)) | {"isError": True}
        return self._pages.first(result, requester.caller, PAGE_BYTES)

    def summary(self, site: Site, caller: str | None = None) -> Json:
        return site_summary(site, self._tools_at(site, caller))

    async def aclose(self) -> None:
        await self.sites.aclose()

    async def _manage(self, name: str, args: Json, caller: str) -> Json:
        library = self.sites.library
        if name == "webmcp_create":
            settings = Settings(args["url"], paths=tuple(args.get("paths", ())), tags=tuple(args.get("tags", ())))
            site, _ = await self.sites.add_for_agent(args.get("name"), settings, caller)
            answer: Any = _brief(self.summary(site, caller))
        elif name == "webmcp_remove":
            await self.sites.remove(args["site"], caller)
            answer = {"removed": args["site"]}
        elif "site" in args:
            answer = self.summary(library.require(args["site"]), caller)
        else:
            answer = {"sites": [_brief(self.summary(site, caller)) for site in library.sites.values()]}
        return text_result(encode(answer).decode())

    async def _run(self, name: str, args: Json, caller: str) -> Json:
        if (tool := self.toolbox.of(caller).get(name)) is None:
            raise WebError("That tool has just been removed. See webmcp_list.")
        visit = await self.sites.run(tool, args, caller)
        is_data = isinstance(tool.does, Operation) and not visit.problem
        result = text_result(visit.text if is_data else page_report(visit, self._forms_in(tool.site, visit, caller)))
        result["content"] += filter(None, [visit.attachment])
        return result | {"isError": True} if visit.problem or visit.status >= 400 else result

    def _tools_at(self, site: Site, caller: str | None) -> list[Tool]:
        return [tool for tool in self.toolbox.of(caller).values() if tool.site.name == site.name]

    def _forms_in(self, site: Site, visit: Visit, caller: str) -> list[Tool]:
        by_key = {tool.does.shape.key: tool for tool in self._tools_at(site, caller) if isinstance(tool.does, Seen)}
        return [by_key[seen.shape.key] for seen in visit.seen if seen.shape.key in by_key]


def _brief(summary: Json) -> Json:
    more = len(summary["tools"]) - _NAMED_TOOLS
    return summary | {"tools": summary["tools"][:_NAMED_TOOLS], "more_tools": more} if more > 0 else summary
