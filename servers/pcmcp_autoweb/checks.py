"""What `pcmcp doctor` says of the browser, which only pages that run scripts need."""

import os
from importlib.util import find_spec

from pcmcp_net.chromium.finding import SETTING, find_browser
from pcmcp_net.messages import WebError

from pcmcp.extras import needs_extra

_NEEDED = "Pages that run scripts need a browser"


async def diagnose() -> list[tuple[bool, str]]:
    faults = [] if find_spec("playwright") else [needs_extra("Running scripts", "browser")]
    try:
        browser = find_browser()
    except WebError:
        faults.append(
            f"{_NEEDED}, and {SETTING} does not name a program that can be run. Correct or unset it."
            if os.environ.get(SETTING)
            else f"{_NEEDED}. Install Chromium, Chrome or Edge, or set {SETTING} to its program."
        )
    return [(False, fault) for fault in faults] or [(True, f"The browser is {browser}.")]
