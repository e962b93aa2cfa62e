"""What a platform must provide. Matching, permission, redaction and reading back are all above it."""

import os
import sys
from collections.abc import Sequence
from typing import Protocol

from pcmcp.extras import install_command
from pcmcp_desktop.model import DesktopError, Image, Layer, Node, Scope, Window

CHOICE = "PCMCP_DESKTOP_BACKEND"


class Screen(Protocol):
    """Pixels and input events, in screen coordinates. Keys have the names in `keys`."""

    async def activate(self, window: Window) -> None:
        """Returns once the window is in front and has the keyboard."""

    async def has_keyboard(self, window: Window) -> bool: ...

    async def layers(self, windows: Sequence[Window]) -> list[Layer]:
        """From the back to the front."""

    async def capture(self) -> Image: ...
    async def click(self, x: int, y: int, button: str = "left", count: int = 1) -> None: ...
    async def press(self, chord: Sequence[str]) -> None: ...
    async def write(self, character: str) -> None: ...


class Backend(Protocol):
    """Each method ends in bounded time, and raises only DesktopError."""

    def screen(self) -> Screen:
        """Raises where there is none to be had."""

    async def windows(self) -> list[Window]:
        """An application's later windows come after its earlier ones."""

    async def snapshot(self, window: Window, scope: Scope, root: Node | None = None) -> Node:
        """What is shown in the window, or under `root`. It never reads a password."""

    async def is_current(self, window: Window, node: Node) -> bool:
        """Whether the node is still shown in the same place, with the same label, and as enabled as it was."""

    async def text(self, window: Window, node: Node, length: int) -> str | None:
        """None if it turns out to be masked."""

    async def press(self, window: Window, node: Node, *, double: bool = False) -> float:
        """Returns the seconds for which the toolkit will put off acting on it."""

    async def set_text(self, window: Window, node: Node, text: str, *, append: bool) -> bool:
        """False if it takes only keystrokes."""

    async def focus(self, window: Window, node: Node) -> None: ...
    async def open(self, window: Window, node: Node) -> None: ...
    async def close(self, window: Window, node: Node) -> None: ...

    async def choose(self, window: Window, dropdown: Node, option: Node) -> bool:
        """Without opening the dropdown. False if it cannot be done so."""

    async def aclose(self) -> None: ...


async def open_backend() -> Backend:
    if sys.platform == "linux" and os.environ.get(CHOICE) != "xa11y":
        from pcmcp_desktop.atspi.backend import AtSpi

        return await AtSpi.connect()
    try:
        from pcmcp_desktop.portable.backend import Portable
    except ImportError as error:
        fix = install_command("xa11y")
        raise DesktopError("no_desktop", f"Desktop control needs xa11y here ({error}). Run: {fix}") from None
    return Portable()
