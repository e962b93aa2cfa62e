"""What the operator writes about a site, in an option or a form. A reader raises ValueError."""

import re

from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url

from pcmcp.vault.scrub import placeholder


def header(text: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not (colon and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) and value.isprintable()):
        raise ValueError("expected a header such as 'Authorization: Bearer ${secret:NAME}'")
    return name, value


def scheme(text: str) -> tuple[str, str]:
    name, equals, secret = text.partition("=")
    if not (name and equals and re.fullmatch(r"[\w.-]+", secret, re.ASCII)):
        raise ValueError("expected SCHEME=SECRET: a security scheme of the document, and the name of a secret")
    return name, placeholder(secret)


def base_url(text: str) -> str:
    try:
        url = Url.parse(text)
    except WebError as error:
        raise ValueError(str(error)) from None
    if url.query is not None or url.fragment is not None:
        raise ValueError("expected an address with no ? or #, since each operation's path is added to its end")
    return str(url).rstrip("/")
