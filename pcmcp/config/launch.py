"""Reads how a server is started or reached.

First the entry is checked as written, and a fault stops the load. Then it is expanded for this machine, and a
fault disables only this server.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pcmcp.config.document import Mistake, Scalar
from pcmcp.config.env_file import read_env_file
from pcmcp.config.fields import Field, only_one
from pcmcp.config.model import Command, Launch, Remote, Unresolved
from pcmcp.config.variables import SECRET, Unavailable, Variables
from pcmcp.text import harmless

_Protocol = Literal["auto", "legacy", "modern"]
_Transport = Literal["stdio", "auto", "http", "sse"]

_URL_KEYS = ("url", "serverUrl", "httpUrl")
_TRANSPORT_KEYS = ("type", "transport", "transportType")
LAUNCH_KEYS = ("command", "args", "env", "envFile", "cwd", "headers", "protocol", *_URL_KEYS, *_TRANSPORT_KEYS)

_PROTOCOLS: tuple[_Protocol, ...] = ("auto", "legacy", "modern")
_TRANSPORTS: dict[str, _Transport] = {
    "stdio": "stdio",
    "local": "stdio",
    "auto": "auto",
    "remote": "auto",
    "http": "http",
    "streamable": "http",
    "streamablehttp": "http",
    "httpstream": "http",
    "sse": "sse",
}
_ENV_NAME = re.compile(r"[^=\s]+")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\0-\x1f\x7f]")


def read_launch(server: Field, settings: Mapping[str, Field], variables: Variables) -> tuple[Launch, Path | None]:
    """The launch, and the `envFile` that it depends on, whether or not that could be read."""
    given = {key: field for key, field in settings.items() if not _is_blank(key, field)}
    written = _as_written(server, given)
    env_file = None
    try:
        if "envFile" in given:
            env_file = variables.path(_path(given["envFile"]))
        env = read_env_file(env_file, variables) if env_file else {}
        if isinstance(written, Command):
            return _expand_command(written, env, variables), env_file
        return _expand_remote(written, variables), env_file
    except Unavailable as error:
        return Unresolved(harmless(str(error))), env_file


def _as_written(server: Field, given: Mapping[str, Field]) -> Command | Remote:
    url = only_one(given, _URL_KEYS)
    if url and "command" in given:
        raise server.key_mistake("has both a `command` and a `url`. Keep one, or make them two servers.")
    if not url and "command" not in given:
        raise server.key_mistake("has no `command` or `url`. Add the one that starts or reaches it.")
    transport = _transport(given, remote=url is not None)
    protocol = given["protocol"].choice(_PROTOCOLS) if "protocol" in given else "auto"
    if url and transport != "stdio":
        return Remote(_url(url), _headers(given["headers"]) if "headers" in given else {}, transport, protocol)
    return Command(
        command=_path(given["command"]),
        args=tuple(map(_argument, given["args"].items())) if "args" in given else (),
        env=_env(given["env"]) if "env" in given else {},
        cwd=_path(given["cwd"]) if "cwd" in given else None,
        protocol=protocol,
    )


def _transport(given: Mapping[str, Field], *, remote: bool) -> _Transport:
    chosen: _Transport = "http" if "httpUrl" in given else "auto"
    for field in (given[key] for key in _TRANSPORT_KEYS if key in given):
        named = field.spelling(_TRANSPORTS, "stdio, http or sse")
        if named == "auto":
            continue
        if (named == "stdio") == remote:
            fix = "a `url`. Use http or sse" if remote else "a `command`. Use stdio"
            raise field.mistake(f"does not suit a server with {fix}, or remove it.")
        if chosen not in ("auto", named):
            raise field.mistake("contradicts the transport that another key of this server sets. Remove one of them.")
        chosen = named
    return chosen


def _is_blank(key: str, field: Field) -> bool:
    """Some hosts write every key, used or not. A lone `~` is null to YAML, but `cwd: ~` means the home folder."""
    if field.bare == "~":
        return key != "cwd"
    return field.is_null or (isinstance(field.node, Scalar) and not field.node.text.strip())


def _path(field: Field) -> str:
    path = field.text().strip()
    if _CONTROL.search(path):
        raise field.mistake(r"holds a control character, as \t or \n in double quotes gives. Write \\ for a backslash.")
    return path


def _argument(field: Field) -> str:
    if field.bare == "":
        raise field.mistake('is missing. Write "" for an empty argument, and put quotes around one that starts with #.')
    return field.text()


def _env(field: Field) -> dict[str, str]:
    # A malformed name is not repeated, since it has usually swallowed its value.
    for key, value in field.pairs():
        if not _ENV_NAME.fullmatch(key.text) or (":" in key.text and Field(value).bare == ""):
            raise Mistake(key.at, f"{field.place} has a malformed name. Write each entry as NAME: value.")
    return _texts(field)


def _headers(field: Field) -> dict[str, str]:
    seen = set()
    for key, _ in field.pairs():
        if not _HEADER_NAME.fullmatch(key.text):
            raise Mistake(key.at, f"{field.place} has a malformed name. Write each entry as Header-Name: value.")
        if key.text.lower() in seen:
            raise Mistake(key.at, f"{field.place} already has {key.text}. Remove one of them.")
        seen.add(key.text.lower())
    for header in field.entries().values():
        if _CONTROL.search(header.text()):
            raise header.mistake("holds a line break or another control character. Write it on one line.")
    return _texts(field)


def _texts(field: Field) -> dict[str, str]:
    """As in VS Code, `null` leaves an entry out."""
    return {name: entry.text() for name, entry in field.entries().items() if entry.bare != "null"}


def _url(field: Field) -> str:
    url = field.text().strip()
    fixed_start, variable, _ = url.partition("${")
    plausible = "://" not in fixed_start or fixed_start.lower().startswith(("http://", "https://"))
    if not (plausible if variable else _is_http(url)):
        raise field.mistake("must be an http:// or https:// address, such as https://example.com/mcp.")
    return url


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.hostname and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        return False
    return bool(reachable) and parts.scheme in ("http", "https") and not _CONTROL.search(url)


def _expand_command(written: Command, env: dict[str, str], variables: Variables) -> Command:
    command = variables.expand(written.command)
    if not command:
        raise Unavailable("its `command` expands to nothing. Give the variable a value.")
    return Command(
        command=command,
        args=tuple(map(variables.expand, written.args)),
        env=env | {name: variables.expand(value) for name, value in written.env.items()},
        cwd=str(variables.path(written.cwd)) if written.cwd else None,
        protocol=written.protocol,
    )


def _expand_remote(written: Remote, variables: Variables) -> Remote:
    url = variables.expand(written.url).strip()
    # A secret can hold any part of the address, so one that starts with a secret is judged at the launch.
    if not SECRET.match(url) and not _is_http(SECRET.sub("1", url)):
        raise Unavailable("its `url` does not expand to an http:// or https:// address. Check its variables.")
    headers = {name: variables.expand(value).strip() for name, value in written.headers.items()}
    for name, value in headers.items():
        if _CONTROL.search(value):
            raise Unavailable(f"its {name} header expands to text with a line break. Remove it from the variable.")
    return Remote(url, headers, written.transport, written.protocol)
