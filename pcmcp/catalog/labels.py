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
_MONEY = "money funds cash balance crypto btc bitcoin eth usdc usdt"

# A commitment, the verbs that make it, and the objects of which they need one. No objects: the verb is enough.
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
        ("submitting an application", "submit resubmit send file", "application applications"),
        ("submitting an application", "apply", "now easy job jobs position loan mortgage visa"),
    )
)
_COMMITTING_VERBS = frozenset(verb for _, verbs, _ in _COMMITMENTS for verb in verbs)
_COMMITTING_ALONE: dict[Words, str] = {("transfer",): "transferring money", ("withdraw",): "transferring money"}

# After one of these the rest of a clause is a noun: `get_purchase_order` buys nothing.
_READING_VERBS = frozenset({"get", "list", "search", "find", "read", "view", "show", "describe", "fetch", "retrieve"})
# So is a word that only qualifies one of these: `create_payment_link`, "Purchase history".
_HEAD_NOUNS = frozenset({"history", "link", "links", "method", "methods", "policy", "status"})
_CLAUSE_BREAK = re.compile(r"[,;:|/+\n]|\s[-&]+\s")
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
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff]|[^\x00-\u2e7f]")


def destructive_label(text: str, extra: Iterable[str] = ()) -> str | None:
    """The label, one of ours or of `extra`, that `text` holds as whole words."""
    by_first_word, unspaced = _index(tuple(extra))
    for words in _readings(text):
        for at, word in enumerate(words):
            for phrase, label in by_first_word.get(word, ()):
                end = at + len(phrase)
                if words[at:end] == phrase and not _is_session_verb(words, end - 1):
                    return label
        for run, label in unspaced:
            if run in "".join(words):
                return label
    return None


def commitment(text: str) -> str | None:
    """What a tool's name or a button binds a person to, such as "paying"."""
    for words in _readings(text):
        if words in _COMMITTING_ALONE:
            return _COMMITTING_ALONE[words]
    if all(map(_COMMITTING_VERBS.isdisjoint, _readings(text))):
        return None
    for clause in _clauses(text):
        acting = set(_acting_words(clause))
        for meaning, verbs, objects in _COMMITMENTS:
            if acting & verbs and (not objects or acting & objects):
                return meaning
    return None


def words_of(text: str) -> Words:
    """The lower-case words of a sentence, or of a snake, kebab, camel or dotted name."""
    return _readings(text)[0]


def _readings(text: str) -> tuple[Words, Words]:
    """`text` split at every possible boundary, and only at those that show.

    Nothing tells `De_lete`, a mnemonic, from `delete_file`, a name, so both are read both ways.
    """
    if not text.isascii():
        text = "".join(map(_plain, unicodedata.normalize("NFKD", text)))
    joined = _PASSES_FOR_L.sub("l", text.replace("_", "").replace("&", "")).replace("0", "o")
    return tuple(_LETTERS.findall(_HUMP.sub(" ", text).casefold())), tuple(_LETTERS.findall(joined.casefold()))


def _plain(character: str) -> str:
    """Drops an accent, and writes what is invisible as `_`, which may or may not part two words."""
    category = unicodedata.category(character)
    if category in ("Mn", "Me"):
        return ""
    if category == "Cf" or character in _BLANK_LETTERS:
        return "_"
    return character.translate(_TO_LATIN)


@lru_cache(maxsize=256)
def _index(extra: tuple[str, ...]) -> tuple[dict[str, list[tuple[Words, str]]], list[tuple[str, str]]]:
    """The labels by their first word, and apart those in scripts that put no space between words."""
    by_first_word: dict[str, list[tuple[Words, str]]] = {}
    unspaced = []
    for label in (*DESTRUCTIVE_LABELS, *extra):
        for phrase in filter(None, dict.fromkeys(_readings(label))):
            by_first_word.setdefault(phrase[0], []).append((phrase, label))
            if _UNSPACED_SCRIPT.match(phrase[0]):
                unspaced.append(("".join(phrase), label))
    return by_first_word, unspaced


def _is_session_verb(words: Words, at: int) -> bool:
    # A mnemonic may have cut the particle in two, as in "Sign O&ut".
    return words[at] == "sign" and any("".join(words[at + 1 : at + n]) in _SESSION_PARTICLES for n in (2, 3))


def _clauses(text: str) -> Iterator[Words]:
    for part in (text, *_CLAUSE_BREAK.split(text)):
        for words in _readings(part):
            yield from (tuple(clause.split()) for clause in _CONJUNCTIONS.split(" ".join(words)))


def _acting_words(clause: Words) -> Iterator[str]:
    """The words that can be the clause's verb or its object."""
    for at, word in enumerate(clause):
        if word in _READING_VERBS:
            return
        if not _is_session_verb(clause, at) and _HEAD_NOUNS.isdisjoint(clause[at + 1 : at + 2]):
            yield word
