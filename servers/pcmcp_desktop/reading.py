"""The tools that only look."""

import re

from pcmcp.text import counted, harmless
from pcmcp_desktop import matching, roles, windows
from pcmcp_desktop.model import DesktopError, Node, Scope, Window, quoted
from pcmcp_desktop.outline import outline
from pcmcp_desktop.pace import attempts
from pcmcp_desktop.seat import Seat

LONGEST_TEXT = 1_000_000
_PAGE = re.compile(r".{1,20000}(?:\s|\Z)|.{20000}", re.DOTALL)  # between words, so as not to halve a secret
_HOLDERS = roles.COLLECTIONS | roles.LAYOUT | {"menu", "dropdown"}


async def list_windows(seat: Seat, window: str | None = None) -> str:
    permitted = await seat.look()
    lines = []
    for each in windows.matching(permitted, window) if window else permitted:
        marks = {"active": each.active, "modal": each.modal, "behind a dialog": windows.blocker(each, seat.everything)}
        notes = ", ".join(filter(None, (*(mark for mark, holds in marks.items() if holds), each.trouble)))
        lines.append(f"{each.name} {notes}".rstrip())
    barred = len(seat.everything) - len(permitted)
    return "\n".join((lines or ["No windows."]) + [f"[Off limits: {counted(barred, 'window')}.]"] * bool(barred))


async def dump_visible(
    seat: Seat,
    window: Window,
    within: str = "",
    role: str | None = None,
    first_row: int | None = None,
    rows: int | None = None,
    max_nodes: int = 400,
) -> str:
    only = roles.named(role, frozenset()) or None
    if first_row or rows:
        first = int(first_row or 1) - 1
        seat.show_rows(window, range(first, first + int(rows or len(Scope.rows))))
    tree = await seat.read(window)
    if within:
        part = matching.find(tree, within, _HOLDERS, roles.ALL)
        is_closed = part.role in ("menu", "dropdown")
        tree = await seat.read(window, part, Scope(range(200), closed=True) if is_closed else None)
    lines = outline(tree, int(max_nodes), only)
    if not lines and not only:
        lines = [
            "[It shows no controls. It may still be starting, or draw its own: see computer_screenshot. "
            "Chromium and Electron need --force-renderer-accessibility.]"
        ]
    if (dialog := windows.blocker(window, seat.everything)) in seat.permitted and dialog:
        lines.append(f"[It is behind the dialog {dialog.name}.]")
    return "\n".join([f"window {window.name}", *lines])


async def read_text(seat: Seat, window: Window, field: str = "", ref: str | None = None, page: int = 1) -> str:
    tree = await seat.read(window)
    if field or ref:
        tree = matching.find(tree, field, roles.FIELDS | {"dropdown"}, roles.ALL, ref=ref)
        if tree.role == "password":
            raise DesktopError("off_limits", f"The {tree} is never read out. Ask the person, if you need to know it.")
    parts = [
        await _text_of(seat, window, node)
        for node in tree.walk()
        if node is tree or node.role in ("textfield", "spinbutton", "label", "heading", "cell", "listitem")
    ]
    text = "\n".join(filter(None, parts))
    pages = _PAGE.findall(text[:LONGEST_TEXT]) or [""]
    if page > len(pages):
        raise DesktopError("invalid_arguments", f"The text has only {counted(len(pages), 'page')}.")
    notes = [f"[Page {page} of {len(pages)}. Ask for another with `page`.]"] * (len(pages) > 1)
    if len(text) > LONGEST_TEXT or not tree.is_complete:
        notes.append("[Cut: there is more than can be read at once.]")
    return "\n".join([pages[int(page) - 1], *notes])


async def wait_for(
    seat: Seat,
    label: str = "",
    role: str | None = None,
    text: str = "",
    window: str | None = None,
    gone: bool = False,
    timeout: float = 10,
) -> str:
    if not (label or role or text or window):
        raise DesktopError("invalid_arguments", "Say what to wait for: a `label`, `role`, `text` or `window`.")
    kind = roles.named(role, roles.ALL)
    wanted = " ".join(filter(None, (role, label and quoted(label), text and quoted(text), window and f"in {window}")))
    async for _ in attempts(timeout, longest_pause=0.25):
        search = _Search(seat, kind, label, text, any_window=not (label or role or text))
        permitted = await seat.look()
        found = await search.through(windows.matching(permitted, window) if window else permitted)
        if found and not gone:
            return f"Found {found}."
        if gone and not found and search.is_certain:
            return f"Gone: {harmless(wanted)}."
    nearest = matching.near_matches(search.seen, label)
    raise DesktopError(
        "timeout",
        f"After {timeout:g} s, {wanted} has not {'gone' if gone else 'appeared'}. Look with list_windows and "
        "dump_visible, or wait again.",
        candidates=matching.candidates(nearest),
        tree_complete=search.is_complete,
    )


class _Search:
    """One pass over some windows."""

    def __init__(self, seat: Seat, kind: frozenset[str], label: str, text: str, *, any_window: bool) -> None:
        self._seat, self._kind, self._label, self._text, self._any_window = seat, kind, label, text, any_window
        self.seen: list[Node] = []
        self.is_complete = True
        self.is_certain = True
        """Whether every window answered. Silence is not absence."""

    async def through(self, candidates: list[Window]) -> str | None:
        for window in sorted(candidates, key=lambda window: not window.active):
            found = None
            try:
                found = await self._in(window)
            except DesktopError as error:
                self.is_complete = False
                self.is_certain &= error.code != "not_responding"
            if found:
                self._seat.note_use(window)
                return found
        return None

    async def _in(self, window: Window) -> str | None:
        is_titled = self._label and "window" in self._kind and windows.matching([window], self._label)
        if self._kind == {"window"} and not self._text:
            return f"window {window.name}" if (is_titled or not self._label) and not window.trouble else None
        tree = await self._seat.read(window)
        if self._any_window:
            return f"window {window.name}"
        self.is_complete &= tree.is_complete
        nodes = [node for node in tree.walk() if node.role in self._kind]
        self.seen += nodes
        for node in matching.exact_matches(nodes, self._label) if self._label else nodes:
            if (
                not self._text
                or self._text.casefold() in (await _text_of(self._seat, window, node) or node.label).casefold()
            ):
                return f"window {window.name}" if node is tree else f"{node} in {window.name}"
        return None


async def _text_of(seat: Seat, window: Window, node: Node) -> str:
    if node.role == "textfield" and node.value:
        return await seat.backend.text(window, node, LONGEST_TEXT + 1) or ""
    if node.role in roles.FIELDS | {"dropdown", "slider", "progress"}:
        return node.value or ""
    return "" if node.role == "window" else node.label
