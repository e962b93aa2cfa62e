"""Calls that reach PCMCP's own home, config or key, by whatever spelling."""

import os
import re
import stat
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pcmcp.gate.detect.arguments import Arguments
from pcmcp.gate.detect.mentions import Mention, is_content, mentions
from pcmcp.gate.detect.spellings import folded, spellings

# Paths here are plain strings: this runs on every call, and making one `Path` costs as much as two system calls.
# ruff: noqa: PTH116, PTH117, PTH118

_GLOB = re.compile(r"[*?\[]")
_PROCESS_MEMORY = re.compile(r"/proc/\d+(?:/task/\d+)?/(?:environ|mem)/")  # where a `PCMCP_KEY` can be read
_MOST_FOLDERS = 16

_Identity = tuple[int, int]


class OwnFiles:
    def __init__(self, protected: Iterable[Path]) -> None:
        self._paths = [path.absolute() for path in protected]
        names = {name for path in self._paths for name in (os.path.normpath(path), os.path.realpath(path))}
        self._roots = tuple(map(_key, names))
        self._ancestors = {_key(str(parent)) for name in names for parent in Path(name).parents}
        self._written_out = re.compile("|".join(rf"{re.escape(root[:-1])}(?![\w-]|\.\w)" for root in self._roots))
        folders = [path for path in self._paths if path.is_dir()]
        self._folder_identities = {_identity(folder.stat()) for folder in folders}
        defaults = {"userHome": "~", "HOME": "~", "USERPROFILE": "~"}
        defaults.update(("PCMCP_HOME", str(folder)) for folder in folders[:1])
        self._variables = ChainMap(os.environ, defaults)

    def touched_by(self, args: Arguments, bases: Sequence[Path], *, modifies: bool, moves: bool) -> bool:
        """Whether any argument reaches a protected path, reading relative ones from each of `bases`.

        A folder above a protected path counts when the call takes whole trees: when it `moves` (or copies, deletes or
        archives), when it `modifies` with `recursive` set, or when it runs a program like `rm` on that folder.
        """
        if not self._roots:
            return False
        if self._is_written_out(args):
            return True
        moves = moves or (modifies and any(members.get("recursive") for members in args.objects))
        relative: list[tuple[str, Mention]] = []
        folders = _Folders(self._ancestors, bases)
        for mention in dict.fromkeys(mentions(args, moves=moves)):
            for spelling in spellings(mention.text, self._variables):
                if not os.path.isabs(spelling):
                    relative.append((spelling, mention))
                elif self._reaches(spelling, mention, folders):
                    return True
        return any(self._reaches_from(folder, *pair, folders) for folder in folders for pair in relative)

    def _is_written_out(self, args: Arguments) -> bool:
        """Finds a path that has spaces in it, in a language whose quoting is unknown."""
        return any(
            ("/" in text or "\\" in text) and not is_content(path, text) and self._written_out.search(folded(text))
            for path, text in args.strings
        )

    def _reaches_from(self, folder: str, relative: str, mention: Mention, folders: "_Folders") -> bool:
        # Most strings are no path at all, and one system call shows it.
        if not mention.is_path and "/" not in relative and not os.path.lexists(f"{folder}/{relative}"):
            return False
        return self._reaches(os.path.join(folder, relative), mention, folders)

    def _reaches(self, path: str, mention: Mention, folders: "_Folders") -> bool:
        # The kernel follows a link before it applies `..`; Node and Go apply `..` first.
        tidy = os.path.normpath(path)
        if self._is_protected(tidy, mention):
            return True
        for reading in {tidy, path} if ".." in path else (tidy,):
            real, trail, found = _follow(reading)
            if self._is_protected(real, mention) or not self._folder_identities.isdisjoint(map(_identity, trail)):
                return True
            if found and self._is_hard_link(trail[-1]):
                return True
            if mention.is_folder or (found and stat.S_ISDIR(trail[-1].st_mode)):
                folders.add(real)
            if _GLOB.search(real) and (mention.is_path or "/" in mention.text) and self._glob_reaches(real, mention):
                return True
        return False

    def _is_protected(self, path: str, mention: Mention) -> bool:
        key = _key(path)
        return (
            key.startswith(self._roots)
            or (mention.takes_tree and key in self._ancestors)
            or (_PROCESS_MEMORY.match(key) is not None and "PCMCP_KEY" in os.environ)
        )

    def _is_hard_link(self, status: os.stat_result) -> bool:
        """Looked up afresh, since protected files are replaced and their inode numbers reused."""
        if status.st_nlink < 2 or not stat.S_ISREG(status.st_mode):
            return False
        for path in self._files():
            with suppress(OSError):
                if os.path.samestat(status, path.stat()):
                    return True
        return False

    def _glob_reaches(self, glob: str, mention: Mention) -> bool:
        """Matches against the protected paths, and so never searches the disk."""
        pattern = _key(glob).replace("[^", "[!")
        shallow, deep, _ = pattern.partition("**")
        parts = (shallow.rpartition("/")[0] if deep else shallow[:-1]).split("/")
        if any(_leads_to(parts, root, or_beyond=True) for root in self._roots):
            return True
        if not deep:
            return mention.takes_tree and any(_leads_to(parts, folder, or_beyond=False) for folder in self._ancestors)
        anywhere = pattern.replace("**/", "*")
        files = (_key(os.path.realpath(path)) for path in self._files())
        return any(fnmatchcase(key, anywhere) for key in (*self._roots, *files))

    def _files(self) -> Iterator[Path]:
        for path in self._paths:
            yield path
            yield from path.rglob("*")


class _Folders:
    """Where a relative path may start: the bases, and each folder that the call itself names, as it is found."""

    def __init__(self, ancestors: set[str], bases: Sequence[Path]) -> None:
        self._ancestors = ancestors
        self._folders = [str(base if base.is_absolute() else base.absolute()) for base in bases]
        self._most = len(bases) + _MOST_FOLDERS

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders)

    def add(self, folder: str) -> None:
        """Bounded, to keep the work linear, but never at the cost of a folder above a protected path."""
        has_room = len(self._folders) < self._most
        if (has_room or (_key(folder) in self._ancestors and os.path.lexists(folder))) and folder not in self._folders:
            self._folders.append(folder)


def _follow(path: str) -> tuple[str, list[os.stat_result], bool]:
    """A path without links, the status of each part of it that exists, and whether all of it does."""
    if os.name == "nt" or ".." in path:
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


def _leads_to(glob: Sequence[str], key: str, *, or_beyond: bool) -> bool:
    parts = key[:-1].split("/")
    long_enough = len(glob) >= len(parts) if or_beyond else len(glob) == len(parts)
    return long_enough and all(map(fnmatchcase, parts, glob))


def _key(path: str) -> str:
    """Ends in a slash, so that a prefix of a key is a prefix by whole parts."""
    key = folded(path).rstrip("/") + "/"
    return key[1:] if key.startswith("//") else key


def _identity(status: os.stat_result) -> _Identity:
    return status.st_dev, status.st_ino
