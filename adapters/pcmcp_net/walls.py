"""Recognises an answer that keeps us out, and says what to do about it. No I/O."""

import re

from pcmcp_net.messages import Fetched
from pcmcp_net.origins import origin_of

_INSPECTED_BYTES = 200_000
_MOST_TEXT_ON_A_WALL = 600
"""A page with more to read than this is a page that has a CAPTCHA on it, such as in a comment form."""

_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_CHALLENGE = re.compile(
    r"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|px-captcha|anubis_challenge"
    r"|<title>\s*(?:just a moment|attention required|pardon our interruption|ddos-guard)"
    r"|checking your browser before|incapsula incident"
)
_CAPTCHA = re.compile(
    r"""(?:class|id|name)=["']?[^"'<>]{0,80}?(?:captcha(?!-badge|-logo|-error)|cf-turnstile)"""
    r"|(?:verify|confirm|prove) (?:that )?you are (?:a )?human"
)
_NOT_TEXT = re.compile(r"<(script|style)\b.*?(?:</\1|\Z)[^<>]*>?|<[^<>]*>", re.DOTALL)
_WAY_ROUND = "PCMCP does not solve these. Use the site's API if it has one, or ask the person to do this step."


def wall_in(fetched: Fetched) -> str | None:
    site = origin_of(fetched.url)
    is_html = "html" in fetched.headers.get("content-type", "html").lower()
    html = fetched.body[:_INSPECTED_BYTES].decode("latin-1").lower() if is_html else ""
    if any(name in fetched.headers for name in _CHALLENGE_HEADERS) or _is_only(_CHALLENGE, html, fetched.status):
        return f"{site} answered with a bot challenge. {_WAY_ROUND}"
    if _is_only(_CAPTCHA, html, fetched.status):
        return f"{site} asks for a CAPTCHA. {_WAY_ROUND}"
    match fetched.status:
        case 401:
            return (
                f"{site} wants a login (401 Unauthorized). Log in through its form, "
                "or have the operator give it a valid key with `pcmcp web add URL --header`."
            )
        case 403:
            return (
                f"{site} refused access (403 Forbidden). "
                "Log in, or check what the account may do. The site may also turn away automated visitors."
            )
        case 429:
            wait = fetched.headers.get("retry-after", "")
            when = f"in {wait} s" if re.fullmatch(r"[0-9]{1,6}", wait) else "later"
            return f"{site} is limiting requests (429 Too Many Requests). Try again {when}."
    return None


def _is_only(sign: re.Pattern[str], html: str, status: int) -> bool:
    """Whether the page shows the sign in place of content."""
    if not sign.search(html):
        return False
    return status in (403, 429, 503) or len(" ".join(_NOT_TEXT.sub(" ", html).split())) <= _MOST_TEXT_ON_A_WALL
