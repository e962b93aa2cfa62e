"""Checks the JWTs of an OpenID Connect issuer against the keys that it publishes."""

import asyncio
import logging
import time
from typing import Any, get_args

import httpx2
import jwt
from msgspec import structs

from pcmcp.config.model import CallerTerms, Effect
from pcmcp.config.oidc import Oidc, is_safe_url
from pcmcp.errors import PcmcpError
from pcmcp.wire.jsonrpc import Json

log = logging.getLogger(__name__)

CALLER_PREFIX = "oidc:"

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_KEYS_SECONDS = 600.0
_BETWEEN_FETCHES_SECONDS = 5.0  # made-up key ids must not become a flood on the issuer
_FETCH_SECONDS = 5.0
_CLOCK_SKEW_SECONDS = 30
_TOKEN_CHARACTERS = 16 * 1024


class Issuer:
    def __init__(self, settings: Oidc) -> None:
        self._settings = settings
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._tried_at = float("-inf")
        self._fetching = asyncio.Lock()

    @property
    def metadata(self) -> Json:
        """As RFC 9728 has a protected resource describe itself."""
        settings = self._settings
        return {
            "resource": settings.resource,
            "resource_name": "PCMCP",
            "authorization_servers": [settings.issuer],
            "bearer_methods_supported": ["header"],
        }

    async def identify(self, token: str) -> tuple[str, CallerTerms] | None:
        """Raises a PcmcpError only if there are no keys to check it with."""
        if len(token) > _TOKEN_CHARACTERS:
            return None
        try:
            header = jwt.get_unverified_header(token)
        except jwt.PyJWTError:
            return None
        for key in await self._keys_for(header.get("kid")):
            if claims := self._claims(token, key):
                return identity_in(claims, self._settings)
        return None

    def _claims(self, token: str, key: jwt.PyJWK) -> Json | None:
        settings = self._settings
        try:
            claims = jwt.decode(
                token,
                key.key,
                _ALGORITHMS,
                {"require": ["exp"]},
                audience=settings.audience,
                issuer=settings.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError):  # the last three: an algorithm for another key
            return None
        return claims if float(claims["exp"]) > time.time() else None  # the leeway is for a token from the near future

    async def _keys_for(self, key_id: object) -> list[jwt.PyJWK]:
        def matching() -> list[jwt.PyJWK]:
            return [key for key in self._keys if key_id in (None, key.key_id)]

        is_stale = time.monotonic() - self._fetched_at > _KEYS_SECONDS
        if not matching() or (is_stale and not self._fetching.locked()):
            async with self._fetching:
                if time.monotonic() - self._tried_at > _BETWEEN_FETCHES_SECONDS:
                    await self._refresh()
        if not self._keys:
            raise PcmcpError(f"The keys of {self._settings.issuer} cannot be fetched.")
        return matching()

    async def _refresh(self) -> None:
        """If it fails, the keys that are known stay in use."""
        try:
            async with asyncio.timeout(_FETCH_SECONDS), httpx2.AsyncClient() as client:
                keys = jwt.PyJWKSet.from_dict(await _json(client, await self._keys_url(client))).keys
            self._keys = [key for key in keys if key.key_type != "oct" and key.public_key_use != "enc"]
            self._fetched_at = time.monotonic()
        except (httpx2.HTTPError, jwt.PyJWTError, TimeoutError, ValueError, AttributeError) as error:
            log.error("The keys of %s cannot be fetched: %r", self._settings.issuer, error)
        finally:
            self._tried_at = time.monotonic()

    async def _keys_url(self, client: httpx2.AsyncClient) -> str:
        issuer = self._settings.issuer
        about = await _json(client, f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        if about.get("issuer") != issuer:
            raise ValueError(f"it calls itself {about.get('issuer')!r}, and `issuer` must be exactly that")
        if not is_safe_url(url := str(about.get("jwks_uri"))):
            raise ValueError("its jwks_uri is not an https URL")
        return url


def identity_in(claims: Json, settings: Oidc) -> tuple[str, CallerTerms] | None:
    """The caller's name and terms. A token's scopes can narrow the config's terms, and never widen them."""
    name = claims.get(settings.caller_claim)
    if not (isinstance(name, str) and 0 < len(name) <= 255 and name.isprintable()):
        return None
    if settings.caller_claim == "email" and claims.get("email_verified") in (False, "false"):
        return None
    given = claims.get("scope") or claims.get("scp") or ""
    scopes = [str(scope) for scope in given] if isinstance(given, list) else str(given).split()
    terms, effects = settings.terms, get_args(Effect)
    if asked := [effect for effect in effects if f"pcmcp:{effect}" in scopes]:
        terms = structs.replace(terms, effect=min(asked[-1], terms.effect, key=effects.index))
    if named := [scope.removeprefix("pcmcp:server:") for scope in scopes if scope.startswith("pcmcp:server:")]:
        terms = structs.replace(terms, servers=tuple(n for n in named if terms.servers is None or n in terms.servers))
    return CALLER_PREFIX + name, terms


async def _json(client: httpx2.AsyncClient, url: str) -> Any:
    return (await client.get(url)).raise_for_status().json()
