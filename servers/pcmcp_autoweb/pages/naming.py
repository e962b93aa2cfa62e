"""What to call a form, and how to describe it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from pcmcp_autoweb.pages.elements import Attributes, one_line
from pcmcp_autoweb.pages.model import Button
from pcmcp_autoweb.pages.nesting import tags

_GENERIC = tags("submit submit_query save save_changes ok go send apply continue next confirm done yes yes_im_sure run")
_NOISE = tags("form php html htm aspx jsp cgi index")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+")
_NAMES_A_TASK = re.compile(r"(?:add|change|create|delete|edit|new|remove|update)\b", re.I)
_LONGEST_NAME = 32


class Distinct:
    """Gives each name as it is the first time, and numbered after that."""

    def __init__(self, numbered: str, taken: Iterable[str] = ()) -> None:
        self._numbered, self._taken = numbered, set(taken)
        self._repeats: Counter[str] = Counter()

    def __call__(self, name: str) -> str:
        given = name
        while given in self._taken:
            self._repeats[name] += 1
            given = self._numbered.format(name, self._repeats[name] + 1)
        self._taken.add(given)
        return given


def heading_of(main: str, nearest: str) -> str:
    """Under "Change group", the nearest heading is the group's name or a section's, which says less."""
    return main if _NAMES_A_TASK.match(main) else nearest


def name_of(form: Attributes, button: Button, heading: str, is_search: bool) -> str:
    if declared := _snake_case(_words(form.get("toolname", ""))):
        return declared
    label = _snake_case(_words(button.label))
    if label and label not in _GENERIC:
        return label
    if is_search:
        return "search"
    segments = unquote(button.action.partition("?")[0]).split("/")[3:]
    path = " ".join([segment for segment in segments if segment and not segment.isdigit()][-2:])
    hints = (
        _words(form.get("aria-label", "") or heading),
        [word for word in _words(form.get("id", "") or form.get("name", "")) if word not in _NOISE],
        [word for word in _words(path) if word not in _NOISE and not word.isdigit()],
    )
    return next(filter(None, map(_snake_case, hints)), label or "submit")


def description_of(form: Attributes, button: Button, heading: str, row: str) -> str:
    if declared := one_line(form.get("tooldescription", ""), 1000):
        return declared
    which = f'the "{one_line(heading, 80)}" form' if heading else "the form"
    path = "/" + button.action.partition("?")[0].split("/", 3)[-1]
    sentence = f'Send {which} with "{button.label}" ({button.intent} {one_line(path)}).'
    return f'{sentence} It is in the row "{one_line(row, 80)}".' if row else sentence


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text[:200])
    plain = "".join(char for char in plain if not unicodedata.combining(char) and char not in "'\u2019")
    return [word.lower() for word in _WORD.findall(plain)]


def _snake_case(words: list[str]) -> str:
    name = "_".join(words).lstrip("0123456789_")
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME + 1].rpartition("_")[0] or name[:_LONGEST_NAME]
