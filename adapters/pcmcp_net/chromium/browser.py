"""One browser process, started when first needed and again if it dies."""

import asyncio
import os
from typing import TYPE_CHECKING

from pcmcp.extras import needs_extra
from pcmcp_net.chromium.errors import browser_errors
from pcmcp_net.chromium.finding import find_browser
from pcmcp_net.chromium.proxy import NOWHERE
from pcmcp_net.chromium.tab import Tab
from pcmcp_net.guard import SYSTEM_NETWORK, Network
from pcmcp_net.messages import WebError

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_FLAGS = (
    "--enable-features=WebMCP",
    # The browser resolves no name, so whatever is not sent to a tab's proxy is sent to one that cannot be found.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    f"--proxy-server=http://{NOWHERE}",
    "--proxy-bypass-list=<-loopback>",
    # UDP would not pass through a proxy. Full builds read the first WebRTC switch, and headless shells the second.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    # Autofill describes each form to Google from within the tab, so it is sent to a dead end.
    # Turning the feature off instead would replace the whole list of those that Playwright turns off.
    f"--autofill-server-url=https://{NOWHERE}/",
)
_START_SECONDS = 60


class Chromium:
    def __init__(self, executable: str | None = None, network: Network = SYSTEM_NETWORK) -> None:
        self._executable = executable
        self._network = network
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._changing = asyncio.Lock()

    async def open_tab(self) -> Tab:
        """A page with no cookies or storage, that reaches only public addresses until it is told otherwise."""
        async with self._changing:
            if self._browser is None or not self._browser.is_connected():
                await self._stop()
                self._browser = await self._start()
            with browser_errors("open a page"):
                return await Tab.open(self._browser, self._network)

    async def aclose(self) -> None:
        async with self._changing:
            await self._stop()

    async def _start(self) -> "Browser":
        try:
            from playwright.async_api import async_playwright
        except ImportError:
            raise WebError(needs_extra("Running scripts", "browser")) from None
        executable = self._executable or find_browser()
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        with browser_errors("start"):
            self._playwright = await async_playwright().start()
            return await self._playwright.chromium.launch(
                executable_path=executable,
                args=_FLAGS,
                chromium_sandbox=not is_root,  # Off by default in Playwright, and impossible as root.
                timeout=_START_SECONDS * 1000,
            )

    async def _stop(self) -> None:
        playwright, self._playwright, self._browser = self._playwright, None, None
        if playwright:
            await playwright.stop()  # which closes its browser
