"""Grants: standing authority for one capability, within a scope, a number of uses, a time and a rate."""

import secrets
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from pcmcp.config.model import GrantTerms, Scope
from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.text import counted, duration, moment
from pcmcp.vault.audit.chain import Chain
from pcmcp.vault.scope import describe

State = Literal["active", "revoked", "expired", "spent"]

CONFIG_PREFIX = "config-"
_MAX_GENERATIONS = 16
_SELECT = "SELECT id, terms, parent, created, used, revoked FROM grants"


@dataclass(frozen=True)
class Grant:
    id: str
    terms: GrantTerms
    parent: "Grant | None"
    created: float
    used: int
    revoked: float | None

    @property
    def lineage(self) -> list["Grant"]:
        """A call must fit every one of these and spends a use of each, so a child can never exceed its parent."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @property
    def expires(self) -> float | None:
        return min((grant.created + grant.terms.ttl for grant in self.lineage if grant.terms.ttl), default=None)

    @property
    def uses_left(self) -> int | None:
        return min((g.terms.uses - g.used for g in self.lineage if g.terms.uses is not None), default=None)

    def state(self, now: float) -> State:
        if any(grant.revoked for grant in self.lineage):
            return "revoked"
        if self.expires is not None and now >= self.expires:
            return "expired"
        return "spent" if self.uses_left is not None and self.uses_left <= 0 else "active"

    def is_for(self, caller: str) -> bool:
        return all(grant.terms.caller in (None, caller) for grant in self.lineage)

    def holds_under(self, configured: Container[str]) -> bool:
        """A config's grant, and any narrowed from it, holds only in a gateway whose config still lists it."""
        root = self.lineage[-1].id
        return not root.startswith(CONFIG_PREFIX) or root in configured

    def described(self) -> dict[str, Any]:
        rate = self.terms.rate
        return {
            "id": self.id,
            "capability": self.terms.capability,
            "state": self.state(time.time()),
            "caller": self.terms.caller,
            "scope": describe(self.terms.scope),
            "used": self.used,
            "uses_left": self.uses_left,
            "expires": self.expires and moment(self.expires),
            "rate": rate and f"{rate.calls}/{duration(rate.seconds)}",
            "parent": self.parent and self.parent.id,
        }


def in_words(terms: GrantTerms) -> str:
    rate = terms.rate
    parts = (
        f"{terms.capability} to {terms.caller or 'every caller'}",
        describe(terms.scope),
        counted(terms.uses, "use") if terms.uses else "any number of uses",
        f"for {duration(terms.ttl)}" if terms.ttl else "until revoked",
        f"at most {rate.calls} in {duration(rate.seconds)}" if rate else "",
    )
    return ", ".join(filter(None, parts))


def providers(capability: str) -> tuple[str, ...]:
    """The capabilities that include this one."""
    stem, _, level = capability.rpartition(".")
    return (capability, f"{stem}.write") if level == "read" else (capability,)


