"""Translates a launch between a host's way of writing it and the config's."""

import contextlib
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from pcmcp.config.env_file import read_env_file
from pcmcp.config.variables import Unavailable, Variables
from pcmcp_hosts.entries import EDITOR_VARIABLES, INPUT, VARIABLE, Entry, leave_to_server, rewritten, texts_in
from pcmcp_hosts.hosts import Host
from pcmcp_hosts.lists import ServerList

_HOME = re.compile(r"^~(?=$|[/\\])")
_COMMAND_LINE = re.compile(r"[\w.-]+ +\S")
_ANY_HOSTS_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def from_host(servers: ServerList, name: str) -> Entry:
    """The launch that does in a gateway what the entry does in its host."""
    place, launch = servers.place, servers.launch(name)

    def default_of_input(found: re.Match[str]) -> str:
        declared = servers.inputs.get(found[1], {})
        return str(declared["default"]) if declared.get("default") and not declared.get("password") else found[0]

    launch = leave_to_server(_split(launch), all_variables=place.host.variables == "none")
    launch = rewritten(launch, lambda text: INPUT.sub(default_of_input, text))
    for key in ("cwd", "envFile"):
        if key in launch and not launch[key].startswith(("$", "~")):
            launch[key] = str(Path(place.workspace or place.path.parent, launch[key]))
    if place.workspace and "command" in launch:  # hosts start a project's servers in it
        launch.setdefault("cwd", place.workspace)
    return launch


def for_host(servers: ServerList, launch: Entry, config: Path) -> Entry:
    """An entry that works without a gateway. `launch` still has placeholders for its secrets."""
    place, host = servers.place, servers.place.host
    variables = Variables(os.environ, Path(place.workspace) if place.workspace else None, config.parent)
    entry = {key: value for key, value in launch.items() if key != "protocol"}
    for key in ("cwd", "envFile"):
        if key in entry and not entry[key].startswith(("$", "~")):
            entry[key] = str(config.parent / entry[key])
    if "envFile" in entry and "envFile" in host.lacks:
        with contextlib.suppress(Unavailable):
            entry["env"] = read_env_file(variables.path(entry["envFile"]), variables) | entry.get("env", {})
            del entry["envFile"]
    entry = rewritten(entry, lambda text: _respelled(text, servers, variables))
    if "url" in entry and "url" in host.lacks:
        entry = _bridged(entry)
    if "command" in entry:
        entry = _startable(entry, host, place.workspace)
    return ({"type": "http" if "url" in entry else "stdio"} if host.typed else {}) | entry


def variables_to_pass_on(host: Host, launches: list[Entry]) -> dict[str, str]:
    """The `env` that has a host hand its gateway what these launches expand."""
    found = (each for text in texts_in(launches) for each in VARIABLE.finditer(text))
    names = sorted({each["name"] for each in found} - {*EDITOR_VARIABLES, "PCMCP_KEY"})
    spelling = {"shell": "${{{}:-}}", "editor": "${{env:{}}}"}.get(host.variables)
    return {name: spelling.format(name) for name in names} if spelling else {}


def search_path(*earlier: str) -> str:
    """This terminal's PATH, for a host that was started with little of it."""
    folders = [Path(each) for path in (os.environ.get("PATH", ""), *earlier) for each in path.split(os.pathsep)]
    # fnm makes a link for each terminal, which may not outlive it.
    lasting = (folder.resolve() if "fnm_multishells" in folder.parts else folder for folder in folders)
    usable = [str(folder) for folder in lasting if folder.is_absolute() and os.path.isdir(folder)]  # noqa: PTH112
    return os.pathsep.join(dict.fromkeys(usable if sys.platform == "win32" else [*usable, "/usr/bin", "/bin"]))


def _split(launch: Entry) -> Entry:
    """Cursor takes a whole command line for a `command`. A path may hold a space too, and is left whole."""
    if not _COMMAND_LINE.match(command := launch.get("command", "")) or shutil.which(command):
        return launch
    try:
        program, *args = shlex.split(command.replace("\\", "\\\\"))
    except ValueError:
        return launch
    return launch | {"command": program, "args": [*args, *launch.get("args", ())]}


def _respelled(text: str, servers: ServerList, variables: Variables) -> str:
    dialect = servers.place.host.variables

    def spelled(found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        if dialect == "editor" and default is None:
            return f"${{{name}}}" if name in EDITOR_VARIABLES else f"${{env:{name}}}"
        if dialect == "shell" and name not in EDITOR_VARIABLES:
            return found[0].replace("${env:", "${")
        try:
            return variables.expand(found[0])
        except Unavailable:
            return found[0]

    text = INPUT.sub(lambda found: found[0] if found[1] in servers.inputs else f"${{secret:{found[1]}}}", text)
    text = _HOME.sub(lambda _: variables.expand("~"), VARIABLE.sub(spelled, text))
    return text.replace("$${", "${")


def _bridged(remote: Entry) -> Entry:
    """For a host that speaks only stdio. The headers go by the environment, where `ps` does not show them."""
    headers = {f"MCP_HEADER_{number}": pair for number, pair in enumerate(remote.get("headers", {}).items(), 1)}
    args = ["-y", "mcp-remote", remote["url"], *(["--allow-http"] if remote["url"].startswith("http:") else [])]
    args += ["--transport", "sse-only"] if remote.get("type") == "sse" else []
    args += [word for variable, (name, _) in headers.items() for word in ("--header", f"{name}:${{{variable}}}")]
    env = {variable: value for variable, (_, value) in headers.items()}
    return {"command": "npx", "args": args} | ({"env": env} if env else {})


def _startable(entry: Entry, host: Host, workspace: str | None) -> Entry:
    entry, command = dict(entry), entry["command"]
    if sys.platform != "win32" and not shutil.which(command, path=_ANY_HOSTS_PATH) and shutil.which(command):
        entry["env"] = {"PATH": search_path()} | entry.get("env", {})
    if entry.get("cwd") == workspace:
        entry.pop("cwd", None)
    if "cwd" in entry and "cwd" in host.lacks:
        argv, folder = [command, *entry.get("args", ())], entry.pop("cwd")
        if sys.platform == "win32":
            return entry | {"command": "cmd", "args": ["/c", "cd", "/d", folder, "&&", *argv]}
        return entry | {"command": "/bin/sh", "args": ["-c", 'cd "$0" && exec "$@"', folder, *argv]}
    return entry
