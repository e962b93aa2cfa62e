"""Tells the operator what a launch would do, with the names of its variables and headers but not their values."""

import re
import shlex
from collections.abc import Iterator, Mapping

from pcmcp.config.model import Command, Launch, Remote
from pcmcp.config.variables import SECRET

_USER_INFO = re.compile(r"(?<=://)[^/?#]*@")
_QUERY_VALUE = re.compile(r"(?<=[?&])([^=&?]*=)[^&]*")


def describe_launch(running: Launch | None, edited: Command | Remote) -> Iterator[str]:
    if isinstance(edited, Command):
        yield f"launch {shlex.join((edited.command, *edited.args))}"
        if edited.cwd:
            yield f"run it in {edited.cwd}"
        yield from _named("variables", running.env if isinstance(running, Command) else None, edited.env)
        values = (edited.command, *edited.args, *edited.env.values(), edited.cwd or "")
    else:
        over = "" if edited.transport == "auto" else f" over {edited.transport}"
        yield f"connect to {_without_credentials(edited.url)}{over}"
        yield from _named("headers", running.headers if isinstance(running, Remote) else None, edited.headers)
        values = (edited.url, *edited.headers.values())
    if secrets := sorted({name for value in values for name in SECRET.findall(value)}):
        yield f"hand it these secrets: {', '.join(secrets)}"
    if edited.protocol != "auto":
        yield f"speak the {edited.protocol} protocol to it"


def _named(kind: str, running: Mapping[str, str] | None, edited: Mapping[str, str]) -> Iterator[str]:
    def marked(name: str) -> str:
        if running is None or running.get(name) == edited[name]:
            return name
        return f"{name} ({'changed' if name in running else 'new'})"

    if edited:
        yield f"set these {kind}: {', '.join(map(marked, edited))}"
    if dropped := [name for name in running or () if name not in edited]:
        yield f"drop these {kind}: {', '.join(dropped)}"


def _without_credentials(url: str) -> str:
    return _QUERY_VALUE.sub(r"\1***", _USER_INFO.sub("***@", url))
