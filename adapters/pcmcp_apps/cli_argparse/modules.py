"""The app's own modules, found by name and parsed."""

import ast
import warnings
from pathlib import Path

from pcmcp_apps.sources import Sources


class Modules:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._trees: dict[Path, ast.Module | None] = {}

    def tree(self, path: Path) -> ast.Module | None:
        if path not in self._trees:
            self._trees[path] = self._parsed(path)
        return self._trees[path]

    def find(self, name: str, folder: Path) -> Path | None:
        """The file of a module that is imported from `folder`, or the folder of a package that has none."""
        parts = name.split(".")
        if not all(part.isidentifier() for part in parts):
            return None
        base = folder.joinpath(*parts)
        for path in (base / "__init__.py", base.with_suffix(".py"), base):
            is_there = path.is_dir() if path is base else path.is_file()
            if is_there and self._is_own(path):
                return path
        return None

    def within(self, package: Path) -> list[str]:
        """The names of a package's own modules."""
        paths = (path.parent if path.stem == "__init__" else path for path in self.sources.files(".py"))
        return [path.stem for path in paths if path.parent == package]

    def _is_own(self, path: Path) -> bool:
        """The modules beside an installed one are other people's."""
        own = self.sources.folder
        while (own.parent / "__init__.py").is_file() and own.parent != own:
            own = own.parent
        return path == self.sources.path or (path.is_relative_to(own) and own.name != "site-packages")

    def _parsed(self, path: Path) -> ast.Module | None:
        if not (data := self.sources.data(path)):
            return None
        try:
            with warnings.catch_warnings(action="ignore"):  # about escapes in someone else's strings
                try:
                    return ast.parse(data)
                except (SyntaxError, ValueError):  # perhaps only in another encoding than it declares
                    return ast.parse(self.sources.text(path))
        except SyntaxError as error:
            self.sources.warn(path, f"skipped: it does not parse ({error.msg})", error.lineno)
        except (ValueError, RecursionError, MemoryError):
            self.sources.warn(path, "skipped: it does not parse")
        return None


def module_of(path: Path) -> tuple[Path, str]:
    """The folder that a file is imported from, and its name there."""
    folder, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (folder / "__init__.py").is_file() and folder.parent != folder:
        parts.insert(0, folder.name)
        folder = folder.parent
    return folder, ".".join(parts)
