"""Clicks a control with the pointer, when it has no action of its own, and only where it truly is."""

import asyncio

from pcmcp_desktop import roles
from pcmcp_desktop.atspi.asker import Asker
from pcmcp_desktop.atspi.x11 import X11
from pcmcp_desktop.matching import is_grave
from pcmcp_desktop.model import DesktopError, Node, Rect, Window

_MOST_SCROLLS = 150
_SETTLE_SECONDS = 0.02


async def click_on(ask: Asker, screen: X11, windows: list[Window], node: Node, count: int = 1) -> None:
    window = ask.window
    await screen.activate(window)
    views = [each for each in node.ancestors() if each.role in roles.COLLECTIONS | {"scrollarea"}]
    popover = await _popover_of(ask, node)
    views = [view for view in views if not popover or popover in view.ancestors()]
    last, still = None, 0
    for _ in range(_MOST_SCROLLS):
        area, *view_areas = await _areas(ask, screen, [node, *views], popover)
        if still > 25:
            break
        x, y = area.centre
        if view_areas and area.width > view_areas[0].width and area.holds(view_areas[0].centre[0], y):
            x = view_areas[0].centre[0]
        # A view's own headers and scroll bars are inside it, so its edges will do only if it scrolls no further.
        clear = [view if still > 3 else _inner(view) for view in reversed(view_areas) if min(view[2:]) > 0]
        hiding = next((view for view in clear if not view.holds(x, y)), None)
        spot = hiding.centre if hiding else (x, y)
        top = next((each.window for each in reversed(await screen.layers(windows)) if each.area.holds(*spot)), None)
        is_reachable = (
            min(area[2:]) > 0 and top and (top.key == window.key or (top.pid == window.pid and not top.title))
        )
        if is_reachable and hiding:
            await _scroll(screen, hiding, x, y)
        elif is_reachable and area == last:  # it has stopped moving
            if not popover and await _may_be_behind(ask, screen, node, x, y):
                break
            return await screen.click(x, y, count=count)
        last, still = area, still + 1 if area == last else 0
        await asyncio.sleep(_SETTLE_SECONDS)
    raise DesktopError(
        "unsupported", f"The {node} takes only a real click, and is covered or out of view. Nothing was clicked."
    )


async def _scroll(screen: X11, view: Rect, x: int, y: int) -> None:
    """Towards a point outside the view."""
    for offset, size, back, on in ((y - view.y, view.height, "up", "down"), (x - view.x, view.width, "left", "right")):
        if not 0 <= offset < size:
            notches = min(max(abs(offset) // (2 * size), 1), 20)
            await screen.click(*view.centre, f"wheel {back if offset < 0 else on}", notches)


def _inner(view: Rect) -> Rect:
    side, top = min(view.width // 4, 60), min(view.height // 4, 60)
    return Rect(view.x + side, view.y + top, view.width - 2 * side, view.height - 2 * top)


async def _may_be_behind(ask: Asker, screen: X11, node: Node, x: int, y: int) -> bool:
    """Whether something destructive claims the same spot. GTK 4 does not say which of two pages is in front."""
    line = [node, *node.ancestors()]
    rivals = [
        each
        for each in (line[-1].walk() if ask.app.toolkit == "gtk4" else ())
        if each.role in roles.CLICKABLE and each not in line and is_grave(f"{each.label} {each.hint}", ())
    ]
    return bool(rivals) and any(area.holds(x, y) for area in await _areas(ask, screen, rivals, None))


async def _popover_of(ask: Asker, node: Node) -> Node | None:
    line = list(node.ancestors()) if ask.app.toolkit == "gtk4" else []
    names = await ask.all(*(each.handle.address.get("Accessible.Name") for each in line))
    return next((each for each, name in zip(line, names, strict=True) if name == "GtkPopoverContent"), None)


async def _areas(ask: Asker, screen: X11, nodes: list[Node], popover: Node | None) -> list[Rect]:
    """In the screen's pixels."""
    sources = [ask.window.handle.address, (popover or nodes[0]).handle.address]
    sources += (node.handle.address for node in nodes)
    replies = await ask.all(*(address.extents(ask.app) for address in sources))
    frame, floating, *areas = (Rect(*reply) if reply else Rect(0, 0, 0, 0) for reply in replies)
    true = screen.area(ask.window)
    scale = max(round(4 * true.width / max(frame.width, 1)) / 4, 1)  # on a dense screen they are in larger units
    left, top = (true.x, true.y) if ask.app.toolkit == "gtk4" else (0, 0)
    if popover:  # GTK 4 misplaces it by about a row, so the X server must say where it is
        if not (popups := screen.popups(ask.window)):
            return [Rect(0, 0, 0, 0)] * len(nodes)
        left, top = (at - int(claimed * scale) for at, claimed in zip(popups[-1].centre, floating.centre, strict=True))
    return [
        Rect(left + int(x * scale), top + int(y * scale), int(width * scale), int(height * scale))
        for x, y, width, height in areas
    ]
