"""The official conformance suite, through a gateway."""

import re
import subprocess

import pytest

from tests.support import real
from tests.support.fidelity_rig import Rig

REQUIRED = {"2025-11-25": 30, "2026-07-28": 37}

# These tools of the fixture are written for one era, and fail in the other before anything reaches the gateway.
LEGACY_TOOLS = {
    "tools-call-sampling",
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
}
MODERN_TOOLS = {"server-stateless"} | {
    f"input-required-result-{name}"
    for name in (
        *("basic-elicitation", "basic-sampling", "basic-list-roots", "request-state", "multiple-input-requests"),
        *("multi-round", "non-tool-request", "result-type", "tampered-state", "capability-check"),
    )
}


def run_suite(folder, revision, protocol):
    """The scored scenarios that passed, those that failed, and the report."""
    suite = real.node("conformance")
    fixture = real.launch(real.fixture_server(), effects={"*": "read"}, protocol=protocol)
    with Rig(folder) as rig:
        url = rig.gateway({"fixture": fixture}).serve("http", "--anonymous")
        argv = [*suite, "server", "--url", url, "--requirements", revision]
        done = subprocess.run(argv, cwd=folder, capture_output=True, encoding="utf-8", timeout=100)
    summary = done.stdout.partition("=== SUMMARY ===")[2]
    marks = {name: mark for mark, name in re.findall(r"^([✓✗]) ([\w-]+):", summary, re.MULTILINE)}
    scored = marks.keys() - re.findall(r"^  [✓✗] ([\w-]+) \(", summary, re.MULTILINE)
    passed = {name for name in scored if marks[name] == "✓"}
    return passed, scored - passed, done.stdout + done.stderr


@pytest.mark.parametrize("revision", REQUIRED)
def test_every_required_scenario_passes(tmp_path, revision):
    passed, failed, report = run_suite(tmp_path, revision, "auto")
    assert (len(passed), failed) == (REQUIRED[revision], set()), report


@pytest.mark.parametrize(
    ("revision", "protocol", "beyond_the_fixture"),
    [("2025-11-25", "modern", LEGACY_TOOLS), ("2026-07-28", "legacy", MODERN_TOOLS)],
    ids=["modern child", "legacy child"],
)
def test_a_child_of_the_other_era_passes_all_that_it_can_do(tmp_path, revision, protocol, beyond_the_fixture):
    passed, failed, report = run_suite(tmp_path, revision, protocol)
    assert (len(passed | failed), failed) == (REQUIRED[revision], beyond_the_fixture), report
