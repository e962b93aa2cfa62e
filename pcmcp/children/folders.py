"""Where a child may resolve a relative path, as far as its launch and its roots tell."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pcmcp.config.model import Command


def folders_of(launch: Command, roots: Any = None) -> list[Path]:
    """`roots` is as a host sent it."""
    cwd = Path(launch.cwd or ".").absolute()
    named = (cwd / arg.rpartition("=")[2] for arg in launch.args)
    existing = (str(path) for path in named if os.path.isdir(path))  # noqa: PTH112  Path raises on a long argument
    uris = [root.get("uri") for root in roots if isinstance(root, dict)] if isinstance(roots, list) else []
    return list(map(Path, dict.fromkeys([str(cwd), *existing, *filter(None, map(_local_folder, uris))])))


def _local_folder(uri: Any) -> str | None:
    if not isinstance(uri, str) or not uri.startswith("file://"):
        return None
    path = unquote(uri.removeprefix("file://").removeprefix("localhost"))
    return path.lstrip("/") if os.name == "nt" else path
