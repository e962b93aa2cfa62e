"""The thinnest hosts that can drive a gateway, so that what is timed is the gateway."""

import http.client
import itertools
import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import psutil

Json = dict[str, Any]

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


@dataclass(frozen=True)
class Subject:
    name: str
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    call_of: Callable[[str, Json], Json] = lambda tool, arguments: {"name": tool, "arguments": arguments}
    port: int | None = None
    token: str = ""


class Host:
    """Starts a gateway, greets it and lists its tools."""

    def __init__(self, subject: Subject) -> None:
        began = time.perf_counter()
        self.subject = subject
        self._ids = itertools.count(1)
        self._process = subprocess.Popen(
            subject.argv,
            env={**os.environ, **subject.env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=1 << 20,
        )
        self.pid = self._process.pid
        self._connect()
        self._ask("initialize", HELLO)
        self._send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.tools = json.loads(self._ask("tools/list", {}))["result"]["tools"]
        self.start_seconds = time.perf_counter() - began

    def time_call(self, tool: str, arguments: Json | None = None) -> tuple[float, bytes]:
        """The answer is checked after the clock stops, so that a fast refusal cannot pass for a fast call."""
        text = f"hello {next(self._ids)}"
        params = self.subject.call_of(tool, arguments or {"text": text})
        began = time.perf_counter()
        answer = self._ask("tools/call", params)
        seconds = time.perf_counter() - began
        check_answer(answer, b"" if arguments else b"item 10999" if tool == "rows" else text.encode())
        return seconds, answer

    def calls_per_second(self, calls: int, in_flight: int) -> float:
        def send() -> None:
            self._send(self._request("tools/call", self.subject.call_of("echo", {"text": f"hello {next(self._ids)}"})))

        began = time.perf_counter()
        for _ in range(in_flight):
            send()
        for answered in range(calls):
            check_answer(self._receive(), b"hello")
            if answered + in_flight < calls:
                send()
        return calls / (time.perf_counter() - began)

    def resident_megabytes(self) -> float:
        """Of the gateway and its helpers, less the child that it fronts."""
        root = psutil.Process(self._process.pid)
        own = [
            process for process in root.children(recursive=True) if "echo_child" not in " ".join(process.cmdline()[:2])
        ]
        return sum(process.memory_info().rss for process in (root, *own)) / 1e6

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()

    def _request(self, method: str, params: Json) -> Json:
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    def _ask(self, method: str, params: Json) -> bytes:
        self._send(self._request(method, params))
        return self._receive()

    def _connect(self) -> None:
        pass

    def _send(self, message: Json) -> None:
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def _receive(self) -> bytes:
        while b'"notifications/' in (line := self._process.stdout.readline())[:80]:
            pass
        return line


class HttpHost(Host):
    def _connect(self) -> None:
        self._headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        self._headers |= {"authorization": f"Bearer {self.subject.token}"} if self.subject.token else {}
        self._connection = http.client.HTTPConnection("127.0.0.1", self.subject.port)
        while self._process.poll() is None:
            try:
                return self._connection.connect()
            except ConnectionRefusedError:
                time.sleep(0.02)
        raise RuntimeError(f"{self.subject.name} did not start")

    def _send(self, message: Json) -> None:
        self._connection.request("POST", "/mcp", json.dumps(message).encode(), self._headers)
        response = self._connection.getresponse()
        if session := response.getheader("mcp-session-id"):
            self._headers["mcp-session-id"] = session
        self._answer = response.read()

    def _receive(self) -> bytes:
        return self._answer


def check_answer(answer: bytes, expected: bytes) -> None:
    if expected not in answer or b'"result"' not in answer[:200] or b'"isError":true' in answer:
        raise RuntimeError(f"The call failed: {answer[:300]!r}")
