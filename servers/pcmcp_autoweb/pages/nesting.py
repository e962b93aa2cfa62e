"""An estimate of the parser's stack of open elements, which errs towards too deep."""

from collections import Counter
from typing import NamedTuple

from pcmcp_autoweb.pages import limits


def tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_VOID = tags("area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr")
_IMPLIED = tags("html head body")
_FOREIGN = tags("svg math")
_HOLDS_HTML = tags("foreignobject desc title mi mo mn ms mtext annotation-xml")
_FORMATTING = tags("a b big code em font i nobr s small strike strong tt u")
_CELLS = tags("td th caption")
_TABLE_PARTS = _CELLS | tags("table tbody tfoot thead tr colgroup")
_SCOPES = _CELLS | _HOLDS_HTML | tags("applet marquee object select table template")
_BLOCKS = tags(
    "address article aside blockquote button center dd details dir div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hgroup li listing main menu nav ol p pre search section summary ul"
)
_LEAVES_FOREIGN = (_FORMATTING - {"a", "font"}) | tags(
    "blockquote body br center dd div dl dt embed h1 h2 h3 h4 h5 h6 head hr img li listing menu meta ol p pre ruby "
    "span sub sup table ul var"
)

# What an end tag cannot close across.
_INLINE_BARRIERS = _SCOPES | _BLOCKS | _TABLE_PARTS
_BARRIERS = {
    **dict.fromkeys(_BLOCKS | _SCOPES, _SCOPES),
    **dict.fromkeys(_TABLE_PARTS, tags("table template")),
    "li": _SCOPES | {"ol", "ul"},
    "p": _SCOPES | {"button"},
    "form": _INLINE_BARRIERS - {"p", "li", "dd", "dt"},
}
# The elements whose end tags a start tag stands in for.
_ENDS = {
    "a": ("a",),
    "p": ("p",),
    "li": ("li",),
    "option": ("option",),
    "optgroup": ("option", "optgroup"),
    "tr": ("td", "th", "tr"),
    **dict.fromkeys(("dd", "dt"), ("dd", "dt")),
    **dict.fromkeys(("td", "th"), ("td", "th")),
}
_IMPLIED_END_BARRIERS = _INLINE_BARRIERS - {"p", "div"}
_LOOK_BACK = 16
_NODE_COST = 40  # an element or an attribute weighs on memory about as much as this many characters
_CHEAP_LINK = 400


class _Open(NamedTuple):
    name: str
    is_foreign: bool
    """Whether its children are SVG or MathML."""
    formatting: tuple[str, int] | None
    """Its tag and what a copy costs, if the parser may have to repeat it."""


class Nesting:
    """Formatting that is never closed is repeated in every later block, so that is counted too."""

    def __init__(self) -> None:
        self._open: list[_Open] = []
        self._unclosed: Counter[tuple[str, int]] = Counter()
        self._unclosed_cost = self._repeated = 0
        self.is_foreign = False

    def open(self, name: str, attributes: str, attribute_count: int) -> None:
        while self.is_foreign and name in _LEAVES_FOREIGN:
            self._truncate(len(self._open) - 1)
        is_foreign = self.is_foreign or name in _FOREIGN
        if attributes.endswith("/") if is_foreign else (name in _VOID or name in _IMPLIED):
            return
        for ended in _ENDS.get(name, ()):
            self._close(ended, _BARRIERS[ended] if ended in _TABLE_PARTS else _IMPLIED_END_BARRIERS)
        self._count_repeats()
        cost = _NODE_COST * (1 + attribute_count) + len(attributes) if name in _FORMATTING else 0
        # Each link ends the one before, so they do not pile up.
        formatting = (name + attributes, cost) if cost > (_CHEAP_LINK if name == "a" else 0) else None
        if formatting:
            self._unclosed_cost += 0 if self._unclosed[formatting] else cost
            self._unclosed[formatting] += 1
        self.is_foreign = is_foreign and name not in _HOLDS_HTML
        self._open.append(_Open(name, self.is_foreign, formatting))
        limits.DEPTH.check(len(self._open))

    def close(self, name: str) -> None:
        self._close(name, _BARRIERS.get(name, _INLINE_BARRIERS))
        self._count_repeats()

    def _count_repeats(self) -> None:
        if self._unclosed_cost:
            self._repeated += self._unclosed_cost
            limits.REOPENED.check(self._repeated)

    def _close(self, name: str, barriers: frozenset[str]) -> None:
        top = len(self._open) - 1
        for index in range(top, max(-1, top - _LOOK_BACK), -1):
            found = self._open[index]
            if found.name == name:
                # Only its own end tag, or that of its cell, ends formatting for good.
                for ended in self._open[index:] if name in _CELLS else (found,):
                    if ended.formatting:
                        self._unclosed[ended.formatting] -= 1
                        self._unclosed_cost -= 0 if self._unclosed[ended.formatting] else ended.formatting[1]
                self._truncate(index)
            if found.name == name or found.name in barriers:
                return

    def _truncate(self, depth: int) -> None:
        del self._open[depth:]
        self.is_foreign = depth > 0 and self._open[-1].is_foreign
