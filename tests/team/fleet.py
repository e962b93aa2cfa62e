"""HTTP replicas, each a process with a home of its own, and a plain modern client."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2

from pcmcp.config.model import CallerTerms
from pcmcp.vault.tokens import create_token
from tests.gate.rig import MODERN, operate
from tests.support.site import PCMCP, eventually


async def token(name, **terms):
    return await operate(lambda vault, db: create_token(db, vault.chain, name, CallerTerms(**terms)))


class Replica:
    def __init__(self, process, home, log, http):
        self.process, self.home, self.log, self._http = process, home, log, http
        self.url = None

    async def get(self, path, bearer=None):
        headers = {"authorization": f"Bearer {bearer}"} if bearer else {}
        return await self._http.get(self.url.removesuffix("/mcp") + path, headers=headers)

    async def post(self, bearer, method, meta=None, **params):
        headers = {"authorization": f"Bearer {bearer}", "mcp-protocol-version": "2026-07-28", "mcp-method": method}
        headers |= {"accept": "application/json"} | ({"mcp-name": params["name"]} if "name" in params else {})
        envelope = MODERN | {"io.modelcontextprotocol/clientCapabilities": {}} | (meta or {})
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": envelope}}
        return await self._http.post(self.url, headers=headers, json=message)

    async def tools(self, bearer):
        return {tool["name"] for tool in (await self.post(bearer, "tools/list")).json()["result"]["tools"]}

    async def call(self, bearer, name, meta=None, /, **arguments):
        """The result's text as JSON, or a refusal's."""
        response = await self.post(
            bearer, "tools/call", meta, name="pcmcp_invoke", arguments={"name": name, "args": arguments}
        )
        assert response.status_code == 200, response.text
        return json.loads(response.json()["result"]["content"][0]["text"])

    async def outcome(self, bearer, name, /, **arguments):
        answer = await self.call(bearer, name, **arguments)
        return answer.get("error", "ok") if isinstance(answer, dict) else "ok"


class Fleet:
    def __init__(self, site):
        self._site = site
        self._numbers = itertools.count()
        self._replicas = []
        self._http = httpx2.AsyncClient(timeout=60, trust_env=False, verify=False)  # loopback http needs no CA bundle

    async def start(self, count, *options, env=None):
        started = [self._launch(options, env or {}) for _ in range(count)]
        for replica in started:
            await eventually(lambda r=replica: "Serving " in r.log.read_text() or r.process.poll() is not None, 60)
            assert replica.process.poll() is None, replica.log.read_text()
            replica.url = replica.log.read_text().partition("Serving ")[2].split()[0].rstrip('"}')
        return started

    async def aclose(self):
        await self._http.aclose()
        for replica in self._replicas:
            replica.process.terminate()
        for replica in self._replicas:
            replica.process.wait(40)
        for replica in self._replicas:
            assert "Traceback" not in replica.log.read_text(), replica.log.read_text()

    def _launch(self, options, env):
        number, site = next(self._numbers), self._site
        home = site.folder / f"replica-{number}" if "PCMCP_STORE" in os.environ else site.home
        command = [*PCMCP, "serve", "--config", site.config, "--transport", "http", "--port", "0", *options]
        with (log := site.folder / f"replica-{number}.log").open("w") as stderr:
            process = subprocess.Popen(command, stderr=stderr, env={**os.environ, "PCMCP_HOME": str(home), **env})
        self._replicas.append(replica := Replica(process, home, log, self._http))
        return replica


def stateful(**policy):
    return {"command": sys.executable, "args": ["-S", str(Path(__file__).with_name("stateful.py"))], **policy}
