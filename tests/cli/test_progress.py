import sys

import pytest

from tests.support.terminal import Terminal


@pytest.mark.parametrize("command", ["tools", "status"])
def test_a_terminal_is_told_what_a_slow_command_waits_for(site, command):
    go = site.folder / "go"
    script = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.02)"
    site.configure({"slow": {"command": sys.executable, "args": ["-c", script]}})
    with Terminal(command) as terminal:
        terminal.expect("Starting the servers")
        go.touch()
        assert terminal.expect("NAME").exit_code() == 0
