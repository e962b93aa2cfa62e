"""Text in any script as terms that can be compared. No I/O."""

import re
import sys
import unicodedata
from functools import lru_cache

# A stemmer holds the word that it is working on, so none is shared between threads. They are cheap to make.
if sys.version_info < (3, 15):
    from Stemmer import Stemmer  # type: ignore[import-not-found]
else:  # the same algorithms in Python, where PyStemmer has no wheel
    from snowballstemmer import stemmer as Stemmer  # type: ignore[import-not-found]  # noqa: N812

_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces show where a word ends or its particles begin.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # whose vowel signs are not letters to `re`
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}])+)")
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_ARABIC_ARTICLE = re.compile("^(?:[وبكف]?ال|لل)(?=..)")  # written as part of its noun, as is a particle before it
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been but by can could did do does for from had has have he her his how i if
    in into is it its just me my of on or our please s she should so some t than that the their them then there these
    they this those to us was we were what when where which who will with would you your""".split()  # noqa: SIM905
)


def plain(text: str) -> str:
    """On one line, and without the lone surrogates that JSON allows but UTF-8 does not."""
    return " ".join(text.encode(errors="ignore").decode().split())


def spaced(name: str) -> str:
    """`getHTTPStatus` or `get_http-status` as separate words."""
    return plain(_PUNCTUATION.sub(" ", _CASE_CHANGE.sub(" ", name)))


def terms(text: str) -> list[str]:
    """Stems without case, accents or stop words; in unspaced scripts, characters and their pairs."""
    # Most chunks are words that recur. A long one is a URL or unspaced prose, and would only fill the cache.
    return [term for chunk in text.split() for term in (_remembered if len(chunk) < 40 else _terms_of)(chunk)]


def stems(text: str) -> list[str]:
    """Each word as an English stem, stop words too, for matching phrases."""
    return list(Stemmer("english").stemWords(spaced(text.casefold()).split()))


def _terms_of(chunk: str) -> tuple[str, ...]:
    found: list[str] = []
    for run, word in _WORD.findall(_folded(_CASE_CHANGE.sub(" ", chunk))):
        if run:
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
        elif word not in _STOP_WORDS:
            stemmer = Stemmer("russian" if _CYRILLIC.match(word) else "english")
            found.append(stemmer.stemWord(_ARABIC_ARTICLE.sub("", word)))
    return tuple(found)


_remembered = lru_cache(maxsize=16384)(_terms_of)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()
