"""Playwright's errors as ours. Its messages quote addresses and typed values, so they are never passed on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pcmcp_net.messages import WebError

_CAUSES = {
    "ERR_TOO_MANY_REDIRECTS": "the site redirects in a loop",
    "ERR_CERT_": "the site's certificate is not trusted",
    "ERR_SSL_": "the TLS handshake failed",
    "ERR_CONTENT_DECODING_FAILED": "the site sent a compressed answer that is corrupt",
    "Download is starting": "the address is a download, not a page",
    "crashed": "the page crashed",
    "has been closed": "the page was closed",
    "context was destroyed": "the page was replaced meanwhile",
    "Timeout": "it did not respond in time",
    "sandbox": "its sandbox is not available to this user",
}


@contextmanager
def browser_errors(doing: str) -> Iterator[None]:
    """`doing` completes "The browser could not ..."."""
    from playwright.async_api import Error

    try:
        yield
    except Error as error:
        raise explained(doing, error.message) from None


def explained(doing: str, message: str) -> WebError:
    cause = next((words for sign, words in _CAUSES.items() if sign in message), None)
    if cause is None and (code := re.search(r"net::ERR_[A-Z_]+", message)):
        cause = code[0]
    return WebError(f"The browser could not {doing}: {cause}." if cause else f"The browser could not {doing}.")
