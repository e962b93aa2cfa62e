"""What the "Yes" of a dialog would agree to, so that the gate can judge that and not the word. No I/O."""

import re
from collections.abc import Sequence

from pcmcp.catalog.labels import commitment, destructive_label, words_of
from pcmcp.text import harmless
from pcmcp_desktop import roles
from pcmcp_desktop.matching import candidates, folded
from pcmcp_desktop.model import DesktopError, Node, Window, shortened

_DECLINING = re.compile(r"no|no to all|no,? thanks|cancel|close|help|back|skip|not now|keep|don't(?: .+)?|do not .+")
_FORM_PARTS = roles.FIELDS | roles.CHOICES | {"dropdown", "slider"}
_ENDING = re.compile(r"(?:ed|ing|ion|al|es|s)$")
_IRREGULAR = {"sent": "send", "paid": "pay", "bought": "buy", "overwritten": "overwrite"}
_LONGEST = 400


def confirmed_by(label: str, window: Window, tree: Node, extra_labels: Sequence[str]) -> str | None:
    """The dialog's question, if the gate would hold it and a button with this label does not plainly decline."""
    if not window.dialog or _DECLINING.fullmatch(folded(label)):
        return None
    question = " ".join(_asked(window, tree).split())
    shown = harmless(shortened(question, _LONGEST))
    # The gate knows "delete" and not "will be deleted", and the word may lie beyond what is shown.
    word = destructive_label(question, extra_labels) or destructive_label(_stems(question), extra_labels)
    return f"{shown} ({word})" if word else shown if commitment(shown) else None


def require_seen_by_gate(button: Node, window: Window, seen: str | None, extra_labels: Sequence[str]) -> None:
    *_, tree = button, *button.ancestors()
    if confirmed_by(button.label, window, tree, extra_labels) not in (None, seen):
        message = f"The {button} answers a question that may need the person's approval, and the gate has not seen it."
        advice = "Nothing was pressed. Use click_button with its exact label."
        raise DesktopError("needs_exact_label", f"{message} {advice}", candidates=candidates([button]))


def _asked(window: Window, tree: Node) -> str:
    """All that a message with a choice says. Of a form or a notice, only its questions: not "Date format:"."""
    nodes = list(tree.walk())
    inputs = [node for node in nodes if node.role in _FORM_PARTS and "readonly" not in node.states]
    texts = [node.label for node in nodes if node.role in ("label", "heading")]
    texts += (node.value for node in nodes if node.value and "readonly" in node.states)
    texts = list(dict.fromkeys([window.title, *texts]))
    is_a_choice = sum(node.role == "button" for node in nodes) > 1
    return " ".join(texts if is_a_choice and not inputs else (text for text in texts if "?" in text))


def _stems(text: str) -> str:
    """Each inflected word as every verb that it could be: "removed" as remov and remove."""
    stems: list[str] = []
    for word in words_of(text):
        if (stem := _ENDING.sub("", word)) != word:
            stems += stem, f"{stem}e", stem[:-1] if stem[-2:] == stem[-1:] * 2 else stem
        stems += filter(None, [_IRREGULAR.get(word)])
    return " ".join(stem for stem in stems if stem != "sign")  # "You are signed in" signs nothing
