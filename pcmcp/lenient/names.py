"""Which tool a name means: spellings and slips are corrected, and paraphrases only scored."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property

from pcmcp.lenient import bounds

PARAPHRASE_SCORE = 0.7
_SUGGESTION_SCORE = 0.5
_SHORTEST_WITH_SLIP = 4  # one letter of a shorter name is too much of it: `get` is not `set`
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])")


def folded(name: str) -> str:
    """Without what makes no difference: case, `-` and `_`."""
    return name.casefold().replace("_", "").replace("-", "")


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    def spelt(self, written: str) -> str | None:
        """The one name that this is a spelling of."""
        for name in (written, _unprefixed(written)):
            if name in self._names:
                return name
        return _only(self._by_fold.get(folded(written)) or self._by_fold.get(folded(_unprefixed(written)), []))

    def corrected(self, written: str) -> str | None:
        """The one name that this is a spelling of, or else one slipped letter or swapped pair from."""
        if name := self.spelt(written):
            return name
        fold = folded(_unprefixed(written))
        if fold in self._by_fold:
            return None
        return _only([name for other, names in self._by_fold.items() if _is_slip(fold, other) for name in names])

    def paraphrased(self, written: str) -> str | None:
        """The best match, if it is good and has no equal."""
        scored = self._scored(written)
        return _only([name for score, name in scored if score == scored[0][0] and score >= PARAPHRASE_SCORE])

    def near(self, written: str, limit: int = 5) -> list[str]:
        return [name for score, name in self._scored(written)[:limit] if score >= _SUGGESTION_SCORE]

    def _scored(self, written: str) -> list[tuple[float, str]]:
        written = _unprefixed(written)[: bounds.NAME_CHARACTERS]
        return sorted(((similarity(written, name), name) for name in self._names), key=lambda it: -it[0])

    @cached_property
    def _by_fold(self) -> dict[str, list[str]]:
        by_fold: dict[str, list[str]] = {}
        for name in self._names:
            by_fold.setdefault(folded(name), []).append(name)
        return by_fold


def similarity(one: str, other: str) -> float:
    """The strongest of four signals: one name within the other, one's words among the other's, the share of words
    in common, and the share of characters in common."""
    words, other_words = words_of(one), words_of(other)
    if not (words and other_words):
        return 0.0
    one, other, ours, theirs = "_".join(words), "_".join(other_words), set(words), set(other_words)
    return max(
        0.9 if min(len(one), len(other)) > 2 and (one in other or other in one) else 0.0,
        0.85 if ours <= theirs or theirs <= ours else 0.0,
        len(ours & theirs) / len(ours | theirs),
        SequenceMatcher(None, one, other).ratio(),
    )


def _is_slip(written: str, name: str) -> bool:
    """A letter added, dropped or changed, or two swapped. A digit is never a slip: `v2` is not `v1`."""
    if abs(len(written) - len(name)) > 1 or len(name) < _SHORTEST_WITH_SLIP:
        return False
    if [*filter(str.isdigit, written)] != [*filter(str.isdigit, name)]:
        return False
    same = next((at for at, (a, b) in enumerate(zip(written, name, strict=False)) if a != b), None)
    if same is None:
        return True
    a, b = written[same:], name[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _unprefixed(name: str) -> str:
    return name[len("functions.") :] if name.lower().startswith("functions.") else name


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in _WORD_BREAK.split(name) if word]


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None
