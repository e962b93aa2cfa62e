"""Calls that reach PCMCP's own home, config or key, by whatever spelling."""

import os
import re
import stat
from collections import ChainMap
from collections.abc import Iterable, Sequence
from pathlib import Path

from pcmcp.gate.detect.arguments import Arguments, Role, role_of
from pcmcp.gate.detect.mentions import Mention, is_content, mentions, naming_strings
from pcmcp.gate.detect.protected import Protected, follow
from pcmcp.gate.detect.spellings import spellings

# Paths here are plain strings: this runs on every call, and making one `Path` costs as much as two system calls.
# ruff: noqa: PTH117, PTH118

_GLOB = re.compile(r"[*?\[]")
_PLAIN_WORDS = re.compile(r"\w[\w ,.!?@#+=()-]{0,250}(?<! )")
_WORDY_ROLES = (Role.PROSE, Role.UNKNOWN)
_MOST_FOLDERS = 16


class OwnFiles:
    """Make it once the protected folders exist. The first of them stands for `$PCMCP_HOME` when that is unset."""

    def __init__(self, protected: Iterable[Path]) -> None:
        self._protected = Protected(protected)
        defaults = {"userHome": "~", "HOME": "~", "USERPROFILE": "~"}
        defaults.update(("PCMCP_HOME", str(folder)) for folder in self._protected.folders[:1])
        self._variables = ChainMap(os.environ, defaults)

    def touched_by(
        self, args: Arguments, bases: Sequence[Path], *, modifies: bool, moves: bool, searches: bool = False
    ) -> bool:
        """Whether any argument reaches a protected path, reading relative ones from each of `bases`.

        A folder above a protected path counts when the call takes whole trees: when it `moves` (or copies, deletes or
        archives), when it `modifies` with `recursive` set, or when it runs a program like `rm` on that folder.
        It does not when the call only `searches` it, whatever the filter.
        """
        if _are_only_words(args, bases):
            return False
        strings = naming_strings(args, searches=searches)
        for path, text in strings:
            if ("/" in text or "\\" in text) and not is_content(path, text) and self._protected.is_written_in(text):
                return True
        moves = moves or (modifies and any(members.get("recursive") for members in args.objects))
        paths = [
            (spelling, mention)
            for mention in dict.fromkeys(mentions(args, strings, moves=moves))
            for spelling in spellings(mention.text, self._variables)
        ]
        return _Search(self._protected, bases).reaches_any(paths)


class _Search:
    """One call's paths. A relative one may start from a base, or from any folder that the call itself names."""

    def __init__(self, protected: Protected, bases: Sequence[Path]) -> None:
        self._protected = protected
        # Each folder comes with the mentions that led to it, so that one `..` is not applied over and over.
        self._folders: list[tuple[str, tuple[str, ...]]] = [(str(base.absolute()), ()) for base in bases]
        self._named: set[str] = set()

    def reaches_any(self, paths: Iterable[tuple[str, Mention]]) -> bool:
        relative = []
        for path, mention in paths:
            if not os.path.isabs(path):
                relative.append((path, mention))
            elif self._reaches(path, mention, ()):
                return True
        for folder, route in self._folders:  # which grows meanwhile
            for path, mention in relative:
                if mention.text in route or not (mention.is_path or _leads_somewhere(folder, path)):
                    continue
                if folder == os.sep and not (route or mention.is_path or "/" in path):
                    continue  # hosts start servers in /, where a channel named `home` would be a folder above ours
                if self._reaches(os.path.join(folder, path), mention, route):
                    return True
        return False

    def _reaches(self, path: str, mention: Mention, route: tuple[str, ...]) -> bool:
        protected, tree = self._protected, mention.takes_tree
        # The kernel follows a link before it applies `..`; Node and Go apply `..` first.
        tidy = os.path.normpath(path)
        if protected.holds(tidy, tree=tree):
            return True
        for reading in {tidy, path} if ".." in path else (tidy,):
            real, trail, found = follow(reading)
            if (real != tidy and protected.holds(real, tree=tree)) or protected.is_on(trail):
                return True
            if _GLOB.search(real) and (mention.is_path or "/" in mention.text) and protected.matches(real, tree=tree):
                return True
            if mention.is_folder or (found and stat.S_ISDIR(trail[-1].st_mode)):
                self._add_folder(real, (*route, mention.text))
        return False

    def _add_folder(self, folder: str, route: tuple[str, ...]) -> None:
        """Bounded, to keep the work linear, but never at the cost of a folder above a protected path."""
        if folder not in self._named and (len(self._named) < _MOST_FOLDERS or self._protected.is_below(folder)):
            self._named.add(folder)
            self._folders.append((folder, route))


def _are_only_words(args: Arguments, bases: Sequence[Path]) -> bool:
    """The common call, settled early: plain words that name nothing in any base, in arguments that promise no path."""
    if args.lists or not all(map(str.isidentifier, args.keys)):
        return False
    for path, text in args.strings:
        if role_of(path) not in _WORDY_ROLES or not _PLAIN_WORDS.fullmatch(text):
            return False
        for base in bases:
            if os.path.lexists(f"{base}/{text}"):
                return False
    return True


def _leads_somewhere(folder: str, relative: str) -> bool:
    """Most strings are no path at all, and one system call shows it."""
    first, _, rest = relative.partition("/")
    return bool(rest and (".." in rest or _GLOB.search(first))) or os.path.lexists(f"{folder}/{first}")
