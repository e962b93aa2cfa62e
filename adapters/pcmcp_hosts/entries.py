"""One server's entry, as plain values in the config's own spelling. No I/O."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from pcmcp.catalog.runners import launched
from pcmcp.config.launch import LAUNCH_KEYS
from pcmcp.config.model import Command, Remote
from pcmcp.config.policy import HIDDEN_TOOL_KEYS, POLICY_KEYS
from pcmcp.config.variables import SECRET
from pcmcp.config.wording import squashed

Entry = dict[str, Any]

INPUT = re.compile(r"\$\{input:([^{}]*)\}")
VARIABLE = re.compile(r"(?<!\$)\$\{(?P<env>env:)?(?P<name>[^\W\d]\w*)(?::-(?P<default>[^{}]*))?\}")
EDITOR_VARIABLES = ("userHome", "workspaceFolder", "workspaceFolderBasename", "pathSeparator")

_OWN_SERVERS = ("pcmcp-vault", "pcmcp-uimcp", "pcmcp-automcp", "pcmcp-autoweb", "pcmcp-desktop")
_SERVES = re.compile(r"""(?:^|[\s/\\"'])pcmcp(?:\.exe)?["']?\s+serve(?:\s|$)""", re.IGNORECASE)
_OWN_TOKEN = re.compile(r"Bearer pcmcp_")


def launch_of(entry: Mapping[str, Any]) -> Entry:
    """How it is started or reached, in one spelling, with nothing that goes without saying."""
    given = {key: entry[key] for key in LAUNCH_KEYS if entry.get(key) not in (None, "", [], {})}
    launch: Entry
    if url := given.get("url") or given.get("serverUrl") or given.get("httpUrl"):
        is_sse = any(squashed(_text(given.get(key))) == "sse" for key in ("type", "transport", "transportType"))
        launch = {"type": "sse" if is_sse else None, "url": _text(url), "headers": _texts(given.get("headers"))}
    else:
        args = [_text(arg) for arg in given.get("args", ())]
        launch = {"command": _text(given.get("command", "")), "args": args, "env": _texts(given.get("env"))}
        launch |= {key: _text(given[key]) for key in ("envFile", "cwd") if key in given}
    return {key: value for key, value in (launch | {"protocol": given.get("protocol")}).items() if value}


def policy_of(entry: Mapping[str, Any]) -> Entry:
    return {key: entry[key] for key in (*POLICY_KEYS, *HIDDEN_TOOL_KEYS) if entry.get(key) is not None}


def as_model(launch: Entry) -> Command | Remote:
    if "url" in launch:
        return Remote(launch["url"], launch.get("headers", {}), launch.get("type", "auto"))
    return Command(launch.get("command", ""), tuple(launch.get("args", ())), launch.get("env", {}), launch.get("cwd"))


def callers_of(entry: Entry) -> list[str] | None:
    callers = entry.get("callers")
    return None if callers is None else [_text(each) for each in (callers if isinstance(callers, list) else [callers])]


def is_gateway(launch: Entry) -> bool:
    """Whether it runs `pcmcp serve`, by whatever route."""
    argv = [launch.get("command", ""), *launch.get("args", ())]
    return launched(argv) == "pcmcp" or bool(_SERVES.search(" ".join(argv)))


def is_pcmcp(launch: Entry) -> bool:
    """A gateway, one of its standalone servers, or its HTTP front."""
    if "url" in launch:
        return any(_OWN_TOKEN.match(value) for value in launch.get("headers", {}).values())
    return is_gateway(launch) or launched([launch.get("command", ""), *launch.get("args", ())]) in _OWN_SERVERS


def option_of(launch: Entry, option: str) -> str | None:
    args = [part for arg in launch.get("args", ()) for part in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
    return next((str(value) for name, value in pairwise(args) if name == option), None)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def rewritten(entry: Entry, rewrite: Callable[[str], str]) -> Entry:
    """With each text in it rewritten, but no key."""

    def each(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(each, value))
        if isinstance(value, dict):
            return rewritten(value, rewrite)
        return rewrite(value) if isinstance(value, str) else value

    return {key: each(value) for key, value in entry.items()}


def inputs_as_secrets(text: str) -> str:
    return INPUT.sub(r"${secret:\1}", text)


def leave_to_server(launch: Entry, *, all_variables: bool = False) -> Entry:
    """With the variables in its arguments escaped where it reads them itself, as a shell or mcp-remote does."""

    def escaped(found: re.Match[str]) -> str:
        is_own = not found["env"] and found["name"] in launch.get("env", ())
        return f"${found[0]}" if is_own or all_variables else found[0]

    return launch | ({"args": [VARIABLE.sub(escaped, arg) for arg in launch["args"]]} if "args" in launch else {})


def secrets_in(launch: Entry) -> list[str]:
    names = (name for text in texts_in(launch) for pattern in (SECRET, INPUT) for name in pattern.findall(text))
    return list(dict.fromkeys(names))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "null" if value is None else str(value).lower()


def _texts(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {name: _text(value) for name, value in (values or {}).items() if value is not None}
