"""A set of files and folders, known by name and by inode."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pcmcp.gate.detect.spellings import folded

_PROCESS_MEMORY = re.compile(r"/proc/\d+(?:/task/\d+)?/(?:environ|mem)/")  # where a `PCMCP_KEY` can be read


class Protected:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = [path.absolute() for path in paths]
        self.folders = [path for path in self._paths if path.is_dir()]
        self._folder_inodes = {(status.st_dev, status.st_ino) for status in map(os.stat, self.folders)}
        names = {name for path in self._paths for name in (os.path.normpath(path), os.path.realpath(path))}
        self._roots = tuple(map(_key, names))
        self._ancestors = {str(parent) for name in names for parent in Path(name).parents}
        self._ancestor_keys = set(map(_key, self._ancestors))
        literals = (re.escape(root[:-1]) for root in self._roots)
        self._written = [re.compile(rf"{literal}(?<![\w.-]{literal})(?![\w-]|\.\w)") for literal in literals]

    def holds(self, path: str, *, tree: bool) -> bool:
        """Whether an absolute, normalised path is protected or, if its whole `tree` counts, has that beneath it."""
        key = _key(path)
        return (
            key.startswith(self._roots)
            or (tree and key in self._ancestor_keys)
            or (_PROCESS_MEMORY.match(key) is not None and "PCMCP_KEY" in os.environ)
        )

    def is_below(self, folder: str) -> bool:
        return folder in self._ancestors

    def is_written_in(self, text: str) -> bool:
        """Finds a path that has spaces in it, in a language whose quoting is unknown."""
        text = folded(text)
        return any(pattern.search(text) for pattern in self._written)

    def is_on(self, trail: Sequence[os.stat_result]) -> bool:
        """Whether the parts of a path lead here under another name, by a mount or a hard link."""
        if any((status.st_dev, status.st_ino) in self._folder_inodes for status in trail):
            return True
        if trail and trail[-1].st_nlink > 1 and stat.S_ISREG(trail[-1].st_mode):
            for path in self._files():  # afresh, since files are replaced and their inode numbers reused
                with suppress(OSError):
                    if os.path.samestat(trail[-1], path.stat()):
                        return True
        return False

    def matches(self, glob: str, *, tree: bool) -> bool:
        """As `holds`, for a glob. It is compared with the protected paths, and never expanded on disk."""
        pattern = _key(glob).replace("[^", "[!")
        shallow, deep, _ = pattern.partition("**")
        parts = shallow.split("/")[:-1]
        if any(_leads_to(parts[: root.count("/")], root) for root in self._roots):
            return True
        if not deep:
            return tree and any(_leads_to(parts, folder) for folder in self._ancestor_keys)
        anywhere = pattern.replace("**/", "*")
        files = (_key(os.path.realpath(path)) for path in self._files())
        return any(fnmatchcase(key, anywhere) for key in (*self._roots, *files))

    def _files(self) -> Iterator[Path]:
        for path in self._paths:
            yield path
            yield from path.rglob("*")


def follow(path: str) -> tuple[str, list[os.stat_result], bool]:
    """A path without links, the status of each part of it that exists, and whether all of it does."""
    if os.name == "nt" or ".." in path:  # Windows also has short names, junctions and streams
        path = _real(path)
    trail, found = _trail(path)
    if trail and stat.S_ISLNK(trail[-1].st_mode):
        path = _real(path)
        trail, found = _trail(path)
    return path, trail, found


def _trail(path: str) -> tuple[list[os.stat_result], bool]:
    """One system call per part, up to the first that is missing or a link."""
    trail: list[os.stat_result] = []
    end = len(os.path.splitdrive(path)[0])
    while end != -1:
        end = path.find(os.sep, end + 1)
        try:
            trail.append(os.lstat(path if end == -1 else path[:end]))
        except (OSError, ValueError):
            return trail, False
        if stat.S_ISLNK(trail[-1].st_mode):
            return trail, False
    return trail, True


def _real(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):  # not a name that the file system can hold
        return os.path.normpath(path)


def _leads_to(glob: Sequence[str], key: str) -> bool:
    parts = key.split("/")[:-1]
    return len(glob) == len(parts) and all(map(fnmatchcase, parts, glob))


def _key(path: str) -> str:
    """Ends in a slash, so that a prefix of a key is a prefix by whole parts."""
    key = folded(path).rstrip("/") + "/"
    return key[1:] if key.startswith("//") else key
