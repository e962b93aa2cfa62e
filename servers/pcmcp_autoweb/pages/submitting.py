"""The request that a browser makes when a person fills a form in and presses a button."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from pcmcp_net.messages import Outgoing

from pcmcp_autoweb.pages import bodies, charsets, urls
from pcmcp_autoweb.pages.arguments import Filled, chosen_button, fill
from pcmcp_autoweb.pages.model import Control, Form

__all__ = ["chosen_button", "submission"]

_STRONG_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


def submission(form: Form, args: dict[str, Any]) -> Outgoing:
    """Pass a form that was just fetched, since its hidden fields are sent as they are."""
    button = chosen_button(form, args)
    filled = fill(form, args, validates=button.validates)
    entries = [
        entry
        for index, control in enumerate(form.controls)
        if control.type not in ("submit", "image") or index == button.control
        for entry in _entries(control, filled[index], form.charset)
    ]
    headers = urls.provenance(form.page_url, button.action, button.method, form.referrer_policy)
    if button.method == "GET":
        return Outgoing("GET", f"{button.action.partition('?')[0]}?{bodies.query(entries, form.charset)}", headers)
    content_type, body = bodies.ENCODERS[button.enctype](entries, form.charset)
    return Outgoing("POST", button.action, headers | {"Content-Type": content_type}, body)


def _entries(control: Control, held: Filled, charset: str) -> Iterator[bodies.Entry]:
    if control.type == "image":
        prefix = f"{control.name}." if control.name else ""
        yield from ((f"{prefix}x", "0"), (f"{prefix}y", "0"))
    elif control.type == "hidden" and control.name.lower() == "_charset_":
        yield control.name, charsets.spelling(charset)
    elif control.name:
        own: list[bodies.Entry] = [(control.name, value) for value in held]
        direction = [(control.dirname, _direction(control, str(held[0])))] if control.dirname else []
        # Chromium, unlike the standard, puts a button's direction first.
        yield from (*direction, *own) if control.type == "submit" else (*own, *direction)


def _direction(control: Control, text: str) -> str:
    if control.direction.lower() != "auto":
        return control.direction
    return next(filter(None, (_STRONG_DIRECTIONS.get(unicodedata.bidirectional(char)) for char in text)), "ltr")
