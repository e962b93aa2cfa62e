"""What the words of a tool's name, or of a button, say that it does."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

Words = tuple[str, ...]

DESTRUCTIVE_LABELS = (
    *("delete", "remove", "erase", "format", "destroy", "wipe", "purge", "shred", "discard", "overwrite"),
    *("truncate", "uninstall", "terminate", "kill", "revoke", "rm", "rmdir"),
    *("send", "resend", "submit", "resubmit", "pay", "purchase", "buy", "sign"),
    # Alone, these verbs are harmless too often: "drag and drop", "reset zoom", "sort order".
    *("drop table", "drop database", "drop schema", "drop collection", "drop column", "drop index"),
    *("empty trash", "empty recycle bin", "factory reset", "force push", "place order", "wire transfer"),
)

# With one of these after it, "sign" is another verb.
_SESSION_PARTICLES = frozenset({"in", "into", "up", "out"})

_EXECUTE = "create make send submit confirm complete capture process execute authorize authorise approve initiate"
_MONEY = "money funds cash balance transaction crypto btc bitcoin eth usdc usdt"

# A commitment, the verbs that make it, and the objects of which one must be near. No objects: the verb is enough.
_COMMITMENTS = tuple(
    (meaning, frozenset(verbs.split()), frozenset(objects.split()))
    for meaning, verbs, objects in (
        ("paying", "pay repay prepay donate refund", ""),
        ("paying", f"{_EXECUTE} schedule", "payment payments payout payouts charge charges refunds"),
        ("paying", "charge", "card customer"),
        ("purchasing", "purchase buy", ""),
        ("purchasing", "place create submit confirm complete", "order orders"),
        ("purchasing", "submit confirm complete", "checkout"),
        ("transferring money", "transfer send wire withdraw move", _MONEY),
        ("transferring money", f"{_EXECUTE} wire bank ach sepa", "transfer transfers withdrawal"),
        ("signing", "sign esign countersign cosign", ""),
        ("submitting an application", "submit resubmit send", "application applications"),
        ("submitting an application", "apply", "now easy job jobs position loan mortgage visa"),
    )
)
_COMMITTING_VERBS = frozenset(verb for _, verbs, _ in _COMMITMENTS for verb in verbs)
_COMMITTING_ALONE: dict[Words, str] = {("transfer",): "transferring money", ("withdraw",): "transferring money"}

# After one of these the rest of a clause is a noun: `get_purchase_order` buys nothing.
_READING_VERBS = frozenset({"get", "list", "search", "find", "read", "view", "show", "describe", "fetch", "retrieve"})
# A noun that only qualifies another is no object: `create_payment_link`, "Purchase history".
_QUALIFIER = re.compile(r"\b(?:payment|purchase|order|refund|transfer) (?=(?:history|links?|methods?|status)\b)")
_FILLERS = frozenset({"a", "an", "the", "this", "my", "your", "for"})
_CLAUSE_BREAK = re.compile(r"[,;:|/+()!?\n\u2013\u2014]|\.\s|\s[-&]+\s")
_CONJUNCTIONS = re.compile(r"\b(?:and|or|then)\b")

# Cyrillic, Greek and phonetic letters that pass for Latin ones. Capitals follow from these.
_TWINS = {
    "a": "\u0430\u03b1\u0251\u1d00",
    "b": "\u0432\u03b2\u0299",
    "c": "\u0441\u1d04",
    "d": "\u0501\u0111\u1d05",
    "e": "\u0435\u03b5\u1d07",
    "g": "\u0261\u0262",
    "h": "\u043d\u04bb\u03b7\u029c",
    "i": "\u0456\u03b9\u0131\u026a",
    "k": "\u043a\u03ba\u1d0b",
    "l": "\u04cf\u0142\u029f",
    "m": "\u043c\u03bc\u1d0d",
    "n": "\u03bd\u0578\u0274",
    "o": "\u043e\u03bf\u00f8\u1d0f",
    "p": "\u0440\u03c1\u1d18",
    "r": "\u0280",
    "s": "\u0455\ua731",
    "t": "\u0442\u03c4\u1d1b",
    "u": "\u057d\u1d1c",
    "v": "\u0475\u1d20",
    "x": "\u0445\u03c7",
    "y": "\u0443\u03c5\u028f",
}
_TO_LATIN = {
    ord(case(twin)): case(latin) for case in (str.upper, str.lower) for latin, twins in _TWINS.items() for twin in twins
}
_BLANK_LETTERS = "\u115f\u1160"  # Hangul fillers: letters by category, drawn as nothing

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LETTERS = re.compile(r"[^\W\d_]+")
_PASSES_FOR_L = re.compile(r"(?<=[A-Za-z])(?:[1|]|I(?=[a-z]))")


def destructive_label(text: str, extra: Iterable[str] = ()) -> str | None:
    """The label, one of ours or of `extra`, that `text` holds as whole words."""
    by_first_word = _index(tuple(extra))
    for words in _readings(text):
        for at, word in enumerate(words):
            for phrase, label in by_first_word.get(word, ()):
                end = at + len(phrase)
                if words[at:end] == phrase and not _is_session_verb(words, end - 1):
                    return label
    return None


def commitment(text: str) -> str | None:
    """What a tool's name or a button binds a person to, such as "paying"."""
    readings = _readings(text)
    if all(map(_COMMITTING_VERBS.isdisjoint, readings)):
        return None
    for clause in _clauses(text):
        words = list(_acting_words(clause))
        for at, word in enumerate(words):
            near = words[max(at - 2, 0) : at + 3]
            for meaning, verbs, objects in _COMMITMENTS:
                if word in verbs and (not objects or objects.intersection(near)):
                    return meaning
    return next((_COMMITTING_ALONE[words] for words in readings if words in _COMMITTING_ALONE), None)


