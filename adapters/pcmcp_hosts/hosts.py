"""What differs between hosts, and where each keeps its servers."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pcmcp.config.wording import either, squashed
from pcmcp.errors import PcmcpError


class Host(Struct, frozen=True):
    name: str
    """Also its caller."""
    title: str
    section: str = "mcpServers"
    project_file: str | None = None
    variables: Literal["none", "shell", "editor"] = "editor"
    """Whether it expands nothing, `${VAR:-default}`, or `${env:VAR}` and `${workspaceFolder}`."""
    typed: bool = False
    """Whether its entries have a `type`."""
    lacks: tuple[str, ...] = ()
    """The launch keys that it does not know."""
    workspace: str = "${workspaceFolder}"
    """The open folder, as an argument."""
    serve_options: tuple[str, ...] = ()


HOSTS = {
    host.name: host
    for host in (
        Host("claude-desktop", "Claude Desktop", variables="none", lacks=("url", "cwd", "envFile"), workspace=""),
        Host("cursor", "Cursor", project_file=".cursor/mcp.json", lacks=("cwd",)),
        Host(
            "claude-code",
            "Claude Code",
            project_file=".mcp.json",
            variables="shell",
            typed=True,
            lacks=("cwd", "envFile"),
            workspace=".",
            serve_options=("--catalog", "full"),  # it has a search of its own
        ),
        # It starts servers in the open folder. `${workspaceFolder}` would stop the gateway in a window with none.
        Host("vscode", "VS Code", section="servers", project_file=".vscode/mcp.json", typed=True, workspace="."),
    )
}


class Place(Struct, frozen=True, omit_defaults=True):
    """One list of servers."""

    caller: str
    file: str
    workspace: str | None = None
    """The project that the list is for."""
    within: tuple[str, ...] = ()
    """The keys above the list's own."""

    @property
    def host(self) -> Host:
        return HOSTS.get(self.caller) or Host(self.caller, self.caller)

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def is_standard(self) -> bool:
        """Whether it is where the host keeps it unless told otherwise."""
        workspace = Path(self.workspace) if self.workspace else None
        has_such = self.caller in HOSTS and (self.host.project_file or not workspace)
        return bool(has_such) and self in places_of(self.caller, None, workspace)

    def __str__(self) -> str:
        return f"{self.file}, under {self.workspace}" if self.within else self.file


def host_name(written: str | None, file: Path | None) -> str:
    if written is None and file:
        return next((name for name in HOSTS if user_file(name) == file), file.stem.lstrip(".") or "other")
    known = next((name for name in HOSTS if squashed(name) == squashed(written or "")), None)
    if name := known or (file and written):
        return name
    raise PcmcpError(f"Name a host: {either(HOSTS)}. For any other, give its JSON file with --file.")


def places_of(name: str, file: Path | None = None, workspace: Path | None = None) -> list[Place]:
    """The host's own list, or those of the project in `workspace`. The first is the one to create."""
    project = str(workspace) if workspace else None
    if file or not workspace:
        return [Place(name, str(file or user_file(name)), project)]
    if not (relative := HOSTS[name].project_file):
        raise PcmcpError(f"{HOSTS[name].title} has no file for a project. Leave out --project.")
    if workspace / relative == user_file(name):
        raise PcmcpError(f"{workspace} is your home folder, not a project. Give the project's with --workspace.")
    shared = Place(name, str(workspace / relative), project)
    if name != "claude-code":
        return [shared]
    return [shared, Place(name, str(user_file(name)), project, ("projects", workspace.as_posix()))]


def user_file(name: str, platform: str = sys.platform, environ: Mapping[str, str] = os.environ) -> Path:
    home = Path(environ.get("USERPROFILE" if platform == "win32" else "HOME") or Path.home())

    def folder(variable: str, default: str) -> Path:
        return Path(environ.get(variable) or home / default)

    settings = {
        "darwin": home / "Library/Application Support",
        "win32": folder("APPDATA", "AppData/Roaming"),
    }.get(platform, folder("XDG_CONFIG_HOME", ".config"))
    match name:
        case "cursor":
            return home / ".cursor/mcp.json"
        case "claude-code":
            return folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        case "vscode":
            return settings / "Code/User/mcp.json"
    # An MSIX install reads its package's private copy of the folder, and the real one only for what that lacks.
    packaged = folder("LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*/LocalCache/Roaming/Claude")
    folders = [*(sorted(packaged) if platform == "win32" else ()), settings / "Claude"]
    files = [each / "claude_desktop_config.json" for each in folders]
    return next((file for file in files if file.exists()), files[0])


def is_present(name: str) -> bool:
    """Whether the host has been run by this user."""
    file = user_file(name)
    return (file if name == "claude-code" else file.parent).exists()
