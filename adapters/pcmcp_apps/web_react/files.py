"""A web app's files: parsed, found by their import paths, and its translations."""

import json
import os
import re
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcmcp.extras import needs_extra
from pcmcp_apps.model import AppError
from pcmcp_apps.sources import Sources

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

SUFFIXES = (".tsx", ".jsx", ".ts", ".js", ".mjs")
_NOT_THE_APP = re.compile(r"\.(?:test|spec|stories|story|cy|d|min|config)\.\w+$")
_ENGLISH = re.compile(r"en(?:[-_](?:US|GB))?(?:\.json)?")


def scripts_in(sources: Sources) -> list[Path]:
    return [path for path in sources.files(*SUFFIXES) if not _NOT_THE_APP.search(path.name)]


class Files:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.scripts = scripts_in(sources)
        self._known = set(self.scripts)
        self._parsers = _parsers()
        self.place = cache(sources.place)
        self._trees: dict[Path, Node] = {}

    def tree(self, path: Path) -> "Node":
        """What can be made of a file with errors is still used."""
        if path not in self._trees:
            parser = self._parsers.get(path.suffix, self._parsers[".js"])
            root = self._trees[path] = parser.parse(self.sources.text(path).encode()).root_node
            if root.has_error:
                self.sources.warn(path, "part of it does not parse, and was skipped", _first_error(root))
        return self._trees[path]

    def imported(self, specifier: str, importer: Path) -> Path | None:
        """An alias such as `@/` is tried against each folder above the importer, which spares reading the configs."""
        if specifier.startswith("."):
            bases = [importer.parent / specifier]
        else:
            tails = dict.fromkeys([specifier, re.sub(r"^[@~#$]?/|^[@~#$]", "", specifier)])
            above = [folder for folder in importer.parents if folder.is_relative_to(self.sources.folder)]
            bases = [folder / tail for folder in reversed(above) for tail in tails]
        for base in map(os.path.normpath, bases):
            stem = re.sub(r"\.jsx?$", "", base)  # TypeScript imports `./a.js` for `a.ts`
            spellings = (base, *(stem + end for end in SUFFIXES), *(f"{base}/index{end}" for end in SUFFIXES))
            if found := next((path for path in map(Path, spellings) if path in self._known), None):
                return found
        return None

    @cached_property
    def translations(self) -> dict[str, str]:
        """The English messages, by their dotted keys."""
        found: dict[str, str] = {}
        for path in self.sources.files(".json"):
            if any(map(_ENGLISH.fullmatch, path.parts[-2:])):
                try:
                    found = dict(_flat(json.loads(self.sources.text(path)), "")) | found
                except (ValueError, RecursionError):
                    self.sources.warn(path, "skipped: it does not parse")
        return found


def _flat(value: Any, key: str) -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return [pair for name, inner in value.items() for pair in _flat(inner, f"{key}.{name}" if key else name)]
    return [(key, value.encode(errors="replace").decode())] if isinstance(value, str) else []


def _first_error(node: "Node") -> int:
    while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
        node = inner
    return node.start_point.row + 1


def _parsers() -> "dict[str, Parser]":
    try:
        import tree_sitter_javascript
        import tree_sitter_typescript
        from tree_sitter import Language, Parser
    except ImportError:
        raise AppError(needs_extra("Scanning a React app", "apps")) from None
    return {
        ".js": Parser(Language(tree_sitter_javascript.language())),
        ".ts": Parser(Language(tree_sitter_typescript.language_typescript())),
        ".tsx": Parser(Language(tree_sitter_typescript.language_tsx())),
    }
