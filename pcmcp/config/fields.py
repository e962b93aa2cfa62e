"""Reads a node as the type that its place calls for, or says what is wrong there. No I/O.

Messages name the place and never repeat a value, since any value could be a credential.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from msgspec import Struct

from pcmcp.config.document import Items, Mistake, Node, Pairs, Position, Scalar
from pcmcp.config.wording import either, near_miss, squashed

T = TypeVar("T")
Word = TypeVar("Word", bound=str)

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULLS = ("", "~", "null", "Null", "NULL")
_UNUSABLE = re.compile("[\0\ud800-\udfff]")


class Field(Struct, frozen=True):
    """A node, with the keys that lead to it."""

    node: Node
    place: str = ""
    key_at: Position = Position(1, 1)

    def mistake(self, problem: str) -> Mistake:
        return Mistake(self.node.at, f"{self.place or 'the file'} {problem}")

    def key_mistake(self, problem: str) -> Mistake:
        return Mistake(self.key_at, f"{self.place} {problem}")

    @property
    def bare(self) -> str | None:
        """The text, if this is a scalar with no quotes."""
        return self.node.text if isinstance(self.node, Scalar) and not self.node.quoted else None

    @property
    def is_null(self) -> bool:
        return self.bare in _NULLS

    def text(self) -> str:
        if not isinstance(self.node, Scalar):
            raise self.mistake(f"must be one value, not {_shape(self.node)}. If it is text, put quotes around it.")
        return _usable(self.node, self.place)

    def name(self) -> str:
        if self.is_null or not self.text().strip():
            raise self.mistake("is empty. Give it a value, or remove it.")
        return self.text()

    def flag(self, expected: str = "true or false") -> bool:
        return self.spelling(_FLAGS, expected)

    def integer(self, *, minimum: int) -> int:
        if not re.fullmatch(r"-?[0-9]{1,12}", self.text()) or int(self.text()) < minimum:
            raise self.mistake(f"must be a whole number, {minimum} or more.")
        return int(self.text())

    def choice(self, words: Collection[Word]) -> Word:
        return self.spelling({word: word for word in words}, either(words))

    def spelling(self, meanings: Mapping[str, T], expected: str) -> T:
        word = squashed(self.node.text) if isinstance(self.node, Scalar) else ""
        if word not in meanings:
            raise self.mistake(f"must be {expected}.")
        return meanings[word]

    def parsed(self, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.text())
        except ValueError as error:
            raise self.mistake(f"cannot be read: {error}.") from error

    def items(self) -> list["Field"]:
        if self.is_null:
            return []
        if not isinstance(self.node, Items):
            raise self.mistake(f'must be a list, not {_shape(self.node)}. Write it as ["first", "second"].')
        return [Field(item, f"{self.place}[{index}]", item.at) for index, item in enumerate(self.node.items)]

    def one_or_more(self) -> list["Field"]:
        """A list, whose brackets may be left off around a single item."""
        return [self] if isinstance(self.node, Scalar) and not self.is_null else self.items()

    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.name() for item in self.one_or_more()))

    def pairs(self) -> list[tuple[Scalar, Node]]:
        if self.is_null:
            return []
        if not isinstance(self.node, Pairs):
            raise self.mistake(f'must be a mapping, not {_shape(self.node)}. Write it as {{"key": "value"}}.')
        return self.node.pairs

    def entries(self, only: Collection[str] | None = None) -> dict[str, "Field"]:
        """A mapping's fields by key, in the file's order."""
        entries: dict[str, Field] = {}
        for key, value in self.pairs():
            if only is not None and key.text not in only:
                continue
            entry = Field(value, self._place_of(_usable(key, f"a key of {self.place}")), key.at)
            if first := entries.get(key.text):
                raise entry.key_mistake(f"is already given on line {first.key_at.line}. Remove or rename one of them.")
            entries[key.text] = entry
        return entries

    def settings(self, known: Collection[str]) -> dict[str, "Field"]:
        """The entries of a mapping that is PCMCP's alone, where any other key is a mistake."""
        for key, _ in self.pairs():
            if key.text not in known:
                self._refuse_near_miss(key, known)
                raise Mistake(key.at, f"{self.place} does not take this key. Use {either(known)}.")
        return self.entries()

    def shared_settings(self, known: Collection[str], foreign: Collection[str]) -> dict[str, "Field"]:
        """Our entries in a mapping that hosts also write to. Other keys pass, unless they look like ours misspelt."""
        for key, _ in self.pairs():
            if key.text not in known and key.text not in foreign:
                self._refuse_near_miss(key, known)
        return self.entries(only=known)

    def _refuse_near_miss(self, key: Scalar, known: Collection[str]) -> None:
        # In YAML's {braces}, `allow:none` is one key with no value.
        word, colon, _ = key.text.partition(":")
        if colon and word in known:
            raise Mistake(key.at, f"{self._place_of(word)} needs a space after its colon.")
        if meant := near_miss(key.text, known):
            raise Mistake(key.at, f"{self._place_of(key.text)} is not a known key. Did you mean `{meant}`?")

    def _place_of(self, key: str) -> str:
        step = key if re.fullmatch(r"[\w-]+", key) else f'"{key}"'
        return f"{self.place}.{step}" if self.place else step


def only_one(settings: Mapping[str, Field], synonyms: Collection[str]) -> Field | None:
    """The field under whichever of these keys is there."""
    given = [field for key, field in settings.items() if key in synonyms]
    if len(given) > 1:
        raise given[1].key_mistake(f"says the same as {given[0].place}. Keep only one of them.")
    return given[0] if given else None


def _usable(scalar: Scalar, place: str) -> str:
    if _UNUSABLE.search(scalar.text):
        raise Mistake(scalar.at, f"{place} holds a NUL or half of a surrogate pair. Remove that escape.")
    return scalar.text


def _shape(node: Node) -> str:
    return {Scalar: "one value", Items: "a list", Pairs: "a mapping"}[type(node)]
