"""Splits a shell script into commands and words, in linear time. It expands nothing and rejects nothing."""

import re
from collections.abc import Iterator
from typing import Any

# An unclosed double quote runs to the end; if it failed to match, each later one would scan that far again.
_TOKEN = re.compile(
    r"""
      (?P<redirection> [0-9]?[<>]{1,3}&?[ \t]*+ | &>>?[ \t]*+ )?
      (?P<word> (?> [^\s;&|()<>`'"\\]++ | '[^']*+' | "(?>[^"\\]++|\\.)*+"? | \\. )++ )
    | [;&|()`\n]
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*+)'|"((?>[^"\\]++|\\.)*+)"?|\\(.)""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r"""\\(["\\$`])""")


def commands(script: str) -> Iterator[list[str]]:
    """The unquoted words of each simple command, without its redirections."""
    words: list[str] = []
    for token in _TOKEN.finditer(script.replace("\\\n", "")):
        if token["word"] is None:
            if words:
                yield words
            words = []
        elif token["redirection"] is None:
            words.append(_QUOTED.sub(_unquoted, token["word"]))
    if words:
        yield words


def program(word: str) -> str:
    """The name in a command's first word: `git` for `/usr/bin/git` and for `Git.exe`."""
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def argv(items: list[Any]) -> list[str]:
    """The words of a command that came as a list."""
    return [item for item in items if isinstance(item, str)]


def _unquoted(match: re.Match[str]) -> str:
    single, double, escaped = match.groups()
    return _ESCAPE_IN_QUOTES.sub(r"\1", double) if double else single or escaped or ""
