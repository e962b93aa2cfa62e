"""The official TypeScript client, as a host."""

import json
import subprocess
from pathlib import Path

from tests.support import real


def hosted(entry, *calls):
    """What the TypeScript client gets from an entry, with no variable but a short PATH, in an unrelated folder."""
    node = real.node("mcp-server-filesystem")[0]
    calls = [{"name": name, "arguments": arguments} for name, arguments in calls]
    argv = [node, Path(__file__).with_name("client.mjs"), real.TOOLS, json.dumps(entry), json.dumps(calls)]
    done = subprocess.run(argv, env={"PATH": "/usr/bin:/bin"}, cwd="/", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
