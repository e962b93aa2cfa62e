"""The merged resources, and which child a URI belongs to. No I/O.

A URI is the child's own unless another child listed it first. Then it is `pcmcp://ORIGIN/URI`.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from pcmcp.catalog.schemas import host_safe_resource
from pcmcp.wire.jsonrpc import Json

_SCHEME = "pcmcp://"
_EXPRESSION = re.compile(r"\{[^{}]*\}")


class Route(NamedTuple):
    origin: str
    uri: str


class ResourceMap:
    def __init__(self, resources: Mapping[str, list[Any]], templates: Mapping[str, list[Any]]) -> None:
        """Both are by origin, in order of precedence."""
        self._origins: Collection[str] = resources.keys()
        self._owners: dict[str, str] = {}
        self._template_owners: dict[str, str] = {}
        self.resources = _merged(resources, "uri", self._owners)
        self.templates = _merged(templates, "uriTemplate", self._template_owners)

    def route(self, uri: str) -> Route | None:
        """For a URI, or the text of a template."""
        origin, _, rest = uri.removeprefix(_SCHEME).partition("/")
        if uri.startswith(_SCHEME) and unquote(origin) in self._origins:
            return Route(unquote(origin), rest)
        owner = self._owners.get(uri) or self._template_owners.get(uri)
        if owner is None:
            fitting = [template for template in self._template_owners if _fits(uri, template)]
            closest = max(fitting, key=lambda template: len(_EXPRESSION.sub("", template)), default="")
            owner = self._template_owners.get(closest)
        return Route(owner, uri) if owner else None

    def users_of_scheme(self, uri: str) -> set[str]:
        scheme = uri.partition(":")[0] + ":"
        return {owner for known, owner in (self._owners | self._template_owners).items() if known.startswith(scheme)}


def qualified(origin: str, uri: str) -> str:
    return f"{_SCHEME}{quote(origin, safe='')}/{uri}"


def _merged(lists: Mapping[str, Iterable[Any]], key: str, owners: dict[str, str]) -> list[Json]:
    merged = []
    for origin, items in lists.items():
        for item in items:
            if not isinstance(item, dict) or not isinstance(uri := item.get(key), str):
                continue
            # A gateway among the children qualifies URIs too, by origins that mean something else here.
            is_own = not uri.startswith(_SCHEME) and owners.setdefault(uri, origin) == origin
            name = item["name"] if isinstance(item.get("name"), str) else uri
            merged.append(host_safe_resource(item) | {key: uri if is_own else qualified(origin, uri), "name": name})
    return merged


def _fits(uri: str, template: str) -> bool:
    """Whether the template's fixed parts occur in order. Its child judges the rest."""
    first, *others = _EXPRESSION.split(template)
    if not others or not uri.startswith(first):
        return False
    at = len(first)
    for part in others[:-1]:
        if (at := uri.find(part, at)) < 0:
            return False
        at += len(part)
    return uri.endswith(others[-1], at)
