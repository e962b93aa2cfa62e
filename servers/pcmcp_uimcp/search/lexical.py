"""How well a query's words match each tool: BM25F, and exact names. No I/O."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator

from pcmcp_uimcp.search.documents import Document
from pcmcp_uimcp.search.query import Query
from pcmcp_uimcp.search.words import terms

_SATURATION = 1.2  # BM25's k1
_LENGTH_PENALTY = 0.75  # BM25's b


class LexicalIndex:
    """Grows a tool at a time, so that its builder can pause between any two. Tools are known by position."""

    def __init__(self) -> None:
        self._size = 0
        # Arrays and tuples of numbers, which the garbage collector does not stop the event loop to walk.
        self._postings: dict[str, tuple[array[int], array[float]]] = {}
        self._spellings: dict[str, tuple[int, ...]] = {}

    def __len__(self) -> int:
        return self._size

    def add(self, document: Document) -> None:
        for term, count in _weighted_counts(document).items():
            if term not in self._postings:
                self._postings[term] = array("I"), array("f")
            positions, strengths = self._postings[term]
            positions.append(self._size)
            strengths.append(count / (count + _SATURATION))
        names = (document.id, document.name, f"{document.origin}__{document.name}", *document.aliases)
        for spelling in {name.casefold() for name in names}:
            self._spellings[spelling] = (*self._spellings.get(spelling, ()), self._size)
        self._size += 1

    def named(self, query: Query) -> tuple[int, ...]:
        """The tools of which the whole query is a name."""
        spelling = query.text.casefold()
        return self._spellings.get(spelling) or self._spellings.get(spelling.strip("`'\"").removeprefix("raw:"), ())

    def scores(self, query: Query) -> list[float]:
        """About 0.7 for each tool that matches a one-word query well, in a catalog of any size."""
        scores = [0.0] * self._size
        # Between no division, which favours long queries, and a full one, which punishes their every stray word.
        scale = math.sqrt(sum(map(self._rarity, query.terms))) or 1.0
        for term, weight in (dict.fromkeys(query.terms, 1.0) | query.related).items():
            if term in self._postings:
                worth = weight * self._rarity(term) / scale
                for position, strength in zip(*self._postings[term], strict=True):
                    scores[position] += worth * strength
        return scores

    def _rarity(self, term: str) -> float:
        """Inverse document frequency, as a share of that of a term which only one tool has."""
        holders = len(self._postings[term][0]) if term in self._postings else 1
        return math.log((self._size + 2) / (holders + 0.5)) / math.log((self._size + 2) / 1.5)


def _weighted_counts(document: Document) -> dict[str, float]:
    counts: defaultdict[str, float] = defaultdict(float)
    for text, weight, usual_length in _fields(document):
        found = terms(text)
        share = weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(found) / usual_length)
        for term in found:
            counts[term] += share
    return counts


def _fields(document: Document) -> Iterator[tuple[str, float, int]]:
    """Text, weight and usual number of terms. That is a constant, not the catalog's mean, so one pass is enough."""
    parameters = document.parameters
    yield document.name, 3.0, 3
    yield document.origin, 2.0, 1
    yield document.description, 1.0, 20
    yield " ".join(parameters), 0.4, 8
    yield " ".join(parameters.values()), 0.5, 40
