"""An estimate of the parser's stack of open elements, which errs towards too deep."""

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
_LOOK_BACK = 16
_NODE_COST = 40  # an element weighs on memory about as much as this many characters of attributes


class Nesting:
    def __init__(self) -> None:
        self._open: list[tuple[str, str, bool]] = []
        """Each element's name and attributes, and whether its children are SVG or MathML."""
        self._unclosed: dict[tuple[str, str], int] = {}
        """Formatting that was cut short, which the parser repeats in every later block, with its cost."""
        self._unclosed_cost = self._repeated = 0
        self.is_foreign = False

    def open(self, name: str, attributes: str) -> None:
        while self.is_foreign and name in _LEAVES_FOREIGN:
            self._truncate(len(self._open) - 1)
        if self._unclosed_cost:
            self._repeated += self._unclosed_cost
            limits.REOPENED.check(self._repeated)
        is_foreign = self.is_foreign or name in _FOREIGN
        if attributes.endswith("/") if is_foreign else (name in _VOID or name in _IMPLIED):
            return
        for ended in _ENDS.get(name, ()):
            self._close(ended, _BARRIERS[ended] if ended in _TABLE_PARTS else _INLINE_BARRIERS - {"p", "div"})
        self.is_foreign = is_foreign and name not in _HOLDS_HTML
        self._open.append((name, attributes, self.is_foreign))
        limits.DEPTH.check(len(self._open))

    def close(self, name: str) -> None:
        self._close(name, _BARRIERS.get(name, _INLINE_BARRIERS))

    def _close(self, name: str, barriers: frozenset[str]) -> None:
        top = len(self._open) - 1
        for index in range(top, max(-1, top - _LOOK_BACK), -1):
            found = self._open[index][0]
            if found == name:
                if index < top and name not in _TABLE_PARTS:
                    self._note_unclosed(index + 1)
                return self._truncate(index)
            if found in barriers:
                return

    def _note_unclosed(self, start: int) -> None:
        for name, attributes, _ in self._open[start:]:
            if name in _FORMATTING and (name, attributes) not in self._unclosed:
                self._unclosed[name, attributes] = cost = _NODE_COST + len(attributes)
                self._unclosed_cost += cost

    def _truncate(self, depth: int) -> None:
        del self._open[depth:]
        self.is_foreign = depth > 0 and self._open[-1][2]
