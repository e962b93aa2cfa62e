"""Finds an element of the catalog among the controls that a running app shows. No I/O."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from pcmcp.catalog.labels import commitment, destructive_label
from pcmcp_apps.model import HOLE, AppError, Element, Kind, squeezed

_KEY_MARKS = ("testid", "id", "name", "placeholder", "href")
_SHOWN_ROWS = 5


class NotShown(AppError):
    """It may yet appear."""


class Control(Struct, frozen=True):
    kind: Kind
    names: tuple[str, ...]
    """Each text that a person might know it by."""
    marks: dict[str, str] = {}
    row: str = ""
    """The text around it."""
    value: str | bool | None = None
    choices: tuple[str, ...] = ()
    is_enabled: bool = True
    is_password: bool = False
    handle: Any = None
    """What its surface needs to act on it."""

    @property
    def title(self) -> str:
        return next(iter(self.names), "") or next(iter(self.marks.values()), "")


class Screen(Struct, frozen=True):
    place: str
    text: str
    controls: tuple[Control, ...] = ()
    on_enter: tuple[str, ...] = ()
    """The names of what the Enter key would press."""
    is_elsewhere: bool = False
    """Whether it belongs to another app or site."""


def locate(element: Element, args: Mapping[str, Any], controls: Sequence[Control], *, trusts_ids: bool) -> Control:
    """`trusts_ids` lets a button be known by its id when it shows another label, as it does in another language."""
    label = element.label_with(args)
    found = _matches(element, label, controls, trusts_ids=trusts_ids)
    if near := args.get("near"):
        found = [control for control in found if has_words(control.row, near)]
    what = f'{element.kind} "{label or element.title}"' + (f' near "{near}"' if near else "")
    number = int(args.get("nth", 0))
    if len(found) < max(number, 1):
        where = f" It is on {', '.join(element.screens[:_SHOWN_ROWS])}." if element.screens else ""
        raise NotShown(f"The {what} is not on the screen{f' {number} times' if found else ''}.{where}")
    if len(found) > 1 and not number:
        rows = "; ".join(f'{at}: "{control.row[:60]}"' for at, control in enumerate(found[:_SHOWN_ROWS], 1))
        raise AppError(f"The {what} is on the screen {len(found)} times ({rows}). Choose one with `near` or `nth`.")
    control = found[max(number, 1) - 1]
    if not control.is_enabled:
        raise NotShown(f"The {what} is disabled.")
    return control


def check_is_no_worse(shown: Sequence[str], judged: str, destructive_labels: Sequence[str]) -> None:
    """The gate judged a label from the source. What is about to be pressed must not say that it does more."""
    tests: tuple[Callable[[str], object], ...] = (lambda text: destructive_label(text, destructive_labels), commitment)
    for test in tests:
        if (worse := next(filter(test, shown), None)) and not test(judged):
            raise AppError(
                f'That would press "{worse[:80]}", which this call was not checked for, so nothing was pressed. '
                "Click it by that label, or give that text as `label`."
            )


def has_words(text: str, words: str) -> bool:
    wanted = r"\s+".join(map(re.escape, words.split()))
    return bool(re.search(rf"(?<![a-z0-9]){wanted}(?![a-z0-9])", text, re.IGNORECASE))


def _matches(element: Element, label: str, controls: Sequence[Control], *, trusts_ids: bool) -> list[Control]:
    is_pressed = element.kind in ("button", "link")
    kinds = (
        ("button", "link", "checkbox") if is_pressed else (element.kind, "button" if element.kind != "field" else "")
    )
    fitting = [control for control in controls if control.kind in kinds]
    marked = [control for control in fitting if _has_marks(control, element.marks)]
    named = [control for control in fitting if label and squeezed(label) in map(squeezed, control.names)]
    own_kind = [control for control in named if control.kind == element.kind]
    if label != element.label or (is_pressed and label and not (trusts_ids or HOLE.search(label))):
        # "Enable" and "Disable" are one button with one id, and the rows of a list share theirs.
        marked = [control for control in marked if any(has_words(name, label) for name in control.names)]
    return [control for control in named if control in marked] or own_kind or named or marked


def _has_marks(control: Control, marks: Mapping[str, str]) -> bool:
    key = next((key for key in _KEY_MARKS if key in marks), None)
    return key is not None and all(control.marks.get(each) == marks[each] for each in (key, "value") if each in marks)
