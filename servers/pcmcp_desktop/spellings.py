"""The other ways in which models write these tools' arguments, put right before the gate reads them. No I/O."""

import contextlib
import json
import re

from pcmcp.wire.jsonrpc import Json

_CONTROL = ("label", "field", "name")
_GUESSES: dict[str, dict[str, tuple[str, ...]]] = {
    "dump_visible": {"role": ("role_filter",)},
    "read_text": {"field": _CONTROL},
    "wait_for": {"label": _CONTROL, "window": ("title",)},
    "click_button": {"label": _CONTROL},
    "type_into": {"field": _CONTROL, "text": ("value",)},
    "set_checkbox": {"label": _CONTROL, "checked": ("value",)},
    "select_dropdown": {"label": _CONTROL, "option": ("value",)},
    "computer_key": {"key": ("keys",)},
}
_ARROW = re.compile(r"[-=]?>+|[\u2192\u203a\u00bb\u25b8]")
_BAR = re.compile(r"[/|]")


def respelt(tool: str, args: Json) -> Json:
    """A guess beside the right name is left for the schema to refuse."""
    args = dict(args)
    for name, guesses in _GUESSES.get(tool, {}).items():
        if name not in args and (guess := next((each for each in guesses if each in args), None)):
            args[name] = args.pop(guess)
    match args.get("path"):  # the gate must read each step by itself, as the worker will
        case str(text):
            args["path"] = _listed(text) or _steps(text, _ARROW) or _steps(text, _BAR) or [text]
        case [str(text)]:
            args["path"] = _steps(text, _ARROW) or [text]
    return args


def _listed(text: str) -> list[str] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(steps := json.loads(text), list) and all(isinstance(step, str) for step in steps):
            return steps
    return None


def _steps(text: str, separator: re.Pattern[str]) -> list[str] | None:
    """None unless it parts two or more, so that "Next >" stays a label."""
    steps = [step.strip() for step in separator.split(text)]
    return steps if len(steps) > 1 and all(steps) else None
