"""The manifests against what their servers really list. Those lists are their authors', so they stay in ../shared.

Run from the repository: python -m benchmarks.manifest_coverage
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pcmcp.catalog.effects import classify
from pcmcp.catalog.manifests import Manifest, known_server, manifest_for
from pcmcp.config.model import Command, Policy

CAPTURED = Path(__file__).resolve().parents[2] / "shared" / "data" / "search" / "catalog"


def faults_in(tool: dict[str, Any], manifest: Manifest) -> Iterator[str]:
    profile, arguments = classify(tool, Policy(), manifest), tool["inputSchema"].get("properties", {})
    if profile.basis != "manifest":
        yield "the manifest gives it no effect"
    if profile.commitment:
        yield "its name would need a person every time"
    if tool.get("annotations", {}).get("readOnlyHint") and profile.effect != "read":
        yield "its server says that it only reads"
    for name in {*profile.label_arguments, *(case.argument for case in profile.cases)} - arguments.keys():
        yield f"it has no argument {name}"
    for case in profile.cases:
        if not case.matches and case.equals not in arguments.get(case.argument, {}).get("enum", [case.equals]):
            yield f"its {case.argument} is never {case.equals}"


def main() -> None:
    if not (servers := [json.loads(file.read_text()) for file in sorted(CAPTURED.glob("*.json"))]):
        sys.exit("Skipped: there are no captured lists in ../shared/data/search/catalog.")
    faults = []
    for server in servers:
        runner = "npx" if server["package"].startswith("@") else "uvx"
        manifest = manifest_for(Command(runner, (f"{server['package']}@{server['version']}",)))
        if manifest is not known_server(server["server"]):
            faults.append(f"{server['server']} is not recognised by its package")
        faults += (
            f"{manifest.name}:{tool['name']}: {it}" for tool in server["tools"] for it in faults_in(tool, manifest)
        )
    print(f"{sum(len(server['tools']) for server in servers)} tools of {len(servers)} servers, {len(faults)} faults")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
