"""A host that writes whatever bytes it likes to a stdio gateway, and checks that each line back is JSON-RPC."""

import contextlib
import itertools
import json
import subprocess
from pathlib import Path

from tests.support.site import PCMCP

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def request(request_id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}).encode()


class RawHost:
    def __init__(self, site, *options, greet=True):
        self._stderr = site.folder / f"stderr-{id(self)}"
        with self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [*PCMCP, "serve", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
            )
        self.notices = []
        self._unclaimed = []
        self._ids = (f"r{number}" for number in itertools.count())
        if greet:
            self.greeting = self.ask("initialize", **HELLO)["result"]
            self.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.close()
            while not self.process.stdout.closed and self.read():
                pass
            self.process.wait(20)
        finally:
            self.process.kill()
            self.process.stdout.close()
        assert "Traceback" not in self.stderr, self.stderr

    @property
    def stderr(self):
        return self._stderr.read_text()

    def write(self, *lines):
        self.process.stdin.writelines(part for line in lines for part in (line, b"\n"))
        self.process.stdin.flush()

    def read(self):
        if not (line := self.process.stdout.readline()):
            return None
        message = json.loads(line)
        assert message["jsonrpc"] == "2.0"
        (self._unclaimed if "id" in message else self.notices).append(message)
        return message

    def send(self, method, **params):
        request_id = next(self._ids)
        self.write(request(request_id, method, **params))
        return request_id

    def response(self, request_id):
        while not (found := [message for message in self._unclaimed if message["id"] == request_id]):
            assert self.read(), f"the gateway has gone: {self.stderr}"
        self._unclaimed.remove(found[0])
        return found[0]

    def ask(self, method, **params):
        return self.response(self.send(method, **params))

    def call(self, name, /, **arguments):
        response = self.ask("tools/call", name=name, arguments=arguments)
        assert "result" in response, response
        return response["result"]

    def tools(self, **params):
        """By name, less the gateway's own."""
        listed = self.ask("tools/list", **params)["result"]["tools"]
        return {tool["name"]: tool for tool in listed if not tool["name"].startswith(("pcmcp_", "tools_find"))}

    def await_notice(self, method):
        while not any(notice["method"] == method for notice in self.notices):
            assert self.read(), f"the gateway has gone: {self.stderr}"

    def peak_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
