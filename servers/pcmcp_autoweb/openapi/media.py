"""What kind of body a media type calls for."""

import re

from pcmcp_autoweb.openapi.model import BodyKind

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BINARY = "application/octet-stream"

_CONCRETE = re.compile(r"[\w.+-]+/[\w.+-]+(?: *;[ -~]*)?", re.ASCII)
_KINDS: dict[BodyKind, re.Pattern[str]] = {
    "json": re.compile(r"[^/]+/(?:.*\+)?json"),
    "form": re.compile(re.escape(FORM)),
    "multipart": re.compile("multipart/.+"),
}
_TEXTUAL = re.compile(r"text/.+|.+[/+-](?:xml|yaml|ndjson|jsonl|graphql|sql|jwt)")


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def kind_of(media_type: str) -> BodyKind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(essence(media_type))), "raw")


def is_textual(media_type: str) -> bool:
    return _TEXTUAL.fullmatch(essence(media_type)) is not None


def is_concrete(media_type: str) -> bool:
    """Whether it can be sent in a header, unlike a range such as `image/*`, a list, or text with a line break."""
    return _CONCRETE.fullmatch(media_type) is not None
