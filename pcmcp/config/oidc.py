"""Reads the config's `oidc` section. No I/O."""

from typing import get_args
from urllib.parse import urlsplit

from msgspec import Struct

from pcmcp.config.fields import Field
from pcmcp.config.model import CallerTerms, Effect
from pcmcp.config.units import parse_rate
from pcmcp.config.variables import Unavailable, Variables

_KEYS = ("issuer", "audience", "resource", "caller_claim", "servers", "effect", "rate")


class Oidc(Struct, frozen=True):
    issuer: str
    audience: str
    resource: str
    """The URL at which clients reach the gateway."""
    caller_claim: str = "sub"
    terms: CallerTerms = CallerTerms()


def read_oidc(section: Field, variables: Variables) -> Oidc:
    settings = section.settings(_KEYS)

    def text(key: str) -> str:
        if key not in settings:
            raise section.mistake(f"has no `{key}`. See docs/deployment.md.")
        try:
            return variables.expand(settings[key].name())
        except Unavailable as error:
            raise settings[key].mistake(f"cannot be expanded: {error}") from error

    issuer, audience = text("issuer"), text("audience")
    if not is_safe_url(issuer):
        raise settings["issuer"].mistake("must be an https URL, or an http one on loopback.")
    resource = text("resource") if "resource" in settings else audience
    if not resource.startswith(("http://", "https://")) or '"' in resource or not resource.isascii():
        raise section.mistake("needs `resource`: the URL at which clients reach PCMCP, such as https://HOST/mcp.")
    terms = CallerTerms(
        servers=settings["servers"].names() if "servers" in settings else None,
        effect=settings["effect"].choice(get_args(Effect)) if "effect" in settings else "destructive",
        rate=settings["rate"].parsed(parse_rate) if "rate" in settings else None,
    )
    return Oidc(issuer, audience, resource, text("caller_claim") if "caller_claim" in settings else "sub", terms)


def is_safe_url(url: str) -> bool:
    """Whether keys that come from it cannot be swapped on the way."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(parts.hostname) and (parts.scheme == "https" or (parts.scheme == "http" and is_local))
