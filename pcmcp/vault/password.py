"""The operator's password, which stands in for a terminal and guards the toggles."""

import hashlib
import hmac
import secrets
import time
import unicodedata

import msgspec

from pcmcp.errors import PcmcpError
from pcmcp.store import Db, Store, set_setting, setting
from pcmcp.vault.audit.chain import OPERATOR, Chain

MIN_PASSWORD_LENGTH = 8
_FREE_TRIES = 5
_LOCKED_SECONDS = 30


class _Verifier(msgspec.Struct):
    salt: bytes
    digest: bytes = b""
    cost: int = 2**15
    misses: int = 0
    last_miss: float = 0

    def hashed(self, password: str) -> bytes:
        data = unicodedata.normalize("NFKC", password).encode(errors="replace")
        return hashlib.scrypt(data, salt=self.salt, n=self.cost, r=8, p=3, maxmem=2**27)


def has_password(db: Db) -> bool:
    return setting(db, "password") is not None


async def set_password(store: Store, chain: Chain, password: str) -> None:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise PcmcpError(f"The password needs at least {MIN_PASSWORD_LENGTH} characters.")
    verifier = _Verifier(secrets.token_bytes(16))
    verifier.digest = verifier.hashed(password)

    def save(db: Db) -> None:
        _save(db, verifier)
        chain.append(db, "password", OPERATOR, action="set")

    await store.write(save)


async def check_password(store: Store, chain: Chain, password: str) -> None:
    """Raise unless it is right. A try counts as a miss until it is proved, so guessing in parallel gains nothing."""

    def begin(db: Db) -> _Verifier:
        verifier = _load(db)
        wait = verifier.last_miss + _LOCKED_SECONDS - time.time()
        if verifier.misses >= _FREE_TRIES and 0 < wait <= _LOCKED_SECONDS:
            raise PcmcpError(f"Too many wrong passwords. Try again in {wait:.0f} s.")
        verifier.misses, verifier.last_miss = verifier.misses + 1, time.time()
        _save(db, verifier)
        return verifier

    verifier = await store.write(begin)
    if not hmac.compare_digest(verifier.hashed(password), verifier.digest):
        await store.write(lambda db: chain.append(db, "password", OPERATOR, action="wrong"))
        raise PcmcpError("Wrong password.")
    await store.write(lambda db: _save(db, msgspec.structs.replace(_load(db), misses=0)))


def _load(db: Db) -> _Verifier:
    if (stored := setting(db, "password")) is None:
        raise PcmcpError("This needs an operator password, and none is set. Run `pcmcp password set` first.")
    return msgspec.json.decode(stored, type=_Verifier)


def _save(db: Db, verifier: _Verifier) -> None:
    set_setting(db, "password", msgspec.json.encode(verifier))
