"""A child's stderr, kept in a file of bounded size."""

import contextlib
import os
import re
import time
import zlib
from collections import deque
from collections.abc import Callable
from pathlib import Path

from pcmcp.wire.jsonrpc import Oversized

_FILE_BYTES = 2 * 1024 * 1024
_QUOTED_LINES = 4


def log_path(folder: Path, origin: str) -> Path:
    stem = re.sub(r"[^a-z0-9_-]", "_", origin.lower())[:64]
    return folder / (f"{stem}.log" if stem == origin else f"{stem}-{zlib.crc32(origin.encode()):08x}.log")


class ChildLog:
    def __init__(self, folder: Path, origin: str, scrub: Callable[[str], str]) -> None:
        self.path = log_path(folder, origin)
        self._scrub = scrub
        self._recent: deque[str] = deque(maxlen=_QUOTED_LINES)

    def write(self, lines: list[bytes | Oversized]) -> None:
        # Part of a long line could hold part of a secret, which the scrubber would not know. So none of it is kept.
        texts = [
            self._scrub(line.decode(errors="replace").rstrip()) if isinstance(line, bytes) else "[a very long line]"
            for line in lines
        ]
        self._recent.extend(text[:300] for text in texts if not text[:1].isspace())  # a stack's frames are indented
        self._append(texts)

    def note(self, text: str) -> None:
        self._append([f"[pcmcp {time.strftime('%Y-%m-%d %H:%M:%S')}] {self._scrub(text)}"])

    def last_words(self) -> str:
        words = " | ".join(self._recent)
        self._recent.clear()
        return words

    def _append(self, texts: list[str]) -> None:
        if not texts:
            return
        # Opened for each write, since other gateways share the file. A full disk must not stop the draining.
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write("".join(f"{text}\n" for text in texts).encode(errors="replace"))
                size = file.tell()
            if size > _FILE_BYTES:
                self.path.replace(self.path.with_suffix(".log.1"))
