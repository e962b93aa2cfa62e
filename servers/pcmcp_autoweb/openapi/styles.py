"""Writes a value in one of OpenAPI's parameter styles, which follow RFC 6570."""

import json
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

from pcmcp_autoweb.openapi.media import kind_of
from pcmcp_autoweb.openapi.model import Encoding

Escape = Callable[[str], str]
Pair = tuple[str, str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


def is_header_name(name: str) -> bool:
    return _HEADER_NAME.fullmatch(name) is not None


def percent(value: str) -> str:
    return quote(value, safe="")


def percent_unless_reserved(value: str) -> str:
    """For `allowReserved`. Those that would end the value, or be read as a space, are still encoded."""
    return re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(value, safe=":/?@!$'()*,%"))


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # JSON Schema takes 3.0 for an integer, and servers do not
    return value if isinstance(value, str) else "" if value is None else as_json(value)


def pairs(name: str, value: object, encoding: Encoding, escape: Escape) -> list[Pair]:
    """For a query, a form or cookies. The values are escaped, and the names are not."""
    value = _in_media_type(value, encoding)
    if encoding.style == "deepObject":
        return [(key, escape(item)) for key, item in _bracketed(name, value)]
    if encoding.explode and isinstance(value, dict):
        return [(key, escape(as_text(item))) for key, member in value.items() for item in _items(member)]
    if encoding.explode:
        return [(name, escape(as_text(item))) for item in _items(value)]
    return [(name, _joined(value, encoding, escape))]


def single(name: str, value: object, encoding: Encoding, escape: Escape) -> str:
    """For a path or a header."""
    value = _in_media_type(value, encoding)
    if encoding.style == "matrix":
        written = pairs(name, value, Encoding(explode=encoding.explode), escape)
        return "".join(f";{escape(key)}={item}" if item else f";{escape(key)}" for key, item in written)
    prefix = "." if encoding.style == "label" else ""
    if not encoding.explode:
        return prefix + _joined(value, encoding, escape)
    if isinstance(value, dict):
        return prefix + (prefix or ",").join(f"{escape(k)}={escape(as_text(v))}" for k, v in value.items())
    return prefix + (prefix or ",").join(escape(as_text(item)) for item in _items(value))


def query_string(written: list[Pair]) -> str:
    return "&".join(f"{percent(name)}={value}" for name, value in written)


def _in_media_type(value: object, encoding: Encoding) -> object:
    if encoding.media_type is None:
        return value
    return as_json(value) if kind_of(encoding.media_type) == "json" else as_text(value)


def _items(value: object) -> list[object]:
    return [item for item in value if item is not None] if isinstance(value, list) else [] if value is None else [value]


def _joined(value: object, encoding: Encoding, escape: Escape) -> str:
    items = [part for member in value.items() for part in member] if isinstance(value, dict) else _items(value)
    delimiter = escape(_DELIMITERS[encoding.style]) if encoding.style in _DELIMITERS else ","
    return delimiter.join(escape(as_text(item)) for item in items)


def _bracketed(name: str, value: object) -> Iterator[Pair]:
    """The specification stops at one level. Below that, this is what Stripe, PHP and `qs` read."""
    if not isinstance(value, dict | list):
        yield name, as_text(value)
    elif value == []:
        yield name, ""  # how Stripe is told to empty a list. For {} nothing is sent, as this would erase its keys
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
