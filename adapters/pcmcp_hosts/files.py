"""Someone's text file, which is replaced whole or not at all, and keeps its encoding, line ends, mode and links."""

import contextlib
import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from pcmcp.config.text import read_exactly
from pcmcp.errors import PcmcpError
from pcmcp.home import drafted

MAX_MEBIBYTES = 128  # Claude Code keeps its history beside its servers

_MARK = "\ufeff"


@dataclass(frozen=True)
class TextFile:
    path: Path
    text: str = ""
    """With no byte order mark, and with `\\n` for its line ends unless it mixes several kinds."""
    stamp: tuple[int, ...] | None = None
    """None if there was no file."""
    encoding: str = "utf-8"
    mark: str = ""
    line_end: str = "\n"

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        if (stamp := _stamp(path)) is None:
            return cls(path)
        exact, encoding = read_exactly(path, max_mebibytes=MAX_MEBIBYTES)
        text = exact.lstrip(_MARK)
        line_end = next((end for end in ("\r\n", "\r") if end in text and "\n" not in text.replace(end, "")), "\n")
        return cls(path, text.replace(line_end, "\n"), stamp, encoding, exact[: len(exact) - len(text)], line_end)

    @property
    def exists(self) -> bool:
        return self.stamp is not None

    @property
    def has_changed(self) -> bool:
        return _stamp(self.path) != self.stamp

    def check_writable(self) -> None:
        """A rename would replace a read-only file without complaint, and root may write anything."""
        target = self._target
        folder = next(folder for folder in target.parents if folder.exists())
        for path in (target, folder) if self.exists else (folder,):
            if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
                raise PcmcpError(f"{path} is read-only. Make it writable, and run this again. Nothing was changed.")

    def write(self, text: str | None, *, private: bool = False) -> "TextFile":
        """None deletes it. A new file is owner-only, and so is one that becomes `private`."""
        try:
            if text is None:
                self._target.unlink(missing_ok=True)
            else:
                self._replace((self.mark + text.replace("\n", self.line_end)).encode(self.encoding), private)
        except OSError as error:
            raise PcmcpError(f"Cannot write {self.path}: {error.strerror}. It is as it was.") from error
        return TextFile(self.path, text or "", _stamp(self.path), self.encoding, self.mark, self.line_end)

    @property
    def _target(self) -> Path:
        """People link these files from a repository of dotfiles."""
        return Path(os.path.realpath(self.path))

    def _replace(self, data: bytes, private: bool) -> None:
        target = self._target
        target.parent.mkdir(parents=True, exist_ok=True)
        with drafted(target, data) as draft:
            if self.exists:
                status = target.stat()
                draft.chmod(stat.S_IMODE(status.st_mode) & (0o700 if private else 0o777))
                if sys.platform != "win32":
                    with contextlib.suppress(PermissionError):
                        os.chown(draft, status.st_uid, status.st_gid)
            if self.has_changed:
                raise PcmcpError(f"{self.path} was changed by another program meanwhile. Run this again.")
            draft.replace(target)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PcmcpError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from error
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
