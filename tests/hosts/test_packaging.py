import hashlib
import json
import pkgutil
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from pcmcp.version import __version__
from tests.hosts.typescript import hosted
from tests.support import real

ROOT = Path(__file__).parents[2]
SNIPPETS = [json.loads(block) for block in re.findall(r"```json\n(.*?)```", (ROOT / "docs/hosts.md").read_text(), re.S)]
ENTRIES = [entry for snippet in SNIPPETS for section in snippet.values() for entry in section.values()]


def test_the_bundle_is_valid_and_serves_from_its_own_files(site, tmp_path):
    real.node("mcpb")
    subprocess.run([sys.executable, ROOT / "packaging/bundle.py", "--out", tmp_path], check=True)
    bundle, unpacked = tmp_path / f"pcmcp-{__version__}.mcpb", tmp_path / "unpacked"
    listing = json.loads((tmp_path / "server.json").read_text())
    assert listing["packages"][0]["fileSha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()
    assert len(listing["description"]) <= 100  # the registry's limit

    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(unpacked)
    ours, its = (tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, unpacked))
    assert its["dependencies"] == ours["dependencies"]
    # This interpreter stands in for the one that uv would make. A script's own folder comes first on its path.
    *_, script, option, caller = json.loads((unpacked / "manifest.json").read_text())["server"]["mcp_config"]["args"]
    env = {"PCMCP_HOME": str(site.home)}
    served = hosted({"command": sys.executable, "args": [script, option, caller], "cwd": str(unpacked), "env": env})
    assert "pcmcp_invoke" in served["tools"]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: " ".join([entry["command"], *entry.get("args", ())]))
def test_each_entry_in_the_manual_is_a_command_line_that_works(entry):
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    command, args = pkgutil.resolve_name(scripts[Path(entry["command"]).name]), entry.get("args", [])
    if args[:1] == ["serve"]:
        command, args = command.get_command(None, "serve"), args[1:]
    assert command.make_context("entry", list(args)).params["transport"] == "stdio"
