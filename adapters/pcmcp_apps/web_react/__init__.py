"""React apps, in JSX or TSX: their routes, buttons, links and fields."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pcmcp_apps.model import AppError, Scan, named
from pcmcp_apps.sources import Sources
from pcmcp_apps.web_react.files import Files, scripts_in
from pcmcp_apps.web_react.pages import Pages
from pcmcp_apps.web_react.renderer import Exhausted, Renderer
from pcmcp_apps.web_react.syntax import CLASSES, FUNCTIONS, MARKUP, outermost, part, parts, text
from pcmcp_apps.web_react.values import Closure, Hole

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORTS_REACT = re.compile(r"""(?:from\s*|require\()["'](?:react|react-dom|preact|next)(?:/[\w/]+)?["']""")
_HAS_MARKUP = re.compile(r"</\w*[\w.]*>|/>")
_STARTS_THE_APP = re.compile(r"\b(?:createRoot|hydrateRoot|ReactDOM\.render|render)\(")
_NEXT_PAGE = re.compile(r"(?:src/)?(?:app/(?:(.*)/)?page|pages/(?!api/|_)(.*?)(?:/?\bindex)?)\.[jt]sx?")


def detect(sources: Sources) -> float:
    scripts = scripts_in(sources)
    if not any(path.suffix in (".jsx", ".tsx") or _IMPORTS_REACT.search(sources.text(path)) for path in scripts):
        return 0.0
    package = sources.text(sources.folder / "package.json")
    return 0.4 if '"react-native"' in package and '"react-dom"' not in package else 0.95 if '"react"' in package else 0.6


def scan(sources: Sources) -> Scan:
    """From where the app starts, so that each component is seen with its props. Then whatever that did not reach."""
    files = Files(sources)
    renderer = Renderer(files)
    pages = Pages(renderer)
    scripts = [path for path in files.scripts if _HAS_MARKUP.search(sources.text(path))]
    used = {name for path in scripts for name in re.findall(r"<([A-Z]\w*)", sources.text(path))}
    is_next = '"next"' in sources.text(sources.folder / "package.json")

    def start(path: Path) -> None:
        scope = renderer.bindings.module(path)
        if is_next and (route := _next_route(sources.place(path))):
            page = renderer.bindings.exported(path, "default")
            pages.read(isinstance(page, Closure) and renderer.call(page, []), route, sources.place(path, 1))
        for statement in parts(files.tree(path)) if _STARTS_THE_APP.search(sources.text(path)) else ():
            if statement.type in ("expression_statement", "if_statement"):
                pages.read([renderer.value(node, scope) for node in outermost(statement, MARKUP)])

    def read_rest(path: Path, *, only_unused: bool) -> None:
        scope = renderer.bindings.module(path)
        for node in _components(files.tree(path)):
            if (path, node.start_byte) not in renderer.expanded and not (only_unused and _name_of(node) in used):
                pages.read(renderer.call(Closure(node, scope), [Hole()]))

    def read_routes(path: Path) -> None:
        scope = renderer.bindings.module(path)
        for name in [name for name in scope.names if re.search("(?i)route[rs]$", name)]:
            if not any(element.kind == "route" for element in pages.elements):
                pages.read(renderer.bindings.lookup(name, scope))

    passes = (start, read_routes, lambda path: read_rest(path, only_unused=True), lambda path: read_rest(path, only_unused=False))
    for read in passes:
        for path in scripts:
            try:
                read(path)
            except RecursionError:
                sources.warn(path, "part of it is nested too deeply, and was skipped")
            except Exhausted:
                raise AppError(f"{sources.path} is too large to scan. Give the folder of one part of it.") from None
    return Scan("web_react", named(pages.elements), tuple(dict.fromkeys(pages.unresolved)))


def _components(root: "Node") -> "Iterator[Node]":
    return (node for node in outermost(root, FUNCTIONS | CLASSES) if any(outermost(node, MARKUP)))


def _name_of(node: "Node") -> str:
    while node.parent and not part(node, "name"):
        node = node.parent
    return text(part(node, "name"))


def _next_route(file: str) -> str | None:
    """Next.js has a route for each file of a certain name."""
    if not (found := _NEXT_PAGE.fullmatch(file)):
        return None
    segments = [each for each in (found[1] or found[2] or "").split("/") if not each.startswith(("(", "@"))]
    return "/" + "/".join(re.sub(r"^\[+\.*(\w+)\]+$", r":\1", each) for each in segments)
