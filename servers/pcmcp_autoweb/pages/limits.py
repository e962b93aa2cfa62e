"""How much of a page is read. The parser cannot be interrupted, so what would slow it is refused beforehand."""

from typing import NamedTuple

from pcmcp_net.messages import WebError


class Limit(NamedTuple):
    most: int
    of: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise WebError(f"The page is too large to read: it has more than {self.most:,} {self.of}.")


SIZE = Limit(10_000_000, "bytes")
TAGS = Limit(200_000, "tags")
DEPTH = Limit(1_000, "levels of nesting")
ATTRIBUTES = Limit(256, "attributes on one element")
NAMES = Limit(5_000, "different names of elements and attributes")
REOPENED = Limit(20_000_000, "characters' worth of unclosed formatting to repeat")
FORMS = Limit(1_000, "forms")
CONTROLS = Limit(20_000, "form controls")
OPTIONS = Limit(50_000, "options")
PATTERNS = Limit(500, "different validation patterns")
TEXT = Limit(20_000_000, "characters of text")
