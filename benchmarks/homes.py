"""PCMCP as it is measured: default built-ins, the gate and the audit trail on, and secrets to scrub."""

import asyncio
import base64
import json
import os
import secrets
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from benchmarks.hosts import Subject
from pcmcp.home import Home
from pcmcp.store import Db
from pcmcp.vault.tokens import create_token
from pcmcp.vault.vault import Vault

T = TypeVar("T")

SECRETS = 3

KEY = os.environ["PCMCP_KEY"] = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()  # spares the keychain


def child(tools: int) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name("echo_child.py")), str(tools)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def in_vault(folder: Path, operation: Callable[[Vault, Db], T]) -> T:
    async def run() -> T:
        async with Vault.open(Home.open(folder)) as vault:
            return await vault.store.write(lambda db: operation(vault, db))

    return asyncio.run(run())


def pcmcp(name: str, folder: Path, *, tools: int = 50, port: int | None = None) -> Subject:
    def furnish(vault: Vault, db: Db) -> str:
        for number in range(SECRETS):
            vault.secrets.put(db, f"key{number}", secrets.token_urlsafe(30), replace=False)
        return create_token(db, vault.chain, "benchmark")

    token = in_vault(folder, furnish)
    command, *args = child(tools)
    config = {"mcpServers": {"bench": {"command": command, "args": args, "allow": "write"}}, "catalog": "full"}
    (folder / "config.yaml").write_text(json.dumps(config))
    front = ["--transport", "http", "--port", str(port)] if port else []
    return Subject(
        name, [sys.executable, "-m", "pcmcp", "serve", *front], {"PCMCP_HOME": str(folder)}, port=port, token=token
    )
