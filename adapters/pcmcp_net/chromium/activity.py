"""What a page is busy with, and waiting for it to come to rest."""

import asyncio
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.async_api import Frame, Page, Request, Response

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 0.3
_PATIENCE_SECONDS = 4.0
"""How long a blank, busy or ever-changing page is waited for, and a request before it is taken for a long poll."""
_MOST_SECONDS = 12.0
_AWAITED = frozenset({"document", "script", "stylesheet", "xhr", "fetch"})
_LOOKS = """() => {
    const text = document.body?.innerText.trim() ?? "";
    const isBusy = document.querySelector("[aria-busy=true]") || /^(loading\\W*)?$/i.test(text);
    return isBusy && document.scripts.length ? null : `${text.length} ${document.querySelectorAll("*").length}`;
}"""


class Activity:
    def __init__(self, page: "Page") -> None:
        self.document: Response | None = None
        """The answer that the page was loaded from."""
        self.last_answer: Response | None = None
        """To a navigation, whether or not it became the page."""
        self.failed_navigation: Request | None = None
        self._page = page
        self._pending: dict[Request, float] = {}
        self._arriving: Response | None = None
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)
        page.on("framenavigated", self._arrived)

    async def settle(self) -> None:
        """Returns once the network and the document have both been still for a moment, or patience runs out."""
        began = changed = online = time.monotonic()
        seen = None
        while (now := time.monotonic()) - began < _MOST_SECONDS or self._is_navigating():
            if self._is_navigating() or any(now - since < _PATIENCE_SECONDS for since in self._pending.values()):
                changed = online = now
            elif now - online > _PATIENCE_SECONDS:
                return
            elif (looks := await self._looks()) is None or looks != seen:
                seen, changed = looks, time.monotonic()
            elif now - changed >= _QUIET_SECONDS:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _looks(self) -> str | None:
        from playwright.async_api import Error

        try:
            looks: str | None = await self._page.evaluate(_LOOKS)
        except Error as error:
            if "context was destroyed" not in error.message:
                raise
            return None
        return looks

    def _is_navigating(self) -> bool:
        return not self._page.is_closed() and any(map(self._is_main, self._pending))

    def _is_main(self, request: "Request") -> bool:
        return request.is_navigation_request() and request.frame == self._page.main_frame

    def _started(self, request: "Request") -> None:
        if self._is_main(request):
            self.failed_navigation = None
            self._pending.clear()  # Requests of the old document may never be reported as ended.
        if request.resource_type in _AWAITED:
            self._pending[request] = time.monotonic()

    def _answered(self, response: "Response") -> None:
        if self._is_main(response.request):
            self._arriving = self.last_answer = response

    def _arrived(self, frame: "Frame") -> None:
        if frame == self._page.main_frame and self._arriving:
            self.document, self._arriving = self._arriving, None

    def _ended(self, request: "Request") -> None:
        self._pending.pop(request, None)

    def _failed(self, request: "Request") -> None:
        self._ended(request)
        if not self._is_main(request):
            return
        if request.failure == "net::ERR_ABORTED":  # a download or a 204, which leaves the page as it was
            self._arriving = None
        else:
            self.failed_navigation = request
