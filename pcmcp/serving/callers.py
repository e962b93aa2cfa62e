"""From a bearer token, PCMCP's own or an issuer's, to a caller."""

import asyncio
from typing import TYPE_CHECKING, get_args

from pcmcp.config.model import CallerTerms, Effect
from pcmcp.errors import PcmcpError
from pcmcp.store import Db, Store
from pcmcp.store.db import revision
from pcmcp.vault import tokens
from pcmcp.wire.requester import Caller

if TYPE_CHECKING:
    from pcmcp.serving.issuer import Issuer


class Callers:
    def __init__(self, store: Store, issuer: "Issuer | None" = None, *, reaching: str | None = None) -> None:
        """`reaching` turns away a token that names its servers, unless this is one."""
        self._reaching = reaching
        self._store = store
        self._issuer = issuer
        self._tokens: dict[bytes, tokens.Token] = {}
        self._revision = -1
        self._reading = asyncio.Lock()

    async def identify(self, bearer: str) -> Caller | None:
        if self._issuer and not bearer.startswith(tokens.PREFIX):
            identity = await self._issuer.identify(bearer)
            return identity and _caller(*identity)
        digest = tokens.digest_of(bearer)
        try:
            await self._catch_up()
        except PcmcpError:
            if digest not in self._tokens:  # a known caller goes on to the gate, which refuses it and says why
                raise
        token = self._tokens.get(digest)
        if token is None or token.has_expired:
            return None
        is_barred = self._reaching and token.terms.servers is not None and self._reaching not in token.terms.servers
        return None if is_barred else _caller(token.name, token.terms)

    async def _catch_up(self) -> None:
        if (latest := (await self._store.revisions()).get(tokens.TOPIC, 0)) != self._revision:
            async with self._reading:  # in turn, since a revision goes back when a database is put back
                if latest != self._revision:
                    self._revision, self._tokens = await self._store.read(_tokens_in)


def _tokens_in(db: Db) -> tuple[int, dict[bytes, tokens.Token]]:
    return revision(db, tokens.TOPIC), tokens.tokens_by_digest(db)


def _caller(name: str, terms: CallerTerms) -> Caller:
    effects = get_args(Effect)
    return Caller(
        name,
        servers=terms.servers,
        barred_effects=effects[effects.index(terms.effect) + 1 :],
        rate=(terms.rate.calls, terms.rate.seconds) if terms.rate else None,
    )
