"""Reads one tag as a control: what kind it is, and what a person would call it. No I/O."""

import re
from collections.abc import Mapping
from typing import Any

from pcmcp_apps.model import Kind
from pcmcp_apps.web_react.values import Hole, Tag, is_known

_BY_ROLE: dict[str, Kind] = {
    **dict.fromkeys(("button", "menuitem", "tab", "option", "radio", "menuitemradio"), "button"),
    **dict.fromkeys(("checkbox", "switch", "menuitemcheckbox"), "checkbox"),
    **dict.fromkeys(("textbox", "searchbox"), "field"),
    "link": "link",
}
_BY_INPUT_TYPE: dict[str, Kind | None] = {
    **dict.fromkeys(("submit", "button", "reset", "image", "radio"), "button"),
    **dict.fromkeys(("hidden", "file"), None),
    "checkbox": "checkbox",
}
# HTML's own names, then how libraries' components end. The first that fits decides.
_BY_NAME: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("checkbox", re.compile(r"(?:Checkbox|CheckBox|Form\.Check|Switch)(?:Primitive)?(?:\.Root)?$")),
    ("select", re.compile(r"^select$|Select$")),
    ("field", re.compile(r"^(?:input|textarea|Field|Form\.Control)$|(?:Input|InputBase|TextField|Text[aA]rea)$")),
    ("link", re.compile(r"^a$|(?:Link|Anchor)$")),
    ("button", re.compile(r"^(?:button|summary|Fab|Tab|Radio)$|(?:Button|Btn|Trigger|(?:Menu|Dropdown)\w*\.?Item)$")),
)
_LONGEST_CAPTION = 40
_MARKS = {
    "data-testid": "testid",
    "id": "id",
    "name": "name",
    "placeholder": "placeholder",
    "href": "href",
    "to": "href",
}


def kind_of(tag: Tag) -> Kind | None:
    if role := _BY_ROLE.get(fixed(tag, "role")):
        return role
    kind = next((kind for kind, pattern in _BY_NAME if pattern.search(tag.name)), None)
    if kind == "field":
        return _BY_INPUT_TYPE.get(fixed(tag, "type"), kind)
    if kind == "link" and not tag.props.keys() & {"href", "to", "..."}:
        return "button"
    if tag.name == "Switch" and any(tag.children):  # the old React Router's
        return None
    return kind or ("field" if tag.props.get("contentEditable") else None)


def fixed(tag: Tag, prop: str) -> str:
    value = tag.props.get(prop)
    return value if isinstance(value, str) and is_known(value) else ""


def marks_of(tag: Tag) -> dict[str, str]:
    marks = {mark: fixed(tag, prop) for prop, mark in _MARKS.items() if fixed(tag, prop)}
    return marks | ({"value": fixed(tag, "value")} if "name" in marks and fixed(tag, "type") == "radio" else {})


def namers_of(tag: Tag, kind: Kind, captions: Mapping[Any, Any], around: Any) -> list[Any]:
    """In the order in which browsers name a control. `captions` are by id, and `around` is a label that wraps it."""
    is_input = kind in ("field", "checkbox", "select") or tag.name == "input" or tag.name == "Radio"
    own_text = [] if kind in ("field", "select") else tag.children
    return [
        captions.get(("id", fixed(tag, "aria-labelledby"))),
        tag.props.get("aria-label"),
        *([captions.get(("for", identity(tag.props.get("id")))), around] if is_input else []),
        own_text,
        *(tag.props.get(prop) for prop in ("label", "text", "title", "placeholder", "alt")),
        tag.props.get("value", "Submit" if fixed(tag, "type") == "submit" else None) if kind == "button" else None,
    ]


def caption_in(tag: Tag | None) -> str | None:
    """The text of a tag that may be what the next field is called, though nothing ties the two."""
    is_loose = tag and tag.name in ("label", "span", "p", "div", "b", "strong") and "htmlFor" not in tag.props
    text = tag.children[0] if tag and is_loose else None
    return text if isinstance(text, str) and is_known(text) and len(text) <= _LONGEST_CAPTION else None


def identity(value: Any) -> Any:
    """An id that is not known still ties a label to its field, if both got it from the same name."""
    return value if isinstance(value, str | Hole) else None
