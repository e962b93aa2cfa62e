"""One Chromium, and a tab for each caller's session at a site, kept between jobs so that an app's state survives."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pcmcp_net.chromium import Chromium, Tab, browser_errors
from pcmcp_net.cookies import Cookie
from pcmcp_net.messages import Credentials, Fetched, Reach, WebError
from pcmcp_net.origins import Url, origin_of
from pcmcp_net.walls import wall_in

from pcmcp.tasks import Tasks
from pcmcp_autoweb.live import filling, registered
from pcmcp_autoweb.live.model import LivePage, LiveTool
from pcmcp_autoweb.live.snapshot import snapshot_of
from pcmcp_autoweb.pages.text import text_of

JOB_SECONDS = 45.0
IDLE_SECONDS = 600.0
MAX_TABS = 8


class Browsers:
    """Each tab has a context of its own, and its jobs take turns. Nothing starts before the first job."""

    def __init__(
        self, chromium: Chromium | None = None, *, job_seconds: float = JOB_SECONDS, idle_seconds: float = IDLE_SECONDS
    ) -> None:
        self._chromium = chromium or Chromium()
        self._job_seconds, self._idle_seconds = job_seconds, idle_seconds
        self._tabs: dict[str, Tab] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._idle: dict[str, asyncio.TimerHandle] = {}
        """For each tab with no job, the longest idle first."""
        self._tasks = Tasks()

    async def visit(
        self, session: str, url: str, reach: Reach, credentials: Credentials | None, cookies: Sequence[Cookie]
    ) -> LivePage:
        """Loads the address afresh."""
        async with self._job(session, reach, credentials, cookies) as tab:
            await tab.goto(url)
            return await _read(tab)

    async def run(
        self,
        session: str,
        url: str,
        tool: LiveTool,
        args: dict[str, Any],
        reach: Reach,
        credentials: Credentials | None,
        cookies: Sequence[Cookie],
        *,
        confined: bool,
    ) -> LivePage:
        """Uses a tool of the page at `url`, going there only if the session's tab is elsewhere.

        `confined` says that `args` hold a secret for the site's origin alone: that of `credentials`, else of `url`.
        """
        async with self._job(session, reach, credentials, cookies) as tab:
            if tab.url != str(Url.parse(url)):
                await tab.goto(url)
            if confined:
                _confine(tab, origin_of(credentials.origin if credentials else url), tool, args)
            output = None
            with tab.confirming():
                if tool.kind == "registered":
                    output = await registered.call(tab, tool, args)
                else:
                    await filling.submit(tab, tool, args)
                await tab.settle()
            return await _read(tab, output)

    async def forget(self, session: str) -> None:
        """Closes the session's tab, with all that it stored."""
        async with self._turns[session]:
            await self._close_tab(session)
        if not self._tabs and not any(turn.locked() for turn in self._turns.values()):
            await self._chromium.aclose()

    async def aclose(self) -> None:
        for session in list(self._tabs):
            await self._close_tab(session)
        await self._tasks.wait()
        await self._chromium.aclose()

    @asynccontextmanager
    async def _job(
        self, session: str, reach: Reach, credentials: Credentials | None, cookies: Sequence[Cookie]
    ) -> AsyncIterator[Tab]:
        async with self._turns[session]:
            tab = await self._tab_for(session)
            try:
                with browser_errors("use the page"):
                    async with asyncio.timeout(self._job_seconds):
                        await tab.authorize(reach, credentials, cookies)
                        yield tab
            except TimeoutError:
                await self._close_tab(session)
                raise WebError(
                    f"The page is too slow or has hung: it was closed after {self._job_seconds:g} s. "
                    "Anything that was pressed may have taken effect."
                ) from None
            finally:
                if session in self._tabs:
                    self._idle[session] = asyncio.get_running_loop().call_later(
                        self._idle_seconds, self._retire, session
                    )

    async def _tab_for(self, session: str) -> Tab:
        self._stop_idling(session)
        if session not in self._tabs or not self._tabs[session].is_open:
            await self._close_tab(session)
            if len(self._tabs) >= MAX_TABS and self._idle:
                self._retire(next(iter(self._idle)))
            self._tabs[session] = await self._chromium.open_tab()
        return self._tabs[session]

    def _retire(self, session: str) -> None:
        self._stop_idling(session)
        self._tasks.spawn(self.forget(session))

    def _stop_idling(self, session: str) -> None:
        if timer := self._idle.pop(session, None):
            timer.cancel()

    async def _close_tab(self, session: str) -> None:
        self._stop_idling(session)
        if tab := self._tabs.pop(session, None):
            await tab.aclose()


async def _read(tab: Tab, output: str | None = None) -> LivePage:
    async with snapshot_of(tab) as snapshot:
        tools = [live.tool for live in snapshot.forms] + await registered.registered_tools(tab)
    text = "\n\n".join([text_of(snapshot.document), *(f"(Browser: {note})" for note in tab.take_notes())])
    wall = wall_in(Fetched(tab.url, "GET", tab.status, tab.headers, snapshot.html.encode()))
    return LivePage(tab.url, tab.status, snapshot.document.title, text, tools, await tab.cookies(), output, wall)


def _confine(tab: Tab, origin: str, tool: LiveTool, args: dict[str, Any]) -> None:
    if not tab.url or origin_of(tab.url) != origin:
        raise WebError(f"The page is not at {origin}, so the secret was not typed into it.")
    choices = {name for name, schema in _properties(tool).items() if isinstance(schema, dict) and "enum" in schema}
    tab.confine(origin, _strings_in([value for name, value in args.items() if name not in choices]))


def _properties(tool: LiveTool) -> dict[str, Any]:
    properties = tool.schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
