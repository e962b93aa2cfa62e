"""Which windows may be used, and which of them a call means. No I/O."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pcmcp_desktop.matching import MOST_CANDIDATES, folded
from pcmcp_desktop.model import REF_LENGTH, Code, DesktopError, Node, Window, quoted

CONSOLE = "pcmcp console"
# `pcmcp approve` can be typed in any terminal, and a host shows the prompts that approve a call.
_APPROVERS = re.compile(
    r"(?:.*[ .-])?(?:"
    r".*terminal.*|[a-z0-9]{0,3}term\d?|wezterm.*|u?rxvt.*|st|st-256color|konsole|yakuake|kgx|console|ptyxis|tilix|tilda"
    r"|guake|terminator|terminology|alacritty|kitty|foot(?:client)?|ghostty|warp|hyper|tabby|sakura|blackbox|mintty"
    r"|cmd|conhost|openconsole|powershell|pwsh|command prompt"
    r"|claude|cursor|code|code[ -]+(?:insiders|oss)|(?:vs)?codium|windsurf|zed"
    r")(?:\.exe)?"
)
_REFERENCE = re.compile(rf"(?:^|\[.* )(#[0-9a-z]{{{REF_LENGTH}}})\]?$")


@dataclass(frozen=True)
class Limits:
    excluded: Sequence[str]
    """Globs, for a title or an application's name."""
    ancestors: Collection[int]
    """The processes that started this one."""
    unmasked: Collection[str] = ()
    """The keys of windows in which a terminal or the console has been seen."""

    def permitted(self, windows: Sequence[Window]) -> list[Window]:
        barred = [window for window in windows if self._bars(window)]
        pids = {window.pid for window in barred}  # a dialog does not say whose it is
        return [window for window in windows if window not in barred and not (window.dialog and window.pid in pids)]

    def _bars(self, window: Window) -> bool:
        title, app = window.title.casefold(), window.app.casefold()
        return (
            window.pid in self.ancestors
            or window.key in self.unmasked
            or CONSOLE in folded(title)
            or bool(_APPROVERS.fullmatch(app))
            or any(fnmatchcase(text, glob.casefold()) for glob in self.excluded for text in (title, app))
        )


def could_approve(root: Node) -> bool:
    """Whether a window holds a terminal or the console, whatever it is called."""
    return any(
        node.role == "terminal" or (node.role == "document" and folded(node.label).endswith(CONSOLE))
        for node in root.walk()
    )


def blocker(window: Window, windows: Sequence[Window]) -> Window | None:
    """The modal dialog that keeps input from this window."""
    modals = [other for other in windows if other.modal and other.pid == window.pid]
    front = next((other for other in modals if other.active), modals[-1] if modals else None)
    if not front or front.key == window.key:
        return None
    is_its_popup = window.dialog and not window.modal and not window.title
    return None if is_its_popup else front


def matching(windows: Sequence[Window], wanted: str) -> list[Window]:
    """By reference, else whole title, else application, else part of the title or a glob."""
    if (reference := _REFERENCE.search(wanted)) and not any(window.title == wanted for window in windows):
        return [window for window in windows if window.ref == reference[1]]
    text = wanted.strip().casefold()
    return (
        [window for window in windows if window.title.strip().casefold() == text]
        or [window for window in windows if window.app.casefold() == text]
        or [window for window in windows if text in window.title.casefold()]
        or [window for window in windows if fnmatchcase(window.title.casefold(), text)]
    )


def choose(windows: Sequence[Window], wanted: str | None, used: Sequence[str]) -> Window:
    """Among permitted `windows`. `used` has the keys of the caller's earlier ones, the latest last."""
    if wanted:
        found = matching(windows, wanted)
        if len(found) > 1:  # of one application's, only the one in front can be meant
            found = list(dict.fromkeys(blocker(window, windows) or window for window in found))
        if len(found) == 1:
            return found[0]
        if found:
            raise refusal("ambiguous", f"{len(found)} windows match {quoted(wanted)}.", found)
        raise refusal("not_found", f"No window matches {quoted(wanted)}, or it is off limits.", windows)
    by_key = {window.key: window for window in windows}
    earlier = (by_key[key] for key in reversed(used) if key in by_key)
    if default := next((window for window in windows if window.active), None) or next(earlier, None):
        return blocker(default, windows) or default
    raise refusal("not_found", "No permitted window is active, and none has been used yet.", windows)


def refusal(code: Code, reason: str, windows: Sequence[Window]) -> DesktopError:
    advice = "Give one of the candidates as `window`." if windows else "Open the application, then use wait_for."
    names = [window.name for window in windows[: 2 * MOST_CANDIDATES]]
    return DesktopError(code, f"{reason} {advice}", candidates=names)
