"""Names for what this process holds in memory for a client. Each says whose it is, for other replicas to route by."""

import re
import secrets

OWNER = secrets.token_hex(3)

_HANDLE = re.compile(r"([0-9a-f]{6})-[0-9a-f]+")


def new_handle(random_bytes: int) -> str:
    return f"{OWNER}-{secrets.token_hex(random_bytes)}"


def owner_of(handle: object) -> str | None:
    found = _HANDLE.fullmatch(handle) if isinstance(handle, str) else None
    return found[1] if found else None
