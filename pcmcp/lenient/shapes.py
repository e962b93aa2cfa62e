"""Finds text that is built like a call, in whatever syntax. Every shape needs both a callee and arguments, so that
merely naming a tool or a tag is never one."""

import re
from collections.abc import Iterator
from functools import cache

from pcmcp.lenient.bounds import excerpt
from pcmcp.lenient.events import UnparsedSyntax
from pcmcp.lenient.markers import any_of
from pcmcp.lenient.schemas import Schema
from pcmcp.lenient.toolbox import Toolbox

_REACH = 200
_Q = r"""\\?["']?"""
_OBJECT = rf"\{{\s*+(?:\}}|{_Q}[\w.-]++{_Q}\s*+[:=])"
_KEYWORDS = rf"\(\s*+(?:\w++\s*+=(?![=>])|{_OBJECT})"

_ARGUMENTS_KEY = re.compile(
    rf"""\b(?:\w{{1,12}}_)?(?:arguments|args|parameters|params|input){_Q}\s*:\s*["']?{_OBJECT}""", re.IGNORECASE
)
_CALLEE_KEY = re.compile(
    rf"""\b(?:(?:tool|function)_?name|name|tool|recipient(?:_name)?|function|action|call){_Q}\s*:\s*\\?["'][\w.:-]+\\?["']""",
    re.IGNORECASE,
)
_DEFINITION = re.compile(r"""["']?properties["']?\s*:|["']type["']\s*:\s*["']object["']""")

# A tag, a special token or a bracketed word, whatever its name, with a call expression inside.
_TAGGED = re.compile(
    rf"(?:<[|\uff5c]?([^\W\d][\w:.▁-]{{0,60}}+)[^<>\n]{{0,{_REACH}}}+>|\[[A-Z_]{{3,40}}+\])\s*+\[?[\w.-]{{1,64}}+(?:{_KEYWORDS}|\s*+\{{\s*+\")"
)
_HTML = frozenset(
    {"a", "b", "i", "p", "br", "em", "li", "td", "th", "dd", "tt", "div", "kbd", "pre", "code", "samp", "span"}
    | {"script", "strong", "style"}
)
# A line that starts with a sigil and a word, such as `@@run`, and goes on to a callee and an object.
_DIRECTIVE = re.compile(r"""\n(?:@@|#!|>>>|::|!!|%%)\w*+:? *+[\w.-]++\s*+\(?\{\s*+["']""")
# Markup that carries a callee as an attribute, and then arguments.
_MARKUP = re.compile(
    r"<[^<>\s/]{0,30}?(?:call|tool|func|invoke|action)[^<>\s=]{0,30}+(?:=|\s++(?:name|tool|function)=)[^<>]{1,200}+>"
    rf"\s*+(?:{_OBJECT}|<[^<>/]{{0,30}}?(?:param|arg)[^<>]{{0,200}}+>(?!\s*+(?:\.\.\.|…|`))[^<`]{{1,200}}+</)",
    re.IGNORECASE,
)

_JOINED_WORD = re.compile(r"_[\w-]*")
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
        """Where tools are named. Prose has few underscores, so one pass finds all the names that have one."""
        spelt = cache(self._toolbox.names.spelt)
        for joined in _JOINED_WORD.finditer(text):
            backwards = _WORD_START.match(text[max(0, joined.start() - 64) : joined.start()][::-1])
            start = joined.start() - (backwards.end() if backwards else 0)
            if name := spelt(text[start : joined.end()].strip("_-")):
                yield start, joined.end(), name
        for name in self._toolbox.schemas:
            at = text.find(name) if "_" not in name else -1
            while at >= 0:
                end = at + len(name)
                if not _WORD.match(text, end) and not (at and _WORD.match(text, at - 1)):
                    yield at, end, name
                at = text.find(name, end)


def _name_and_arguments(text: str) -> Iterator[int]:
    at = text.find("{")
    while at >= 0:
        window = text[at : at + 2 * _REACH]
        arguments = _ARGUMENTS_KEY.search(window)
        if arguments and not _DEFINITION.search(window, arguments.start()) and (callee := _CALLEE_KEY.search(window)):
            yield at + min(callee.start(), arguments.start())
        at = text.find("{", at + _REACH)


def _tagged_calls(text: str) -> Iterator[int]:
    return (found.start() for found in _TAGGED.finditer(text) if (found[1] or "").lower() not in _HTML)
