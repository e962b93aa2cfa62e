"""Puts the vault's secrets where an operation's security schemes want them."""

import base64
import re
from collections.abc import Callable, Mapping

from pcmcp_net.messages import Credentials, WebError

from pcmcp_autoweb.openapi.model import Operation, Scheme

_SPELLINGS: dict[str, Callable[[str], str]] = {
    "key": lambda secret: secret,
    "basic": lambda secret: "Basic " + base64.b64encode((secret if ":" in secret else f"{secret}:").encode()).decode(),
    "bearer": lambda secret: "Bearer " + re.sub("(?i)^bearer +", "", secret),
}
_SENDABLE = {"header": re.compile(r"[ -~]*"), "cookie": re.compile(r"[!-:<-~]*"), "query": re.compile(r"(?s).*")}


def credentials_for(
    schemes: Mapping[str, Scheme], operation: Operation, origin: str, values: Mapping[str, str]
) -> Credentials:
    """For the first alternative that `values` supplies in full, by scheme name. With none, nothing is sent."""
    places: dict[str, dict[str, str]] = {place: {} for place in _SENDABLE}
    for name in _chosen(operation, [name for name in schemes if values.get(name)]):
        scheme = schemes[name]
        written = _SPELLINGS[scheme.kind](values[name].rstrip("\r\n")).strip()
        if not _SENDABLE[scheme.place].fullmatch(written):
            raise WebError(f"The secret for {name} holds a character that cannot be sent in a {scheme.place}.")
        places[scheme.place].setdefault(scheme.name, written)
    return Credentials(origin, places["header"], places["query"], places["cookie"])


def _chosen(operation: Operation, supplied: list[str]) -> list[str]:
    if operation.security is None:
        return supplied
    # An empty alternative allows anonymous calls, but whoever supplied a secret wants it used.
    required = next((names for names in operation.security if names and set(names) <= set(supplied)), ())
    return [*required, *(name for name in operation.credential_parameters if name in supplied)]
