"""The official client, on a real gateway, on a desktop of real applications."""

import contextlib
import json
import sys
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.desktop import SYSTEM_PYTHON
from tests.support.site import refusal, text, wait_until

APPS = Path(__file__).with_name("apps")
ONLY_DESKTOP = dict.fromkeys(("uimcp", "automcp", "autowebmcp", "vault"), False)
RAW = [{"capability": name} for name in ("ui.screenshot", "ui.raw_input", "ui.launch")]
POLICY = {"allow": "write", "destructive_labels": ["archive"], "exclude_windows": ["*private*"]}


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def start(self, tool, **args):
        """The future of its result."""
        return self._portal.start_task_soon(self._client.call_tool, tool, args)

    def __call__(self, tool, **args):
        result = self.start(tool, **args).result()
        assert not result.is_error, text(result)
        return text(result)

    def refused(self, code, tool, **args):
        body = refusal(self.start(tool, **args).result())
        assert body["error"] == code, body
        return body


@contextlib.contextmanager
def connect(home, env, policy=POLICY, grants=RAW, command=("pcmcp", "serve")):
    config = {"builtins": {**ONLY_DESKTOP, "desktop_a11y": policy}, "catalog": "full", "grants": grants}
    (home / "config.yaml").write_text(json.dumps(config))
    env = env | {
        "PCMCP_HOME": str(home),
        "PCMCP_NOTIFY": "0",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    gateway = StdioServerParameters(command=sys.executable, args=["-m", *command], env=env)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(gateway, mode="legacy", cache=None)) as client,
    ):
        yield Agent(portal, client)


class App:
    def __init__(self, title, process, log):
        self.title, self.process, self._log = title, process, log
        self._heard = 0

    def said(self):
        """What has really happened in it since `forget`."""
        return self._log.read_text().splitlines()[self._heard :]

    def says(self, line):
        return wait_until(lambda: line in self.said(), 10)

    def forget(self):
        self._heard += len(self.said())
        return self


class Stage(contextlib.ExitStack):
    def __init__(self, desktop, folder):
        super().__init__()
        self.desktop, self.home = desktop, folder / "home"
        self.home.mkdir(mode=0o700)
        self._shared = {}
        self.agent = self.enter_context(connect(self.home, desktop.environment() | {"HOME": str(desktop.folder)}))

    def open(self, program, *args, title=None, wait=True, env=None):
        """A program, or one of ours with its title as the first argument."""
        script = APPS / f"{program}.py"
        argv = [SYSTEM_PYTHON, script, *args] if script.exists() else [program, *args]
        log = self.desktop.folder / f"{len(list(self.desktop.folder.glob('*.said')))}.said"
        with log.open("w") as stdout:
            app = App(title or args[0], self.desktop.start(*argv, stdout=stdout, env=env), log)
        if wait:
            self.agent("wait_for", role="window", window=app.title, timeout=60)
            self.agent("focus_window", title=app.title)
        return app

    def shared(self, toolkit):
        if toolkit not in self._shared:
            self._shared[toolkit] = self.open(toolkit, f"{toolkit} form")
        return self._shared[toolkit].forget()
