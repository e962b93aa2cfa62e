"""BM25F: how well a query's words match each tool's fields. No I/O."""

import math
from array import array
from collections import Counter

from pcmcp_uimcp.search.documents import Document
from pcmcp_uimcp.search.words import terms

_SATURATION = 1.2


class LexicalIndex:
    """Grows a tool at a time, so that its builder can pause between any two."""

    def __init__(self) -> None:
        self._size = 0
        self._postings: dict[str, tuple[array[int], array[float]]] = {}

    def add(self, document: Document) -> None:
        counts: Counter[str] = Counter()
        for text, weight in ((document.name, 2), (document.origin, 2), (document.description, 1)):
            for term in terms(text):
                counts[term] += weight
        for term, count in counts.items():
            positions, strengths = self._postings.setdefault(term, (array("I"), array("f")))
            positions.append(self._size)
            strengths.append(count / (count + _SATURATION))
        self._size += 1

    def scores(self, query: str) -> list[float]:
        scores = [0.0] * self._size
        for term in set(terms(query)) & self._postings.keys():
            positions, strengths = self._postings[term]
            rarity = math.log(1 + (self._size - len(positions) + 0.5) / (len(positions) + 0.5))
            for position, strength in zip(positions, strengths, strict=True):
                scores[position] += rarity * strength
        return scores
