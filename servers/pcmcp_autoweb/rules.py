"""What the gate is told about each of a site's tools. No I/O."""

from urllib.parse import urlsplit

from pcmcp.catalog.labels import destructive_label, words_of
from pcmcp.catalog.manifests import Case, ToolRule
from pcmcp.config.model import Effect
from pcmcp_autoweb.model import Seen
from pcmcp_autoweb.openapi.model import Operation
from pcmcp_autoweb.pages.model import Button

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
    effects = {button.label: _effect(seen, button) for button in shape.buttons}
    default, argument = shape.buttons[0], shape.button_argument
    effect = effects[default.label]
    return ToolRule(
        effect=effect,
        when=tuple(Case(argument, label, own) for label, own in effects.items() if argument and own != effect),
        label_arguments=(argument,) if argument else (),
        default_label=_meaningful_label(seen, default),
        review=review,
    )


def _effect(seen: Seen, button: Button) -> Effect:
    effect = _EFFECTS.get(button.intent.upper(), "write")
    if destructive_label(_meaningful_label(seen, button) or "") or (
        effect == "write" and _confirms_removal(seen, button)
    ):
        return "destructive"
    return effect


def _meaningful_label(seen: Seen, button: Button) -> str | None:
    """A browser's stock "Submit" says nothing on a query, or on a form that has no button."""
    is_stock = button.label.casefold() in ("submit", "submit query")
    return None if is_stock and (button.intent == "GET" or (seen.form and button.control is None)) else button.label


def _confirms_removal(seen: Seen, button: Button) -> bool:
    """A confirmation's button may say only "Yes". Then its address, or a hidden field, says what it confirms."""
    address = urlsplit(button.action)
    controls = seen.form.controls if seen.form else ()
    hints = [
        *address.path.rstrip("/").split("/")[-1:],
        *(pair for pair in address.query.split("&") if pair.partition("=")[0] in _VERB_FIELDS),
        *(control.value for control in controls if control.type == "hidden" and control.name in _VERB_FIELDS),
    ]
    return any(not _REMOVALS.isdisjoint(words_of(hint)) for hint in hints)
