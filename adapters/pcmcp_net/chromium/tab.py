"""One page with its own cookies, storage and proxy."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Self

from msgspec import structs

from pcmcp_net.chromium.activity import Activity
from pcmcp_net.chromium.checkpoint import Checkpoint, Event
from pcmcp_net.chromium.errors import browser_errors, explained
from pcmcp_net.chromium.fence import Fence
from pcmcp_net.chromium.jar import cookies_in, from_browser, to_browser
from pcmcp_net.chromium.proxy import Proxy
from pcmcp_net.cookies import Cookie, Jar
from pcmcp_net.guard import Network
from pcmcp_net.hops import check_headers
from pcmcp_net.leaks import without_credentials
from pcmcp_net.messages import Credentials, Fetched, Reach, WebError
from pcmcp_net.origins import Url, origin_of
from pcmcp_net.walls import wall_in

if TYPE_CHECKING:
    from playwright.async_api import Browser, Dialog, Download, Page

MAX_RESPONSE_BYTES = 64 * 2**20
_MAX_NOTES = 10
_ACTION_SECONDS = 8


class Tab:
    """Made by `Chromium.open_tab`. Drive it through `page`; its waits are its owner's to bound."""

    page: "Page"
    _activity: Activity

    def __init__(self, network: Network) -> None:
        self._fence = Fence()
        self._proxy = Proxy(self._fence, network, self._record_failure)
        self._closing = AsyncExitStack()
        self._known_cookies: set[Cookie] | None = None
        self._failures: dict[tuple[str, int], WebError] = {}
        self._notes: list[str] = []
        self._received: Counter[str] = Counter()
        self._fatal: WebError | None = None
        self._confirms = False

    @classmethod
    async def open(cls, browser: "Browser", network: Network) -> Self:
        tab = cls(network)
        try:
            await tab._attach(browser)
        except BaseException:
            await tab.aclose()
            raise
        return tab

    async def _attach(self, browser: "Browser") -> None:
        self._closing.push_async_callback(self._proxy.aclose)
        await self._proxy.start()
        # "<-loopback>" removes the exceptions that a browser makes for loopback and link-local addresses.
        context = await browser.new_context(
            proxy={"server": self._proxy.address, "bypass": "<-loopback>"}, accept_downloads=False
        )
        self._closing.push_async_callback(context.close)
        context.set_default_timeout(_ACTION_SECONDS * 1000)
        self.page = await context.new_page()
        self._activity = Activity(self.page)
        context.on("page", self._close_popup)
        context.on("dialog", self._answer_dialog)
        self.page.on("download", self._note_download)
        self.page.on("crash", lambda _: self._abandon(WebError("The page crashed the browser's tab.")))
        session = await context.new_cdp_session(self.page)
        session.on("Network.dataReceived", self._count_bytes)
        await Checkpoint(session, self._fence, self._proxy.password, self._record_failure).start()

    @property
    def is_open(self) -> bool:
        return self._fatal is None and not self.page.is_closed()

    @property
    def url(self) -> str:
        """Without any credentials that the site put there. Empty if no web page is shown."""
        try:
            url = Url.parse(self.page.url)
        except WebError:
            return ""
        return str(without_credentials(url, self._fence.credentials) if self._fence.credentials else url)

    @property
    def status(self) -> int:
        return self._activity.document.status if self._activity.document else 0

    @property
    def headers(self) -> dict[str, str]:
        return self._activity.document.headers if self._activity.document else {}

    async def authorize(self, reach: Reach, credentials: Credentials | None, cookies: Sequence[Cookie]) -> None:
        """Holds until the next call. Cookies unchanged since `cookies()` are left, as the page's may be newer."""
        if credentials:
            check_headers(credentials.headers)
            credentials = structs.replace(credentials, origin=origin_of(credentials.origin))
        if (reach, credentials) != (self._fence.reach, self._fence.credentials):
            self._fence.reach, self._fence.credentials, self._known_cookies = reach, credentials, None
            self._proxy.cut()
        if set(cookies) != self._known_cookies:
            await self._replace_cookies([*Jar(cookies).live(time.time()), *cookies_in(credentials)])
            self._known_cookies = set(cookies)
        self._failures.clear()

    async def cookies(self) -> list[Cookie]:
        """Without those of the credentials."""
        fixed = {cookie.identity for cookie in cookies_in(self._fence.credentials)}
        held = Jar(map(from_browser, await self.page.context.cookies())).live(time.time())
        cookies = [cookie for cookie in held if cookie.identity not in fixed]
        self._known_cookies = set(cookies)
        return cookies

    def confine(self, origin: str, values: Iterable[str]) -> None:
        """To be called before a secret is typed."""
        self._fence.seal(origin, values)
        self._proxy.cut(sparing=origin)

    async def goto(self, address: str) -> None:
        url = Url.parse(address)
        self._fence.check_request(url, "", is_leaving=True)
        try:
            with browser_errors(f"load the page at {url.origin}"):
                await self.page.goto(str(url), wait_until="commit", timeout=0)
        except WebError as error:
            raise self._failure() or error from None
        await self.settle()

    async def settle(self) -> None:
        """Waits for the page to come to rest. Raises if what was done led to a page that could not be loaded."""
        try:
            with browser_errors("read the page"):
                await self._activity.settle()
        except WebError as error:
            raise self._failure() or error from None
        if failure := self._failure():
            raise failure

    @contextmanager
    def confirming(self) -> Iterator[None]:
        """Within this, "Are you sure?" is answered with yes, as it is about something that we were asked to do."""
        self._confirms = True
        try:
            yield
        finally:
            self._confirms = False

    def take_notes(self) -> list[str]:
        """What happened beside the page since the last call: dialogs, pop-ups, downloads and failed connections."""
        notes, self._notes = self._notes, []
        return notes

    async def aclose(self) -> None:
        from playwright.async_api import Error

        with suppress(Error):  # The browser is gone already.
            await self._closing.aclose()

    async def _replace_cookies(self, cookies: list[Cookie]) -> None:
        from playwright.async_api import Error

        await self.page.context.clear_cookies()
        for cookie in cookies:
            with suppress(Error):  # One that this browser will not take must not cost the others.
                await self.page.context.add_cookies([to_browser(cookie)])

    def _failure(self) -> WebError | None:
        request = self._activity.failed_navigation
        if self._fatal or request is None:
            return self._fatal
        url = Url.parse(request.url)
        if refusal := self._failures.get((url.host, url.port)):
            return refusal
        answer = self._activity.last_answer
        if answer and answer.request == request and answer.status >= 400:  # Chromium treats an empty one as a failure.
            wall = wall_in(Fetched(url.origin, request.method, answer.status, answer.headers, b""))
            return WebError(wall or f"{url.origin} answered with status {answer.status} and no page.")
        return explained(f"load the page at {url.origin}", request.failure or "")

    def _record_failure(self, url: Url, error: WebError) -> None:
        if len(self._failures) < 100:
            self._failures[url.host, url.port] = error
        self._note(str(error))

    def _note(self, note: str) -> None:
        if note not in self._notes and len(self._notes) < _MAX_NOTES:
            self._notes.append(note)

    async def _count_bytes(self, event: Event) -> None:
        self._received[event["requestId"]] += event["dataLength"]
        if self._received[event["requestId"]] > MAX_RESPONSE_BYTES:
            await self._abandon(WebError(f"The page is too large: one answer is over {MAX_RESPONSE_BYTES >> 20} MB."))

    async def _abandon(self, cause: WebError) -> None:
        if self._fatal is None:
            self._fatal = cause
            await self.aclose()

    async def _answer_dialog(self, dialog: "Dialog") -> None:
        agrees = dialog.type in ("alert", "beforeunload") or (dialog.type == "confirm" and self._confirms)
        if dialog.type != "beforeunload":
            self._note(f'A dialog said "{dialog.message[:500]}", and was {"accepted" if agrees else "dismissed"}.')
        with suppress(WebError), browser_errors("answer a dialog"):
            await (dialog.accept() if agrees else dialog.dismiss())

    async def _close_popup(self, popup: "Page") -> None:
        self._note(f"The page opened a window at {popup.url[:500]}, which was closed.")
        with suppress(WebError), browser_errors("close a window"):
            await popup.close()

    def _note_download(self, download: "Download") -> None:
        self._note(f'The page offered the file "{download.suggested_filename[:200]}", which was not saved.')
