"""Reads one operation of a document."""

from typing import NamedTuple

from pcmcp_net.messages import WebError

from pcmcp_autoweb.openapi import media, swagger
from pcmcp_autoweb.openapi.arguments import Arguments
from pcmcp_autoweb.openapi.model import Operation
from pcmcp_autoweb.openapi.nodes import Node, mapping, sequence, text, texts
from pcmcp_autoweb.openapi.references import Documents
from pcmcp_autoweb.openapi.routes import PLACEHOLDER, RouteTree, climbs, route_of
from pcmcp_autoweb.openapi.schemas import Schemas
from pcmcp_autoweb.openapi.schemes import Schemes, read_requirements
from pcmcp_autoweb.openapi.servers import server_url
from pcmcp_autoweb.openapi.styles import is_header_name
from pcmcp_autoweb.openapi.wording import MAX_TOOL_DESCRIPTION, plain

# The first two by the specification; the rest would let an argument change where the request goes, or its framing.
_NOT_ARGUMENTS = {"accept", "content-type", "accept-encoding", "connection", "content-length", "cookie", "expect"}
_NOT_ARGUMENTS |= {"host", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade"}
_NOT_ARGUMENTS |= {"x-http-method", "x-http-method-override", "x-method-override", "x-original-url", "x-rewrite-url"}


class Endpoint(NamedTuple):
    method: str
    path: str
    item: Node
    """What the operations of this path share."""

    @property
    def node(self) -> Node:
        return mapping(self.item[self.method.lower()])

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class OperationReader:
    def __init__(self, documents: Documents, endpoints: list[Endpoint], schemes: Schemes) -> None:
        """`endpoints` are all of them: a route that is filtered out is the last one that a value should reach."""
        self._documents = documents
        self._schemes = schemes
        self._schemas = Schemas(documents)
        self._routes = {endpoint.method: RouteTree() for endpoint in endpoints}
        for endpoint in endpoints:
            self._routes[endpoint.method].add(route_of(endpoint.path))

    def read(self, endpoint: Endpoint, name: str, base_url: str | None) -> Operation:
        root, node, route = self._documents.root, endpoint.node, route_of(endpoint.path)
        if not isinstance(endpoint.item[endpoint.method.lower()], dict):
            raise WebError("It is not an object.")
        if not route.startswith("/") or climbs(route):
            raise WebError("Its path does not stay below the base URL.")
        declared = self._parameters(endpoint)
        if "openapi" not in root:
            node, declared = swagger.upgrade(node, declared, root)

        arguments = Arguments(self._schemas)
        parameters, credentials = [], []
        for parameter in _sendable(declared, route):
            if title := self._schemes.supplying(parameter):
                credentials.append(title)
            else:
                parameters.append(arguments.add_parameter(parameter))
        body = arguments.add_body(self._documents.follow(node.get("requestBody")), endpoint.method)
        servers = node.get("servers") or endpoint.item.get("servers")
        server = server_url(servers, self._documents.url) if servers else None
        return Operation(
            name=name,
            description=_description(endpoint),
            method=endpoint.method,
            path=endpoint.path,
            schema=arguments.schema(),
            tags=tuple(texts(node.get("tags"))),
            security=read_requirements(node.get("security", root.get("security"))),
            credential_parameters=tuple(credentials),
            parameters=tuple(parameters),
            body=body,
            accept=_accept(node),
            rivals=self._routes[endpoint.method].rivals(route),
            server=None if server == base_url else server,
        )

    def _parameters(self, endpoint: Endpoint) -> list[Node]:
        by_identity = {}
        for holder in (endpoint.item, endpoint.node):
            for parameter in map(self._documents.follow, sequence(holder.get("parameters"))):
                name, place = text(parameter.get("name")), text(parameter.get("in"))
                if not place or not (name or place == "body"):  # the name of a body is never used
                    raise WebError("One of its parameters lacks `name` or `in`.")
                by_identity[place, name.lower() if place == "header" else name] = parameter
        return list(by_identity.values())


def _sendable(parameters: list[Node], route: str) -> list[Node]:
    """The path's own placeholders first, declared or not, so that they keep their names."""
    declared = {parameter["name"]: parameter for parameter in parameters if parameter["in"] == "path"}
    sendable = [
        declared.get(name) or {"name": name, "in": "path", "schema": {"type": "string"}}
        for name in dict.fromkeys(PLACEHOLDER.findall(route))
    ]
    for parameter in parameters:
        name, place = text(parameter.get("name")), parameter["in"]
        if place not in ("path", "query", "header", "cookie"):
            raise WebError(f"Its parameter {name} is in `{place}`, which is not supported.")
        if place in ("header", "cookie") and not is_header_name(name):
            raise WebError(f"Its parameter {name!r} cannot be the name of a {place}.")
        if place != "path" and not (place == "header" and name.lower() in _NOT_ARGUMENTS):
            sendable.append(parameter)
    return sendable


def _description(endpoint: Endpoint) -> str:
    summary, details = (plain(endpoint.node.get(key), MAX_TOOL_DESCRIPTION) for key in ("summary", "description"))
    if details.startswith(summary.rstrip(".")):
        summary = ""
    elif details and not summary.endswith((".", "!", "?")):
        summary += "."
    notice = "Deprecated." if endpoint.node.get("deprecated") is True else ""
    return plain(
        f"{notice} {summary} {details}" if summary or details else f"{notice} {endpoint}", MAX_TOOL_DESCRIPTION
    )


def _accept(node: Node) -> str | None:
    """JSON, where the server would otherwise be free to choose XML."""
    successes = (response for status, response in mapping(node.get("responses")).items() if status.startswith("2"))
    offered = (media_type for response in successes for media_type in mapping(mapping(response).get("content")))
    wanted = next((offer for offer in offered if media.kind_of(offer) == "json" and media.is_concrete(offer)), None)
    return wanted and f"{wanted}, */*;q=0.1"
