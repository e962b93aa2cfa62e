"""An Android app on a device or an emulator, through adb, as a surface."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcmcp_apps.driving.acting import perform
from pcmcp_apps.driving.hierarchy import screen_in
from pcmcp_apps.driving.locating import Control, Screen
from pcmcp_apps.driving.orders import AndroidAct, Outcome
from pcmcp_apps.driving.processes import run_to_end
from pcmcp_apps.model import AppError, Element, squeezed

_ADB_SECONDS = 25
_DUMP_FILE = "/data/local/tmp/pcmcp-screen.xml"
_OVERFLOW = "More options"
_KEYS = {
    **{name: name.upper() for name in ("enter", "tab", "back", "escape", "space", "menu", "search")},
    **{way: f"DPAD_{way.upper()}" for way in ("up", "down", "left", "right", "center")},
    "backspace": "DEL",
    "delete": "FORWARD_DEL",
    "pageup": "PAGE_UP",
    "pagedown": "PAGE_DOWN",
    "home": "MOVE_HOME",
    "end": "MOVE_END",
    "return": "ENTER",
    "esc": "ESCAPE",
}


class Android:
    """Acts take turns, since a device has one screen."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def act(self, order: AndroidAct) -> Outcome:
        async with self._turn:
            return Outcome(await perform(Device(order.package, order.device), order.act))


class Device:
    trusts_ids = True

    def __init__(self, package: str | None, serial: str | None) -> None:
        self._package = package
        self._adb = [_find_adb(), *(["-s", serial] if serial else [])]
        self._opened: set[str] = set()

    async def look(self) -> Screen:
        dump = await self._run("exec-out", "uiautomator", "dump", "/dev/tty")
        if (screen := screen_in(dump, self._package)) is None:  # some devices can only write it to a file
            await self._run("shell", "rm", "-f", _DUMP_FILE)
            await self._run("shell", "uiautomator", "dump", _DUMP_FILE)
            screen = screen_in(await self._run("shell", "cat", _DUMP_FILE), self._package)
        if screen is None:
            raise AppError("The device did not describe its screen. Unlock it, and let any animation end.")
        return screen

    async def go(self, route: Element, args: Mapping[str, Any]) -> None:
        if not self._package:
            raise AppError("The app's id is not known. The person can add it again with --package.")
        said = await self._run("shell", "am", "start", "-W", "-n", f"{self._package}/{route.marks['class']}")
        if failure := re.search(r"^Error.*", said, re.MULTILINE):
            raise AppError(f"The device did not open it: {failure[0]} If its id differs, add it again with --package.")

    async def reveal(self, element: Element, screen: Screen) -> bool:
        """A menu's item may be behind the item above it, or behind the overflow button."""
        for opener in (element.marks["menu"], _OVERFLOW) if "menu" in element.marks else ():
            control = next((each for each in screen.controls if opener in each.names), None)
            if control and opener not in self._opened:
                self._opened.add(opener)
                await self.press(control)
                return True
        return False

    async def press(self, control: Control) -> None:
        await self._run("shell", "input", "tap", *map(str, control.handle))

    async def fill(self, control: Control, text: str) -> None:
        if not (text.isascii() and text.isprintable()):
            raise AppError("adb can type only printable ASCII, on one line. Nothing was typed.")
        await self.press(control)
        if old := str(control.value or ""):
            await self._run("shell", "input", "keyevent", "KEYCODE_MOVE_END", *["KEYCODE_DEL"] * min(len(old), 1000))
        for piece in filter(None, re.split("(?<=%)(?=s)", text)):  # `input` reads %s as a space
            await self._run("shell", "input", "text", piece.replace(" ", "%s"))

    async def choose(self, control: Control, choice: str) -> None:
        await self.press(control)
        options = [each for each in (await self.look()).controls if squeezed(each.title) == squeezed(choice)]
        if not options:
            raise AppError(f'The list was opened, and "{choice}" is not shown in it.')
        await self.press(options[-1])

    async def key(self, key: str) -> None:
        if key.lower() not in _KEYS:
            raise AppError(f"There is no key {key}. The keys are: {', '.join(_KEYS)}.")
        await self._run("shell", "input", "keyevent", f"KEYCODE_{_KEYS[key.lower()]}")

    async def _run(self, service: str, *words: str) -> str:
        """adb joins the words and gives them to the device's shell, so each is quoted for that."""
        done = await run_to_end([*self._adb, service, *map(shlex.quote, words)], _ADB_SECONDS)
        if done.status or done.cut_short:
            cause = done.cut_short or (done.stderr or done.stdout).strip()[:300] or f"exit status {done.status}"
            raise AppError(f"adb failed: {cause}. `adb devices` shows what is connected.")
        return done.stdout + done.stderr


def _find_adb() -> str:
    sdks = filter(None, map(os.environ.get, ("ANDROID_HOME", "ANDROID_SDK_ROOT")))
    usual = ["adb", *(str(Path(sdk, "platform-tools", "adb")) for sdk in sdks)]
    if found := next(filter(None, map(shutil.which, [os.environ["ADB"]] if os.environ.get("ADB") else usual)), None):
        return found
    raise AppError("adb was not found. Install Android's platform tools, and put adb on the PATH or name it in ADB.")
