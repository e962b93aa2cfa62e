"""A tree as compact text, and the difference between two. No I/O."""

from collections import Counter
from collections.abc import Iterator

from pcmcp_desktop import roles
from pcmcp_desktop.matching import folded
from pcmcp_desktop.model import Node, State, quoted

VALUE_LENGTH = 200

_SHOWN_STATES: tuple[State, ...] = ("disabled", "readonly", "checked", "mixed", "selected", "expanded", "offscreen")
_WORTH_A_LINE = roles.CONTROLS | roles.COLLECTIONS | {"canvas", "progress", "row"}


def outline(root: Node, most_lines: int, only: frozenset[str] | None = None) -> list[str]:
    """A line for each thing in `root` that says something, indented under what holds it."""
    twins = Counter((node.role, folded(node.label)) for node in root.walk())
    lines = []
    for depth, node in _listed(root):
        if only is None or node.role in only:
            is_twin = twins[node.role, folded(node.label)] > 1 and node.role != "label"
            lines.append(" " * (0 if only else depth) + _line(node, with_ref=is_twin or not node.label))
    notes = []
    if len(lines) > most_lines:
        notes.append(f"[Cut: {len(lines) - most_lines:,} more lines. Ask for a part with `within`, or for one `role`.]")
    if any(node.cut and not node.row_count for node in root.walk()):
        notes.append("[Cut: the window is too large to read at once. Ask for a part marked cut with `within`.]")
    if any(node.cut and node.row_count for node in root.walk()):
        notes.append("[Cut: not every row is shown. Ask for others with `first_row`.]")
    return lines[:most_lines] + notes


def changes(before: Node, after: Node, most_lines: int, *, but: Node | None = None) -> list[str]:
    """`+` what has come, `-` what has gone, and `~` what is now different."""
    old, new = (
        {node.key: _line(node) for _, node in _listed(root) if not (but and node.key == but.key)}
        for root in (before, after)
    )
    # A toolkit may make a control anew, as it was.
    were, are = set(old.values()), set(new.values())
    lines = [f"~ {line}" for key, line in new.items() if old.get(key, line) != line]
    lines += [f"+ {line}" for key, line in new.items() if key not in old and line not in were]
    lines += [f"- {line}" for key, line in old.items() if key not in new and line not in are]
    return lines[:most_lines] + [f"[and {len(lines) - most_lines:,} more changes]"] * (len(lines) > most_lines)


def _listed(root: Node) -> Iterator[tuple[int, Node]]:
    # A field's caption is already its label.
    captions = {node.label for node in root.walk() if node.role not in ("label", "window")}
    pending = [(0, node) for node in (reversed(root.children) if root.role == "window" else [root])]
    while pending:
        depth, node = pending.pop()
        is_caption = node.role == "label" and node.label in captions
        is_listed = node.cut or node.role in _WORTH_A_LINE or (bool(node.label) and not is_caption)
        if is_listed:
            yield depth, node
        if not _is_plain_row(node):
            pending += ((depth + is_listed, child) for child in reversed(node.children))


def _is_plain_row(node: Node) -> bool:
    return node.role == "row" and all(cell.role in ("cell", "header") and not cell.children for cell in node.children)


def _line(node: Node, *, with_ref: bool = False) -> str:
    if node.role == "row":
        return _row(node)
    words = [node.role]
    if node.label:
        words.append(quoted(node.label))
    if node.hint:
        words.append(f"({quoted(node.hint)[1:-1]})")
    if with_ref or node.cut or (not node.label and node.role in roles.CONTROLS):
        words.append(node.ref)
    if node.value:
        words.append(f"= {quoted(node.value, VALUE_LENGTH)}")
    words += (state for state in _SHOWN_STATES if state in node.states)
    if node.cut and node.row_count:
        shown = [child.position + 1 for child in node.children if child.position >= 0]
        words.append(f"{f'rows {shown[0]}-{shown[-1]}' if shown else 'no rows'} of {node.row_count}")
    elif node.cut:
        words.append("cut")
    return " ".join(words)


def _row(row: Node) -> str:
    title = f"row {row.position + 1}" if row.position >= 0 else "columns"
    if not _is_plain_row(row):
        return title
    cells = " | ".join(
        quoted(cell.label).replace("|", "\\|")[1:-1] + "[x]" * ("checked" in cell.states) for cell in row.children
    )
    return f"{title}{' selected' * any('selected' in cell.states for cell in row.children)}: {cells}"
