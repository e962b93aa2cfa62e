"""Stands in for the OS keychain with one JSON file. `use(...)` selects it for the commands that a test then runs."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


def use(monkeypatch, file, backend="FileKeychain"):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", f"tests.support.keychain.{backend}")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("FAKE_KEYCHAIN", str(file))


class FileKeychain(KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        return self._entries().get(f"{service}/{username}")

    def set_password(self, service, username, password):
        entries = self._entries() | {f"{service}/{username}": password}
        Path(os.environ["FAKE_KEYCHAIN"]).write_text(json.dumps(entries))

    def _entries(self):
        file = Path(os.environ["FAKE_KEYCHAIN"])
        return json.loads(file.read_text()) if file.exists() else {}


class LockedKeychain(FileKeychain):
    def _entries(self):
        raise KeyringLocked("The keychain is locked.")


class ForgetfulKeychain(FileKeychain):
    def set_password(self, service, username, password):
        pass
