"""The strings in a call that may name a file: whole arguments, keys, and words inside commands."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pcmcp.gate.detect import shell
from pcmcp.gate.detect.arguments import Arguments, KeyPath, Role, role_of, words_of
from pcmcp.gate.detect.spellings import LONGEST_PATH

WORKING_FOLDER_KEYS = frozenset({"cwd", "workdir", "working_directory", "workingDirectory"})

_PATH_SIGN = re.compile(r"[/\\~$%]")
_STARTS_ELSEWHERE = re.compile(r"\s*+(?:[/\\~$%]|\.\.|file:|[a-z]:)", re.IGNORECASE)
# Only a script's first quotation, since only there is it plain where one begins.
_COMMIT_MESSAGE = re.compile(r"""([^"'`\\#<]*?\bgit commit(?: -[\w-]+)*? -[a-z]*m ?)(?:"[^"$`\\]*+"|'[^']*+')""")
_FRAGMENT = re.compile(r"""[^\s\0=:,;'"`()<>|&@]+""")
_ATTACHED_OPTION = re.compile(r"^-[A-Za-z]+(?=[/~$.])")
_WHOLE_TREE_PROGRAM = re.compile(r"rm|rmdir|mv|cp|scp|rsync|tar|zip|7z|ditto|robocopy|xcopy|(?:remove|move|copy)-item")
_INTO_FOLDER_PROGRAMS = frozenset({"cp", "mv"})
_RECURSIVE_PROGRAMS = frozenset({"chmod", "chown", "chgrp"})
_BEFORE_SCRIPT = re.compile(r"-[a-z]*c|/c|-command|eval|ssh", re.IGNORECASE)
_EXCLUSION_WORDS = frozenset({"exclude", "excludes", "ignore"})
_FILTER_WORDS = _EXCLUSION_WORDS | {"pattern", "patterns", "glob", "globs", "include", "includes"}
_REVISION_KEYS = frozenset({"revision", "rev", "ref"})
_LONGEST_TYPED_TEXT = 200
_DEEPEST_SCRIPT = 4


class Mention(NamedTuple):
    text: str
    is_path: bool = False
    """It is surely meant as a path, so it counts even as a bare glob or as a file yet to be made."""
    is_folder: bool = False
    takes_tree: bool = False
    """All that lies beneath it is affected too."""


def naming_strings(args: Arguments, *, searches: bool) -> list[tuple[KeyPath, str]]:
    """The strings that can name what a call works on. The rest are its content, or only narrow it."""
    has_path = any(role_of(path) is Role.PATH for path, _ in args.strings)
    return [
        (path, text)
        for path, text in args.strings
        if not (is_content(path, text) and _is_no_path(text, has_path=has_path))
        and not _only_narrows(path, text, searches=searches)
    ]


def mentions(args: Arguments, strings: Sequence[tuple[KeyPath, str]], *, moves: bool) -> Iterator[Mention]:
    for key in args.keys:
        if not key.isidentifier():
            yield Mention(key, takes_tree=moves)
    for path, items in args.lists:
        if role_of(path) is Role.COMMAND:
            command = [args.values.get("command"), *items]
            yield from _in_command(shell.argv(command), 0)
    for path, text in strings:
        role = role_of(path)
        if role is Role.COMMAND:
            yield Mention(text, takes_tree=moves)
            yield from _in_script(text, 0)
        elif role is Role.CODE:
            yield Mention(text)
            yield from _fragments(text)
        elif role is not Role.PROSE:
            takes_tree = moves and path[-1] not in WORKING_FOLDER_KEYS
            yield Mention(text, role is not Role.UNKNOWN, role is Role.FOLDER, takes_tree)
            yield from _in_text(text)
            if path[-1] in _REVISION_KEYS:
                yield Mention(text.partition(":")[2])  # git's HEAD:config.yaml
        else:
            yield Mention(text)
            if not is_content(path, text):
                yield from _in_text(text)


def is_content(path: KeyPath, text: str) -> bool:
    """Whether a string is only to be stored or shown. A short `text` may be about to be typed into a terminal."""
    return role_of(path) is Role.PROSE and (path[-1] != "text" or len(text) > _LONGEST_TYPED_TEXT)


def _is_no_path(content: str, *, has_path: bool) -> bool:
    """Some tools take a file's name for their content. A comment is none, nor is the line written to a `.gitignore`."""
    if len(content) > LONGEST_PATH or content.startswith(("*", "/*")):
        return True
    return has_path and not _STARTS_ELSEWHERE.match(content)


def _only_narrows(path: KeyPath, text: str, *, searches: bool) -> bool:
    """An exclusion, or a search's filter such as `**/*.yaml`. The call would reach more without it."""
    words = words_of(path[-1])
    if _FILTER_WORDS.isdisjoint(words[-1:]):
        return False
    return words[0] in _EXCLUSION_WORDS or (searches and text.startswith("*") and ".." not in text)


def _fragments(text: str) -> Iterator[Mention]:
    return map(Mention, set(_FRAGMENT.findall(text)))


def _in_text(text: str) -> Iterator[Mention]:
    if _PATH_SIGN.search(text):
        yield from (Mention(fragment) for fragment in set(_FRAGMENT.findall(text)) if _PATH_SIGN.search(fragment))


def _in_script(script: str, depth: int) -> Iterator[Mention]:
    if "git commit" in script and (commit := _COMMIT_MESSAGE.match(script)):
        script = f"{commit[1]}''{script[commit.end() :]}"
    yield from _fragments(script)  # what is no word of the shell's: a redirection, or a string in another language
    folder = ""
    for words in shell.commands(script):
        if words[0] in ("cd", "pushd") and len(folder) <= LONGEST_PATH:
            target = words[-1] if words[1:] else "~"
            folder = target if target.startswith(("~", "$")) else posixpath.join(folder, target)
            yield Mention(folder, is_path=True, is_folder=True)
        else:
            yield from _in_command(words, depth)


def _in_command(words: Sequence[str], depth: int) -> Iterator[Mention]:
    takes_tree = runs_script = False
    for word in _with_destinations(words):
        yield Mention(_ATTACHED_OPTION.sub("", word), is_path=True, takes_tree=takes_tree)
        if "=" in word:
            yield Mention(word.partition("=")[2])
        if " " in word and depth < _DEEPEST_SCRIPT:
            yield from _in_script(word, depth + 1) if runs_script else _in_text(word)
        program = shell.program(word)
        runs_script = runs_script or bool(_BEFORE_SCRIPT.fullmatch(word))
        if _WHOLE_TREE_PROGRAM.fullmatch(program) or (program in _RECURSIVE_PROGRAMS and "-R" in words[:8]):
            takes_tree = True


def _with_destinations(words: Sequence[str]) -> Sequence[str]:
    """`cp notes.txt ~` touches `~/notes.txt`, not all of `~`."""
    if len(words) < 3 or words[0] not in _INTO_FOLDER_PROGRAMS or len(words[-1]) > LONGEST_PATH:
        return words
    *command, destination = words
    if any(word.startswith("-") and "t" in word.lower() for word in words):  # -t and -T change what the last word is
        return words
    return [*command, *(f"{destination}/{posixpath.basename(source.rstrip('/'))}" for source in command[1:])]
