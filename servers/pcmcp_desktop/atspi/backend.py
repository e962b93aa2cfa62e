"""Operates controls through AT-SPI, and through the pointer where a toolkit leaves no other way."""

import asyncio
import contextlib
import re
from dataclasses import replace
from typing import Any

from dbus_fast import Variant

from pcmcp_desktop import roles
from pcmcp_desktop.atspi import apps, details, pointer, x11
from pcmcp_desktop.atspi.asker import Asker
from pcmcp_desktop.atspi.bus import SILENCE, Bus, Call
from pcmcp_desktop.atspi.protocol import Address, Is, addresses, count_of, states_of, text_of
from pcmcp_desktop.atspi.walk import Walk
from pcmcp_desktop.model import DesktopError, Node, Scope, Window, has_gone

_PRESSES = ("click", "press", "toggle", "jump", "check", "uncheck", "select", "showmenu", "activate")
# These toolkits show a button going down before they tell the application.
_ANIMATION_SECONDS = {("gtk4", "click"): 0.27, ("qt", "press"): 0.12}
# Qt does not answer until the dialog that an item opens has closed.
_REPLY_SECONDS = 0.25
_PLACE = Is.SHOWING | Is.VISIBLE | Is.SENSITIVE | Is.DEFUNCT


class AtSpi:
    def __init__(self, bus: Bus, screen: x11.X11 | None) -> None:
        self._bus = bus
        self._screen = screen
        self._apps = apps.Apps(bus)
        self._windows: list[Window] = []

    @classmethod
    async def connect(cls) -> "AtSpi":
        return cls(await apps.connect(), x11.X11.connect())

    async def aclose(self) -> None:
        self._apps.close()
        self._bus.close()
        if self._screen:
            self._screen.close()

    def screen(self) -> x11.X11:
        if not self._screen:
            raise x11.unavailable()
        return self._screen

    async def windows(self) -> list[Window]:
        known = [replace(each, modal=True) if self._is_modal(each) else each for each in await self._apps.windows()]
        found = known + (self._screen.others(known, self._apps.silent_pids) if self._screen else [])
        if self._screen and sum(each.active for each in found) > 1:  # Qt is slow to admit that it has lost the focus
            found = [replace(each, active=False) if self._screen.is_inactive(each) else each for each in found]
        self._windows = found
        return found

    async def snapshot(self, window: Window, scope: Scope, root: Node | None = None) -> Node:
        ask = Asker(self._bus, window)
        if ask.app.toolkit == "gtk4" and not root:  # Qt's is empty, and GTK 3's has every closed menu
            await ask.take_inventory()
        tree = await Walk(ask, scope).run(root)
        await details.fill_in(ask, tree)
        return tree

    async def is_current(self, window: Window, node: Node) -> bool:
        line = [node, *node.ancestors()]
        if node.handle.name is None or not node.handle.name.strip().startswith(node.label):
            return False  # its label came from elsewhere
        if any(each.role in roles.COLLECTIONS for each in line):
            return False
        ask = Asker(self._bus, window)
        # GTK 4 can take a whole panel from its parent, and leave the states of what is on it alone.
        parents = line[1:] if ask.app.toolkit == "gtk4" else []
        (name,), states, broods = await ask.each(
            [
                [node.handle.address.get("Accessible.Name")],
                [each.handle.address.call("Accessible.GetState") for each in line],
                [each.handle.address.call("Accessible.GetChildren") for each in parents],
            ]
        )
        moved = (states_of(now) ^ each.handle.states for each, now in zip(line, states, strict=True))
        if name != node.handle.name or any(flags & _PLACE for flags in moved):
            return False
        return all(each.handle.address in addresses(brood) for each, brood in zip(line, broods, strict=False))

    async def text(self, window: Window, node: Node, length: int) -> str | None:
        return (await details.read_texts(Asker(self._bus, window), [node], length))[0]

    async def press(self, window: Window, node: Node, *, double: bool = False) -> float:
        toolkit = window.handle.app.toolkit
        if node.role in ("cell", "listitem"):
            await self._pick(window, node, double)
            return 0
        if action := await self._act(window, node, _PRESSES):
            return 0 if node.role in roles.MENU_ITEMS | {"tab"} else _ANIMATION_SECONDS.get((toolkit, action), 0)
        if not (node.role == "tab" and await self._select_child(window, node.parent, node)):
            await self._click(window, node)
        return 0

    async def set_text(self, window: Window, node: Node, text: str, *, append: bool) -> bool:
        address: Address = node.handle.address
        if node.role == "spinbutton" and not append and re.fullmatch(r"-?\d+(\.\d+)?", text):
            # Its text would become its value only once the focus left it.
            value = ("org.a11y.atspi.Value", "CurrentValue", Variant("d", float(text)))
            if await self._send(window, Call(*address, "org.freedesktop.DBus.Properties", "Set", "ssv", value)):
                return True
        if not append:
            return bool(await self._send(window, address.call("EditableText.SetTextContents", "s", text)))
        end = count_of(await Asker(self._bus, window).one(address.get("Text.CharacterCount")))
        length = len(text.encode("utf-16-le")) // 2 if window.handle.app.toolkit == "qt" else len(text.encode())
        return bool(await self._send(window, address.call("EditableText.InsertText", "isi", end, text, length)))

    async def focus(self, window: Window, node: Node) -> None:
        if not await self._send(window, node.handle.address.call("Component.GrabFocus")):
            await self._click(window, node)

    async def open(self, window: Window, node: Node) -> None:
        if self._screen and node.role != "menu":  # its items will need the pointer, and raising a window closes it
            await self._screen.activate(window)
        face = next((each for each in node.walk() if each is not node and each.handle.number in (43, 62)), node)
        is_gtk4 = window.handle.app.toolkit == "gtk4"
        if is_gtk4 or not await self._act(window, node, ("showmenu",)):
            await asyncio.sleep(await self.press(window, face if is_gtk4 and node.role == "dropdown" else node))

    async def close(self, window: Window, node: Node) -> None:
        if window.handle.app.toolkit == "qt":
            await self._act(window, node, ("showmenu",))
        elif not (self._screen and await self._screen.dismiss_popup(window)) and node.role == "menu" and node.parent:
            # Second best, since GTK 3 then hides the menu and keeps hold of the keyboard.
            await self._send(window, node.parent.handle.address.call("Selection.ClearSelection"))

    async def choose(self, window: Window, dropdown: Node, option: Node) -> bool:
        # Qt accepts every way of asking and acts on none.
        is_direct = option.parent and option.parent.parent and option.parent.parent.key == dropdown.key
        return (
            window.handle.app.toolkit == "gtk"
            and bool(is_direct)
            and await self._select_child(window, dropdown, option)
        )

    def _is_modal(self, window: Window) -> bool:
        """Qt tells only the window manager. Where that cannot be asked, the safe answer is yes."""
        if window.modal or not (window.dialog and window.title and window.handle.app.toolkit == "qt"):
            return window.modal
        try:
            return self.screen().is_modal(window)
        except DesktopError:
            return True

    async def _pick(self, window: Window, item: Node, double: bool) -> None:
        holder = next((each for each in item.ancestors() if each.role in roles.COLLECTIONS), None)
        is_option = any(each.role == "dropdown" for each in item.ancestors())
        if holder and not is_option:
            address: Address = holder.handle.address
            if window.handle.app.toolkit == "gtk":
                await self._send(window, address.call("Selection.ClearSelection"))
            by_row = address.call("Table.AddRowSelection", "i", item.position)
            is_selected = window.handle.app.toolkit != "qt" and (  # to Qt that is another thing than a click
                await self._send(window, by_row) or await self._select_child(window, holder, item)
            )
            if is_selected and (not double or await self._act(window, item, ("activate",))):
                return
        await self._click(window, item, 1 + double)

    async def _select_child(self, window: Window, parent: Node | None, child: Node) -> bool:
        call = parent and parent.handle.address.call("Selection.SelectChild", "i", child.position)
        return bool(call and await self._send(window, call))

    async def _click(self, window: Window, node: Node, count: int = 1) -> None:
        await pointer.click_on(Asker(self._bus, window), self.screen(), self._windows, node, count)

    async def _act(self, window: Window, node: Node, wanted: tuple[str, ...]) -> str | None:
        """Does the first of these that it has, and names it. GTK 4 also lists others, such as `selection.delete`."""
        ask, address = Asker(self._bus, window), node.handle.address
        count, state = await ask.all(address.get("Action.NActions"), address.call("Accessible.GetState"))
        if Is.DEFUNCT in states_of(state):  # asked apart, since Qt reports a missing method as a missing object
            raise has_gone(f"The {node}")
        replies = await ask.all(*(address.call("Action.GetName", "i", at) for at in range(min(count_of(count), 6))))
        names = [text_of(reply).lower() for reply in replies]
        action = next((name for name in wanted if name in names), None)
        return (
            action
            if action and await self._send(window, address.call("Action.DoAction", "i", names.index(action)))
            else None
        )

    async def _send(self, window: Window, call: Call) -> Any:
        """A call that changes something. Silence counts as consent, since a second try could act twice.

        If it opens a dialog, GTK 3 answers nothing more on that connection until the dialog closes. So it gets its own.
        """
        bus = self._bus
        if peer := window.handle.app.peer:
            with contextlib.suppress(OSError):  # a sandbox's socket is out of reach
                bus = await Bus.connect(peer, apps.PATIENCE, peer=True)
        try:
            is_action = call.member == "DoAction"
            (reply,) = await bus.ask([call], _REPLY_SECONDS if is_action else apps.PATIENCE)
        finally:
            if bus is not self._bus:
                bus.close()
        # An application that quits at once never replies.
        return True if reply is SILENCE or (is_action and reply is None) else reply
