"""The tools for what has no labels. They keep to permitted windows, but the gate cannot see what they press."""

import base64
import contextlib

from pcmcp.text import counted
from pcmcp.wire.jsonrpc import Json
from pcmcp_desktop import keys
from pcmcp_desktop.aftermath import Aftermath
from pcmcp_desktop.model import DesktopError, Node, Rect, Window
from pcmcp_desktop.seat import Seat, off_limits


async def computer_screenshot(seat: Seat, window: Window | None = None) -> Json:
    from pcmcp_desktop.picture import png

    screen = seat.backend.screen()
    if not window:
        await seat.look()
    for each in [window] if window else seat.permitted:
        with contextlib.suppress(DesktopError):
            await seat.read(each)  # to learn whether it holds a terminal
    await seat.look()
    layers, image = await screen.layers(seat.everything), await screen.capture()
    shown = [each for each in seat.permitted if not window or each.key == window.key]
    area = Rect(0, 0, image.width, image.height)
    if window:
        if not (own := next((area.overlap(layer.area) for layer in layers if layer.window in shown), None)):
            raise DesktopError("not_found", f"{window.name} is not on the screen. Use focus_window first.")
        area = own
    data = png(image, [(layer.area, layer.window in shown) for layer in layers], area)
    caption = (
        f"{window.name if window else 'The screen'}: {area.width}x{area.height}, with its top left corner at "
        f"x={area.x}, y={area.y}. Whatever is not {'this' if window else 'a permitted'} window is grey."
    )
    picture = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}
    return {"content": [{"type": "text", "text": caption}, picture]}


async def computer_click(seat: Seat, window: Window, x: int, y: int, button: str = "left", count: int = 1) -> str:
    screen, x, y = seat.backend.screen(), int(x), int(y)
    aftermath = Aftermath(seat, window, await _tree(seat, window))
    if (await _owner(seat, x, y) or window).key != window.key:
        await screen.activate(window)
    if (await window_at(seat, x, y)).key != window.key:
        raise DesktopError("not_found", f"{x}, {y} is not in {window.name}. Take a computer_screenshot.")
    await screen.click(x, y, button, int(count))
    return await aftermath.account(f"Clicked at {x}, {y}")


async def computer_type(seat: Seat, window: Window, text: str) -> str:
    text = text.replace("\r\n", "\n")
    keys.require_typable(text, allowed="\n\t")
    screen, aftermath = seat.backend.screen(), Aftermath(seat, window, await _tree(seat, window))
    await screen.activate(window)

    async def is_still_permitted() -> bool:  # a browser's window becomes the console by going to its address
        return any(each.key == window.key for each in await seat.look())

    await keys.type_text(screen, window, text, is_still_permitted)
    return await aftermath.account(f"Typed {counted(len(text), 'character')}")


async def computer_key(seat: Seat, window: Window, key: str) -> str:
    chord = keys.chord(key)
    screen, aftermath = seat.backend.screen(), Aftermath(seat, window, await _tree(seat, window))
    await screen.activate(window)
    await screen.press(chord)
    return await aftermath.account(f"Pressed {'+'.join(chord)}")


async def window_at(seat: Seat, x: int, y: int) -> Window:
    if not (window := await _owner(seat, x, y)):
        raise DesktopError("not_found", f"There is no window at {x}, {y}. Take a computer_screenshot.")
    if window not in seat.permitted:
        raise off_limits()
    return window


async def _owner(seat: Seat, x: int, y: int) -> Window | None:
    layers = await seat.backend.screen().layers(seat.everything)
    return next((layer.window for layer in reversed(layers) if layer.area.holds(x, y)), None)


async def _tree(seat: Seat, window: Window) -> Node | None:
    """Reading it also finds out a window that holds a terminal."""
    seat.require_operable(window)
    return None if window.trouble == "no accessibility tree" else await seat.read(window)
