"""From a command's options to the lists of servers that it acts on."""

import os
from pathlib import Path

from pcmcp.errors import PcmcpError
from pcmcp_hosts.hosts import HOSTS, Place, host_name, is_present, places_of
from pcmcp_hosts.plans import Plan


def named_places(plan: Plan, host: str | None, file: Path | None, project: bool, workspace: Path | None) -> list[Place]:
    """The lists that are in use, or else the one to create."""
    file = file and file.expanduser().absolute()
    places = places_of(host_name(host, file), file, _project_folder(project, workspace))
    return [place for place in places if plan.servers_at(place).names or place in plan.records] or places[:1]


def found_places(plan: Plan, project: bool, workspace: Path | None) -> list[Place]:
    if _project_folder(project, workspace):
        names = (name for name, host in HOSTS.items() if host.project_file)
        every = (place for name in names for place in named_places(plan, name, None, project, workspace))
        found = [place for place in every if plan.servers_at(place).names]
    else:
        found = [place for name in HOSTS if is_present(name) for place in places_of(name)]
    if not found:
        raise PcmcpError(f"No host's servers were found. Name one to set it up all the same: {', '.join(HOSTS)}.")
    return found


def _project_folder(project: bool, workspace: Path | None) -> Path | None:
    if not (project or workspace):
        return None
    if not (folder := Path(os.path.realpath((workspace or Path()).expanduser()))).is_dir():
        raise PcmcpError(f"{folder} is not a folder. Give the project's own with --workspace.")
    return folder
