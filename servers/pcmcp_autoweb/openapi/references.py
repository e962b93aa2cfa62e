"""Follows `$ref`s, within a document and into the others that it may name."""

import posixpath
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from pcmcp_net.messages import WebError

from pcmcp_autoweb.openapi.nodes import Node, mapping
from pcmcp_autoweb.openapi.parsing import parse_tree

MAX_DOCUMENTS = 500
MAX_FETCHED_BYTES = 64 << 20
_MAX_HOPS = 32

Fetch = Callable[[str], Awaitable[bytes]]
T = TypeVar("T")


class _NotFetched(Exception):
    def __init__(self, url: str) -> None:
        self.url = url


class Documents:
    """A document and those it refers to. Only what a tool needs is fetched, so never a response or an example."""

    def __init__(self, root: Node, url: str, fetch: Fetch) -> None:
        self.root = root
        self.url = urldefrag(url).url
        self._fetch = fetch
        self._trees: dict[str, Any] = {self.url: root}
        self._failures: dict[str, str] = {}
        self._fetched_bytes = 0

    async def reading(self, read: Callable[[], T]) -> T:
        """What `read` returns. It is run again whenever it has stopped at a document that was not yet here."""
        while True:
            try:
                return read()
            except _NotFetched as missing:
                try:
                    self._trees[missing.url] = await self._load(missing.url)
                except (WebError, OSError) as error:
                    self._failures[missing.url] = f"{missing.url} cannot be used: {error}"

    def follow(self, node: object) -> Node:
        """The object that `node` is or refers to. What stands beside a reference overrides its target."""
        found = mapping(node)
        for _ in range(_MAX_HOPS):
            if not isinstance(reference := found.get("$ref"), str):
                return found
            found = mapping(self.target(reference)) | {key: value for key, value in found.items() if key != "$ref"}
        raise WebError(f"The reference {reference} leads in a circle.")

    def target(self, reference: str) -> Any:
        address, _, fragment = reference.partition("#")
        url = _join(self.url, address)
        if url in self._failures:
            raise WebError(self._failures[url])
        if url not in self._trees:
            raise _NotFetched(url)
        try:
            return _locate(self._trees[url], unquote(fragment))
        except (LookupError, TypeError, ValueError):
            raise WebError(f"The reference {reference} points at nothing.") from None

    async def _load(self, url: str) -> Any:
        _check_reach(self.url, url)
        if len(self._trees) + len(self._failures) > MAX_DOCUMENTS or self._fetched_bytes > MAX_FETCHED_BYTES:
            raise WebError(f"a document may refer to {MAX_DOCUMENTS} others, of {MAX_FETCHED_BYTES >> 20} MB in all.")
        body = await self._fetch(url)
        self._fetched_bytes += len(body)
        tree = parse_tree(body)
        for node in _objects(tree):  # made absolute, so that a node means the same wherever it is taken
            if isinstance(reference := node.get("$ref"), str):
                address, _, fragment = reference.partition("#")
                node["$ref"] = f"{_join(url, address)}#{fragment}"
        return tree


def _join(base: str, address: str) -> str:
    try:
        return urljoin(base, address) if address else base
    except ValueError:
        raise WebError(f"The reference {address} is not a URL.") from None


def _check_reach(root_url: str, url: str) -> None:
    root, wanted = urlsplit(root_url), urlsplit(url)
    if root.scheme != "file":
        if wanted.scheme not in ("http", "https"):
            raise WebError("a document from the web may refer only to http and https URLs.")
        return
    folder = posixpath.dirname(_file_path(root.path)).rstrip("/") + "/"
    path = _file_path(wanted.path)
    if (wanted.scheme, wanted.netloc) != ("file", root.netloc) or not path.startswith(folder) or "\0" in path:
        raise WebError("a local document may refer only to files in its own folder or below.")


def _file_path(url_path: str) -> str:
    return posixpath.normpath(unquote(url_path).replace("\\", "/"))


def _locate(tree: Any, fragment: str) -> Any:
    if fragment and not fragment.startswith("/"):
        return {node["$anchor"]: node for node in _objects(tree) if isinstance(node.get("$anchor"), str)}[fragment]
    for token in fragment.split("/")[1:]:
        tree = tree[int(token)] if isinstance(tree, list) else tree[token.replace("~1", "/").replace("~0", "~")]
    return tree


def _objects(tree: object) -> list[Node]:
    values = [tree]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value for value in values if isinstance(value, dict)]
