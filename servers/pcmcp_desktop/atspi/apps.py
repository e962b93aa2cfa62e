"""Finds the accessibility bus, the applications on it, and their windows."""

import asyncio
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pcmcp_desktop.atspi import protocol
from pcmcp_desktop.atspi.bus import DAEMON, SILENCE, Bus, Call
from pcmcp_desktop.atspi.protocol import Address, App, Is, addresses, count_of, states_of, text_of
from pcmcp_desktop.model import DesktopError, Window

PATIENCE = 3
"""The seconds for which an application may be silent."""
_LISTING_SECONDS = 1.5
_GLANCE_SECONDS = 0.02


class Frame(NamedTuple):
    """The handle of a window that has a tree."""

    app: App
    address: Address


class _Question(NamedTuple):
    task: asyncio.Task[None]
    due: float


async def connect() -> Bus:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    usual = f"unix:path={runtime}/bus" if runtime and Path(runtime, "bus").exists() else None
    address, session = os.environ.get("AT_SPI_BUS_ADDRESS"), os.environ.get("DBUS_SESSION_BUS_ADDRESS") or usual
    try:
        if not address:
            if not session:
                raise DesktopError(
                    "no_desktop",
                    "There is no desktop session here. Start PCMCP from one, or put DISPLAY and "
                    "DBUS_SESSION_BUS_ADDRESS in the `env` that the host gives it.",
                )
            address = await _ask_for_address(session)
        return await Bus.connect(address, PATIENCE)
    except OSError as error:
        raise DesktopError(
            "no_desktop",
            f"The desktop's bus cannot be reached ({error or 'it does not answer'}). Start PCMCP as the user who is "
            "logged in, with that session's DBUS_SESSION_BUS_ADDRESS.",
        ) from None


async def _ask_for_address(session: str) -> str:
    bus = await Bus.connect(session, PATIENCE)
    try:
        (address,) = await bus.ask([Call("org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus", "GetAddress")], PATIENCE)
    finally:
        bus.close()
    if not text_of(address):
        raise DesktopError(
            "no_desktop", "This session has no accessibility bus. Install at-spi2-core and log in again."
        )
    return text_of(address)


class Apps:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._apps: dict[Address, App] = {}
        self._listed: dict[Address, list[Window]] = {}
        self._asking: dict[Address, _Question] = {}

    @property
    def silent_pids(self) -> set[int]:
        return {self._apps[root].pid for root in self._asking if root in self._apps}

    async def windows(self) -> list[Window]:
        (registered,) = await self._bus.ask([protocol.REGISTRY.call("Accessible.GetChildren")], PATIENCE)
        if not isinstance(registered, list):
            raise DesktopError(
                "no_desktop", "The accessibility bus has stopped answering. Repeat the call to reconnect."
            )
        roots = addresses(registered)
        for root in self._apps.keys() - {*roots}:
            del self._apps[root]
            self._listed.pop(root, None)
        # An application that has not answered the last question gets no more, and holds up nobody a second time.
        for root in {*roots} - self._asking.keys():
            self._asking[root] = _Question(asyncio.create_task(self._list(root)), time.monotonic() + _LISTING_SECONDS)
        questions = {root: self._asking[root] for root in roots}
        for question in questions.values():
            if not question.task.done():
                await asyncio.wait([question.task], timeout=max(question.due - time.monotonic(), _GLANCE_SECONDS))
        listed = [(window, questions[root].task.done()) for root in roots for window in self._listed.get(root, ())]
        has_moved_on = any(window.active and answered for window, answered in listed)
        return [
            window if answered else replace(window, trouble="not responding", active=window.active and not has_moved_on)
            for window, answered in listed
        ]

    def close(self) -> None:
        for question in self._asking.values():
            question.task.cancel()

    async def _list(self, root: Address) -> None:
        try:
            app = self._apps.get(root) or await self._meet(root)
            # A round trip costs more than a question, so the windows that it had are asked about in the same one.
            known = [window.handle.address for window in self._listed.get(root, ())]
            calls = [[root.call("Accessible.GetChildren")], *map(_about, known)]
            (children,), *replies = await self._bus.ask_each(calls, 60)
            frames = addresses(children)[:200]
            new = [frame for frame in frames if frame not in known]
            facts = dict(zip(known + new, replies + await self._bus.ask_each([*map(_about, new)], 60), strict=True))
            found = (_window(app, frame, *facts[frame]) for frame in frames)
            # Qt lists them in no order, and which of two dialogs came later matters.
            seniority = {window.key: at for at, window in enumerate(self._listed.get(root, ()))}
            if children is not SILENCE:
                self._listed[root] = sorted(filter(None, found), key=lambda w: seniority.get(w.key, len(seniority)))
        finally:
            del self._asking[root]

    async def _meet(self, root: Address) -> App:
        (pid,) = await self._bus.ask(
            [Call(*DAEMON, DAEMON[0], "GetConnectionUnixProcessID", "s", [root.name])], PATIENCE
        )
        app = self._apps[root] = App(root, "", count_of(pid), "", "")
        calls = [root.get("Accessible.Name"), root.get("Application.ToolkitName"), root.get("Application.Version")]
        replies = await self._bus.ask([*calls, root.call("Application.GetApplicationBusAddress")], 3600)
        name, toolkit, version, app.peer = map(text_of, replies)
        app.name = name if name not in ("", "Unnamed") else _program(app.pid)
        app.toolkit = "gtk4" if toolkit.lower() == "gtk" and version[:1] > "3" else toolkit.lower()
        return app


def _about(frame: Address) -> list[Call]:
    return [frame.call("Accessible.GetState"), frame.call("Accessible.GetRole"), frame.get("Accessible.Name")]


def _window(app: App, frame: Address, state: object, role: object, title: object) -> Window | None:
    states = states_of(state)
    shown = Is.VISIBLE if app.toolkit == "gtk4" else Is.SHOWING  # its dialogs are never SHOWING
    if not states & (shown | Is.ICONIFIED) or role == protocol.TOOLTIP:
        return None
    return Window(
        f"{app.pid}{frame.path}",
        text_of(title),
        app.name,
        app.pid,
        Frame(app, frame),
        active=Is.ACTIVE in states,
        modal=Is.MODAL in states,
        dialog=role != protocol.FRAME or Is.MODAL in states,
    )


def _program(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
    except OSError:
        return "unknown"
