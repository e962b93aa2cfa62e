"""Pieces of the messages that the operator reads."""

from collections.abc import Iterable


def either(words: Iterable[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} or {last}" if rest else last


def near_miss(word: str, known: Iterable[str]) -> str | None:
    """The known word that this is a slip for: other case or separators, and one typo, or two in a long word."""
    from rapidfuzz.distance import OSA

    forms = (squashed(word), squashed(word).removesuffix("ed"))

    def typos(candidate: str) -> int:
        return min(OSA.distance(form, squashed(candidate), score_cutoff=2) for form in forms)

    close = (candidate for candidate in known if typos(candidate) <= (2 if len(candidate) >= 8 else 1))
    return min(close, key=typos, default=None)


def squashed(word: str) -> str:
    """One spelling for `streamable-http`, `streamable_http` and `streamableHttp`."""
    return word.casefold().replace("_", "").replace("-", "").replace(" ", "")
