"""Answers searches: lexically at once, and by meaning too as soon as the model has read the catalog."""

import asyncio
import time
from array import array
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from pcmcp.tasks import Tasks
from pcmcp_uimcp.search.documents import Document
from pcmcp_uimcp.search.lexical import LexicalIndex
from pcmcp_uimcp.search.link import Link
from pcmcp_uimcp.search.messages import Add, Compare
from pcmcp_uimcp.search.model import DEFAULT_MODEL, is_folder, on_disk
from pcmcp_uimcp.search.query import Query
from pcmcp_uimcp.search.ranking import Evidence, Found, rank

__all__ = ["DEFAULT_MODEL", "Document", "Finder", "Found", "Progress"]

MAX_CATALOGS = 8
RETRY_SECONDS = 120.0  # after which a model that failed is tried again: the network may be back

_TURN_SECONDS = 0.0005  # of lexical indexing, before the event loop has its turn
_BATCH = 24
_REPLY_SECONDS = 1.0
_EDIT_SECONDS = 0.15  # a catalog that has only gained a few tools is indexed again within this
_PROGRESS_SECONDS = 0.1


class Progress(NamedTuple):
    stage: str  # downloading, loading or indexing
    done: int
    total: int


@dataclass(eq=False)
class _Catalog:
    """One sequence of documents and how far it has been indexed."""

    documents: Sequence[Document]
    number: int  # by which the worker knows it
    lexical: LexicalIndex = field(default_factory=LexicalIndex)
    embedding: asyncio.Task[None] | None = None
    embedded: int = 0

    @property
    def is_embedded(self) -> bool:
        return self.embedded == len(self.documents)

    def stop_embedding(self) -> None:
        if self.embedding:
            self.embedding.cancel()
        self.embedding, self.embedded = None, 0


class Finder:
    """`cache` is a folder for vectors. `model` is a hub id, a folder, or None for lexical search alone.

    A catalog is recognised by identity, so pass the same sequence for as long as it is unchanged.
    """

    def __init__(self, cache: Path, model: str | None) -> None:
        self._cache, self._model = cache, model
        self._catalogs: dict[int, _Catalog] = {}  # the most recently used last
        self._numbers = count()
        self._link: Link | None = None
        self._tasks = Tasks()

    @property
    def has_needed_model(self) -> bool:
        return self._link is not None

    @property
    def state(self) -> str:
        """Of the model, for a person to read."""
        if self._model is None:
            return "off, so search is lexical"
        if self._link is None:
            return _state_at_rest(self._model)
        if self._link.failure:
            return f"failed: {self._link.failure}; search is lexical"
        if not self._link.is_loaded:
            return f"{self._stage}, so search is lexical for now"
        for catalog in self._catalogs.values():
            if catalog.embedding and not catalog.is_embedded:
                return f"indexing ({catalog.embedded:,} of {len(catalog.documents):,}), so search is lexical for now"
        return "ready"

    async def find(
        self,
        documents: Sequence[Document],
        query: str,
        limit: int,
        familiarity: Mapping[str, float] = MappingProxyType({}),
    ) -> Found:
        """Never waits for the model to load or index. `familiarity`, from 0 to 1 by id, decides only near-ties."""
        asked = Query.parse(query)
        if not asked.text or not documents:
            return Found([], confident=False, semantic=False)
        is_new = id(documents) not in self._catalogs
        catalog = await self._open(documents)
        if is_new and catalog.embedding and self._link and self._link.is_loaded:
            await asyncio.wait([catalog.embedding], timeout=_EDIT_SECONDS)
        cosines = await self._cosines(catalog, asked)
        evidence = Evidence(asked.text, catalog.lexical.named(asked), catalog.lexical.scores(asked), cosines)
        return rank(documents, evidence, familiarity, limit)

    def recognised(self, documents: Sequence[Document]) -> Sequence[Document]:
        """An equal sequence that is already indexed, if there is one; else these."""
        return next((known.documents for known in self._catalogs.values() if known.documents == documents), documents)

    async def prepare(self, documents: Sequence[Document], progress: Callable[[Progress], None] | None = None) -> bool:
        """Waits until the model has read these. False if it is off or has failed."""
        catalog = await self._open(documents)
        while embedding := catalog.embedding:
            await asyncio.wait([embedding], timeout=_PROGRESS_SECONDS)
            if progress:
                progress(Progress(self._stage, catalog.embedded, len(documents)))
            if embedding.done():
                break
        return catalog.is_embedded

    async def aclose(self) -> None:
        link, self._link = self._link, None
        self._catalogs.clear()
        await self._tasks.close()
        if link:
            await link.aclose()

    @property
    def _stage(self) -> str:
        if self._link and self._link.is_loaded:
            return "indexing"
        return "loading" if self._model and on_disk(self._model) else "downloading"

    async def _open(self, documents: Sequence[Document]) -> _Catalog:
        """Returns once the lexical index is whole, with the model's work under way."""
        catalog = self._catalogs.pop(id(documents), None) or _Catalog(documents, next(self._numbers))
        self._catalogs[id(documents)] = catalog
        if len(self._catalogs) > MAX_CATALOGS:
            self._catalogs.pop(next(iter(self._catalogs))).stop_embedding()
        if self._model is not None and documents:
            link = self._live_link(self._model)
            catalog.embedding = catalog.embedding or self._tasks.spawn(self._embed(catalog, link))
        # In turns on the loop, since a thread would hold the interpreter lock for longer. Searches that arrive
        # meanwhile share the work, and one that is cancelled leaves it for the next.
        while len(catalog.lexical) < len(documents):
            deadline = time.perf_counter() + _TURN_SECONDS
            while len(catalog.lexical) < len(documents) and time.perf_counter() < deadline:
                catalog.lexical.add(documents[len(catalog.lexical)])
            await asyncio.sleep(0)
        return catalog

    def _live_link(self, model: str) -> Link:
        if self._link is None or time.monotonic() - self._link.failed_at >= RETRY_SECONDS:
            self._link = Link(model, self._cache)
            for catalog in self._catalogs.values():
                catalog.stop_embedding()
        return self._link

    async def _embed(self, catalog: _Catalog, link: Link) -> None:
        documents = catalog.documents
        batch: list[list[str]] = []
        while not catalog.is_embedded:
            start = catalog.embedded
            batch += [document.passages for document in documents[start + len(batch) : start + _BATCH]]
            live = [other.number for other in self._catalogs.values()]
            reply = await link.ask(Add(catalog.number, len(documents), start, batch, live))
            if reply is None:
                return
            catalog.embedded += reply.added
            del batch[: reply.added]

    async def _cosines(self, catalog: _Catalog, query: Query) -> Sequence[float] | None:
        link = self._link
        # To an English model, all text in another script looks much alike.
        if link and link.is_loaded and catalog.is_embedded and (query.is_latin or link.multilingual):
            with suppress(TimeoutError):
                async with asyncio.timeout(_REPLY_SECONDS):
                    reply = await link.ask(Compare(catalog.number, query.passages))
                    return array("f", reply.cosines) if reply and reply.cosines else None
        return None


def _state_at_rest(model: str) -> str:
    if on_disk(model):
        return "ready (loads at the first search)"
    if is_folder(model):
        return f"failed: {model} is not a folder with a model in it; search is lexical"
    return "not downloaded yet, so search is lexical until the first search has fetched it"
