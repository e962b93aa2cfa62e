"""Turns a call of an operation's tool into the request that its document describes."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any
from urllib.parse import quote

from pcmcp_net.messages import Outgoing, WebError

from pcmcp_autoweb.openapi import styles
from pcmcp_autoweb.openapi.bodies import Content, write_body
from pcmcp_autoweb.openapi.model import Body, Operation, Parameter, Place
from pcmcp_autoweb.openapi.routes import PLACEHOLDER, check_route, check_value, file_path_in, route_of

_HEADER_VALUE = re.compile(r"[\t -~]*")
_COOKIE_TEXT = re.compile(r"[^;\x00-\x1f\x7f]*")
_COOKIE_PUNCTUATION = "/:@!$&'()*+,="
_URL_PUNCTUATION = _COOKIE_PUNCTUATION + ";%"

Given = list[tuple[Parameter, Any]]


def request_for(operation: Operation, base_url: str, args: Mapping[str, Any]) -> Outgoing:
    """Always to a URL below `base_url`. Raises `WebError` for arguments that cannot be sent as meant.

    The values are not checked against the schema, which is the gateway's job.
    """
    _check_names(operation, args)
    try:
        return _request(operation, base_url, args)
    except (ValueError, RecursionError):
        raise WebError("The arguments hold something that cannot be sent, such as NaN or a lone surrogate.") from None


def _request(operation: Operation, base_url: str, args: Mapping[str, Any]) -> Outgoing:
    def given(place: Place) -> Given:
        placed = (parameter for parameter in operation.parameters if parameter.place == place)
        return [(p, args.get(p.argument)) for p in placed if place == "path" or args.get(p.argument) is not None]

    url = base_url.rstrip("/") + _path(operation, given("path"))
    if query := _query(operation.path, given("query")):
        url += f"?{query}"
    content = _content(operation.body, args) if operation.body else None
    ours = {
        "Accept": operation.accept,
        "Cookie": _cookies(given("cookie")),
        "Content-Type": content and content.media_type,
    }
    headers = _headers(given("header")) | {name: value for name, value in ours.items() if value}
    return Outgoing(operation.method, url, headers, content.data if content else None)


def _check_names(operation: Operation, args: Mapping[str, Any]) -> None:
    known = operation.schema["properties"]
    for name in args:
        if name not in known:
            hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name[:100], known, n=1))
            raise WebError(f"{operation.name} has no argument {name[:100]!r}.{hint}")
    if missing := [name for name in operation.schema.get("required", ()) if name not in args]:
        raise WebError(f"{operation.name} needs {', '.join(missing)}.")


def _path(operation: Operation, given: Given) -> str:
    route, values = route_of(operation.path), {}
    for parameter, value in given:
        written = styles.single(parameter.name, value, parameter.encoding, styles.percent)
        takes_slashes = parameter.name == file_path_in(route)
        # The matrix style's own semicolon is not the value's doing.
        check_value(parameter.argument, written.removeprefix(";"), takes_slashes=takes_slashes)
        is_greedy = takes_slashes and parameter.name != parameter.name.strip("+*")
        values[parameter.name] = written.replace("%2F", "/") if is_greedy else written
    pieces = PLACEHOLDER.split(route)  # literals and names in turn
    path = "".join(values[piece] if index % 2 else quote(piece, _URL_PUNCTUATION) for index, piece in enumerate(pieces))
    check_route(path, operation.rivals)
    return path


def _query(path: str, given: Given) -> str:
    written = []
    for parameter, value in given:
        escape = styles.percent_unless_reserved if parameter.encoding.allow_reserved else styles.percent
        written += styles.pairs(parameter.name, value, parameter.encoding, escape)
    in_path = path.partition("#")[0].partition("?")[2].split("&")
    fixed = (quote(pair, _URL_PUNCTUATION) for pair in in_path if not PLACEHOLDER.search(pair))
    return "&".join(filter(None, (*fixed, styles.query_string(written))))


def _headers(given: Given) -> dict[str, str]:
    headers = {}
    for parameter, value in given:
        written = styles.single(parameter.name, value, parameter.encoding, str)
        if not _HEADER_VALUE.fullmatch(written):
            raise WebError(f"{parameter.argument} is sent as a header, so it has to be one line of ASCII text.")
        headers[parameter.name] = written.strip()
    return headers


def _cookies(given: Given) -> str:
    cookies = []
    for parameter, value in given:
        for name, item in styles.pairs(parameter.name, value, parameter.encoding, str):
            if name not in (parameter.name, *parameter.members):
                raise WebError(f"{parameter.argument} cannot set a cookie that the document does not name.")
            if not _COOKIE_TEXT.fullmatch(item):
                raise WebError(f"{parameter.argument} is sent as a cookie, so it cannot hold ; or a line break.")
            cookies.append(f"{name}={quote(item, _COOKIE_PUNCTUATION)}")
    return "; ".join(cookies)


def _content(body: Body, args: Mapping[str, Any]) -> Content | None:
    if body.argument is not None:
        return write_body(body, args[body.argument]) if body.argument in args else None
    fields = {name: args[argument] for argument, name in body.fields.items() if argument in args}
    return write_body(body, fields) if fields or body.sent_empty else None
