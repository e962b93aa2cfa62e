"""Recognising a form again, on a later fetch or on a sibling page.

A key starts from what such forms share. Only those of one page that would then collide add more, by steps from
the most lasting difference to the least, so that removing a row does not hand its key to the next.
"""

import hashlib
import re
from collections import Counter
from itertools import takewhile
from operator import eq
from urllib.parse import parse_qsl, urlsplit

from pcmcp_autoweb.pages.controls import TOKEN_NAME
from pcmcp_autoweb.pages.elements import Attributes
from pcmcp_autoweb.pages.model import Button, Control

Traits = tuple[object, object, object]
"""What a form is, whom it is about, and where it stands."""

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_RECORD = re.compile(rf"{_UUID}|\d+", re.I)
_RANDOM = re.compile(rf"(?!{_UUID}$)(?:\d{{10,}}|(?=\D*\d)[\w+/=:.-]{{20,}})", re.I)
_PATH_TOKEN = re.compile(r";[^/]*|\b[0-9a-f]{32,}\b", re.I)
_ROUTING = re.compile(r"[\W_]*(?:act|action|cmd|controller|do|intent|module|op|task)", re.I)
_NAMES_A_RECORD = re.compile(r"(?:^|[\W_])(?i:id|pk)\]?$|[a-z]I[dD]$")
_VARIES = re.compile(r"^(?:next|ts|time|timestamp)$|redirect|return|refer", re.I)


def traits_of(page: str, form: Attributes, button: Button, controls: tuple[Control, ...], row: str | None) -> Traits:
    """`row` is the text of the table row or list item around the form, if it is in one."""
    target, page_path = urlsplit(button.action), urlsplit(page).path.split("/")
    path = _PATH_TOKEN.sub("", target.path).split("/")
    # The records that the page itself is about are what differs between twins.
    shared = sum(1 for _ in takewhile(bool, map(eq, path, page_path)))
    own_path = _generalised(path[:shared]) + path[shared:]
    own_records = set(filter(_RECORD.fullmatch, page_path))

    fixed = [(each.name, each.value) for each in controls if each.type == "hidden"]
    fixed += parse_qsl(target.query) if button.method == "POST" else []
    fixed = [(name, value) for name, value in fixed if not TOKEN_NAME.search(name) and not _VARIES.search(name)]
    records = [(name, value) for name, value in fixed if _NAMES_A_RECORD.search(name)]
    kind = (
        form.get("toolname"),
        button.intent,
        target.netloc,
        # A row's form is about its record, even when no other row is left to tell it from.
        _generalised(path) if row is None else (own_path, records),
        # Controls with options are left out, since they vanish while their list is empty.
        sorted({_RECORD.sub("*", each.name) for each in controls if each.argument and not each.options}),
        sorted({(name, value) for name, value in fixed if _ROUTING.fullmatch(name)}),
    )
    subject = (
        own_path,
        [(name, value) for name, value in fixed if value not in own_records and not _RANDOM.fullmatch(value)],
        [(name, value) for name, value in records if value not in own_records],
        [(each.name, each.value) for each in controls if each.type in ("submit", "image")],
        sorted({each.name for each in controls if each.argument}),
        button.label,
    )
    return kind, subject, (form.get("id"), target.path, row)


def keys_of(forms: list[Traits]) -> list[str]:
    keys = [_digest(traits[0]) for traits in forms]
    for step in (1, 2):
        counts = Counter(keys)
        keys = [
            _digest((key, traits[step])) if counts[key] > 1 else key for key, traits in zip(keys, forms, strict=True)
        ]
    seen: Counter[str] = Counter()
    for index, key in enumerate(keys):
        seen[key] += 1
        keys[index] = _digest((key, seen[key])) if seen[key] > 1 else key
    return keys


def hidden_state(controls: tuple[Control, ...]) -> list[tuple[str, str | None]]:
    """What a form carries from step to step, less the values that differ on every fetch."""
    return [
        (name, None if TOKEN_NAME.search(name) or _VARIES.search(name) or _RANDOM.fullmatch(value) else value)
        for name, value in ((each.name, each.value) for each in controls if each.type == "hidden")
    ]


def _generalised(segments: list[str]) -> list[str]:
    return ["*" if _RECORD.fullmatch(segment) else segment for segment in segments]


def _digest(traits: object) -> str:
    return hashlib.blake2b(ascii(traits).encode(), digest_size=8).hexdigest()
