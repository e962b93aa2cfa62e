"""Finds the one control that a label means, or says why there is not one. No I/O."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import OSA

from pcmcp.catalog.labels import commitment, destructive_label, words_of
from pcmcp_desktop import roles
from pcmcp_desktop.model import REF_LENGTH, DesktopError, Node, quoted

MOST_CANDIDATES = 12

_REFERENCE = re.compile(rf"#[0-9a-z]{{{REF_LENGTH}}}")
_MNEMONIC = re.compile(r"\([_&]\w\)|[_&](?=\w)")
_SHORTCUT = re.compile(r"\t.*|\s[(\[](?:(?:ctrl|alt|shift|cmd)\+.+|f\d+|escape|\W)[)\]]$")
# What a keyboard has, for what a calculator shows.
_SIGNS = str.maketrans("\u2212\u00d7\u00f7\u2019", "-*/'")
# A word with one of these before it is its opposite, however few letters apart they are.
_REVERSING = re.compile(r"^(?:un|de|dis|re|in|im|en|ex|non?)")


@lru_cache(maxsize=8192)
def folded(label: str) -> str:
    """Without what a person does not read as part of it: case, padding, mnemonic, shortcut, ellipsis and colon."""
    text = "".join(char for char in unicodedata.normalize("NFKC", label) if unicodedata.category(char) != "Cf")
    text = " ".join(_SHORTCUT.sub("", _MNEMONIC.sub("", text).casefold().strip()).translate(_SIGNS).split())
    return text.rstrip(".: ") or text


@lru_cache(maxsize=8192)
def _as_it_looks(label: str) -> str:
    """Also without accents, and with look-alike letters as Latin ones."""
    text = folded(label)
    return "".join(words_of(text)) + _not_letters(text)


_EXACT: tuple[Callable[[str], str], ...] = (str.strip, folded, _as_it_looks)


def exact_matches(nodes: Sequence[Node], label: str) -> list[Node]:
    """Those that match in the strictest way in which any does. A label comes before a tooltip."""
    for spelling in _EXACT:
        wanted = spelling(label)
        if found := [node for node in nodes if spelling(node.label) == wanted]:
            return found
    return [node for node in nodes if node.hint and folded(node.hint) == folded(label)]


def near_matches(nodes: Sequence[Node], label: str) -> list[Node]:
    """Those that it could be a slip of the keys for."""
    wanted = folded(label)
    slips = 0 if len(wanted) < 4 else 1 if len(wanted) < 9 else 2
    return [
        node
        for node in nodes
        if OSA.distance(wanted, actual := folded(node.label), score_cutoff=slips) <= slips
        and _may_be_slip(wanted, actual)
    ]


def find(root: Node, label: str, *kinds: frozenset[str], ref: str | None = None) -> Node:
    """Among the first of `kinds` that has a match. An exact match of any kind comes before a near one."""
    everything = list(root.walk())
    if not ref and _REFERENCE.fullmatch(label) and not exact_matches(everything, label):
        label, ref = "", label
    pools = [[node for node in everything if node.role in kind] for kind in kinds]
    return choose(pools, label, ref=ref, complete=root.is_complete, others=everything)


def choose(
    pools: Sequence[Sequence[Node]], label: str, *, ref: str | None = None, complete: bool, others: Sequence[Node] = ()
) -> Node:
    found = _matches(pools, label, ref)
    if len(found) == 1:
        return found[0]
    wanted = " ".join(filter(None, (label and quoted(label), ref))) or "an empty label"
    if found:
        message = f"{len(found)} controls match {wanted}. Repeat the call with the `label` and `ref` of one."
        raise DesktopError("ambiguous", message, candidates=candidates(found), tree_complete=complete)
    elsewhere = exact_matches(others, label) if label else []
    nearest = sorted(pools[-1], key=lambda node: OSA.normalized_distance(folded(label), folded(node.label)))
    advice = (
        "Choose a candidate, or look with dump_visible. Only computer_screenshot shows what is drawn on a canvas."
        if complete
        else "Not all of the window was read: ask dump_visible for the part or the rows that you need, then repeat."
    )
    listed = candidates(dict.fromkeys([*elsewhere, *nearest]))
    raise DesktopError("not_found", f"Nothing matches {wanted}. {advice}", candidates=listed, tree_complete=complete)


def candidates(nodes: Iterable[Node]) -> list[dict[str, str]]:
    listed = []
    for node in list(nodes)[:MOST_CANDIDATES]:
        place = next((each.label for each in node.ancestors() if each.label and each.parent), None)
        listed.append(
            {"role": node.role, "label": node.label[:500], "ref": node.ref} | ({"in": place} if place else {})
        )
    return listed


def is_grave(text: str, extra_labels: Sequence[str]) -> bool:
    """Whether the gate would hold a call that named it."""
    return bool(destructive_label(text, extra_labels) or commitment(text))


def require_seen_by_gate(node: Node, asked: str, extra_labels: Sequence[str]) -> None:
    """The gate judged `asked`. Refuses unless that told it all that the control's own words would have."""
    for text in (node.label, node.hint):
        destroys, commits = destructive_label(text, extra_labels), commitment(text)
        if not (destroys or commits):
            continue
        is_same = _as_it_looks(asked) == _as_it_looks(text)
        if (
            not is_same
            or (destroys and not destructive_label(asked, extra_labels))
            or (commits and not commitment(asked))
        ):
            message = f"{quoted(text)} may need the person's approval, so it is operated only by exactly that label."
            raise DesktopError("needs_exact_label", f"{message} Nothing was pressed.", candidates=candidates([node]))


def _matches(pools: Sequence[Sequence[Node]], label: str, ref: str | None) -> list[Node]:
    if ref:
        pools = [[node for node in pools[-1] if node.ref == f"#{ref.lstrip('#')}"]]
        if not label:
            return list(pools[0])
    for match in (exact_matches, near_matches):
        for pool in pools:
            if found := match(pool, label):
                return found
    # An editor's page has no label, so it goes by none, or by its role.
    if kind := roles.meaning(label) & roles.FIELDS:
        return [node for node in pools[-1] if node.role in kind and not node.label]
    return list(pools[0]) if not label and pools[0] and pools[0][0].role in roles.FIELDS | {"dropdown"} else []


def _may_be_slip(wanted: str, actual: str) -> bool:
    """Not so for "Tab 2" and "Tab 3", "Plan A" and "Plan B", or "Mute" and "Unmute"."""
    if _not_letters(wanted) != _not_letters(actual):
        return False
    ours, theirs = wanted.split(), actual.split()
    if len(ours) != len(theirs):
        return "".join(ours) == "".join(theirs)
    return not any(
        one != other and (min(len(one), len(other)) < 3 or _are_opposites(one, other))
        for one, other in zip(ours, theirs, strict=True)
    )


def _are_opposites(one: str, other: str) -> bool:
    return not {one, _REVERSING.sub("", one)}.isdisjoint({other, _REVERSING.sub("", other)})


def _not_letters(text: str) -> str:
    return "".join(char for char in text if not (char.isalpha() or char.isspace()))
