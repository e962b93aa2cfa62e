"""The names and descriptions that a model reads."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Container
from itertools import count

from pcmcp_autoweb.openapi.nodes import text

MAX_NAME = 64
MAX_TOOL_DESCRIPTION = 1000
MAX_ARGUMENT_DESCRIPTION = 400

# Only known tags, since `<id>` in a description is usually a placeholder.
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|code|tt|span|img|sup|sub|small|font)(?:\s[^<>]*)?/?>", re.I)
_BLOCK_TAG = re.compile(r"</?(?:p|br|hr|div|ul|ol|li|pre|h[1-6]|table|thead|tbody|t[rdh])(?:\s[^<>]*)?/?>", re.I)
_COMMENT = re.compile(r"<!--.*?(?:-->|$)", re.DOTALL)
_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")


def plain(description: object, limit: int = MAX_ARGUMENT_DESCRIPTION) -> str:
    """On one line, without markup, and cut after a sentence where one ends near the limit."""
    words = text(description)[: limit * 8]
    if "<" in words:
        words = _BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", _COMMENT.sub("", words)))
    words = " ".join(html.unescape(_MARKDOWN_LINK.sub(r"\1", words)).split())
    if len(words) <= limit:
        return words
    sentence_end = words.rfind(". ", limit // 2, limit)
    return words[: sentence_end + 1] if sentence_end > 0 else words[: limit - 1].rsplit(" ", 1)[0] + "…"


def tool_name(operation_id: object, method: str, path: str) -> str:
    written = _identifier(text(operation_id), r"[^A-Za-z0-9_-]+")
    return written or _identifier(f"{method}_{path}".lower().replace("{", "by_"), r"[^a-z0-9]+")


def argument_name(name: str) -> str:
    if re.fullmatch(rf"[A-Za-z0-9_.-]{{1,{MAX_NAME}}}", name):
        return name
    spelt = name.replace("<", "_before").replace(">", "_after")  # Twilio has DateSent, DateSent< and DateSent>
    return _identifier(spelt, r"[^A-Za-z0-9_.-]+") or "value"


def unused(name: str, taken: Container[str]) -> str:
    numbered = (f"{name[: MAX_NAME - 8]}_{number}" for number in count(2))
    return next(other for other in numbered if other not in taken) if name in taken else name


def marked(name: str, mark: str) -> str:
    """`name`, told from its namesakes by a hash of `mark`, which unlike a number does not depend on their order."""
    return f"{name[: MAX_NAME - 7]}_{hashlib.sha256(mark.encode(errors='replace')).hexdigest()[:6]}"


def _identifier(written: str, forbidden: str) -> str:
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", written) if not unicodedata.combining(c))
    name = re.sub(forbidden, "_", unaccented).strip("_")
    return name if len(name) <= MAX_NAME else marked(name, written)
