"""One installation of PCMCP, used as a person and a host would use it."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

PCMCP = [sys.executable, "-m", "pcmcp"]
PASSWORD = "correct horse battery"


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.home = Path(os.environ["PCMCP_HOME"])
        self.config = self.home / "config.yaml"
        self._has_password = False

    def configure(self, servers, **settings):
        draft = self.config.with_suffix(".draft")
        draft.write_text(json.dumps({"mcpServers": servers, "builtins": False, **settings}))
        draft.replace(self.config)

    def echo(self, *tools, log="calls", **policy):
        """The config of a server that lists these tools, answers with each call, and notes it in `received(log)`."""
        listed = self.folder / f"{log}.tools.json"
        listed.write_text(json.dumps(tools))
        script = Path(__file__).with_name("echo_server.py")
        return {
            "command": sys.executable,
            "args": [str(script), str(listed), str(self.folder / f"{log}.jsonl")],
            **policy,
        }

    def received(self, log="calls"):
        path = self.folder / f"{log}.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def run(self, *words, input="", ok=True, env=None):
        """Run a command with no terminal."""
        done = subprocess.run(
            [*PCMCP, *map(str, words)], input=input, capture_output=True, text=True, env={**os.environ, **(env or {})}
        )
        assert (done.returncode == 0) == ok, f"exit {done.returncode}: {done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def set_password(self):
        """It must come before the first call, and then stops elicitation from approving."""
        self.run("password", "set", "--password-stdin", input=f"{PASSWORD}\n")
        self._has_password = True

    def operator(self, *words, input=""):
        """Run a command that confers authority: with the password if there is one, else by `y` in a terminal."""
        if self._has_password:
            return self.run(*words, "--password-stdin", input=f"{PASSWORD}\n{input}").stdout
        keyboard, terminal = os.openpty()
        try:
            os.write(keyboard, f"y\n{input}\n".encode())
            done = subprocess.run([*PCMCP, *map(str, words)], stdin=terminal, capture_output=True, text=True)
        finally:
            os.close(keyboard)
            os.close(terminal)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def gateway(self, *options):
        return StdioServerParameters(command=PCMCP[0], args=[*PCMCP[1:], "serve", *options], env=dict(os.environ))

    def connect(self, *options, mode="legacy", **client):
        """The official client, on a new stdio gateway."""
        return Client(self.gateway(*options), mode=mode, cache=None, **client)

    @contextlib.contextmanager
    def serve_http(self, *options, transport="http"):
        """Yields the URL of a new gateway."""
        log = self.folder / f"gateway-{time.monotonic_ns()}.log"
        with serving(log, "serve", "--transport", transport, *options) as (url, _):
            yield url


@contextlib.contextmanager
def serving(log, command, *options, env=None):
    """Runs a command that serves on a free port, and yields its URL and its process."""
    with log.open("w") as stderr:
        process = subprocess.Popen([*PCMCP, command, "--port", "0", *options], stderr=stderr, env=env)
    try:
        wait_until(lambda: "\n" in log.read_text().partition("Serving ")[2] or process.poll() is not None, 60)
        assert process.poll() is None, log.read_text()
        yield log.read_text().partition("Serving ")[2].split()[0], process
    finally:
        process.terminate()
        process.wait(20)
    assert "Traceback" not in log.read_text(), log.read_text()


def tool(name, effect=None, **fields):
    hints = {"read": {"readOnlyHint": True}, "destructive": {"destructiveHint": True}}
    return {
        "name": name,
        "inputSchema": {"type": "object"},
        **({"annotations": hints[effect]} if effect in hints else {}),
        **fields,
    }


def text(result):
    """The text of a result from the official client or from `Gateway`."""
    return result["content"][0]["text"] if isinstance(result, dict) else result.content[0].text


def refusal(result):
    assert result.get("isError") if isinstance(result, dict) else result.is_error, text(result)
    return json.loads(text(result))


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


async def eventually(condition, seconds=30):
    """`wait_until`, letting the event loop run. `condition` may be async."""
    async with asyncio.timeout(seconds):
        while not (value := await found if asyncio.iscoroutine(found := condition()) else found):
            await asyncio.sleep(0.02)
    return value
