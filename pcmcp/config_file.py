"""The config as it is on disk, and whether that has changed."""

import asyncio
import os
import re
from collections.abc import Iterable
from pathlib import Path

from pcmcp.config.fields import Field
from pcmcp.config.load import MAX_MEBIBYTES, load_config, read_section
from pcmcp.config.model import Config
from pcmcp.config.text import read_text
from pcmcp.errors import PcmcpError

# An editor saves in steps, and half a file can be a valid config with most of its servers gone.
_SETTLE_SECONDS = 0.05
_SETTLE_ROUNDS = 20
_MENTIONS_LLM = re.compile(r"""llm["']?\s*:""")

_Stamp = tuple[int, int, int, int] | None


class ConfigFile:
    def __init__(self, path: Path, *, required: bool, workspace: Path | None) -> None:
        self.path = path.expanduser().absolute()
        self.problem: str | None = None
        """What is wrong with the file, while `config` is the last good one."""
        self._workspace = workspace
        self._stamps = _stamped([self.path])
        self.config = self._load(self.path if required or self.path.exists() else None)
        has_llm = self.config.files and _MENTIONS_LLM.search(read_text(self.path, max_mebibytes=MAX_MEBIBYTES))
        self.llm: Field | None = read_section(self.path, "llm") if has_llm else None
        """That section at start-up. It is never read again, since an edit could send a secret to a new address."""

    @property
    def has_changed(self) -> bool:
        return list(map(_stamp, self._stamps)) != list(self._stamps.values())

    async def reload(self) -> None:
        for _ in range(_SETTLE_ROUNDS):
            self._stamps = _stamped(self._stamps)
            await asyncio.sleep(_SETTLE_SECONDS)
            if not self.has_changed:
                break
        try:
            if (stamp := self._stamps[self.path]) and stamp[0] == 0:
                raise PcmcpError(f"{self.path} is empty. To remove every server, write `mcpServers: {{}}`.")
            self.config, self.problem = self._load(self.path), None
        except PcmcpError as error:
            self.problem = str(error)

    def _load(self, path: Path | None) -> Config:
        config = load_config(path, environ=os.environ, workspace=self._workspace)
        # Stamps from before the read, so that a save during it is seen as a change.
        self._stamps = {file: self._stamps.get(file) or _stamp(file) for file in config.files} | {
            self.path: self._stamps[self.path]
        }
        return config


def _stamped(paths: Iterable[Path]) -> dict[Path, _Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> _Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116  every call waits for this
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
