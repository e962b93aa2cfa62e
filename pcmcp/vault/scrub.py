"""Replaces known secret values, in every common spelling, with their placeholders. No I/O.

A secret has a few *forms*: itself, its lines, and its base64 at each alignment. No ordinary encoder changes a
letter or a digit, so a form's longest runs of those are in every escaped spelling of it. Clean text costs one
search for those runs, and a form's pattern is compiled only when its runs have been seen.
"""

import base64
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

MIN_SECRET_LENGTH = 8
"""Shorter values are not scrubbed: they occur by chance, and each replacement would tell what the secret is."""

PLACEHOLDER = re.compile(r"\$\{secret:([A-Za-z0-9_.-]+)\}")

_PLAIN_RUN = re.compile(r"[A-Za-z0-9_.-]+")
_PLAIN_HEX = r"(?:2[deDE]|3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[fF])"
_JSON_PLAIN = rf"u00(?:{_PLAIN_HEX}|25)"  # 25 is %, which may begin an escape of the other kind
# Each kind's first character, a quick test for it, and the whole escape.
_NEEDLESS_ESCAPES = (
    ("\\", re.compile(rf"\\{_JSON_PLAIN}"), re.compile(rf"\\\\{{0,3}}{_JSON_PLAIN}")),
    ("%", re.compile(f"%{_PLAIN_HEX}"), re.compile(f"%{_PLAIN_HEX}")),
)

