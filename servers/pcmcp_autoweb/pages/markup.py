"""One pass over the tags before parsing, for the two things that the tree cannot tell.

A browser gives a control to the form whose start tag was last seen and whose end tag was not, wherever the
two end up in the tree. That is written into the tags here. And some markup costs the parser quadratic time
or memory, which has to be noticed before it starts.
"""

import re
from collections.abc import Iterator

from pcmcp_autoweb.pages import limits
from pcmcp_autoweb.pages.nesting import Nesting

FORM_NUMBER = "data-pcmcp-form"
"""On a form, its number; on a control, the number of the form that was open."""

_CONTROLS = frozenset({"input", "button", "select", "textarea"})
_ATTRIBUTE = r"""([^\t\n\f\r />][^\t\n\f\r />=]*+)
    (?> [\t\n\f\r ]*+ = [\t\n\f\r ]*+ (?: "[^"]*+"? | '[^']*+'? | [^\t\n\f\r >]*+ ) )?+"""
_ATTRIBUTE_NAMES = re.compile(_ATTRIBUTE, re.X)
_TOKEN = re.compile(
    rf"""< (?: (?P<end>/?) (?P<name>[a-zA-Z][^\t\n\f\r />]*+) (?P<rest>(?> [\t\n\f\r /]++ | {_ATTRIBUTE} )*+) >?
             | !-- (?: -?> | .*? (?: --!?> | \Z ) )
             | [!?/] [^>]*+ )""",
    re.X | re.S,
)
_RAW_TEXT_ENDS = {
    name: re.compile(rf"</{name}[\t\n\f\r />]", re.I | re.A)
    for name in ("iframe", "noembed", "noframes", "noscript", "style", "textarea", "title", "xmp")
}
_SCRIPT_TURNS = re.compile(r"<!(?=--)|-->|</?script(?=[\t\n\f\r />])", re.I | re.A)
# Within `<!--`, a script may write out a whole `<script></script>` without ending.
_SCRIPT_STATES = {
    ("plain", "<!"): "escaped",
    ("plain", "</script"): "ended",
    ("escaped", "-->"): "plain",
    ("escaped", "<script"): "nested",
    ("escaped", "</script"): "ended",
    ("nested", "-->"): "plain",
    ("nested", "</script"): "escaped",
}


def prepare(html: str) -> str:
    """The same page with `FORM_NUMBER` attributes. Raises WebError if it would be too costly to parse."""
    pieces: list[str] = []
    copied = templates = 0
    open_form: int | None = None
    for name, tag in _tags(html):
        if name == "template":
            templates = max(0, templates + (-1 if tag["end"] else 1))
        elif templates:
            continue
        elif tag["end"]:
            open_form = None if name == "form" else open_form
        elif (name == "form" and open_form is None) or (name in _CONTROLS and open_form is not None):
            open_form = tag.start() if open_form is None else open_form
            pieces += html[copied : tag.end("name")], f' {FORM_NUMBER}="{open_form}"'
            copied = tag.end("name")
    return "".join(pieces) + html[copied:]


def _tags(html: str) -> Iterator[tuple[str, re.Match[str]]]:
    """HTML's tags, without what only looks like one in a comment, an attribute, raw text or SVG."""
    nesting, vocabulary = Nesting(), _Vocabulary()
    position = count = 0
    while token := _TOKEN.search(html, position):
        position, count = token.end(), count + 1
        limits.TAGS.check(count)
        end, name, rest = token.group("end", "name", "rest")
        if not name:
            continue
        name = name.lower()
        attribute_count = vocabulary.count(name, rest)
        if end:
            nesting.close(name)
        else:
            nesting.open(name, rest, attribute_count)
            if nesting.is_foreign:
                continue
            position = _after_raw_text(html, name, position)
        yield name, token


def _after_raw_text(html: str, name: str, start: int) -> int:
    if name in _RAW_TEXT_ENDS:
        end = _RAW_TEXT_ENDS[name].search(html, start)
        return end.start() if end else len(html)
    if name == "script":
        state = "plain"
        for turn in _SCRIPT_TURNS.finditer(html, start):
            state = _SCRIPT_STATES.get((state, turn[0].lower()), state)
            if state == "ended":
                return turn.start()
    return len(html) if name in ("script", "plaintext") else start


class _Vocabulary:
    """The parser looks names up in lists, of one element's attributes and of all the names in a page."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._counts: dict[str, int] = {}

    def count(self, name: str, attributes: str) -> int:
        """The number of attributes in a tag."""
        if name not in self._names or attributes not in self._counts:
            names = _ATTRIBUTE_NAMES.findall(attributes)
            self._counts[attributes] = len(names)
            self._names.update(names, (name,))
            limits.ATTRIBUTES.check(len(names))
            limits.NAMES.check(len(self._names))
        return self._counts[attributes]
