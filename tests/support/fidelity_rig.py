"""Gateways and scripted children that several tests can share, since they take nothing from any one test."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.fidelity_host import HttpHost, SseHost, StdioHost
from tests.support.site import PCMCP, wait_until

TRANSPORTS = ("stdio", "http", "sse")
ERAS = ("legacy", "modern")
REMOTE_HOSTS = {"http": HttpHost, "sse": SseHost}


class Rig(contextlib.ExitStack):
    """Stops what it started, last first."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def child(self, name, transport="stdio", era="legacy", **options):
        child = Child(self.new_folder(), name=name, transport=transport, era=era, **options)
        self.callback(child.stop)
        return child

    def gateway(self, servers, **settings):
        return Gateway(self, servers, settings)


class Child:
    """A run of fidelity_child.py."""

    def __init__(self, folder, **options):
        self.name, self.era, self.transport = options["name"], options["era"], options["transport"]
        self.scheme = self.name.replace("_", "-")
        self._journal = folder / "journal"
        self._journal.touch()
        self._options = {**options, "journal": str(self._journal)}
        self._process = None
        if self.transport != "stdio":
            self.start()

    @property
    def argv(self):
        return [sys.executable, "-IS", str(Path(__file__).with_name("fidelity_child.py")), json.dumps(self._options)]

    @property
    def url(self):
        return f"http://127.0.0.1:{self._options['port']}/{'sse' if self.transport == 'sse' else 'mcp'}"

    def config(self, **policy):
        """It names neither the era nor the kind of HTTP, so the gateway has to find them."""
        if self.transport == "stdio":
            return {"command": self.argv[0], "args": self.argv[1:], **policy}
        return {"url": self.url, **policy}

    def start(self):
        self._process = subprocess.Popen(self.argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._options["port"] = int(self._process.stdout.readline())

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def connect(self):
        """A host with no gateway in between."""
        if self.transport == "stdio":
            return StdioHost(self.era, self.argv).greet()
        return REMOTE_HOSTS[self.transport](self.era, self.url).greet()

    def received(self, method=None):
        entries = map(json.loads, self._journal.read_bytes().split(b"\n")[:-1])
        return [entry for entry in entries if method in (None, entry.get("method"))]


class Gateway:
    """A home and its config."""

    def __init__(self, rig, servers, settings):
        self._rig = rig
        self.home = rig.new_folder()
        self.own_env = {
            "PCMCP_HOME": str(self.home),
            "PCMCP_NOTIFY": "0",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("PCMCP_")} | self.own_env
        config = {"mcpServers": servers, "builtins": False, "catalog": "full", **settings}
        (self.home / "config.yaml").write_text(json.dumps(config))
        self._log = rig.new_folder() / "stderr"
        self._stderr = rig.enter_context(self._log.open("a"))
        rig.callback(self.check_log)

    def check_log(self):
        assert "Traceback" not in self._log.read_text(), self._log.read_text()

    def config(self, **policy):
        """As the child of another gateway."""
        return {"command": PCMCP[0], "args": [*PCMCP[1:], "serve"], "env": self.own_env, **policy}

    def run(self, *words, **options):
        return subprocess.run([*PCMCP, *words], env=self.env, capture_output=True, text=True, timeout=60, **options)

    def token(self, name):
        keyboard, terminal = os.openpty()
        try:
            os.write(keyboard, b"y\n")
            done = self.run("token", "create", name, stdin=terminal)
        finally:
            os.close(keyboard)
            os.close(terminal)
        assert done.returncode == 0, done.stderr
        return {"authorization": f"Bearer {done.stdout.split()[-1]}"}

    def audit(self):
        return json.loads(self.run("audit", "list", "--json").stdout)

    def serve(self, transport, *options):
        """The URL of a new gateway process."""
        seen = len(self._log.read_text())
        argv = [*PCMCP, "serve", "--transport", transport, "--port", "0", *options]
        process = subprocess.Popen(argv, env=self.env, stderr=self._stderr)
        self._rig.callback(process.wait, 30)
        self._rig.callback(process.terminate)
        wait_until(lambda: "Serving " in self._log.read_text()[seen:] or process.poll() is not None, 60)
        assert process.poll() is None, self._log.read_text()
        return self._log.read_text()[seen:].partition("Serving ")[2].split()[0]

    def host(self, era="legacy", front="stdio", url=None, headers=None):
        """Not yet greeted. Without `url`, it has a new gateway process to itself."""
        if front == "stdio":
            host = StdioHost(era, [*PCMCP, "serve"], env=self.env, stderr=self._stderr)
        else:
            host = REMOTE_HOSTS[front](era, url or self.serve(front, "--anonymous"), headers)
        return self._rig.enter_context(host)
