"""The ways in which a form can be sent."""

from pcmcp_autoweb.pages import urls
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.elements import Attributes, one_line
from pcmcp_autoweb.pages.model import MULTIPART, PLAIN_TEXT, URLENCODED, Button
from pcmcp_autoweb.pages.naming import Distinct
from pcmcp_autoweb.pages.owners import Member

_DEFAULT_LABEL = "Submit"
_VERBS = frozenset({"PUT", "PATCH", "DELETE"})
_LONGEST_ACTION = 8_192  # servers refuse more, and every button holds a copy


def read_buttons(document: Document, form: Attributes, members: list[Member]) -> tuple[Button, ...]:
    """Empty if the form does not go to a web server. `members` are those that became its controls."""
    overrides = [
        each.attributes.get("value", "") for each in members if (each.type, each.name) == ("hidden", "_method")
    ]
    # With nothing to press, a form is sent by the Enter key or by a script, and then names no button.
    submitters: list[tuple[int | None, Member | None]] = [(at, each) for at, each in enumerate(members) if each.submits]
    distinct = Distinct("{} ({})")
    buttons = []
    for index, member in submitters or [(None, None)]:
        own = member.attributes if member else {}
        method, action, enctype = (
            own.get(f"form{name}", form.get(name, "")) for name in ("method", "action", "enctype")
        )
        target = _target(document, action)
        if target is None or (method := method[:10].upper()) == "DIALOG":
            continue
        method = "POST" if method == "POST" else "GET"
        verbs = [own.get("value", "")] if own.get("name") == "_method" else overrides[-1:]
        intent = next((verb[:10].upper() for verb in verbs if verb[:10].upper() in _VERBS), method)
        enctype = enctype[:40].lower()
        buttons.append(
            Button(
                distinct(_label(document, member) if member else _DEFAULT_LABEL),
                method,
                target,
                intent,
                enctype if enctype in (MULTIPART, PLAIN_TEXT) else URLENCODED,
                validates="novalidate" not in form and "formnovalidate" not in own,
                control=index,
            )
        )
    return tuple(buttons)


def _target(document: Document, action: str) -> str | None:
    if len(action) > _LONGEST_ACTION:
        return None
    # No action means the page itself, whatever <base> says.
    target = document.resolve(action) if action.strip() else document.address
    return target and urls.without_fragment(target)


def _label(document: Document, member: Member) -> str:
    own = member.attributes
    shown = document.caption(member.node) or own.get("alt" if member.type == "image" else "value", "")
    spoken = [own.get(name, "") for name in ("aria-label", "title", "data-tooltip-content")]
    candidates = [shown, document.captions(own.get("aria-labelledby", "")), *spoken, own.get("value", "")]
    if member.node.tag == "button" and not document.caption(member.node):
        candidates.pop(0)  # the value of a <button> is not displayed
    labels = [one_line(candidate, 80) for candidate in candidates]
    # A lone symbol says less than its tooltip, which may well say "Delete".
    worded = (label for label in labels if any(map(str.isalnum, label)))
    return next(worded, labels[0] or _DEFAULT_LABEL)
