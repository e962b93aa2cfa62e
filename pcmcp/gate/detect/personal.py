"""Bulk export of personal data: many people's details in a call, or a tool whose name says that it dumps them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pcmcp.gate.detect.arguments import Arguments, words_of
from pcmcp.gate.detect.search import searcher


class _Detail(NamedTuple):
    plural: str
    threshold: int
    shape: str
    identity: Callable[[str], str | None]
    """What makes two matches the same, or None for a match that is not the real thing."""


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _address(text: str) -> str | None:
    return None if "@2x." in text or "@3x." in text else text.lower()  # icon@2x.png


def _card_number(text: str) -> str | None:
    number = _digits(text)
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in number[-2::-2])
    return number if (sum(map(int, number[::-2])) + sum(doubled)) % 10 == 0 else None


_EMAIL = r"[A-Za-z0-9_.+-]{1,64}@(?:[A-Za-z0-9-]+\.){1,8}[A-Za-z]{2,24}"
_PHONE = r"\+[1-9](?:[ .()-]{0,2}\d){7,14}|(?:1-)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}"
_SOCIAL_SECURITY = r"[0-8]\d\d-\d\d-\d{4}"
_CARD = r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6011|6[245]\d\d)(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5}"
_DETAILS = (
    _Detail("card numbers", 5, _CARD, _card_number),
    _Detail("social security numbers", 5, _SOCIAL_SECURITY, _digits),
    _Detail("email addresses", 20, _EMAIL, _address),
    _Detail("phone numbers", 20, _PHONE, _digits),
)
_ANY_DETAIL = "|".join(detail.shape for detail in _DETAILS)
_CARD_SIZED = range(10**14, 10**16)
_SHORTEST_BULK = 5 * len("123-45-6789")
# A long number passes the card check one time in ten, so a list of ids has some that do. In real data most do.
_LEAST_REAL_SHARE = 0.5

_EXPORT_WORDS = frozenset({"export", "dump", "download", "backup", "extract", "scrape"})
_PERSON_WORDS = frozenset(
    {"contact", "customer", "user", "member", "employee", "patient", "subscriber", "student", "lead", "candidate"}
)
_PEOPLE_WORDS = frozenset({f"{word}s" for word in _PERSON_WORDS} | {"people", "pii", "addressbook"})
_WHOLE_SET_WORDS = frozenset({"all", "bulk", "list", "data", "database", "table", "records", "emails"})
_SUBJECT_WORDS = frozenset({"table", "tables", "collection", "entity", "resource", "object", "type", "dataset"})


def personal_data_in(tool: str, args: Arguments) -> str | None:
    """What would be exported, such as "20 or more email addresses" or "an export of contacts"."""
    text = args.text
    if args.numbers:
        text = "\n".join([text, *(str(number) for number in args.numbers if number in _CARD_SIZED)])
    return _export_by_name(tool, args) or _many_details(text)


def _export_by_name(tool: str, args: Arguments) -> str | None:
    if _EXPORT_WORDS.isdisjoint(words_of(tool)):
        return None
    words = words_of(tool.rpartition(":")[2])
    if _EXPORT_WORDS.isdisjoint(words):
        return None
    subjects = [text.lower() for path, text in args.strings if not _SUBJECT_WORDS.isdisjoint(words_of(path[-1]))]
    if not _WHOLE_SET_WORDS.isdisjoint(words):
        subjects += [f"{word}s" for word in words]
    return next((f"an export of {word}" for word in (*words, *subjects) if word in _PEOPLE_WORDS), None)


def _many_details(text: str) -> str | None:
    if len(text) < _SHORTEST_BULK:
        return None
    lines = text.encode("ascii", "replace").decode().replace("\\n", "\n").replace("\0", "\n").split("\n")
    text = "\n".join(filter(searcher(_ANY_DETAIL), lines))  # `re` is slow, so it gets only the lines that matter
    return next((f"{each.threshold} or more {each.plural}" for each in _DETAILS if _reaches(each, text)), None)


def _reaches(detail: _Detail, text: str) -> bool:
    matches = re.findall(rf"(?<![\w.+-])(?:{detail.shape})(?![\w-]|\.\d)", text)
    identities = [detail.identity(match) for match in set(matches)]
    real = [identity for identity in identities if identity is not None]
    return len(set(real)) >= detail.threshold and len(real) >= len(identities) * _LEAST_REAL_SHARE
