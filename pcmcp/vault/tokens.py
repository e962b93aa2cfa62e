"""Bearer tokens for the HTTP fronts. Only their hashes are kept."""

import hashlib
import secrets
import time
from typing import Any

from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.text import moment
from pcmcp.vault.audit.chain import OPERATOR, Chain


def create_token(db: Db, chain: Chain, name: str) -> str:
    if db.execute("SELECT 1 FROM tokens WHERE name = ?", (name,)).get:
        raise PcmcpError(f"There is already a token named {name}. Revoke it first, or choose another name.")
    token = f"pcmcp_{secrets.token_urlsafe(32)}"
    db.execute("INSERT INTO tokens VALUES (?, ?, ?)", (name, _digest(token), time.time()))
    chain.append(db, "token", OPERATOR, action="created", name=name)
    return token


def revoke_token(db: Db, chain: Chain, name: str) -> None:
    if not db.execute("DELETE FROM tokens WHERE name = ? RETURNING 1", (name,)).get:
        raise PcmcpError(f"There is no token named {name}. `pcmcp token list` shows their names.")
    chain.append(db, "token", OPERATOR, action="revoked", name=name)


def list_tokens(db: Db) -> list[dict[str, Any]]:
    rows = db.execute("SELECT name, created FROM tokens ORDER BY name")
    return [{"id": name, "name": name, "created": moment(created)} for name, created in rows]


def token_name(db: Db, token: str) -> str | None:
    name: str | None = db.execute("SELECT name FROM tokens WHERE digest = ?", (_digest(token),)).get
    return name


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
