"""Bulk export of personal data: many people's details in a call, or a tool whose name says that it dumps them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pcmcp.gate.detect.arguments import Arguments, words_of


class _Detail(NamedTuple):
    plural: str
    threshold: int
    pattern: re.Pattern[str]
    identity: Callable[[str], str | None]
    """What makes two matches the same, or None for a match that is not the real thing."""


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _card_number(text: str) -> str | None:
    number = _digits(text)
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in number[-2::-2])
    return number if (sum(map(int, number[::-2])) + sum(doubled)) % 10 == 0 else None


_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@(?![23]x\.)(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}")
_PHONE = re.compile(
    r"(?<![\w.+-])(?:\+[1-9](?:[ .()-]{0,2}\d){7,14}|(?:1-)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4})"
    r"(?![\w-]|\.\d)",
    re.ASCII,
)
_SOCIAL_SECURITY = re.compile(r"(?<![\w-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\w-])", re.ASCII)
_CARD = re.compile(
    r"(?<![\w.-])(?:(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6011|6[245]\d\d)(?:[ -]?\d{4}){3}"
    r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-]|\.\d)",
    re.ASCII,
)
_DETAILS = (
    _Detail("card numbers", 5, _CARD, _card_number),
    _Detail("social security numbers", 5, _SOCIAL_SECURITY, _digits),
    _Detail("email addresses", 20, _EMAIL, str.lower),
    _Detail("phone numbers", 20, _PHONE, _digits),
)
_SHORTEST_BULK = 5 * len("123-45-6789")
# A long number passes the card check one time in ten, so a list of ids has some that do. In real data most do.
_LEAST_REAL_SHARE = 0.5
_DIGIT_MASK = bytes(byte if byte == ord("@") else ord("0" if chr(byte) in "0123456789" else " ") for byte in range(256))

_EXPORT_WORDS = frozenset({"export", "dump", "download", "backup", "extract", "scrape"})
_PERSON_WORDS = frozenset(
    {"contact", "customer", "user", "member", "employee", "patient", "subscriber", "student", "lead", "candidate"}
)
_PEOPLE_WORDS = frozenset({f"{word}s" for word in _PERSON_WORDS} | {"people", "pii", "addressbook"})
_WHOLE_SET_WORDS = frozenset({"all", "bulk", "list", "data", "database", "table", "records", "emails"})
_SUBJECT_WORDS = frozenset({"table", "tables", "collection", "entity", "resource", "object", "type", "dataset"})


def personal_data_in(tool: str, args: Arguments) -> str | None:
    """What would be exported, such as "20 or more email addresses" or "an export of contacts"."""
    return _export_by_name(tool, args) or _many_details(args.text)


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
    marks = text.encode("ascii", "ignore").translate(_DIGIT_MASK)
    for detail in _DETAILS:
        if marks.count(b"@" if detail.pattern is _EMAIL else b"00") >= detail.threshold and _reaches(detail, text):
            return f"{detail.threshold} or more {detail.plural}"
    return None


def _reaches(detail: _Detail, text: str) -> bool:
    identities = [detail.identity(match) for match in set(detail.pattern.findall(text))]
    real = [identity for identity in identities if identity is not None]
    return len(set(real)) >= detail.threshold and len(real) >= len(identities) * _LEAST_REAL_SHARE
