"""Where the master key is kept: `PCMCP_KEY`, else an owner-only file if there is one, else the OS keychain.

A place holds Fernet keys joined by commas, newest first. There is more than one only during a rotation.
"""

import contextlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pcmcp.errors import PcmcpError
from pcmcp.home import write_private

Place = Literal["PCMCP_KEY", "key file", "keychain"]

_SERVICE = "pcmcp"


@dataclass(frozen=True)
class KeyKeeper:
    file: Path
    account: str
    """The keychain entry of this home."""

    def find(self, *, keychain: bool = True) -> tuple[Place, str] | None:
        if keys := os.environ.get("PCMCP_KEY", "").strip():
            return "PCMCP_KEY", keys
        if self.file.exists():
            return "key file", self._read_file()
        if keychain and (keys := self._read_keychain()):
            return "keychain", keys
        return None

    def keep_first(self, key: str) -> tuple[Place, str]:
        if _may_have_keychain():
            with contextlib.suppress(PcmcpError):
                self.keep("keychain", key)
                return "keychain", key
        self.keep("key file", key)
        return "key file", key

    def keep(self, place: Place, keys: str) -> None:
        try:
            if place == "key file":
                return self._write_file(keys)
            import keyring

            keyring.set_password(_SERVICE, self.account, keys)
        except Exception as error:  # each keychain has errors of its own
            raise PcmcpError(f"Cannot save the key in the {place}: {error}") from error
        if self._read_keychain() != keys:  # some backends accept a password and keep nothing
            raise PcmcpError("The keychain did not keep the key.")
        return None

    def _write_file(self, keys: str) -> None:
        for draft in self.file.parent.glob(f".{self.file.name}.*"):  # left by a crash, with old keys in it
            draft.unlink(missing_ok=True)
        write_private(self.file, f"{keys}\n".encode())
        if sys.platform != "win32":  # the rename must be on disk before anything is sealed with the new key
            folder = os.open(self.file.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _read_file(self) -> str:
        try:
            if sys.platform != "win32" and self.file.stat().st_mode & 0o077:
                raise PcmcpError(f"Other users can read the key file. Run: chmod 600 {self.file}")
            return self.file.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise PcmcpError(f"Cannot read the key file {self.file}: {error.strerror}.") from error

    def _read_keychain(self) -> str:
        import keyring

        if sys.platform == "linux" and (bus := Path(f"/run/user/{os.getuid()}/bus")).exists():
            os.environ.setdefault("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus}")  # hosts strip it from their servers
        try:
            return keyring.get_password(_SERVICE, self.account) or ""
        except Exception:  # noqa: BLE001  locked or absent; the caller says where it looked
            return ""


def described(place: Place) -> str:
    return place if place == "PCMCP_KEY" else f"the {place}"


def _may_have_keychain() -> bool:
    """Spares a machine with no desktop the slow search for one."""
    return sys.platform != "linux" or not {"DBUS_SESSION_BUS_ADDRESS", "PYTHON_KEYRING_BACKEND"}.isdisjoint(os.environ)
