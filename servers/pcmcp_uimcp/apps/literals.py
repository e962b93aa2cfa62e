"""The values of an opcode or of a line of a script: text in quotes, bare words, and lists of them. No I/O."""

import json
import re
from typing import Any, NamedTuple

from pcmcp.wire.jsonrpc import Json

MAX_DEPTH = 8

_QUOTED = re.compile(r""""((?>[^"\\]|\\.)*+)"|'((?>[^'\\]|\\.)*+)'|\u201c([^\u201d]*+)\u201d""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|([\\"'/nrt]))""")
_NAME = re.compile(r"""(?:-{0,2}([^\W][\w-]*+)\s*+=|"(\w++)"\s*+:)\s*+""")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,17})?")
_WORD = re.compile(r"[^\s,\[\]]++")
_GAP = re.compile(r"[\s,]*+")
_BEFORE_COMMENT = re.compile(
    r"""(?>(?<!\w)(?:"(?>[^"\\]|\\.)*+"?|'(?>[^'\\]|\\.)*+'?|\u201c[^\u201d]*+)|(?!\s#(?!\S)).)*+""", re.DOTALL
)
_WORDS = {"true": True, "false": False, "True": True, "False": False}


class Bare(str):
    """Written without quotes, so it is text or a number as the tool's schema says."""


class Arguments(NamedTuple):
    by_place: list[Any]
    by_name: Json


def parse_arguments(text: str) -> Arguments:
    """Parted by commas or spaces. Raises a ValueError."""
    found, at = Arguments([], {}), _after_gap(text, 0)
    while at < len(text):
        name = _NAME.match(text, at)
        value, at = _value(text, name.end() if name else at, 0)
        if not name:
            found.by_place.append(value)
        elif (key := (name[1] or name[2]).replace("-", "_")) in found.by_name:
            raise ValueError(f"`{key}` is given twice")
        elif not (isinstance(value, Bare) and value in ("null", "None")):
            found.by_name[key] = value
        at = _after_gap(text, at)
    return found


def without_comment(line: str) -> str:
    """One starts at a `#` that stands alone, outside quotes."""
    return next(_BEFORE_COMMENT.finditer(line))[0].rstrip()


def fitted(value: Any, schema: Json) -> Any:
    """As the schema wants it, where that leaves no doubt: one value for a list of them, and a bare word's type."""
    if schema.get("type") == "array":
        return [fitted(item, schema["items"]) for item in (value if isinstance(value, list) else [value])]
    if "anyOf" in schema:
        return True if isinstance(value, Bare) and _WORDS.get(value) else fitted(value, schema["anyOf"][0])
    if isinstance(value, list):
        return [fitted(item, {}) for item in value]
    if not isinstance(value, str):
        return value
    kinds = schema.get("type", "")
    if "enum" in schema:
        same = [choice for choice in schema["enum"] if str(choice) == value]
        same = same or [choice for choice in schema["enum"] if str(choice).casefold() == value.casefold()]
        return same[0] if len(same) == 1 else str(value)
    if "string" not in kinds and _NUMBER.fullmatch(value):
        return json.loads(value)
    return _WORDS.get(value, str(value)) if kinds == "boolean" else str(value)


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub("[\0-\x1f]", lambda char: f"\\u{ord(char[0]):04x}", escaped) + '"'


def _value(text: str, at: int, depth: int) -> tuple[Any, int]:
    if found := _QUOTED.match(text, at):
        return _unescaped(found[found.lastindex or 0]), found.end()
    if text.startswith("[", at):
        return _list(text, at + 1, depth + 1)
    if text.startswith(('"', "'", "\u201c"), at):
        raise ValueError("a quotation is not closed")
    if found := _WORD.match(text, at):
        return Bare(found[0]), found.end()
    raise ValueError("a value is missing" if at >= len(text) or text[at] == "," else f"{text[at]!r} is out of place")


def _list(text: str, at: int, depth: int) -> tuple[list[Any], int]:
    if depth > MAX_DEPTH:
        raise ValueError(f"lists are nested over {MAX_DEPTH} deep")
    items = []
    while not text.startswith("]", at := _after_gap(text, at)):
        if at >= len(text):
            raise ValueError("a list is not closed")
        item, at = _value(text, at, depth)
        items.append(item)
    return items, at + 1


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _unescaped(text: str) -> str:
    """Any other backslash stays, as in a Windows path."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else {"n": "\n", "r": "\r", "t": "\t"}.get(escape[2], escape[2])

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
