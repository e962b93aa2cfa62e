"""What the gate is told about each of a site's tools. No I/O."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from pcmcp.catalog.labels import destructive_label, words_of
from pcmcp.catalog.manifests import Case, ToolRule
from pcmcp.config.model import Effect
from pcmcp_autoweb.model import Seen
from pcmcp_autoweb.openapi.model import Operation
from pcmcp_autoweb.pages.model import Button, Control

_EFFECTS: dict[str, Effect] = {"GET": "read", "HEAD": "read", "OPTIONS": "read", "DELETE": "destructive"}

# Fewer words than a label has, since `/submit` and `/send` are the addresses of harmless forms too.
_REMOVALS = frozenset({"delete", "remove", "destroy", "purge", "erase", "wipe"})
_VERB_FIELDS = ("action", "_action", "@action", "do", "op", "cmd", "command", "intent")


def operation_rule(operation: Operation) -> ToolRule:
    return ToolRule(effect=_EFFECTS.get(operation.method, "write"))


def form_rule(seen: Seen) -> ToolRule:
    shape = seen.shape
    review = "its page asks that a person reviews it before it is sent" if shape.needs_review else None
    if not shape.buttons:  # registered by the page's script, whose word on being read-only is not taken
        label = " ".join(words_of(shape.name))
        return ToolRule(
            effect="destructive" if destructive_label(label) else "write", default_label=label, review=review
        )
    effects = {button.label: button_effect(seen, button) for button in shape.buttons}
    default, argument = shape.buttons[0], shape.button_argument
    effect = effects[default.label]
    by_button = [Case(argument, label, own) for label, own in effects.items() if argument and own != effect]
    return ToolRule(
        effect=effect,
        when=(*(_chosen_removals(seen) if "write" in effects.values() else ()), *by_button),
        label_arguments=(argument,) if argument else (),
        default_label=_meaningful_label(seen, default),
        review=review,
    )


def button_effect(seen: Seen, button: Button) -> Effect:
    effect = _EFFECTS.get(button.intent.upper(), "write")
    if destructive_label(_meaningful_label(seen, button) or "") or (
        effect == "write" and _confirms_removal(seen, button)
    ):
        return "destructive"
    return effect


def _meaningful_label(seen: Seen, button: Button) -> str | None:
    """A browser's stock "Submit" says nothing on a query, or where the page has not written it."""
    is_unwritten = button.is_stock or (seen.form is not None and button.control is None)
    is_query = button.intent == "GET" and button.label.casefold() in ("submit", "submit query")
    return None if is_unwritten or is_query else button.label


def _confirms_removal(seen: Seen, button: Button) -> bool:
    """A confirmation's button may say only "Yes". Then its address, or a field, says what it confirms."""
    address = urlsplit(button.action)
    fields = _verb_fields(seen)
    hints = [
        *address.path.rstrip("/").split("/")[-1:],
        *(pair for pair in address.query.split("&") if pair.partition("=")[0] in _VERB_FIELDS),
        *(field.value for field in fields if field.type == "hidden"),
        *(f"{option.value} {option.label}" for field in fields for option in field.options if option.selected),
    ]
    return any(map(_says_remove, hints))


def _chosen_removals(seen: Seen) -> Iterator[Case]:
    """A list's "Go" button does whatever its menu of actions says."""
    for field in _verb_fields(seen):
        for option in field.options:
            if field.argument and _says_remove(f"{option.value} {option.label}"):
                yield Case(field.argument, option.value, "destructive")


def _verb_fields(seen: Seen) -> list[Control]:
    return [control for control in (seen.form.controls if seen.form else ()) if control.name in _VERB_FIELDS]


def _says_remove(text: str) -> bool:
    return not _REMOVALS.isdisjoint(words_of(text))
