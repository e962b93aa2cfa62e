"""One Chromium, with a tab for each session that is kept between acts so that the app's state survives."""

import asyncio
from collections import defaultdict

from pcmcp_net.chromium import Chromium, browser_errors
from pcmcp_net.messages import WebError
from pcmcp_net.origins import origin_of

from pcmcp.tasks import Tasks
from pcmcp_apps.driving.acting import perform
from pcmcp_apps.driving.orders import Outcome, WebAct
from pcmcp_apps.driving.page import Page
from pcmcp_apps.model import AppError

ACT_SECONDS = 30
IDLE_SECONDS = 600


class Web:
    """The acts of one session take turns. Nothing starts before the first."""

    def __init__(self) -> None:
        self._chromium = Chromium()
        self._pages: dict[str, Page] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._idle: dict[str, asyncio.Task[None]] = {}
        self._tasks = Tasks()

    async def act(self, order: WebAct) -> Outcome:
        async with self._turns[order.session]:
            if waiting := self._idle.pop(order.session, None):
                waiting.cancel()
            try:
                return Outcome(await self._perform(await self._page(order), order))
            except WebError as error:
                # The app may not be running yet, and a tab that is still drawing that failure would fail the next try.
                if order.session in self._pages and not self._pages[order.session].has_loaded:
                    await self._pages.pop(order.session).tab.aclose()
                raise AppError(str(error)) from None
            except TimeoutError:
                await self._pages.pop(order.session).tab.aclose()
                raise AppError("The page has hung, so it was closed. The act may have taken effect.") from None
            finally:
                self._idle[order.session] = self._tasks.spawn(self._retire(order.session))

    async def aclose(self) -> None:
        await self._tasks.close()
        for page in self._pages.values():
            await page.tab.aclose()
        await self._chromium.aclose()

    async def _page(self, order: WebAct) -> Page:
        page = self._pages.get(order.session)
        if page is None or not page.tab.is_open:
            if page:
                await page.tab.aclose()
            page = self._pages[order.session] = Page(await self._chromium.open_tab(), order.url)
        return page

    async def _perform(self, page: Page, order: WebAct) -> str:
        with browser_errors("use the page"):
            async with asyncio.timeout(ACT_SECONDS + order.act.args.get("timeout", 0)):
                await page.tab.authorize(order.reach, None, await page.tab.cookies())
                if order.holds_secret:
                    await page.look()
                    page.tab.confine(origin_of(order.url), [str(order.act.args.get("value", ""))])
                return await perform(page, order.act)

    async def _retire(self, session: str) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        async with self._turns[session]:
            del self._idle[session]
            if page := self._pages.pop(session, None):
                await page.tab.aclose()
        if not self._pages and not any(turn.locked() for turn in self._turns.values()):
            await self._chromium.aclose()