def words_of(text: str) -> Words:
    """The lower-case words of a sentence, or of a snake, kebab, camel or dotted name."""
    return _readings(text)[0]


def _readings(text: str) -> list[Words]:
    """`text` split at every possible boundary, then only at those that show, then as a hasty eye reads `De1ete`.

    Nothing tells `De_lete`, a mnemonic, from `delete_file`, a name, so both are read both ways.
    """
    if not text.isascii():
        text = "".join(map(_plain, unicodedata.normalize("NFKD", text)))
    joined = text.replace("_", "").replace("&", "")
    spellings = dict.fromkeys((_HUMP.sub(" ", text), joined, _PASSES_FOR_L.sub("l", joined).replace("0", "o")))
    return [tuple(_LETTERS.findall(spelling.casefold())) for spelling in spellings]


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Mn", "Me"):  # an accent
        return ""
    if category == "Cf" or character in _BLANK_LETTERS:  # invisible, so like `_` it may or may not part two words
        return "_"
    if category == "Lo":  # Chinese, Thai and their like have no spaces, so a label may begin at any letter
        return f" {character} "
    return character.translate(_TO_LATIN)


@lru_cache(maxsize=256)
def _index(extra: tuple[str, ...]) -> dict[str, list[tuple[Words, str]]]:
    """Each label with its words, by the first of them."""
    by_first_word: dict[str, list[tuple[Words, str]]] = {}
    for label in (*DESTRUCTIVE_LABELS, *extra):
        for phrase in filter(None, _readings(label)):
            by_first_word.setdefault(phrase[0], []).append((phrase, label))
    return by_first_word


def _is_session_verb(words: Words, at: int) -> bool:
    # A mnemonic may have cut the particle in two, as in "Sign O&ut".
    return words[at] == "sign" and any("".join(words[at + 1 : at + n]) in _SESSION_PARTICLES for n in (2, 3))


def _clauses(text: str) -> Iterator[Words]:
    for part in (text, *_CLAUSE_BREAK.split(text)):
        for words in _readings(part):
            for clause in _CONJUNCTIONS.split(_QUALIFIER.sub("", " ".join(words))):
                yield tuple(clause.split())


def _acting_words(clause: Words) -> Iterator[str]:
    """The words that can be the clause's verb or its object."""
    for at, word in enumerate(clause):
        if word in _READING_VERBS:
            return
        if word not in _FILLERS and not _is_session_verb(clause, at):
            yield word
