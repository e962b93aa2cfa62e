"""A call's arguments, walked once for all the detectors."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import Any

KeyPath = tuple[str, ...]
"""The keys that lead to a value. A list adds none, so its elements stand under the list's own name."""


class Role(Enum):
    """What an argument's name says that it holds."""

    PATH = auto()
    FOLDER = auto()
    COMMAND = auto()
    CODE = auto()
    PROSE = auto()
    UNKNOWN = auto()


_ROLE_WORDS = {
    Role.PATH: "path paths filepath file files filename source src destination dest dst target output glob uri",
    Role.FOLDER: "dir directory folder cwd workdir root",
    Role.COMMAND: "command commands commandline cmd cmdline script shell bash args argv arguments exec run",
    Role.CODE: "code expression function",
    Role.PROSE: "content contents text body message msg description title comment summary note notes subject "
    "thought markdown html string str observations",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_NAME = 128


class Arguments:
    __slots__ = ("keys", "lists", "numbers", "objects", "strings", "text", "values")

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        self.strings: list[tuple[KeyPath, str]] = []
        self.lists: list[tuple[KeyPath, list[Any]]] = []
        self.objects: list[dict[str, Any]] = []
        self.numbers: list[int] = []
        self.keys: set[str] = set()
        self._walk((), values)
        self.text = "\0".join([*self.keys, *[text for _, text in self.strings]])
        """Every key and string, so that a detector can rule a whole call out with one search."""

    def _walk(self, path: KeyPath, value: Any) -> None:
        if isinstance(value, str):
            self.strings.append((path, value))
        elif isinstance(value, dict):
            self.objects.append(value)
            self.keys.update(value)
            for key, item in value.items():
                self._walk((*path, key), item)
        elif isinstance(value, list):
            self.lists.append((path, value))
            for item in value:
                self._walk(path, item)
        elif type(value) is int:
            self.numbers.append(value)


def words_of(name: str) -> tuple[str, ...]:
    """The words of an identifier, in lower case: `repoPath`, `repo_path` and `git:repo-path` all end in `path`."""
    return _words_of(name[-_LONGEST_NAME:])  # the cache must not keep a huge key alive


def role_of(path: KeyPath) -> Role:
    return _role_of(path[-1][-_LONGEST_NAME:] if path else "")


@lru_cache(maxsize=4096)
def _role_of(name: str) -> Role:
    words = _words_of(name)
    if words[-2:] in (("file", "name"), ("command", "line")):
        words = words[:-1]
    return _ROLES.get(words[-1], Role.UNKNOWN) if words else Role.UNKNOWN


@lru_cache(maxsize=4096)
def _words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))
