"""The ways in which a form can be sent."""

import re

from pcmcp_autoweb.pages import urls
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.elements import Attributes, one_line
from pcmcp_autoweb.pages.model import METHOD_FIELD, MULTIPART, PLAIN_TEXT, URLENCODED, Button, Control
from pcmcp_autoweb.pages.naming import Distinct
from pcmcp_autoweb.pages.owners import Member

_DEFAULT_LABEL = "Submit"
_OVERRIDABLE = ("method", "action", "enctype")
_SETS_A_BUTTON_APART = frozenset({"name", "formaction", "formmethod", "formenctype", "formnovalidate"})
_VERBS = ("DELETE", "PUT", "PATCH")  # gravest first: servers differ over which of several counts
_OVERRIDE_IN_QUERY = re.compile(rf"[?&]{METHOD_FIELD}=(\w+)")
_LONGEST_ACTION = 8_192  # servers refuse more, and every button holds a copy


def read_buttons(
    document: Document, form: Attributes, members: list[Member], controls: tuple[Control, ...]
) -> tuple[Button, ...]:
    """Empty if the form does not go to a web server. `members` are those that became its `controls`."""
    overrides = {verb for control in controls if control.type != "submit" for verb in _overrides(control)}
    distinct = Distinct("{} ({})")
    buttons = []
    # With nothing to press, a form is sent by the Enter key or by a script, and then names no button.
    for place in _offered(members) or [None]:
        own = {} if place is None else members[place].attributes
        method, action, enctype = (own.get(f"form{name}", form.get(name, "")) for name in _OVERRIDABLE)
        target = _target(document, action)
        if target is None or _keyword(method, "dialog"):
            continue
        method = "POST" if _keyword(method, "post") else "GET"
        verbs = overrides.union(
            () if place is None else _overrides(controls[place]), map(str.upper, _OVERRIDE_IN_QUERY.findall(target))
        )
        label = _DEFAULT_LABEL if place is None else _label(document, members[place])
        buttons.append(
            Button(
                label=distinct(label),
                method=method,
                action=target,
                intent=next((verb for verb in _VERBS if verb in verbs), method),
                enctype=_keyword(enctype, MULTIPART, PLAIN_TEXT) or URLENCODED,
                validates="novalidate" not in form and "formnovalidate" not in own,
                control=place,
                is_stock=place is not None and label == _DEFAULT_LABEL and _has_no_caption(members[place]),
            )
        )
    return tuple(buttons)


def _offered(members: list[Member]) -> list[int | None]:
    """The places of the buttons worth a choice.

    A toolbar's <button>s, or a dialog's Cancel, submit only because nobody gave them a type, and a script stops that.
    They would send just what an equally bare main button sends, so that one stands for them, in the first's place.
    """
    places = [place for place, member in enumerate(members) if member.submits]
    bare = [place for place in places if _SETS_A_BUTTON_APART.isdisjoint(members[place].attributes)]
    classes = {place: members[place].attributes.get("class", "") for place in bare}
    main = [at for at in bare if "primary" in classes[at]] or [at for at in bare if "cancel" not in classes[at]]
    untyped = [place for place in bare if "type" not in members[place].attributes]
    stand_ins = dict.fromkeys(untyped, main[0]) if len(main) == 1 else {}
    return list(dict.fromkeys(stand_ins.get(place, place) for place in places))


def _keyword(attribute: str, *keywords: str) -> str | None:
    return next((word for word in keywords if len(word) == len(attribute) and word == attribute.lower()), None)


def _overrides(control: Control) -> set[str]:
    if control.name != METHOD_FIELD:
        return set()
    sent = (control.value, *(option.value for option in control.options if option.selected))
    return {value.strip().upper() for value in sent}.intersection(_VERBS)


def _target(document: Document, action: str) -> str | None:
    if len(action) > _LONGEST_ACTION:
        return None
    # No action means the page itself, whatever <base> says.
    target = document.resolve(action) if action.strip() else document.address
    return target and urls.without_fragment(target)


def _has_no_caption(member: Member) -> bool:
    return (member.node.tag, member.type) == ("input", "submit") and "value" not in member.attributes


def _label(document: Document, member: Member) -> str:
    own = member.attributes
    attribute = "alt" if member.type == "image" else "value"
    shown = document.caption(member.node) if member.node.tag == "button" else own.get(attribute, "")
    spoken = [own.get(name, "") for name in ("aria-label", "title", "data-tooltip-content")]
    candidates = [shown, document.captions(own.get("aria-labelledby", "")), *spoken, own.get("value", "")]
    labels = [one_line(candidate, 80) for candidate in candidates]
    # A lone symbol says less than its tooltip, which may well say "Delete".
    worded = (label for label in labels if any(map(str.isalpha, label)))
    return next(worded, labels[0] or _DEFAULT_LABEL)
