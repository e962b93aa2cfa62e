"""What the bridge adds to the first token, beside the same request sent straight to its upstream.

python -m benchmarks.bridge [ROUNDS]
"""

import asyncio
import contextlib
import http.client
import json
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from pathlib import Path
from urllib.parse import urlsplit

from pcmcp.home import Home
from pcmcp.vault.tokens import create_token
from pcmcp.vault.vault import Vault

_WARM_UP = 30
_SECRETS = 10
_FIRST = b"Hello"


def _tool(number: int) -> dict:
    properties = {f"field_{n}": {"type": "string", "description": "What this field is for."} for n in range(5)}
    parameters = {"type": "object", "properties": properties, "required": ["field_0"]}
    function = {"name": f"tool_{number}", "description": "Does one of many things. " * 6, "parameters": parameters}
    return {"type": "function", "function": function}


def _body(tools: int, turns: int) -> bytes:
    messages = [
        {"role": "assistant" if turn % 2 else "user", "content": f"Turn {turn} has some ordinary text in it.\n" * 40}
        for turn in range(turns)
    ]
    body = {"model": "mine/qwen3", "messages": messages, "tools": [_tool(n) for n in range(tools)], "stream": True}
    return json.dumps(body).encode()


def _serve_upstream(listener: socket.socket, hangs_up: Event) -> None:
    """It answers at once, and sends the rest a little later, as a model would."""

    def chunk(delta: dict, finish: str | None = None, after: bytes = b"") -> bytes:
        data = b"data: %b\n\n" % json.dumps({"choices": [{"delta": delta, "finish_reason": finish}]}).encode() + after
        return b"%x\r\n%b\r\n" % (len(data), data)

    head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    first, rest = head + chunk({"content": _FIRST.decode()}), chunk({}, "stop", b"data: [DONE]\n\n") + b"0\r\n\r\n"

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                writer.write(first.replace(b"\r\n", b"\r\nconnection: close\r\n", 1) if hangs_up.is_set() else first)
                await asyncio.sleep(0.01)
                writer.write(rest)
                if hangs_up.is_set():
                    return writer.close()

    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener)).serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def throwaway_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"PCMCP_HOME": folder, "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        yield Path(folder)


@contextlib.contextmanager
def bridge(*options: str) -> Iterator[str]:
    """Yields its URL."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen([sys.executable, "-m", "pcmcp", "bridge", "--port", "0", *options], stderr=log)
        try:
            while not (serving := re.search(r"Serving (\S+)\n", said := Path(log.name).read_text())):
                assert process.poll() is None, said
                time.sleep(0.05)
            yield serving[1]
        finally:
            process.terminate()
            process.wait()


async def _fill_vault() -> str:
    async with Vault.open(Home.open()) as vault:
        for number in range(_SECRETS):
            name, value = f"secret_{number}", os.urandom(20).hex()
            await vault.store.write(lambda db, n=name, v=value: vault.secrets.put(db, n, v, replace=False))
        return await vault.store.write(lambda db: create_token(db, vault.chain, "benchmark"))


def _first_token(connection: http.client.HTTPConnection, body: bytes, token: str) -> float:
    headers = {"content-type": "application/json", "authorization": f"Bearer {token}"}
    began = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, headers)
    response = connection.getresponse()
    while _FIRST not in (line := response.readline()):
        assert line, f"no token came, with status {response.status}"
    elapsed = time.perf_counter() - began
    assert b"[DONE]" in response.read()
    return elapsed * 1000


def _compare(urls: dict[str, str], body: bytes, token: str, rounds: int) -> None:
    connections = {name: http.client.HTTPConnection(urlsplit(url).netloc) for name, url in urls.items()}
    samples: dict[str, list[float]] = {name: [] for name in urls}
    for _ in range(_WARM_UP + rounds):
        for name, connection in connections.items():
            samples[name].append(_first_token(connection, body, token))
    cuts = {name: statistics.quantiles(times[_WARM_UP:], n=100) for name, times in samples.items()}
    for name, own in cuts.items():
        cells = (f"p{at} {own[at - 1]:5.2f} ms (+{own[at - 1] - cuts['direct'][at - 1]:5.2f})" for at in (10, 50, 95))
        print(f"  {name:12}", *cells, sep="   ")


def main(rounds: int = 200) -> None:
    with throwaway_home() as home, socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as exits:
        upstream = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        hangs_up = multiprocessing.Event()
        server = multiprocessing.Process(target=_serve_upstream, args=(listener, hangs_up))
        server.start()
        exits.callback(server.terminate)
        token = asyncio.run(_fill_vault())
        provider = {"url": upstream, "key": "${secret:secret_0}"}
        (home / "config.yaml").write_text(json.dumps({"llm": {"providers": {"mine": provider}}}))
        urls = {
            "direct": upstream,
            "--upstream": exits.enter_context(bridge("--upstream", upstream)),
            "configured": exits.enter_context(bridge()),
        }
        for connection in ("kept", "new"):  # a person's requests are seldom close enough to share one
            for tools, turns in ((5, 1), (40, 51)):
                size = len(body := _body(tools, turns)) // 1000
                print(f"{tools} tools, {turns} messages, {size} KB, on a {connection} connection to the upstream")
                _compare(urls, body, token, rounds)
            hangs_up.set()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
