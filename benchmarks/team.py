"""Calls per second and their p99 over HTTP, with 200 clients at once, beside FastMCP in one interleaved run.

Run from the repository, on an idle machine with PostgreSQL installed: python -m benchmarks.team [--quick]
"""

import asyncio
import contextlib
import dataclasses
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest import mock

import httptools
import uvloop

from benchmarks.gateway import PEER_HTTP, report_targets, subjects
from benchmarks.homes import free_port, in_vault, pcmcp
from benchmarks.hosts import HELLO, HttpHost, Json, Subject, check_answer
from pcmcp.gate import toggles
from tests.support.postgres import Postgres

CLIENTS = 200
ROUNDS, SECONDS = (1, 2) if "--quick" in sys.argv else (5, 4)
ON_SQLITE, ON_POSTGRES = "PCMCP on SQLite", "PCMCP on PostgreSQL"
TOOLS = {"Reads": "echo", "Writes": "save"}


class Client:
    """One connection, with a session of its own."""

    def __init__(self, subject: Subject, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._subject, self._reader, self.writer = subject, reader, writer
        self._headers = f"host: 127.0.0.1:{subject.port}\r\nauthorization: Bearer {subject.token or '-'}\r\n"
        self._parser = httptools.HttpResponseParser(self)
        self._body, self._is_complete, self._session = b"", False, ""

    @classmethod
    async def connect(cls, subject: Subject) -> "Client":
        client = cls(subject, *await asyncio.open_connection("127.0.0.1", subject.port))
        await client.post({"id": 0, "method": "initialize", "params": HELLO})
        await client.post({"method": "notifications/initialized"})
        return client

    async def call_until(self, tool: str, deadline: float) -> list[float]:
        latencies: list[float] = []
        while (began := time.perf_counter()) < deadline:
            text = f"hello {began}"
            params = self._subject.call_of(tool, {"text": text})
            answer = await self.post({"id": text, "method": "tools/call", "params": params})
            latencies.append(time.perf_counter() - began)
            check_answer(answer, b'"text"')
        return latencies

    async def post(self, message: Json) -> bytes:
        body = json.dumps({"jsonrpc": "2.0", **message})
        self.writer.write(
            f"POST /mcp HTTP/1.1\r\n{self._headers}{self._session}content-type: application/json\r\n"
            f"accept: application/json, text/event-stream\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
        )
        self._body, self._is_complete = b"", False
        while not self._is_complete:
            if not (data := await self._reader.read(65536)):
                raise RuntimeError(f"{self._subject.name} hung up")
            self._parser.feed_data(data)
        return self._body

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"mcp-session-id":
            self._session = f"mcp-session-id: {value.decode()}\r\n"

    def on_body(self, data: bytes) -> None:
        self._body += data

    def on_message_complete(self) -> None:
        self._is_complete = True


async def measure(served: list[Subject]) -> dict[tuple[str, str], tuple[float, float]]:
    clients = {subject.name: [await Client.connect(subject) for _ in range(CLIENTS)] for subject in served}
    rates, latencies = defaultdict(list), defaultdict(list)
    for number in range(ROUNDS):
        for kind, tool in TOOLS.items():
            for name in random.Random(number).sample(list(clients), len(clients)):
                began = time.perf_counter()
                each = await asyncio.gather(*(client.call_until(tool, began + SECONDS) for client in clients[name]))
                rates[name, kind].append(sum(map(len, each)) / (time.perf_counter() - began))
                latencies[name, kind] += (seconds for own in each for seconds in own)
    for client in (client for own in clients.values() for client in own):
        client.writer.close()
    return {key: (statistics.median(rates[key]), statistics.quantiles(latencies[key], n=100)[-1]) for key in rates}


def uncapped(name: str, home: Path) -> Subject:
    """The run makes more writes than one caller may in a day. They are still counted."""
    in_vault(home, lambda vault, db: toggles.loosen(db, vault.chain, toggles.RAISE_DAILY_CAP, 10**9, None))
    return pcmcp(name, home, port=free_port())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, contextlib.ExitStack() as running:
        scratch, store = Path(folder), {"PCMCP_STORE": postgres.new_database()}
        with mock.patch.dict(os.environ, store):
            replica = uncapped(ON_POSTGRES, scratch / "replica")
        served = [
            dataclasses.replace(replica, env={**replica.env, **store}),
            uncapped(ON_SQLITE, scratch / "embedded"),
            next(subject for subject in subjects(scratch) if subject.name == PEER_HTTP),
        ]
        for subject in served:
            running.enter_context(contextlib.closing(HttpHost(subject))).time_call("echo")
        figures = uvloop.run(measure(served))
    print(f"| Path, {CLIENTS} clients | Reads/s | p99, ms | Writes/s | p99, ms |\n|{' --- |' * 5}")
    for subject in served:
        cells = (f"{rate:,.0f} | {p99 * 1000:,.0f}" for rate, p99 in (figures[subject.name, kind] for kind in TOOLS))
        print(f"| {subject.name} | {' | '.join(cells)} |")
    targets = [
        (f"{kind} on PostgreSQL, times FastMCP's", figures[ON_POSTGRES, kind][0] / figures[PEER_HTTP, kind][0], ">=", 3)
        for kind in TOOLS
    ]
    sys.exit(0 if report_targets(targets) else 1)


if __name__ == "__main__":
    main()
