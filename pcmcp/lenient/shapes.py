"""Finds text that is built like a call, in whatever syntax. Every shape needs both a callee and arguments, so that
merely naming a tool or a tag is never one.

All visible text comes through here, so each search starts from a fixed string, which is fast to find.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from pcmcp.lenient.bounds import excerpt
from pcmcp.lenient.events import UnparsedSyntax
from pcmcp.lenient.markers import any_of
from pcmcp.lenient.names import words_of
from pcmcp.lenient.schemas import Schema
from pcmcp.lenient.toolbox import Toolbox

_REACH = 200
_Q = r"""\\?["']?"""
_OBJECT = rf"\{{\s*+(?:\}}|{_Q}[\w.-]++{_Q}\s*+[:=])"
_KEYWORDS = rf"\(\s*+(?:\w++\s*+=(?![=>])|{_OBJECT})"

_ARGUMENTS_WORD = "(?:arguments|args|parameters|params|input)"

# An object with a name and arguments.
_OBJECT_VALUE = re.compile(rf""":\s*+["']?{_OBJECT}""")
_ARGUMENTS_KEY = re.compile(rf"(?<![a-z0-9]){_ARGUMENTS_WORD}{_Q}\s*\Z", re.IGNORECASE)
_CALLEE_KEY = re.compile(
    rf"""\b(?:(?:tool|function)_?name|name|tool|recipient(?:_name)?|function|action|call){_Q}\s*:\s*\\?["'][\w.:-]+\\?["']""",
    re.IGNORECASE,
)
_DEFINITION = re.compile(r"""["']?properties["']?\s*:|["']type["']\s*:\s*["']object["']""")

# A tag, a special token or a bracketed word, whatever its name, with a call expression inside.
_EXPRESSION = rf"\s*+\[?\w[\w.-]{{0,64}}+(?:{_KEYWORDS}|\s*+(?><\|\w++\|>\s*+)*+\{{\s*+\")"
_TAGGED = (
    re.compile(rf"<[|\uff5c]?([^\W\d][\w:.▁-]{{0,60}}+)[^<>\n]{{0,{_REACH}}}+>{_EXPRESSION}"),
    re.compile(rf"\[([A-Z_]{{3,40}}+)\]{_EXPRESSION}"),
)
_HTML_AND_LOG_LEVELS = frozenset(
    {"a", "b", "i", "p", "br", "em", "li", "td", "th", "dd", "tt", "div", "kbd", "pre", "code", "samp", "span"}
    | {"script", "strong", "style", "trace", "debug", "info", "warn", "warning", "error", "fatal"}
)
# A line that starts with a sigil, such as `@@run`, and goes on to a callee and an object. `>>> ` is Python's prompt.
_DIRECTIVE = re.compile(r"""\n(?:@@|#!|>>>(?! )|::|!!|%%)(?:\w*+:? ++|\w++:)?[\w.-]++\s*+\(?\{\s*+["']""")
# Markup that carries a callee as an attribute, and then arguments.
_MARKUP = re.compile(
    r"<[^<>\s/]{0,30}?(?:call|tool|func|invoke|action)[^<>\s=]{0,30}+(?:=|\s++(?:name|tool|function)=)[^<>]{1,200}+>"
    rf"\s*+(?:{_OBJECT}|<[^<>/]{{0,30}}?(?:param|arg)[^<>]{{0,200}}+>(?!\s*+(?:\.\.\.|…|`))[^<`]{{1,200}}+</)",
    re.IGNORECASE,
)

# A label that announces a call, then any name, then arguments, in whatever punctuation. For text in lower case.
_LABELS = ("call", "tool", "func", "action", "invoke")
_BEFORE_LABEL = re.compile(r"(?:\n\**|(?P<bracket>[<\[|@\u2190-\u2bff\u3008-\u301b\uff5c])(?:[a-z]+ )?)(?:[a-z]+_)*\Z")
_ARGUMENTS_LINE = re.compile(r":(?i:(?<=input:)|(?<=args:)|(?<=params:)|(?<=arguments:)|(?<=parameters:))")
_GAP = r"[^\w{(),.`]{1,16}"
_MEMBERS = r"<\w[^<>]{0,64}+>[^<`.…]{1,200}+</"
_LABELLED = re.compile(
    rf"""(?P<label>call(?:ing)?|tool|func(?:tion)?|action|invoke)(?>_[a-z]++)*+(?!\ =)
    (?P<joint>(?:{_GAP}name)?{_GAP})[a-z_][\w.-]{{0,64}}+
    (?: (?:{_GAP})?{_OBJECT} | {_KEYWORDS} | ["']>\s*+{_MEMBERS}
      | (?:{_GAP}\w++)??{_GAP}(?:[a-z]++_)?{_ARGUMENTS_WORD}\w*+
        (?:{_GAP}{_OBJECT} | >\s*+{_MEMBERS} | :\ *+\n\ ++\w++:\ ++\S)
      | [\s*]++(?P=label)\ {_ARGUMENTS_WORD}:[\ *]*+\S
    )""",
    re.VERBOSE,
)

_SNAKE_CASE = re.compile(r"[a-zA-Z0-9-]+(?:_+[a-zA-Z0-9-]+)+")
_WORD_START = re.compile(r"[\w-]{0,64}")
_WORD = re.compile(r"[\w-]")

# What stands before a tool's name.
_DEFINED = re.compile(r"(?:\b(?:def|function|fn|func)\s+|\s=\s+(?:await\s+)?)\Z")
_IN_MARKUP = re.compile(r"""(?:[<\[{(=]["']?|[>\]]|^[ \t]*[^\w\s`*#-]+\w*:?)\s*\Z""", re.MULTILINE)
_WITHIN_TAG = re.compile(r"""(?:<|<[^<>]+=["']?)\Z""")

# What stands after it.
_LITERALS = re.compile(
    rf"""{_KEYWORDS}|\(\s*+\w++\s*+:\s*+["'\d]|["']?\s*+[:,>\]|]*+\s*+{_OBJECT}"""
    r"|\W{1,8}(?i:(?:\w+[ _])?(?:input|args|arguments|params|parameters))[^\w\s]?[:=]\s*\S"
)
_POSITIONAL = re.compile(r"""\(\s*+["')]| ++["']|[:|][^\n\]}]++[\]}]{2}""")
_TAG_BODY = re.compile(r"""["']?>\s*+[^<\s][^<]*+</""")
_PROSE = re.compile(r"[^\W\d]{2,}[`*,]* +[`*(]*[a-z]+[`*,]* +[`*]*[a-z]|[a-z][.!?]\s|\n\s*\n|^[`*]+ +[a-z]|^ [a-z]+s ")
_EMPTY_ARGUMENTS = re.compile(r"(?:arg|param|input)\w*\W{1,6}\{\s*\}", re.IGNORECASE)


class Shapes:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def find(self, text: str) -> UnparsedSyntax | None:
        """The first thing in the text with the shape of a call."""
        searches = {
            "name_and_arguments": _name_and_arguments(text),
            "call_markup": (found.start() for found in _MARKUP.finditer(text)),
            "tagged_call": _tagged_calls(text),
            "directive": (found.start() for found in _DIRECTIVE.finditer(f"\n{text}")),
            "tool_with_arguments": self._tools_with_arguments(text),
            "labelled_call": _labelled_calls(text),
        }
        for shape, places in searches.items():
            for at in places:
                start = max(text.rfind("\n", 0, at) + 1, at - 40)
                return UnparsedSyntax(shape, excerpt(text[start : at + 2 * _REACH]))
        return None

    def _tools_with_arguments(self, text: str) -> Iterator[int]:
        for start, end, name in self._mentions(text):
            before, after = text[max(0, start - 40) : start], text[end : end + _REACH]
            if not (_DEFINED.search(before) or _DEFINITION.search(after)) and self._is_called(name, before, after):
                yield start

    def _is_called(self, name: str, before: str, after: str) -> bool:
        if _LITERALS.match(after) or (_TAG_BODY.match(after) and _WITHIN_TAG.search(before)):
            return True
        if _POSITIONAL.match(after) or after.startswith(", "):
            return bool(_IN_MARKUP.search(before) and (after[0] != "," or self._argument(name, after)))
        argument = self._argument(name, after)
        return argument is not None and not _PROSE.search(after[: argument.start() + 1])

    def _argument(self, name: str, text: str) -> re.Match[str] | None:
        """One of the tool's own arguments, being given a value."""
        if not (properties := Schema(self._toolbox.schemas[name]).properties):
            return _EMPTY_ARGUMENTS.search(text)
        key = any_of(key for key in properties if len(key) <= 64)
        bound = r"""["']?\s*=>?\s*[^\s=.…]|["']?\s*>[^,`]|["']\s*:|\s*:\s*(?:["'\d\[{<]|\S+[ \t]*$|\S+ \S*[^\w\s,.])"""
        yaml = rf"^[ \t]+{key}:[ \t]+\S"
        return re.search(rf"(?<![\w-]){key}(?:{bound})|--{key}[ =]\S|{yaml}|:{key}\s+\"", text, re.MULTILINE)

    def _mentions(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Where tools are named."""
        spelt = cache(self._toolbox.names.spelt)
        joined_words, other_names = _name_searches(tuple(self._toolbox.schemas))
        for joined in joined_words.finditer(text):
            backwards = _WORD_START.match(text[max(0, joined.start() - 64) : joined.start()][::-1])
            start = joined.start() - (backwards.end() if backwards else 0)
            if name := spelt(text[start : joined.end()].strip("_-")):
                yield start, joined.end(), name
        for name in other_names:
            for at in _places(text, name):
                if not _WORD.match(text, at + len(name)) and not (at and _WORD.match(text, at - 1)):
                    yield at, at + len(name), name


@lru_cache(maxsize=16)
def _name_searches(names: tuple[str, ...]) -> tuple[re.Pattern[str], list[str]]:
    """A pattern that finds all the names in snake_case in one pass, from an underscore on, and the other names."""
    words = any_of(word[:32] for name in names for word in words_of(name))
    return re.compile(rf"_(?i:{words})[\w-]*"), [name for name in names if not _SNAKE_CASE.fullmatch(name)]


def _name_and_arguments(text: str) -> Iterator[int]:
    for value in _OBJECT_VALUE.finditer(text):
        at = value.start()
        if not _ARGUMENTS_KEY.search(text, max(0, at - 20), at) or _DEFINITION.search(text, at, at + _REACH):
            continue
        start = text.find("{", max(0, at - 2 * _REACH), at)
        if start >= 0 and (callee := _CALLEE_KEY.search(text, start, at + 2 * _REACH)):
            yield min(callee.start(), at)


def _tagged_calls(text: str) -> Iterator[int]:
    for pattern in _TAGGED:
        yield from (found.start() for found in pattern.finditer(text) if found[1].lower() not in _HTML_AND_LOG_LEVELS)


def _labelled_calls(text: str) -> Iterator[int]:
    if not any(sign in text for sign in "{=>") and not _ARGUMENTS_LINE.search(text):
        return  # nothing here could be arguments, as in most prose
    lowered = "\n" + text.replace("\u0130", "I").lower()  # the one letter that is longer in lower case
    for label in _LABELS:
        for at in _places(lowered, label):
            found = _LABELLED.match(lowered, at)
            if not found or not (before := _BEFORE_LABEL.search(lowered, max(0, at - 40), at)):
                continue
            # With no bracket, colon or capitals, it is a sentence or a definition: "Call sorted(key=len)".
            is_marked = before["bracket"] or found["joint"].strip() or text.startswith(label.upper(), at - 1)
            if is_marked and not _DEFINITION.search(lowered, at, at + _REACH):
                yield at - 1


def _places(text: str, word: str) -> Iterator[int]:
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        yield at
