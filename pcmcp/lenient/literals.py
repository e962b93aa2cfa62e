"""Reads JSON, Python literals and what models write between the two. Nothing is evaluated, and nothing guessed."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from json import JSONDecoder
from typing import Any

from pcmcp.lenient import bounds
from pcmcp.text import clipped

_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
_SPACE = re.compile(r"\s*")
_SCALAR = re.compile(r"[-+]?[\w.]+(?:(?<=[\d.][eE])[-+]\d+)?")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9](?:_?[0-9])*)(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")
_RADIX_NUMBER = re.compile(r"[-+]?0[xob][0-9a-f_]+", re.IGNORECASE)
_BARE_KEY = re.compile(r"[\w$@][\w.$@-]*")
_TOKEN_QUOTED_KEY = re.compile(r"[^\s:,{}\[\]<][^:,{}\[\]<]*")
_STRING_START = re.compile(r"([rRuU]?)('''|\"\"\"|'|\")")
_STRING_REST = {
    quote: re.compile(rf"((?>[^\\{quote[0]}]++|\\.|(?!{quote}){quote[0]})*+){quote}", re.DOTALL)
    for quote in ("'", '"', "'''", '"""')
}
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|N\{[\w -]+\}|.)", re.DOTALL)
_ESCAPED = dict(zip("\n\\'\"abfnrtv", ["", *"\\'\"\a\b\f\n\r\t\v"], strict=True))
_JSON_STRING = JSONDecoder(strict=False).raw_decode


class Malformed(ValueError):
    """Reading on would take a guess. The message is a sentence for the model."""


def literal(text: str, *, python: bool = False, quote: str = "") -> Any:
    """`python` reads double-quoted strings by Python's rules. `quote` is a token that encloses raw strings."""
    reader = _Reader(text, python, quote)
    value = reader.value(0)
    reader.finish()
    return value


def keyword_arguments(text: str) -> dict[str, Any]:
    """From `(key=value, ...)`."""
    reader = _Reader(text, True, "")
    reader.expect("(")
    arguments = unique(reader.members("=", ")", 1))
    reader.finish()
    return arguments


def unique(members: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in members:
        if key in result and repr(result[key]) != repr(value):  # by repr, since True == 1
            raise Malformed(f"The key {clipped(key, 50)!r} has two values.")
        result[key] = value
    return result


class _Reader:
    def __init__(self, text: str, python: bool, quote: str) -> None:
        self._text = text
        self._at = 0
        self._python = python
        self._quote = quote

    def value(self, depth: int) -> Any:
        first = self._next()
        if first not in ("{", "[", "("):
            return self._scalar() if (string := self._string()) is None else string
        if depth >= bounds.NESTING:
            raise Malformed(f"It nests more than {bounds.NESTING} levels deep.")
        self._at += 1
        if first == "{":
            return unique(self.members(":", "}", depth + 1))
        items = [self.value(depth + 1) for _ in self._each("]" if first == "[" else ")")]
        only_grouped = first == "(" and len(items) == 1 and not self._follows_comma(self._at - 1)
        return items[0] if only_grouped else items

    def members(self, binder: str, closer: str, depth: int) -> Iterator[tuple[str, Any]]:
        for _ in self._each(closer):
            if (key := self._string()) is None:
                key = self._match(_TOKEN_QUOTED_KEY if self._quote else _BARE_KEY, "a key").rstrip()
            self.expect(binder)
            yield key, self.value(depth)

    def expect(self, character: str) -> None:
        if self._next() != character:
            raise self._wanted(f"`{character}`")
        self._at += 1

    def finish(self) -> None:
        if self._next():
            raise self._wanted("the end")

    def _each(self, closer: str) -> Iterator[None]:
        while self._next() != closer:
            yield
            if self._next() != ",":
                break
            self._at += 1
        self.expect(closer)

    def _follows_comma(self, at: int) -> bool:
        while self._text[at - 1].isspace():
            at -= 1
        return self._text[at - 1] == ","

    def _next(self) -> str:
        if (character := self._text[self._at : self._at + 1]).isspace():
            self._match(_SPACE, "")
            return self._text[self._at : self._at + 1]
        return character

    def _match(self, pattern: re.Pattern[str], what: str) -> str:
        if not (found := pattern.match(self._text, self._at)):
            raise self._wanted(what)
        self._at = found.end()
        return found[0]

    def _scalar(self) -> Any:
        word = self._match(_SCALAR, "a value")
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        try:
            if (number := _NUMBER.fullmatch(word)) and number.lastindex:
                if math.isfinite(value := float(word)):
                    return value
            elif number or (self._python and _RADIX_NUMBER.fullmatch(word) and len(word) < bounds.NAME_CHARACTERS):
                return int(word, 0)
        except ValueError:  # thousands of digits
            pass
        raise Malformed(f"{clipped(word, 50)!r} is not a literal value.")

    def _string(self) -> str | None:
        text, at = self._text, self._at
        if self._quote and text.startswith(self._quote, at):
            if (end := text.find(self._quote, at + len(self._quote))) < 0:
                raise self._wanted("a closed string")
            self._at = end + len(self._quote)
            return text[at + len(self._quote) : end]
        if not (start := _STRING_START.match(text, at)):
            return None
        if not (rest := _STRING_REST[start[2]].match(text, start.end())):
            raise self._wanted("a closed string")
        self._at = rest.end()
        string = rest[1]
        if "\\" in string and start[1] not in ("r", "R"):
            string = _unescaped(string, python=self._python or start[0] != '"')
        if self._python and self._next() in ("'", '"'):
            raise Malformed("Two strings stand side by side.")
        return string

    def _wanted(self, what: str) -> Malformed:
        here = self._text[self._at : self._at + 20]
        return Malformed(f"Expected {what} at {here!r}." if here else f"Expected {what} before the end.")


def _unescaped(string: str, *, python: bool) -> str:
    try:
        if python:
            string = _ESCAPE.sub(_character, string)
        else:
            plain = _ESCAPE.sub(lambda it: "'" if it[1] == "'" else it[0], string) if "\\'" in string else string
            string = _JSON_STRING(f'"{plain}"')[0]
        return string.encode("utf-16", "surrogatepass").decode("utf-16")  # joins pairs, and refuses half of one
    except (ValueError, KeyError, OverflowError):
        raise Malformed("A string has an invalid escape. Write a backslash as two.") from None


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    if len(code) == 1:
        return _ESCAPED.get(code, escape[0])
    return unicodedata.lookup(code[2:-1]) if code[0] == "N" else chr(int(code[1:], 16))