_BACKSLASHES = r"\\{1,7}"  # what one escape grows to in JSON within JSON within JSON
_SHORT_ESCAPES = {
    "\b": _BACKSLASHES + "b",
    "\f": _BACKSLASHES + "f",
    "\n": _BACKSLASHES + "n",
    "\r": _BACKSLASHES + "r",
    "\t": _BACKSLASHES + "t",
    " ": r"\+",
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;|&#34;",
    "'": "&#39;|&#x27;",
}
_OLDER_CHARSETS = (
    *(f"cp{number}" for number in (866, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{number}" for number in (2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16)),
    *("koi8-r", "koi8-u", "mac-roman", "mac-cyrillic", "gb18030", "big5hkscs", "euc-jp"),
)
_BASE64_TWINS = {"+": "+-", "/": "/_"}
_BASE64_LAST_DIGIT = r"(?:[A-Za-z0-9+/_-](?:=|%3[dD]){0,2})?"
_LONG_TEXT = 4096
_UNIT = re.compile(r"\\+|.", re.DOTALL)


def placeholder(name: str) -> str:
    return f"${{secret:{name}}}"


class _Span(NamedTuple):
    start: int
    end: int
    name: str


class _Form:
    """One string that gives a secret away, however its characters are escaped."""

    def __init__(self, name: str, text: str, *, is_base64: bool = False, lead: int = 0, tail: str = "") -> None:
        self.name = name
        self.runs = sorted(_PLAIN_RUN.findall(text), key=len, reverse=True)[:3] or [""]
        self.anchor = self.runs[0]
        self._text = text
        self._twins = _BASE64_TWINS if is_base64 else {}
        self._lead = lead
        self._tail = tail
        self._patterns: dict[bool, re.Pattern[str]] = {}

    def spans(self, text: str, *, escaped_letters: bool) -> Iterator[_Span]:
        if escaped_letters not in self._patterns:
            units = (self._unit(unit, escaped_letters) for unit in _UNIT.findall(self._text))
            self._patterns[escaped_letters] = re.compile("".join(units) + self._tail)
        for match in self._patterns[escaped_letters].finditer(text):
            yield _Span(max(match.start() - self._lead, 0), match.end(), self.name)

    def _unit(self, unit: str, escaped_letters: bool) -> str:
        if unit[0] == "\\":  # a run is one unit, or the ways to share backslashes out would multiply
            return rf"(?:(?i:\\u005c|%(?:25)?5c)|\\){{{len(unit)},{len(unit) * 8}}}"
        if not escaped_letters and _PLAIN_RUN.match(unit):
            return re.escape(unit)
        return f"(?:{'|'.join(map(_spellings, self._twins.get(unit, unit)))})"


class Scrubber:
    """Knows a set of secrets. A name may come with several values, such as its old versions."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        names: dict[str, str] = {}
        for name, value in pairs:
            if len(value) >= MIN_SECRET_LENGTH:
                names.setdefault(value, name)
        self._names = frozenset(names.values())
        self._forms = [form for value, name in names.items() for form in _forms(name, value)]

    def __repr__(self) -> str:
        return f"Scrubber(names={sorted(self._names)})"

    def text(self, text: str) -> str:
        return self._text(text, self._forms)

    def value(self, value: Any) -> Any:
        """Decoded JSON without secrets. What is given is never changed, and comes back itself if it is clean."""
        return self._value(value, self._forms) if self._forms else value

    def raw(self, data: bytes) -> bytes:
        """A JSON document without secrets. A clean one comes back as the same object, nearly always unparsed."""
        if not self._forms:
            return data
        forms, _ = self._suspects(str(data, "latin-1"), self._forms)  # runs are ASCII, so any decoding will do
        if not forms:
            return data
        source = str(data, "utf-8", "replace")
        try:
            document = json.loads(source, parse_float=_finite)
            clean = self._value(document, forms)
        except (ValueError, RecursionError):
            scrubbed = self._text(source, forms)
            return data if scrubbed is source else scrubbed.encode()
        # The source is searched too, because parsing drops all but the last of a repeated key.
        if clean is document and not self._spans(source, forms):
            return data
        return json.dumps(clean, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")

    def find(self, value: Any) -> str | None:
        """The name of a secret that occurs in decoded JSON."""
        if not self._forms:
            return None
        spans = self._spans("\0".join(_leaves(value)), self._forms)
        return spans[0].name if spans else None

    def _suspects(self, text: str, forms: Sequence[_Form]) -> tuple[list[_Form], bool]:
        """The forms that may be in a text, and whether it escapes characters that need no escaping."""
        plain = _without_needless_escapes(text)
        escaped_letters = plain is not text
        if escaped_letters:
            text += plain  # both, since what looked like an escape may have been a % before a secret
        if len(text) > _LONG_TEXT and not self._has_anchor(text.encode("ascii", "ignore").decode()):
            return [], escaped_letters
        suspects = [form for form in forms if form.anchor in text and all(run in text for run in form.runs)]
        return suspects, escaped_letters

    @cached_property
    def _has_anchor(self) -> Callable[[str], bool]:
        """Looks for all anchors in one pass, with the Rust regex engine that the schema validator brings."""
        from jsonschema_rs import Draft202012Validator, RegexOptions

        anchors = "|".join(form.anchor[:16].replace(".", r"\.") for form in self._forms)
        return Draft202012Validator({"pattern": anchors}, pattern_options=RegexOptions()).is_valid

    def _spans(self, text: str, forms: Sequence[_Form]) -> list[_Span]:
        """Where secrets are, leftmost and then longest first."""
        if len(text) < MIN_SECRET_LENGTH:
            return []
        forms, escaped_letters = self._suspects(text, forms)
        if not forms:
            return []
        spans = [span for form in forms for span in form.spans(text, escaped_letters=escaped_letters)]
        # Placeholders take part, so that a value which is also a secret's name is left alone inside one.
        spans += [_Span(*match.span(), "") for match in PLACEHOLDER.finditer(text) if match[1] in self._names]
        outermost, reached = [], 0
        for span in sorted(spans, key=lambda span: (span.start, -span.end)):
            if span.end > reached:
                reached = span.end
                outermost.append(span)
        return [span for span in outermost if span.name]

    def _text(self, text: str, forms: Sequence[_Form]) -> str:
        pieces, position = [], 0
        for start, end, name in self._spans(text, forms):
            pieces += [text[position:start], placeholder(name)]
            position = end
        return "".join([*pieces, text[position:]]) if pieces else text

    def _value(self, value: Any, forms: Sequence[_Form]) -> Any:
        if isinstance(value, str):
            return self._text(value, forms)
        if isinstance(value, dict):
            return self._object(value, forms)
        if isinstance(value, list | tuple):
            items = [self._value(item, forms) for item in value]
            return value if _identical(items, value) else items
        if isinstance(value, int | float):
            digits = str(value)
            clean = self._text(digits, forms)
            return value if clean is digits else clean
        return value

    def _object(self, members: dict[str, Any], forms: Sequence[_Form]) -> dict[str, Any]:
        binary = "data" if members.get("type") in ("image", "audio") else "blob"
        keys = [self._value(key, forms) for key in members]
        values = [
            self._base64(value, forms) if key == binary and isinstance(value, str) else self._value(value, forms)
            for key, value in members.items()
        ]
        if _identical(keys, members) and _identical(values, members.values()):
            return members
        return dict(zip(keys, values, strict=True))

    def _base64(self, encoded: str, forms: Sequence[_Form]) -> str:
        """Scrub inside the encoding: a host rejects a whole result for one field that does not decode."""
        if not self._spans(encoded, forms):
            return encoded
        try:
            content = base64.b64decode("".join(encoded.split()), validate=True)
        except ValueError:
            return self._text(encoded, forms)
        clean = _to_base64(self.text(content.decode(errors="surrogateescape")).encode(errors="surrogateescape"))
        left = self._spans(clean, self._forms)
        return _to_base64(placeholder(left[0].name).encode()) if left else clean


def _forms(name: str, value: str) -> Iterator[_Form]:
    # A log is scrubbed line by line. The armour lines of a PEM key are the same in every key.
    lines = (line.strip() for line in value.splitlines() if not line.startswith(("-----BEGIN ", "-----END ")))
    for text in dict.fromkeys([value, *lines]):
        if len(text) >= MIN_SECRET_LENGTH:
            yield _Form(name, text)
    trimmed = value.strip() if len(value.strip()) >= MIN_SECRET_LENGTH else value
    for text in dict.fromkeys([trimmed, json.dumps(trimmed)[1:-1]]):
        content = text.encode(errors="surrogatepass")
        for offset in range(3):
            # Only these digits depend on the secret alone. One more at each end may hold a few of its bits.
            first, (last, spare_bits) = math.ceil(offset * 8 / 6), divmod((offset + len(content)) * 8, 6)
            digits = _to_base64(bytes(offset) + content)[first:last]
            tail = _BASE64_LAST_DIGIT if spare_bits else ""
            yield _Form(name, digits, is_base64=True, lead=min(offset, 1), tail=tail)


def _spellings(character: str) -> str:
    """A pattern for one character: URL-encoded, JSON-escaped, or itself. Longer spellings come first."""
    utf8 = character.encode(errors="surrogatepass")
    utf16 = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escaped = "".join(f"{_BACKSLASHES}u{unit}" for unit in utf16)
    options = [f"(?i:{_url_encoded(utf8)}|{escaped})"]
    if not _PLAIN_RUN.match(character):
        options.append(f"(?i:&#0*{ord(character)};|&#x0*{ord(character):x};)")
    if not character.isascii():
        options += _older_spellings(character)
    if character in _SHORT_ESCAPES:
        options.append(_SHORT_ESCAPES[character])
    if not character.isalnum():
        options.append(_BACKSLASHES + re.escape(character))
    return "|".join([*options, re.escape(character)])


def _older_spellings(character: str) -> list[str]:
    """As a site that does not use UTF-8 is sent it, names it, or misreads it."""
    from html.entities import codepoint2name

    sent = {character.encode(charset, "xmlcharrefreplace") for charset in _OLDER_CHARSETS}
    options = [f"(?i:{_url_encoded(each, or_plain=True)})" for each in sorted(sent, key=lambda it: (-len(it), it))]
    if name := codepoint2name.get(ord(character)):
        options.append(f"&{name};")
    utf8 = character.encode(errors="surrogatepass")
    return [*options, *(re.escape(utf8.decode(charset, "replace")) for charset in ("latin-1", "cp1252"))]


def _url_encoded(data: bytes, *, or_plain: bool = False) -> str:
    return "".join(
        f"(?:%(?:25)?{byte:02x}|{re.escape(chr(byte))})" if or_plain and byte < 128 else f"%(?:25)?{byte:02x}"
        for byte in data
    )


def _without_needless_escapes(text: str) -> str:
    for character, test, escape in _NEEDLESS_ESCAPES:
        if character in text and test.search(text):
            text = escape.sub(lambda match: chr(int(match[0][-2:], 16)), text)
    return text


def _leaves(value: Any) -> list[str]:
    leaves, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            leaves.append(item)
        elif isinstance(item, dict):
            pending += item
            pending += item.values()
        elif isinstance(item, list | tuple):
            pending += item
        elif item is not None:
            leaves.append(str(item))
    return leaves


def _identical(new: Iterable[object], old: Iterable[object]) -> bool:
    return all(one is other for one, other in zip(new, old, strict=True))


def _finite(literal: str) -> float | str:
    """A number too large for a float would be written back as `Infinity`, which is not JSON."""
    number = float(literal)
    return number if math.isfinite(number) else literal


def _to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
