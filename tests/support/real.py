"""The real programs that scripts/test installs. A test that needs a missing one is skipped."""

import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def node(program):
    """The command line of an npm package's program, on a Node new enough for all of them."""
    return [str(_installed(f"node_modules/.bin/{name}")) for name in ("node", program)]


def python(module):
    if not find_spec(module):
        pytest.skip(f"{module} is not installed; run scripts/test")
    return [sys.executable, "-m", module]


def launch(argv, *more, **policy):
    return {"command": argv[0], "args": [*argv[1:], *map(str, more)], **policy}


def fixture_server(run="mcp.run()"):
    """The Python SDK's server for the conformance suite."""
    folder = _installed(f"mcp-{version('mcp')}/examples/servers/everything-server")
    code = f"import sys; sys.path.insert(0, sys.argv[1]); from mcp_everything_server.server import mcp; {run}"
    return [sys.executable, "-c", code, str(folder)]


def _installed(name):
    if not (TOOLS / name).exists():
        pytest.skip(f".tools/{name} is not installed; run scripts/test")
    return TOOLS / name
