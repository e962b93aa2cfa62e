"""The test's side of unruly_server.py."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.site import text, tool


class Unruly:
    def __init__(self, site, origin, *tools, **plan):
        """A tool given by name is a read."""
        self.folder = site.folder / origin
        self.folder.mkdir()
        self.plan(*tools, **plan)

    def plan(self, *tools, **plan):
        listed = [tool(each, "read") if isinstance(each, str) else each for each in tools or ["work"]]
        draft = self.folder / "draft"
        draft.write_text(json.dumps({"tools": listed, **plan}))
        draft.replace(self.folder / "plan.json")

    def config(self, **keys):
        script = Path(__file__).with_name("unruly_server.py")
        return {"command": sys.executable, "args": ["-S", str(script), str(self.folder)], **keys}

    def events(self, kind):
        path = self.folder / "events.jsonl"
        events = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
        return [event[kind] for event in events if kind in event]


def answer(result):
    assert not (result.get("isError") if isinstance(result, dict) else result.is_error), text(result)
    return json.loads(text(result))


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
