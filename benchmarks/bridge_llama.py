"""What a real model achieves through a real llama.cpp server, with and without the bridge.

python -m benchmarks.bridge_llama MODEL.gguf|URL [--server PATH] [--show]
"""

import argparse
import collections
import contextlib
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2
import openai

from benchmarks.bridge import bridge, throwaway_home


def _tool(name: str, description: str, argument: str) -> dict:
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = [_tool("get_weather", "Get the weather in a city.", "city"), _tool("read_file", "Read a file.", "path")]
TASKS = [
    *((f"What is the weather in {city}?", "get_weather", {"city": city}) for city in ("Paris", "Tokyo", "Lima")),
    *((f"Is it raining in {city} now?", "get_weather", {"city": city}) for city in ("Cairo", "Dublin")),
    *((f"Read the file {path}.", "read_file", {"path": path}) for path in ("notes.txt", "todo.md", "main.py")),
    *((f"What does {path} say?", "read_file", {"path": path}) for path in ("plan.txt", "README.md")),
]


def _example(number: int, question: str, name: str, arguments: dict, result: str, answer: str) -> list[dict]:
    call = {
        "id": f"example0{number}",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    return [
        {"role": "user", "content": question},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": result},
        {"role": "assistant", "content": answer},
    ]


EXAMPLES = [
    *_example(1, "How warm is it in Oslo?", "get_weather", {"city": "Oslo"}, "4 C", "It is 4 C in Oslo."),
    *_example(2, "Open list.txt.", "read_file", {"path": "list.txt"}, "milk", "It says milk."),
]
HISTORIES = {
    "no history": [],
    "after two whole exchanges": EXAMPLES,
    "after two calls alone": [*EXAMPLES[0:2], *EXAMPLES[4:6]],
}


@contextlib.contextmanager
def _served(model: str, server: str) -> Iterator[str]:
    if "://" in model:
        yield model
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [server, "--model", model, "--port", str(port), "--ctx-size", "4096", "--parallel", "1", "--threads", "1"]
    process, url = subprocess.Popen([*argv, "--log-disable"]), f"http://127.0.0.1:{port}/v1"
    try:
        while not _is_ready(url):
            assert process.poll() is None, f"{server} ended. Run it by itself to see why."
            time.sleep(0.2)
        yield url
    finally:
        process.terminate()
        process.wait()


def _is_ready(url: str) -> bool:
    with contextlib.suppress(httpx2.HTTPError):
        return httpx2.get(f"{url}/health").is_success
    return False


def _score(url: str, history: list[dict], *, show: bool) -> str:
    client, tally = openai.OpenAI(base_url=url, api_key="none", max_retries=0), collections.Counter()
    model = client.models.list().data[0].id
    for question, name, arguments in TASKS:
        messages = [*history, {"role": "user", "content": question}]
        asked = {"model": model, "messages": messages, "tools": TOOLS, "temperature": 0, "max_tokens": 48}
        with client.chat.completions.stream(**asked) as stream:
            chunks = [event.chunk for event in stream if event.type == "chunk"]
            choice = stream.current_completion_snapshot.choices[0]
        calls = [(call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or []]
        flags = [problem["flag"] for problem in getattr(chunks[-1], "pcmcp", {}).get("problems", [])]
        tally["right" if calls == [(name, arguments)] else "wrong" if calls else flags[0] if flags else "no call"] += 1
        tally["chunks"] += len(chunks)
        if show:
            print(f"    {question} -> {choice.finish_reason} {calls} {flags} {choice.message.content!r}")
    return ", ".join(f"{tally[key]} {key}" for key in dict.fromkeys(["right", *tally]))


def _chat(url: str, home: Path) -> str:
    server = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    llm = {
        "providers": {"llamacpp": {"url": url, "tools": "prompt"}},
        "default": {"use": "llamacpp", "temperature": 0, "max_tokens": 64},
    }
    (home / "config.yaml").write_text(json.dumps({"mcpServers": {"time": server}, "builtins": False, "llm": llm}))
    argv = [sys.executable, "-m", "pcmcp", "chat", "What time is it in Asia/Tokyo?", "--max-steps", "3"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return f"{done.stdout}exit status {done.returncode}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a GGUF file, or the URL of a running server, such as http://localhost:8080/v1")
    parser.add_argument("--server", default="llama-server", help="the program that serves a file")
    parser.add_argument("--show", action="store_true", help="print every answer")
    given = parser.parse_args()
    with throwaway_home() as home, _served(given.model, given.server) as direct, contextlib.ExitStack() as exits:
        urls = {"direct": direct} | {
            f"bridge --tools {mode}": exits.enter_context(bridge("--upstream", direct, "--tools", mode))
            for mode in ("auto", "prompt")
        }
        for name, url in urls.items():
            for label, history in HISTORIES.items():
                try:
                    score = _score(url, history, show=given.show)
                except openai.APIError as error:
                    score = f"refused: {error.message}"
                print(f"{name}, {label}: {score}", flush=True)
        print(f"\npcmcp chat:\n{_chat(direct, home)}")


if __name__ == "__main__":
    main()
