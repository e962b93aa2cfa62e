"""React apps, in JSX or TSX: their routes, buttons, links and fields."""

import re
from collections.abc import Container, Iterator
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
_MAY_RENDER = re.compile(r"<[A-Za-z/>]|create\w*Route")
_STARTS_THE_APP = re.compile(r"\b(?:createRoot|hydrateRoot|ReactDOM\.render|render)\(")
_NEXT_PAGE = re.compile(r"(?:src/)?(?:app/(?:(.*)/)?page|pages/(?!api/|_)(.*?)(?:/?\bindex)?)\.[jt]sx?")


def detect(sources: Sources) -> float:
    scripts = scripts_in(sources)
    if not any(path.suffix in (".jsx", ".tsx") or _IMPORTS_REACT.search(sources.text(path)) for path in scripts):
        return 0.0
    package = sources.text(sources.folder / "package.json")
    return (
        0.4 if '"react-native"' in package and '"react-dom"' not in package else 0.95 if '"react"' in package else 0.6
    )


def scan(sources: Sources) -> Scan:
    survey = _Survey(sources)
    for read in (survey.from_start, survey.from_routes, survey.unused_components, survey.other_components):
        for path in survey.scripts:
            try:
                read(path)
            except RecursionError:
                sources.warn(path, "part of it is nested too deeply, and was skipped")
            except Exhausted:
                raise AppError(f"{sources.path} is too large to scan. Give the folder of one part of it.") from None
    return Scan("web_react", named(survey.pages.elements), tuple(dict.fromkeys(survey.pages.unresolved)))


class _Survey:
    """From where the app starts, so that each component is seen with its props. Then whatever that did not reach."""

    def __init__(self, sources: Sources) -> None:
        self._sources, self._files = sources, Files(sources)
        self._renderer = Renderer(self._files)
        self._bindings = self._renderer.bindings
        self.pages = Pages(self._renderer)
        texts = {path: sources.text(path) for path in self._files.scripts}
        self.scripts = [path for path, source in texts.items() if _MAY_RENDER.search(source)]
        self._used = {name for source in texts.values() for name in re.findall(r"<([A-Z]\w*)", source)}
        self._is_next = '"next"' in sources.text(sources.folder / "package.json")

    def from_start(self, path: Path) -> None:
        scope = self._bindings.module(path)
        if self._is_next and (route := _next_route(self._sources.place(path))):
            page = self._bindings.exported(path, "default")
            rendered = isinstance(page, Closure) and self._renderer.call(page, [])
            self.pages.read(rendered, route, self._sources.place(path, 1))
        if "FileRoute(" in self._sources.text(path):
            self.pages.read(self._bindings.lookup("Route", scope))
        for statement in parts(self._files.tree(path)) if _STARTS_THE_APP.search(self._sources.text(path)) else ():
            if statement.type in ("expression_statement", "if_statement"):
                self.pages.read([self._renderer.value(node, scope) for node in outermost(statement, MARKUP)])

    def from_routes(self, path: Path) -> None:
        scope = self._bindings.module(path)
        for name in [name for name in scope.names if re.search("(?i)route[rs]$", name)]:
            if not any(element.kind == "route" for element in self.pages.elements):
                self.pages.read(self._bindings.lookup(name, scope))

    def unused_components(self, path: Path) -> None:
        self.other_components(path, self._used)

    def other_components(self, path: Path, but: Container[str] = ()) -> None:
        scope = self._bindings.module(path)
        for node in _components(self._files.tree(path)):
            if (path, node.start_byte) not in self._renderer.expanded and _name_of(node) not in but:
                self.pages.read(self._renderer.call(Closure(node, scope), [Hole()]))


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
