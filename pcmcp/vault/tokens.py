"""Bearer tokens for the HTTP fronts. Only their hashes are kept."""

import hashlib
import secrets
import time
from typing import Any, NamedTuple

import msgspec

from pcmcp.config.model import CallerTerms
from pcmcp.errors import PcmcpError
from pcmcp.store import Db, touch
from pcmcp.text import duration, moment
from pcmcp.vault.audit.chain import OPERATOR, Chain

TOPIC = "tokens"
PREFIX = "pcmcp_"

_UNLIMITED = CallerTerms()


class Token(NamedTuple):
    name: str
    created: float
    terms: CallerTerms

    @property
    def expires(self) -> float | None:
        return None if self.terms.ttl is None else self.created + self.terms.ttl

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


def create_token(db: Db, chain: Chain, name: str, terms: CallerTerms = _UNLIMITED) -> str:
    if any(token.name == name and not token.has_expired for token in tokens_by_digest(db).values()):
        raise PcmcpError(f"There is already a token named {name}. Revoke it first, or choose another name.")
    token = f"{PREFIX}{secrets.token_urlsafe(32)}"
    db.execute("DELETE FROM tokens WHERE name = ?", (name,))
    row = name, digest_of(token), time.time(), msgspec.json.encode(terms).decode()
    db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", row)
    touch(db, TOPIC)
    chain.append(db, "token", OPERATOR, action="created", name=name, terms=terms)
    return token


def revoke_token(db: Db, chain: Chain, name: str) -> None:
    if not db.execute("DELETE FROM tokens WHERE name = ? RETURNING 1", (name,)).get:
        raise PcmcpError(f"There is no token named {name}. `pcmcp token list` shows their names.")
    touch(db, TOPIC)
    chain.append(db, "token", OPERATOR, action="revoked", name=name)


def list_tokens(db: Db) -> list[dict[str, Any]]:
    return [
        {
            "id": token.name,
            "name": token.name,
            "state": "expired" if token.has_expired else "active",
            "servers": token.terms.servers,
            "effect": token.terms.effect,
            "rate": (rate := token.terms.rate) and f"{rate.calls}/{duration(rate.seconds)}",
            "created": moment(token.created),
            "expires": token.expires and moment(token.expires),
        }
        for token in tokens_by_digest(db).values()
    ]


def tokens_by_digest(db: Db) -> dict[bytes, Token]:
    return {
        digest: Token(name, created, msgspec.json.decode(terms or "{}", type=CallerTerms))
        for digest, name, created, terms in db.execute("SELECT digest, name, created, terms FROM tokens ORDER BY name")
    }


def digest_of(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def in_words(terms: CallerTerms) -> str:
    rate = terms.rate
    parts = (
        f"on {', '.join(terms.servers)}" if terms.servers is not None else "on every server",
        {"read": "for reads only", "write": "for reads and writes", "destructive": ""}[terms.effect],
        f"at most {rate.calls} times in {duration(rate.seconds)}" if rate else "",
        f"for {duration(terms.ttl)}" if terms.ttl else "until revoked",
    )
    return ", ".join(filter(None, parts))