class Grants:
    def __init__(self, chain: Chain, sign: Callable[[bytes], bytes]) -> None:
        self._chain = chain
        self._sign = sign

    def mint(self, db: Db, terms: GrantTerms, by: str, *, parent: str | None = None, approval: str = "") -> Grant:
        if parent is not None:
            _check_narrowing(self.get(db, parent), terms)
        return self._insert(db, f"g-{secrets.token_hex(5)}", terms, parent, by, approval)

    def named(self, configured: Sequence[GrantTerms]) -> dict[str, GrantTerms]:
        """A config's grants by id. The same terms are the same grant, so a restart does not refill one."""
        return {
            CONFIG_PREFIX + self._sign(msgspec.json.encode(terms, order="sorted"))[:5].hex(): terms
            for terms in configured
        }

    def adopt(self, db: Db, configured: Mapping[str, GrantTerms]) -> None:
        for grant_id, terms in configured.items():
            if not db.execute("SELECT 1 FROM grants WHERE id = ?", (grant_id,)).get:
                self._insert(db, grant_id, terms, None, "config")

    def revoke(self, db: Db, grant_id: str, by: str) -> None:
        if self.get(db, grant_id).revoked:
            return
        heirs = [grant.id for grant in self.all(db) if any(elder.id == grant_id for elder in grant.lineage[1:])]
        db.execute("UPDATE grants SET revoked = ? WHERE id = ?", (time.time(), grant_id))
        self._chain.append(db, "revocation", by, grants=[grant_id, *heirs])

    def revoke_made_by(self, db: Db, approval: str, by: str) -> None:
        for (grant_id,) in list(db.execute("SELECT id FROM grants WHERE approval = ?", (approval,))):
            self.revoke(db, grant_id, by)

    def get(self, db: Db, grant_id: str) -> Grant:
        if (row := db.execute(f"{_SELECT} WHERE id = ?", (grant_id,)).get) is None:
            raise PcmcpError(f"There is no grant {grant_id}. `pcmcp grants` lists them.")
        return self._loaded(db, *row)

    def all(self, db: Db) -> list[Grant]:
        return [self._loaded(db, *row) for row in list(db.execute(f"{_SELECT} ORDER BY created"))]

    def covering(
        self,
        db: Db,
        capabilities: Sequence[str],
        caller: str,
        fits: Callable[[Scope], bool],
        configured: Container[str],
    ) -> list[Grant]:
        """The active grants for a call, those that cost least to use first."""
        now = time.time()
        rows = [
            row
            for name in capabilities
            for row in db.execute(f"{_SELECT} WHERE capability = ? AND revoked IS NULL", (name,))
        ]
        found = [
            grant
            for grant in (self._loaded(db, *row) for row in rows)
            if grant.state(now) == "active"
            and grant.is_for(caller)
            and grant.holds_under(configured)
            and all(fits(elder.terms.scope) for elder in grant.lineage)
        ]
        return sorted(found, key=lambda g: (g.uses_left is not None, g.expires or float("inf"), -len(g.lineage)))

    def rate_wait(self, db: Db, grant: Grant) -> float:
        """Seconds until its rates allow another use."""
        waits = [0.0]
        for elder in grant.lineage:
            if rate := elder.terms.rate:
                key = elder.id, elder.used + 1 - rate.calls
                if oldest := db.execute("SELECT at FROM grant_uses WHERE grant_id = ? AND number = ?", key).get:
                    waits.append(oldest + rate.seconds - time.time())
        return max(waits)

    def consume(self, db: Db, grants: Sequence[Grant]) -> list[str]:
        """Take one use of each, and of their parents. Call it in the operation that found them."""
        spent = {elder.id: elder for grant in grants for elder in grant.lineage}
        for grant in spent.values():
            db.execute("UPDATE grants SET used = used + 1 WHERE id = ?", (grant.id,))
            if rate := grant.terms.rate:
                db.execute("INSERT INTO grant_uses VALUES (?, ?, ?)", (grant.id, grant.used + 1, time.time()))
                stale = grant.id, grant.used + 1 - rate.calls
                db.execute("DELETE FROM grant_uses WHERE grant_id = ? AND number <= ?", stale)
        return list(spent)

    def _insert(
        self, db: Db, grant_id: str, terms: GrantTerms, parent: str | None, by: str, approval: str = ""
    ) -> Grant:
        db.execute(
            "INSERT INTO grants (id, capability, terms, parent, created, approval) VALUES (?, ?, ?, ?, ?, ?)",
            (grant_id, terms.capability, msgspec.json.encode(terms).decode(), parent, time.time(), approval or None),
        )
        grant, detail = self.get(db, grant_id), {"approval": approval} if approval else {}
        self._chain.append(db, "grant", by, grants=[elder.id for elder in grant.lineage], terms=terms, **detail)
        return grant

    def _loaded(
        self, db: Db, grant_id: str, terms: str, parent: str | None, created: float, used: int, revoked: float | None
    ) -> Grant:
        elder = self.get(db, parent) if parent else None
        return Grant(grant_id, msgspec.json.decode(terms, type=GrantTerms), elder, created, used, revoked)


def _check_narrowing(parent: Grant, terms: GrantTerms) -> None:
    if (state := parent.state(time.time())) != "active":
        raise PcmcpError(f"The grant {parent.id} is {state}, so nothing can be made from it.")
    if parent.terms.capability not in providers(terms.capability):
        raise PcmcpError(
            f"The grant {parent.id} is for {parent.terms.capability}, which does not include {terms.capability}."
        )
    if terms.caller and not parent.is_for(terms.caller):
        raise PcmcpError(f"The grant {parent.id} is not for the caller {terms.caller}.")
    if len(parent.lineage) >= _MAX_GENERATIONS:
        raise PcmcpError(f"A grant can be narrowed {_MAX_GENERATIONS} levels deep at most.")
