"""Whether given values are travelling in a request, and keeping credentials out of addresses. No I/O."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import quote, unquote, unquote_plus

from msgspec import structs

from pcmcp_net.messages import Credentials
from pcmcp_net.origins import Url

_SHORTEST_TELLING = 4
"""A shorter value would be found everywhere by chance."""
_SHORTEST_TOKEN = 8


def carries(text: str, values: Iterable[str]) -> bool:
    """Finds a value that is plain, percent-encoded up to twice, escaped as JSON or in base64 by itself."""
    once = {unquote(text), unquote_plus(text)}
    readings = "\n".join({text, *once, *map(unquote, once), *map(unquote_plus, once)}).casefold()
    telling = (value for value in values if len(value) >= _SHORTEST_TELLING)
    return any(spelling.casefold() in readings for value in telling for spelling in _spellings(value))


def _spellings(value: str) -> set[str]:
    return {value, json.dumps(value)[1:-1], b64encode(value.encode(errors="replace")).decode().rstrip("=")}


def values_in(url: Url, body: bytes | None) -> set[str]:
    """Whatever in a request could be a secret: the values of its query, form, JSON or parts, and long path segments."""
    text = (body or b"").decode(errors="replace")
    found = {unquote(segment) for segment in url.path.split("/") if len(segment) >= _SHORTEST_TOKEN}
    found.update(unquote_plus(pair.split("=", 1)[-1]) for pair in [*url.pairs, *text.split("&")])
    found.update(line.split("=", 1)[-1] for line in text.splitlines())
    found.update(text.splitlines())
    found.update(_unescaped(string) for string, colon in re.findall(r'("(?>[^"\\]|\\.)*+")(\s*:)?', text) if not colon)
    return found


def _unescaped(json_string: str) -> str:
    try:
        return str(json.loads(json_string))
    except ValueError:
        return json_string


def with_credentials(url: Url, credentials: Credentials) -> Url:
    own = [pair for pair in url.pairs if unquote_plus(pair.partition("=")[0]) not in credentials.query]
    added = [f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in credentials.query.items()]
    return url.with_pairs(own + added)


def without_credentials(url: Url, credentials: Credentials) -> Url:
    """Undoes a server's echo of the query credentials, as in a redirect that keeps the query or nests it in `next=`."""
    secrets = credentials.query.values()

    def is_echo(pair: str) -> bool:
        name, _, value = pair.partition("=")
        return credentials.query.get(unquote_plus(name)) == unquote_plus(value) or carries(pair, secrets)

    path = "/".join("-" if carries(segment, secrets) else segment for segment in url.path.split("/"))
    fragment = None if carries(url.fragment or "", secrets) else url.fragment
    kept = url.with_pairs([pair for pair in url.pairs if not is_echo(pair)])
    return structs.replace(kept, path=path, fragment=fragment)
