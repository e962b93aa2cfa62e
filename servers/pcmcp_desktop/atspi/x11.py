"""What AT-SPI cannot do, where there is an X server: raise a window, see the screen, and send input events."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from Xlib import X, display, error
from Xlib.protocol.event import ClientMessage

from pcmcp_desktop.atspi.keyboard import Keyboard
from pcmcp_desktop.model import DesktopError, Image, Layer, Rect, Window, has_gone
from pcmcp_desktop.pace import attempts

_BUTTONS = {"left": 1, "middle": 2, "right": 3, "wheel up": 4, "wheel down": 5, "wheel left": 6, "wheel right": 7}
_FROM_A_PAGER = 2  # a request that a window manager does not take for an application stealing the focus
_WAYLAND = (
    "Wayland lets no program raise a window, see the screen, or move the pointer and type for another, so only what "
    "the accessibility interface offers works here. Ask the person to do this step, or to start the application with "
    "GDK_BACKEND=x11 or QT_QPA_PLATFORM=xcb."
)


class Client(NamedTuple):
    """A window that the window manager looks after."""

    id: int
    pid: int
    app: str


def unavailable() -> DesktopError:
    if os.environ.get("WAYLAND_DISPLAY"):
        return DesktopError("unsupported", _WAYLAND)
    return DesktopError(
        "unsupported", "This step needs the X display. Give PCMCP the session's DISPLAY and XAUTHORITY."
    )


class X11:
    def __init__(self, connection: display.Display) -> None:
        self._display = connection
        self._root = connection.screen().root
        self._keyboard = Keyboard(connection)
        self._clients: dict[int, Client] = {}
        self._found: dict[str, int] = {}
        connection.set_error_handler(lambda *_: None)  # about a window that has just closed

    @classmethod
    def connect(cls) -> "X11 | None":
        try:
            return cls(display.Display()) if os.environ.get("DISPLAY") else None
        except (error.DisplayError, error.ConnectionClosedError, error.XauthError, OSError):
            return None

    def close(self) -> None:
        with contextlib.suppress(DesktopError), self._talking():
            self._keyboard.restore()
            self._display.close()

    def others(self, known: Sequence[Window], silent_pids: set[int]) -> list[Window]:
        """The windows that the accessibility bus does not have."""
        pids, titles = {window.pid for window in known}, {window.title for window in known}
        with self._talking():
            # A sandboxed application has one pid here and another on the bus, so its title must do.
            strangers = [(client, self._title(client.id)) for client in self._managed() if client.pid not in pids]
            active = self._active() if strangers else 0
        return [
            Window(
                *(f"x11/{client.id}", title, client.app, client.pid, client.id, client.id == active),
                trouble="not responding" if client.pid in silent_pids else "no accessibility tree",
            )
            for client, title in strangers
            if title not in titles
        ]

    def area(self, window: Window) -> Rect:
        """Without the frame and the shadow."""
        with self._talking():
            found = self._resource(self._id(window))
            size, corner = found.get_geometry(), self._root.translate_coords(found, 0, 0)
            left, right, top, bottom = self._property(found.id, "_GTK_FRAME_EXTENTS") or (0, 0, 0, 0)
            return Rect(corner.x + left, corner.y + top, size.width - left - right, size.height - top - bottom)

    def popups(self, window: Window) -> list[Rect]:
        """Its application's open menus, from the back to the front."""
        found = []
        for id, area, is_popup in self._stack():
            with contextlib.suppress(DesktopError), self._talking():
                is_own = is_popup and self._pid(id) == window.pid
                tooltip = self._display.get_atom("_NET_WM_WINDOW_TYPE_TOOLTIP")
                if is_own and tooltip not in (self._property(id, "_NET_WM_WINDOW_TYPE") or ()):
                    found.append(area)
        return found

    def is_modal(self, window: Window) -> bool:
        with self._talking():
            states = self._property(self._id(window), "_NET_WM_STATE") or ()
            return self._display.get_atom("_NET_WM_STATE_MODAL") in states

    def is_inactive(self, window: Window) -> bool:
        """False also for a window that the window manager does not know."""
        with self._talking():
            return self._find(window) not in (None, self._active())

    async def activate(self, window: Window) -> None:
        await self._require_no_grab(window)
        async for _ in attempts(1):  # the bus hears of a new window before the window manager does
            with self._talking():
                if self._find(window):
                    break
        if await self.has_keyboard(window):
            return
        with self._talking():
            kind, data = self._display.get_atom("_NET_ACTIVE_WINDOW"), (32, [_FROM_A_PAGER, X.CurrentTime, 0, 0, 0])
            request = ClientMessage(window=self._id(window), client_type=kind, data=data)
            self._root.send_event(request, event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)
        async for _ in attempts(2):
            if await self.has_keyboard(window):
                return
        raise DesktopError("no_effect", f"The window manager did not raise {window.name}. Ask the person to.")

    async def dismiss_popup(self, window: Window) -> bool:
        """Whether it had a menu open. With none, Escape would cancel a dialog."""
        if not (count := len(self.popups(window))):
            return False
        await self.press(["escape"])
        async for _ in attempts(1):
            if len(self.popups(window)) < count:
                break
        return True

    async def has_keyboard(self, window: Window) -> bool:
        with self._talking():
            return self._active() == self._id(window)

    async def layers(self, windows: Sequence[Window]) -> list[Layer]:
        owners: dict[int, Window] = {}
        for window in windows:
            with contextlib.suppress(DesktopError), self._talking():
                owners[self._outermost(self._id(window))] = window
        layers: list[Layer] = []
        for id, area, is_popup in self._stack():
            with self._talking():
                layers.append(Layer(area, owners.get(id) or (self._opener(id, layers) if is_popup else None)))
        return layers

    async def capture(self) -> Image:
        if os.environ.get("WAYLAND_DISPLAY"):
            raise unavailable()
        with self._talking():
            size = self._root.get_geometry()
            pixels = self._root.get_image(0, 0, size.width, size.height, X.ZPixmap, 0xFFFFFFFF).data
        if size.depth not in (24, 32):
            raise DesktopError("unsupported", f"The screen has {size.depth}-bit colour, and a screenshot needs 24.")
        return Image(size.width, size.height, pixels, "BGRA")

    async def click(self, x: int, y: int, button: str = "left", count: int = 1) -> None:
        with self._talking():
            for nudge in (1, 0):  # a list that has just opened ignores a pointer that has not moved in it
                self._display.xtest_fake_input(X.MotionNotify, x=x + nudge, y=y)
            for event in (X.ButtonPress, X.ButtonRelease) * count:
                self._display.xtest_fake_input(event, _BUTTONS[button])
            self._display.sync()

    async def press(self, chord: Sequence[str]) -> None:
        with self._talking():
            await self._keyboard.press(chord)

    async def write(self, character: str) -> None:
        await self.press([character])

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except error.XError:
            raise has_gone("The window") from None
        except (error.ConnectionClosedError, OSError):
            raise DesktopError("no_desktop", "The display has closed. Repeat the call to reconnect.") from None

    async def _require_no_grab(self, window: Window) -> None:
        """Another program's open menu, or a lock screen, gets every key whichever window is active."""
        async for _ in attempts(0.5):
            with self._talking():
                mode = X.GrabModeAsync
                refused = self._root.grab_pointer(True, 0, mode, mode, X.NONE, X.NONE, X.CurrentTime)
                self._display.ungrab_pointer(X.CurrentTime)
            if not refused or self.popups(window):
                return
        raise DesktopError(
            "behind_dialog", "Another program's menu, or a lock screen, has the input. Ask the person to close it."
        )

    def _stack(self) -> list[tuple[int, Rect, bool]]:
        """What is on the screen, from the back to the front, and whether the window manager ignores it."""
        with self._talking():
            everything = self._root.query_tree().children
        shown = []
        for each in everything:
            with contextlib.suppress(DesktopError), self._talking():
                looks = each.get_attributes()
                if looks.map_state == X.IsViewable and looks.win_class == X.InputOutput:
                    size = each.get_geometry()
                    shown.append((each.id, Rect(size.x, size.y, size.width, size.height), looks.override_redirect))
        return shown

    def _id(self, window: Window) -> int:
        if found := self._find(window):
            return found
        if os.environ.get("WAYLAND_DISPLAY"):
            raise unavailable()
        raise DesktopError(
            "window_changed", f"{window.name} is not on the screen, or has a twin there. See list_windows."
        )

    def _find(self, window: Window) -> int | None:
        if isinstance(window.handle, int):
            return window.handle
        clients = self._managed()
        if window.key in self._found:
            return self._found[window.key]
        own = [client.id for client in clients if client.pid == window.pid]
        titles = {id: self._title(id) for id in own or self._clients}
        found = [id for id, title in titles.items() if title == window.title]
        if own and window.title and not found:  # Qt adds the application's name to a title
            found = [id for id, title in titles.items() if title.startswith(window.title)]
        if len(found) > 1:
            found = [id for id in found if (id == self._active()) == window.active]
        if len(found) == 1:
            return self._found.setdefault(window.key, found[0])
        if window.dialog:  # GTK 3 names a message after its kind, as in "Question", and not by its title
            parents = {id: parent[0] for id in own if (parent := self._property(id, "WM_TRANSIENT_FOR"))}
            own = list(parents.keys() - {*parents.values(), *self._found.values()}) if window.modal else []
        return own[0] if len(own) == 1 else None

    def _managed(self) -> list[Client]:
        ids = self._property(self._root.id, "_NET_CLIENT_LIST") or ()
        self._clients = {id: self._clients.get(id) or self._meet(id) for id in ids}
        self._found = {key: id for key, id in self._found.items() if id in self._clients}
        return list(self._clients.values())

    def _meet(self, id: int) -> Client:
        names = bytes(self._property(id, "WM_CLASS") or b"").decode(errors="replace").strip("\0").split("\0")
        return Client(id, self._pid(id), names[-1] or "unknown")

    def _opener(self, popup: int, below: list[Layer]) -> Window | None:
        pid = self._pid(popup)
        return next((layer.window for layer in reversed(below) if layer.window and layer.window.pid == pid != 0), None)

    def _outermost(self, id: int) -> int:
        while (parent := self._resource(id).query_tree().parent.id) != self._root.id:
            id = parent
        return id

    def _active(self) -> int:
        return int((self._property(self._root.id, "_NET_ACTIVE_WINDOW") or [0])[0])

    def _pid(self, id: int) -> int:
        return int((self._property(id, "_NET_WM_PID") or [0])[0])

    def _title(self, id: int) -> str:
        title = self._property(id, "_NET_WM_NAME") or self._property(id, "WM_NAME") or b""
        return title.decode(errors="replace") if isinstance(title, bytes) else ""

    def _property(self, id: int, name: str) -> Any:
        try:
            found = self._resource(id).get_full_property(self._display.get_atom(name), X.AnyPropertyType, 1024)
        except error.BadWindow:
            return None
        return found and found.value

    def _resource(self, id: int) -> Any:
        return self._display.create_resource_object("window", id)
