"""The manifests against what their servers really list."""

import json
from pathlib import Path

import pytest

from pcmcp.catalog.effects import classify
from pcmcp.catalog.manifests import known_server, manifest_for
from pcmcp.config.model import Command, Policy

# These lists belong to their servers' authors, so they are kept beside the repository, and a fresh clone has none.
CAPTURED = Path(__file__).parents[3] / "shared" / "data" / "search" / "catalog"
ABSENT = pytest.param(CAPTURED, marks=pytest.mark.skip("../shared/data/search/catalog is absent"))


@pytest.mark.parametrize("file", sorted(CAPTURED.glob("*.json")) or [ABSENT], ids=lambda file: file.stem)
def test_every_tool_is_ruled_on_and_by_arguments_that_it_has(file):
    captured = json.loads(file.read_text())
    runner = "npx" if captured["package"].startswith("@") else "uvx"
    manifest = manifest_for(Command(runner, (f"{captured['package']}@{captured['version']}",)))
    assert manifest is known_server(captured["server"])
    for tool in captured["tools"]:
        profile = classify(tool, Policy(), manifest)
        assert profile.basis == "manifest", tool["name"]
        assert profile.commitment is None, tool["name"]
        arguments = tool["inputSchema"].get("properties", {})
        assert set(profile.label_arguments) <= set(arguments), tool["name"]
        for case in profile.cases:
            assert case.matches or case.equals in arguments[case.argument].get("enum", [case.equals]), tool["name"]
            assert case.argument in arguments, tool["name"]
        if tool.get("annotations", {}).get("readOnlyHint"):
            assert profile.effect == "read", tool["name"]
