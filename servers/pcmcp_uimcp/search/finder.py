"""Answers searches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pcmcp_uimcp.search.documents import Document
from pcmcp_uimcp.search.lexical import LexicalIndex

__all__ = ["DEFAULT_MODEL", "Document", "Finder", "Found"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True, slots=True)
class Found:
    ids: list[str]
    confident: bool
    semantic: bool


class Finder:
    def __init__(self, cache: Path, model: str | None) -> None:
        self._indexed: tuple[Sequence[Document], LexicalIndex] | None = None

    @property
    def state(self) -> str:
        return "no model, so search is lexical"

    async def find(
        self, documents: Sequence[Document], query: str, limit: int, familiarity: Mapping[str, float] = {}
    ) -> Found:
        if self._indexed is None or self._indexed[0] is not documents:
            self._indexed = documents, LexicalIndex()
            for document in documents:
                self._indexed[1].add(document)
        scores = self._indexed[1].scores(query)
        for at, document in enumerate(documents):
            if query.strip().casefold() in map(str.casefold, (document.id, document.name, *document.aliases)):
                scores[at] += 1000
        order = sorted((at for at, score in enumerate(scores) if score), key=lambda at: -scores[at])
        return Found([documents[at].id for at in order[:limit]], bool(order), semantic=False)

    async def prepare(self, documents: Sequence[Document], progress: Callable[[int, int], None] | None = None) -> None:
        await self.find(documents, "", 0)

    async def aclose(self) -> None:
        self._indexed = None
