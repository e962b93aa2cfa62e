"""An app's source files, found and read within limits."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pcmcp.config.text import decoded
from pcmcp_apps.model import AppError

MAX_ENTRIES = 100_000
MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_BYTES = 64 * 2**20

# What is installed, generated or only tests the app. A Python package of such a name is still source.
_NOT_SOURCE = frozenset({"build", "dist", "out", "target", "coverage", "vendor", "examples", "docs"})
_NEVER_SOURCE = frozenset(
    {"node_modules", "bower_components", "site-packages", "__pycache__", "Pods"}
    | {"tests", "test", "__tests__", "__mocks__", "androidTest", "e2e", "cypress"}
)


class Sources:
    def __init__(self, path: Path) -> None:
        """`path` is a folder, or a single file."""
        if not path.exists():
            raise AppError(f"{path} does not exist. Give the folder of an app's source, or one script.")
        self.path = path.resolve()
        self.folder = self.path if self.path.is_dir() else self.path.parent
        self.warnings: list[str] = []
        self._read: dict[Path, bytes | None] = {}
        self._total = 0

    def files(self, *suffixes: str) -> list[Path]:
        return [path for path in self._files if path.suffix in suffixes]

    def data(self, path: Path) -> bytes | None:
        """None, with a warning, if it cannot be had."""
        if path not in self._read:
            self._read[path] = self._load(path)
        return self._read[path]

    def text(self, path: Path) -> str:
        data = self.data(path) or b""
        try:
            text = decoded(data)
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def place(self, path: Path, line: int | None = None) -> str:
        name = Path(os.path.relpath(path, self.folder)).as_posix().encode(errors="replace").decode()
        return f"{name}:{line}" if line else name

    def warn(self, path: Path, problem: str, line: int | None = None) -> None:
        if (warning := f"{self.place(path, line)}: {problem}") not in self.warnings:
            self.warnings.append(warning)

    @cached_property
    def _files(self) -> list[Path]:
        return sorted(self._walk()) if self.path.is_dir() else [self.path]

    def _walk(self) -> Iterator[Path]:
        """Links to folders are not followed, so there is no loop and no way out of the tree."""
        seen, folders = 0, [self.path]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if (seen := seen + 1) > MAX_ENTRIES:
                            raise AppError(f"{self.path} holds over {MAX_ENTRIES:,} files. Give the app's own folder.")
                        if not entry.is_dir(follow_symlinks=False):
                            yield Path(entry.path)
                        elif _may_hold_source(Path(entry.path), is_in_src="src" in folder.relative_to(self.path).parts):
                            folders.append(Path(entry.path))
            except OSError as error:
                self.warn(folder, f"skipped: {error.strerror}")

    def _load(self, path: Path) -> bytes | None:
        try:
            if not path.is_file():  # a pipe would block the read
                return None
            if path.stat().st_size > MAX_FILE_BYTES:
                self.warn(path, f"skipped: it is over {MAX_FILE_BYTES >> 20} MB")
                return None
            data = path.read_bytes()
        except OSError as error:
            self.warn(path, f"skipped: {error.strerror}")
            return None
        self._total += len(data)
        if self._total > MAX_TOTAL_BYTES:
            raise AppError(f"{self.path} holds over {MAX_TOTAL_BYTES >> 20} MB of source. Give the app's own folder.")
        return data


def _may_hold_source(folder: Path, *, is_in_src: bool) -> bool:
    if folder.name.startswith(".") or folder.name in _NEVER_SOURCE or os.path.lexists(folder / "pyvenv.cfg"):
        return False
    return folder.name not in _NOT_SOURCE or is_in_src or os.path.lexists(folder / "__init__.py")
