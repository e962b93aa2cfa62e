"""What was asked, in the forms that the two rankers need. No I/O."""

import re
from dataclasses import dataclass

from pcmcp_uimcp.search.synonyms import synonyms
from pcmcp_uimcp.search.words import plain, terms

MAX_LENGTH = 500
_MAX_TERMS = 48
_SYNONYM_WEIGHT = 0.7
_LITERAL_WEIGHT = 0.2  # what looked like a value may be a name, as in `files.list` or `Node.js`
_LAST_LATIN_LETTER = "\u024f"

# The kind of a value says which tool is wanted. Its spelling misleads: `notes/summary.md` is not about summaries.
_LITERALS = {
    "URL": re.compile(r"\b(?:https?://|www\.)[!-~]+"),
    "email address": re.compile(r"\b[\w.+-]+@[\w-]+\.[\w.]+", re.ASCII),
    "file": re.compile(r"(?<!\S)[\w~./*-]*[\w*]\.(?!(?:com|org|net|io)\b)[a-z]{2,4}\b", re.ASCII),
    "path": re.compile(r"(?<!\S)[~.]*/[\w./-]+", re.ASCII),
    "issue": re.compile(r"\b(?!(?:UTF|SHA|ISO|RFC|AES|GPT|UTC|GMT)-)[A-Z]{2,10}-\d+\b"),
    "channel": re.compile(r"(?<!\S)#[a-z][\w-]+", re.ASCII),
    "commit": re.compile(r"(?<!\S)(?=[a-f]*\d)(?=\d*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})(?![\w-])"),
    "coordinates": re.compile(r"-?\b\d{1,3}\.\d{2,}, ?-?\d{1,3}\.\d{2,}"),
}


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: list[str]  # its own
    related: dict[str, float]  # further terms, each with a weight below 1
    passages: list[str]  # for the model: as asked, and as a tool would put it

    @classmethod
    def parse(cls, asked: str) -> "Query":
        text = general = plain(asked[:MAX_LENGTH])
        for kind, pattern in _LITERALS.items():
            general = pattern.sub(kind, general)
        own = list(dict.fromkeys(terms(general)))[:_MAX_TERMS]
        usual = " ".join(phrase for phrase in synonyms(general) if not set(terms(phrase)).issubset(own))
        weights = dict.fromkeys(terms(text)[:_MAX_TERMS], _LITERAL_WEIGHT)
        weights |= dict.fromkeys(terms(usual), _SYNONYM_WEIGHT)
        related = {term: weight for term, weight in weights.items() if term not in own}
        reworded = f"{general} ({usual})" if usual else general
        return cls(text, own, related, list(dict.fromkeys((text, reworded))))

    @property
    def is_latin(self) -> bool:
        """Whether at least half of its letters are."""
        letters = [character for character in self.text if character.isalpha()]
        return 2 * sum(letter <= _LAST_LATIN_LETTER for letter in letters) >= len(letters)
