"""The installed Chromium, behind the address guard. Playwright is imported only when a browser is started.

Each tab has a profile and a proxy of its own. The proxy decides where connections may go, whatever made them;
the checkpoint sees the page's own requests, and adds credentials to those for their origin.
"""

from pcmcp_net.chromium.browser import Chromium
from pcmcp_net.chromium.errors import browser_errors
from pcmcp_net.chromium.finding import find_browser
from pcmcp_net.chromium.tab import Tab

__all__ = ["Chromium", "Tab", "browser_errors", "find_browser"]
