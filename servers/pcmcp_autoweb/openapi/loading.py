"""Turns a Swagger 2.0 or OpenAPI 3 document into an `Api`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import TypeVar

import msgspec
from pcmcp_net.messages import WebError

from pcmcp_autoweb.openapi.model import Api, Scheme
from pcmcp_autoweb.openapi.nodes import Node, mapping, texts
from pcmcp_autoweb.openapi.operations import Endpoint, OperationReader
from pcmcp_autoweb.openapi.parsing import parse_document
from pcmcp_autoweb.openapi.references import Documents, Fetch
from pcmcp_autoweb.openapi.schemes import Schemes, read_scheme
from pcmcp_autoweb.openapi.servers import server_url, swagger_url
from pcmcp_autoweb.openapi.wording import marked, plain, tool_name, unused

__all__ = ["load_api", "parse_document"]

MAX_API_BYTES = 64 << 20

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_MAX_TITLE = 100

T = TypeVar("T")


async def load_api(
    document: Node, url: str, fetch: Fetch, *, paths: Sequence[str] = (), tags: Sequence[str] = ()
) -> Api:
    """The operations that match one of the globs in `paths` and have one of `tags`, where those are given.

    `url` is where the document came from, and `fetch` gets the others that it refers to.
    A part that cannot be read is skipped with a warning. Raises `WebError` if no operation is left.
    """
    _check_version(document)
    documents = Documents(document, url, fetch)
    loader = _Loader(documents)
    endpoints = await loader.endpoints()
    wanted = [pair for pair in zip(endpoints, _names(endpoints), strict=True) if _is_wanted(pair[0], paths, tags)]
    if endpoints and not wanted:
        raise WebError(f"None of the document's {len(endpoints)} operations matches the filters. {_hint(endpoints)}")
    schemes = Schemes(await loader.schemes())
    base_url = _base_url(documents, endpoints)
    reader = OperationReader(documents, endpoints, schemes)

    operations, size = [], 0
    for endpoint, name in wanted:
        if operation := await loader.attempt(str(endpoint), partial(reader.read, endpoint, name, base_url)):
            operations.append(operation)
            size += len(msgspec.json.encode(operation))
        if size > MAX_API_BYTES:
            raise WebError(f"The tools come to over {MAX_API_BYTES >> 20} MB. Filter them. {_hint(endpoints)}")
    if not operations:
        raise WebError(" ".join(["The document has no usable operation.", *loader.warnings[-3:]]))
    title = plain(mapping(document.get("info")).get("title"), _MAX_TITLE) or "API"
    return Api(title, base_url, tuple(operations), schemes.by_title, tuple(loader.warnings))


class _Loader:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self.warnings: list[str] = []

    async def attempt(self, what: str, read: Callable[[], T]) -> T | None:
        await asyncio.sleep(0)  # lets other calls run, and a deadline end the load
        try:
            return await self._documents.reading(read)
        except WebError as error:
            reason = str(error)
        except RecursionError:
            reason = "Its schemas are nested too deeply."
        self.warnings.append(plain(f"Skipped {what}. {reason}"))
        return None

    async def endpoints(self) -> list[Endpoint]:
        endpoints: list[Endpoint] = []
        for path, node in mapping(self._documents.root.get("paths")).items():
            if not path.startswith("x-") and (item := await self.attempt(path, partial(self._documents.follow, node))):
                endpoints += (Endpoint(method.upper(), path, item) for method in item if method in _METHODS)
        return endpoints

    async def schemes(self) -> dict[str, Scheme]:
        root, schemes = self._documents.root, {}
        declared = mapping(root.get("components")).get("securitySchemes", root.get("securityDefinitions"))
        for name, node in mapping(declared).items():
            if scheme := await self.attempt(f"the security scheme {name}", partial(self._scheme, node)):
                schemes[name] = scheme
        return schemes

    def _scheme(self, node: object) -> Scheme:
        return read_scheme(self._documents.follow(node))


def _check_version(document: Node) -> None:
    key, major = ("openapi", "3") if "openapi" in document else ("swagger", "2")
    if (version := str(document.get(key))).partition(".")[0] != major:
        raise WebError(f"The document says `{key}: {version[:20]}`. Swagger 2.0 and OpenAPI 3 are supported.")


def _base_url(documents: Documents, endpoints: list[Endpoint]) -> str | None:
    if "openapi" not in documents.root:
        return swagger_url(documents.root, documents.url)
    own = [endpoint.node.get("servers") or endpoint.item.get("servers") for endpoint in endpoints]
    return server_url(documents.root.get("servers") or (own[0] if own and all(own) else None), documents.url)


def _names(endpoints: list[Endpoint]) -> list[str]:
    """Decided over the whole document, so that no filter or reordering moves a name, and its grants, elsewhere."""
    wanted = [tool_name(endpoint.node.get("operationId"), endpoint.method, endpoint.path) for endpoint in endpoints]
    claims = Counter(wanted)
    names: dict[str, None] = {}
    for endpoint, name in zip(endpoints, wanted, strict=True):
        names[unused(name if claims[name] == 1 else marked(name, str(endpoint)), names)] = None
    return list(names)


def _hint(endpoints: list[Endpoint]) -> str:
    tags = sorted({tag for endpoint in endpoints for tag in texts(endpoint.node.get("tags"))})
    return plain(f"Paths look like {endpoints[0].path}, and the tags are: {', '.join(tags) or 'none'}.")


def _is_wanted(endpoint: Endpoint, paths: Sequence[str], tags: Sequence[str]) -> bool:
    own_tags = {tag.casefold() for tag in texts(endpoint.node.get("tags"))}
    has_path = not paths or any(fnmatchcase(endpoint.path, pattern) for pattern in paths)
    return has_path and (not tags or any(tag.casefold() in own_tags for tag in tags))
