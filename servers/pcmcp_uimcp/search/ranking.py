"""Scores to an order. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

from pcmcp_uimcp.search.documents import Document

# The most by which familiarity raises a score. A tool that matches better by more than this always stays ahead.
NEAR_TIE = 0.04

_LEXICAL_WEIGHT = 0.33  # beside a cosine's 1
_GOOD_FUSED_SCORE = 0.39
_GOOD_LEXICAL_SCORE = 0.3


@dataclass(frozen=True, slots=True)
class Found:
    ids: list[str]  # best first
    confident: bool  # False if even the best is a poor match
    semantic: bool  # whether the model took part


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of a query, by each tool's position."""

    text: str
    named: Sequence[int]
    lexical: Sequence[float]
    cosines: Sequence[float] | None


def rank(documents: Sequence[Document], evidence: Evidence, familiarity: Mapping[str, float], limit: int) -> Found:
    scores, good = _relevance(evidence)
    best = nlargest(limit, scores)
    floor = max(best[-1], 0) / (1 + NEAR_TIE) if best else float("inf")
    contenders = {position for position, score in enumerate(scores) if score >= floor and score > 0}

    def merit(position: int) -> tuple[int, float, int]:
        document = documents[position]
        exactness = _exactness(document, evidence.text) if position in evidence.named else 0
        boost = NEAR_TIE * min(max(familiarity.get(document.id, 0), 0), 1)
        return exactness, scores[position] * (1 + boost), -position

    ids = [documents[position].id for position in nlargest(limit, contenders.union(evidence.named), key=merit)]
    confident = bool(evidence.named) or max(best, default=0) >= good
    return Found(ids, confident, semantic=evidence.cosines is not None)


def _relevance(evidence: Evidence) -> tuple[Sequence[float], float]:
    """Each tool's score, and the least that is a good one. Neither part is rescaled to the best, so poor stays poor."""
    if evidence.cosines is None:
        return evidence.lexical, _GOOD_LEXICAL_SCORE
    pairs = zip(evidence.cosines, evidence.lexical, strict=True)
    return [cosine + _LEXICAL_WEIGHT * words for cosine, words in pairs], _GOOD_FUSED_SCORE


def _exactness(document: Document, text: str) -> int:
    """Among tools whose names differ only in case, the one that was typed comes first."""
    return 2 if text in (document.id, document.name, *document.aliases) else 1
