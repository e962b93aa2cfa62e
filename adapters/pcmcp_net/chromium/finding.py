"""Where the person's Chromium, Chrome or Edge is."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pcmcp_net.messages import WebError

SETTING = "CHROME_PATH"

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")
_WINDOWS_ROOTS = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
_WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)


def find_browser() -> str:
    if chosen := os.environ.get(SETTING):
        if found := shutil.which(chosen):
            return found
        raise WebError(f"This page needs a browser, and {SETTING} does not name a program that can be run.")
    if found := next(filter(None, map(shutil.which, _candidates())), None):
        return found
    raise WebError(f"This page needs a browser. Install Chromium, Chrome or Edge, or set {SETTING} to its program.")


def _candidates() -> Iterator[str]:
    yield from _COMMANDS
    for folder in (Path("/Applications"), Path.home() / "Applications"):
        yield from (str(folder / f"{app}.app/Contents/MacOS/{app}") for app in _MAC_APPS)
    for root in filter(None, map(os.environ.get, _WINDOWS_ROOTS)):
        yield from (str(Path(root, program)) for program in _WINDOWS_PROGRAMS)
