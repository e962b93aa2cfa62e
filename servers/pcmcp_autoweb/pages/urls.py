"""Addresses as a browser resolves them, and what it tells a server about where a request came from."""

import re
from urllib.parse import quote_from_bytes

from ada_url import join_url

from pcmcp_autoweb.pages import charsets

_WEB_URL = re.compile(r"(https?://)(?:[^/@]*@)?(.*)", re.S)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")

# How much of the page's address is told to: its own origin, another, and a plain-HTTP one from HTTPS.
REFERRER_POLICIES = {
    "": ("url", "origin", None),
    "strict-origin-when-cross-origin": ("url", "origin", None),
    "no-referrer": (None, None, None),
    "no-referrer-when-downgrade": ("url", "url", None),
    "origin": ("origin", "origin", "origin"),
    "origin-when-cross-origin": ("url", "origin", "origin"),
    "same-origin": ("url", None, None),
    "strict-origin": ("origin", "origin", None),
    "unsafe-url": ("url", "url", "url"),
}


def resolve(base: str, reference: str, charset: str = charsets.UTF_8) -> str | None:
    """The absolute address without any user name and password, or None unless it is a valid HTTP one."""
    if charset != charsets.UTF_8 and not reference.isascii():
        reference = _with_query_in(charsets.for_sending("", charset), reference)
    try:
        found = _WEB_URL.match(join_url(base, reference))
    except ValueError:
        return None
    return found[1] + found[2] if found else None


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def origin_of(url: str) -> str:
    """Of an address that `resolve` gave."""
    return "/".join(url.split("/", 3)[:3])


def provenance(page_url: str, target: str, method: str, policy: str) -> dict[str, str]:
    """The Referer and Origin headers."""
    page = without_fragment(resolve(page_url, page_url) or "")
    origin = origin_of(page)
    to_own, to_other, to_insecure = REFERRER_POLICIES[policy]
    is_downgrade = page.startswith("https:") and target.startswith("http:")
    told = to_own if origin_of(target) == origin else to_insecure if is_downgrade else to_other
    headers = {"Origin": origin if told else "null"} if method == "POST" else {}
    if told:
        headers["Referer"] = page if told == "url" and len(page) <= 4096 else f"{origin}/"
    return headers


def _with_query_in(charset: str, reference: str) -> str:
    """A query, unlike the rest of an address, is written in the page's encoding."""
    address, hash_sign, fragment = reference.partition("#")
    path, question_mark, query = address.partition("?")
    query = _NOT_ASCII.sub(lambda run: quote_from_bytes(charsets.encode(run[0], charset)), query)
    return path + question_mark + query + hash_sign + fragment
