"""The folder that holds all state."""

import contextlib
import hashlib
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pcmcp.errors import PcmcpError


@dataclass(frozen=True)
class Home:
    path: Path
    given_config: Path | None = None
    """A `--config`, which may name a store elsewhere."""

    @classmethod
    def open(cls, path: str | os.PathLike[str] | None = None, config: Path | None = None) -> "Home":
        """The given folder, else `$PCMCP_HOME`, else the platform's; made owner-only if it is new."""
        chosen = Path(path or os.environ.get("PCMCP_HOME") or _default()).expanduser().absolute()
        try:
            chosen.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(chosen.iterdir()):
                chosen.chmod(0o700)
        except OSError as error:
            raise PcmcpError(
                f"Cannot use {chosen} for PCMCP's state: {error.strerror}. Set PCMCP_HOME to a folder that you own."
            ) from error
        return cls(chosen, config and Path(os.path.expanduser(config)).absolute())  # noqa: PTH111  Path's can raise

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def store(self) -> Path:
        return self.path / "pcmcp.db"

    @property
    def key(self) -> Path:
        return self.path / "key"

    @property
    def anchor(self) -> Path:
        return self.path / "audit.anchor"

    def anchor_of(self, shared_store: str) -> Path:
        return self.path / f"audit-{hashlib.sha256(shared_store.encode()).hexdigest()[:12]}.anchor"

    @property
    def stop(self) -> Path:
        return self.path / "STOP"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    def command(self, *words: str) -> str:
        """A `pcmcp` command line that reaches this home from any terminal, whatever its PATH."""
        if self.given_config and "--config" not in words:
            words = (*words, "--config", str(self.given_config))
        script = Path(sys.executable).with_name("pcmcp.exe" if sys.platform == "win32" else "pcmcp")
        argv = [str(script), *words] if script.exists() else [sys.executable, "-m", "pcmcp", *words]
        elsewhere = self.path != _default()
        if sys.platform == "win32":
            prefix = f"$env:PCMCP_HOME={_powershell(str(self.path))}; " if elsewhere else ""
            return f"{prefix}& {' '.join(map(_powershell, argv))}"
        return (f"PCMCP_HOME={shlex.quote(str(self.path))} " if elsewhere else "") + shlex.join(argv)


def write_private(path: Path, data: bytes) -> None:
    """Replace a file with an owner-only one. A crash leaves the old content or the new, never a mix."""
    with drafted(path, data) as draft:
        draft.replace(path)


@contextlib.contextmanager
def drafted(path: Path, data: bytes) -> Iterator[Path]:
    """An owner-only file beside `path`, with `data` safely on disk. It is removed unless it has been moved."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _default() -> Path:
    import platformdirs

    return platformdirs.user_data_path("pcmcp", appauthor=False)


def _powershell(word: str) -> str:
    return "'" + word.replace("'", "''") + "'"
