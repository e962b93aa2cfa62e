"""Reads a document's security schemes, and tells which of its parameters are really credentials."""

import re

from pcmcp_net.messages import WebError

from pcmcp_autoweb.openapi.model import Scheme
from pcmcp_autoweb.openapi.nodes import Node, mapping, text
from pcmcp_autoweb.openapi.styles import is_header_name
from pcmcp_autoweb.openapi.wording import plain, unused

_CREDENTIAL = re.compile(r"(?i)authorization|(?:x[-_])?(?:api[-_]?key|(?:api|auth|access|private)[-_]?token)")
# These are as often a page's cursor or a thing being managed, so outside a header the description has to say.
_MAYBE_CREDENTIAL = re.compile(r"(?i)(?:x[-_])?(?:token|key)")
_SAYS_CREDENTIAL = re.compile(r"(?i)\s*(?:your |an? |the )?(?:auth\w* token|api key)")
_CREDENTIAL_HEADER = re.compile(r"(?i)(?:x[-_])?token|.*[-_](?:api[-_]?key|(?:api|auth|access)[-_]?token)")


def read_scheme(node: Node) -> Scheme:
    kind = text(node.get("scheme") if node.get("type") == "http" else node.get("type")).lower()
    description = plain(node.get("description"))
    if kind == "basic":
        return Scheme("basic", description=description)
    if kind in ("bearer", "oauth2", "openidconnect"):
        return Scheme("bearer", description=description)
    place, name = node.get("in"), text(node.get("name"))
    if kind == "apikey" and ((place == "query" and name) or (place in ("header", "cookie") and is_header_name(name))):
        return Scheme("key", node["in"], name, description)
    raise WebError(f"Its kind, {kind or 'which is missing'}, is not supported as written.")


def read_requirements(node: object) -> tuple[tuple[str, ...], ...] | None:
    return tuple(tuple(mapping(alternative)) for alternative in node) if isinstance(node, list) else None


def is_described_as_credential(name: str, description: object) -> bool:
    return bool(_MAYBE_CREDENTIAL.fullmatch(name) and _SAYS_CREDENTIAL.match(text(description)))


class Schemes:
    """The declared schemes, and one for each credential that the document passes off as a parameter."""

    def __init__(self, declared: dict[str, Scheme]) -> None:
        self.by_title = dict(declared)
        self._declared = {(scheme.place, scheme.name.lower()): title for title, scheme in reversed(declared.items())}
        self._implied: dict[tuple[str, str], str] = {}

    def supplying(self, parameter: Node) -> str | None:
        """The title of the scheme that fills this parameter, if it is a credential."""
        name, place, description = parameter["name"], parameter["in"], parameter.get("description")
        if (slot := (place, name.lower())) in self._declared:
            return self._declared[slot]
        named_as_one = _CREDENTIAL.fullmatch(name) or (place == "header" and _CREDENTIAL_HEADER.fullmatch(name))
        if place == "path" or not (named_as_one or is_described_as_credential(name, description)):
            return None
        if slot not in self._implied:
            title = self._implied[slot] = unused(name if place == "header" else f"{name}_{place}", self.by_title)
            self.by_title[title] = Scheme("key", place, name, plain(description))
        return self._implied[slot]
