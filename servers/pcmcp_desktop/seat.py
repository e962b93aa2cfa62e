"""One call's view of the desktop. Every window and tree passes through here, and leaves what is private behind."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pcmcp.catalog.labels import words_of
from pcmcp_desktop import matching, windows
from pcmcp_desktop.backend import Backend
from pcmcp_desktop.model import DesktopError, Node, Scope, Window, not_responding
from pcmcp_desktop.pace import Pace

_REMEMBERED_SECONDS = 30
_REMEMBERED_WINDOWS = 20
# A password that the person has chosen to show is still one, and xa11y cannot tell every masked field.
_SECRET_WORDS = frozenset({"password", "passphrase", "passcode", "passwd", "pin", "secret", "cvv", "cvc"})


@dataclass
class Memory:
    """What lasts from one call to the next."""

    pace: Pace
    used: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each caller, the keys of its windows, the latest last."""
    trees: dict[str, tuple[float, Node]] = field(default_factory=dict)
    rows: dict[str, range] = field(default_factory=dict)
    """For each window, the rows that were last asked for."""
    unmasked: set[str] = field(default_factory=set)


class Seat:
    def __init__(
        self,
        backend: Backend,
        memory: Memory,
        caller: str,
        excluded: Sequence[str],
        ancestors: Collection[int],
        labels: Sequence[str],
    ) -> None:
        self.backend = backend
        self.pace = memory.pace
        self.labels = labels
        """The config's further destructive labels."""
        self.everything: list[Window] = []
        """As last listed, with those that are off limits."""
        self.permitted: list[Window] = []
        self._memory = memory
        self._used = memory.used[caller]
        self._limits = windows.Limits(excluded, ancestors, memory.unmasked)

    async def look(self) -> list[Window]:
        self.everything = await self.backend.windows()
        self.permitted = self._limits.permitted(self.everything)
        open_now = {window.key for window in self.everything}
        for kept in (self._memory.trees, self._memory.rows):
            for key in kept.keys() - open_now:
                del kept[key]
        return self.permitted

    def choose(self, wanted: str | None) -> Window:
        return windows.choose(self.permitted, wanted, self._used)

    def note_use(self, window: Window) -> None:
        self._used[:] = [*(key for key in self._used[-_REMEMBERED_WINDOWS:] if key != window.key), window.key]

    def show_rows(self, window: Window, rows: range) -> None:
        """They stay in view, so that one of them can then be clicked."""
        self._memory.rows[window.key] = rows

    async def read(self, window: Window, root: Node | None = None, scope: Scope | None = None) -> Node:
        if window.trouble == "not responding":
            raise not_responding(window)
        if window.trouble:
            raise DesktopError(
                "unsupported",
                f"{window.name} has no accessibility tree. If it is still starting, use wait_for. Qt needs "
                "QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1, and Chromium or Electron --force-renderer-accessibility. "
                "Otherwise use computer_screenshot and computer_click.",
            )
        scope = scope or Scope(self._memory.rows.get(window.key, Scope.rows))
        tree = await self.backend.snapshot(window, scope, root)
        if windows.could_approve(tree):
            self._memory.unmasked.add(window.key)
            raise off_limits()
        for node in tree.walk():
            if node.role == "password" or (node.role == "textfield" and _is_named_as_secret(node)):
                node.role, node.value, node.children = "password", None, []
        if root is None:
            self._memory.trees[window.key] = time.monotonic(), tree
        return tree

    async def find(
        self, window: Window, label: str, *kinds: frozenset[str], ref: str | None = None, recall: bool = False
    ) -> tuple[Node, Node]:
        """The window's tree, and the control. With `recall`, the tree may be the one that was last read."""
        if recall and (recalled := await self._recall(window, label, kinds[0], ref)):
            return recalled
        tree = await self.read(window)
        return tree, matching.find(tree, label, *kinds, ref=ref)

    def require_operable(self, window: Window, node: Node | None = None) -> None:
        """Toolkits accept an action on a disabled control, and carry one out behind a modal dialog."""
        if dialog := windows.blocker(window, self.everything):
            if dialog not in self.permitted:
                raise DesktopError("behind_dialog", f"{window.name} is behind a dialog. Ask the person to close it.")
            message = f"{window.name} is behind the dialog {dialog.name}. Answer that first."
            raise DesktopError("behind_dialog", message, candidates=[dialog.name])
        if node and node.is_disabled:
            raise DesktopError("disabled", f"The {node} is disabled. See with dump_visible what it is waiting for.")

    async def _recall(
        self, window: Window, label: str, kind: frozenset[str], ref: str | None
    ) -> tuple[Node, Node] | None:
        """Only for a plain case: one exact, harmless match outside a dialog, which is still as it was."""
        read_at, tree = self._memory.trees.get(window.key, (0, None))
        if not tree or window.trouble or time.monotonic() - read_at > _REMEMBERED_SECONDS:
            return None
        if ref or not label or window.dialog or matching.is_grave(label, self.labels):
            return None
        found = matching.exact_matches([node for node in tree.walk() if node.role in kind], label)
        return (tree, found[0]) if len(found) == 1 and await self.backend.is_current(window, found[0]) else None


def _is_named_as_secret(node: Node) -> bool:
    holder = next((each for each in (node, *node.ancestors()) if each.label), node)
    return holder.role not in ("window", "tab", "document") and not _SECRET_WORDS.isdisjoint(words_of(holder.label))


def off_limits() -> DesktopError:
    return DesktopError(
        "off_limits", "That window is off limits: it is excluded, or it could approve calls. Ask the person to do it."
    )
