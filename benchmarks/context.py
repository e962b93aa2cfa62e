"""What the catalog costs a model's context, and what a search costs in time, through a real gateway.

Run from the repository, on an idle machine: python -m benchmarks.context
It reads the captured tool lists from ../shared/data/search, and exits non-zero if a target is missed.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.gateway import report_targets
from benchmarks.homes import KEY
from benchmarks.hosts import Host, Json, Subject
from benchmarks.o200k import count_tokens

REPOSITORY = Path(__file__).resolve().parents[1]
DATA = REPOSITORY.parent / "shared" / "data" / "search"
NINETY = ("filesystem", "git", "github", "slack", "playwright", "brave-search", "fetch", "time")

# A model-written task: fix a bug, check it in a browser, and ship it. Each turn is what the agent would search for,
# and the tool that it then calls.
TASK = (
    ("list the open issues of a repository", "github:list_issues"),
    ("read one issue", "github:get_issue"),
    ("show the project's folder structure", "filesystem:directory_tree"),
    ("find files by name", "filesystem:search_files"),
    ("read a source file", "filesystem:read_text_file"),
    ("read a source file", "filesystem:read_text_file"),
    ("search the web for an error message", "brave-search:brave_web_search"),
    ("download a documentation page", "fetch:fetch"),
    ("start a new local git branch", "git:git_create_branch"),
    ("switch branch", "git:git_checkout"),
    ("change some lines of a file", "filesystem:edit_file"),
    ("create a new test file", "filesystem:write_file"),
    ("open a URL in the browser", "playwright:browser_navigate"),
    ("click a button on the page", "playwright:browser_click"),
    ("see the browser's console errors", "playwright:browser_console_messages"),
    ("read a source file", "filesystem:read_text_file"),
    ("change some lines of a file", "filesystem:edit_file"),
    ("open a URL in the browser", "playwright:browser_navigate"),
    ("click a button on the page", "playwright:browser_click"),
    ("see which files changed", "git:git_status"),
    ("review my unstaged changes", "git:git_diff_unstaged"),
    ("stage files", "git:git_add"),
    ("commit", "git:git_commit"),
    ("push files to GitHub", "github:push_files"),
    ("open a pull request", "github:create_pull_request"),
    ("check whether the pull request's checks passed", "github:get_pull_request_status"),
    ("comment on the issue", "github:add_issue_comment"),
    ("find the team's chat channel", "slack:slack_list_channels"),
    ("post a message to the channel", "slack:slack_post_message"),
    ("file a follow-up issue", "github:create_issue"),
)


def gateway(home: Path, servers: Mapping[str, Sequence[Json]], *, prepared: bool = True) -> Host:
    home.mkdir()
    config = {}
    for origin, tools in servers.items():
        listed = home.with_name(f"{home.name}-{origin}.json")
        listed.write_text(json.dumps(tools))
        echo = REPOSITORY / "tests" / "support" / "echo_server.py"
        config[origin] = {"command": sys.executable, "args": [str(echo), str(listed), str(listed.with_suffix(".log"))]}
    (home / "config.yaml").write_text(json.dumps({"mcpServers": config}))
    host = Host(Subject("PCMCP", [sys.executable, "-m", "pcmcp", "serve"], {"PCMCP_HOME": str(home), "PCMCP_KEY": KEY}))
    while prepared and search(host, "warm up")[1].get("by_words_only"):
        time.sleep(0.5)
    return host


def search(host: Host, query: str) -> tuple[float, Json, str]:
    seconds, answer = host.time_call("tools_find", {"query": query})
    text = json.loads(answer)["result"]["content"][0]["text"]
    return seconds * 1000, json.loads(text), text


def list_text(tools: Sequence[Json], *, verbatim: bool = False) -> str:
    """What a host gives a model is each tool's name, description and input schema."""
    keys = ("name", "description", "inputSchema")
    shown = tools if verbatim else [{key: tool[key] for key in keys if key in tool} for tool in tools]
    return json.dumps(shown, separators=(",", ":"), ensure_ascii=False)


def whole_catalog(scratch: Path, servers: Mapping[str, list[Json]], queries: Sequence[str]) -> dict[str, float]:
    with contextlib.closing(gateway(scratch / "whole", servers)) as host:
        answers = [search(host, query)[2] for query in queries]
    everything = [tool for tools in servers.values() for tool in tools]
    full, compact, verbatim, *results = count_tokens(
        [list_text(everything), list_text(host.tools), list_text(host.tools, verbatim=True), *answers]
    )
    print(f"{len(everything)} tools: {full:,} tokens in full, {compact} compact, {verbatim} with annotations")
    return {"compact": verbatim, "ratio": full / verbatim, "result": statistics.mean(results)}


def scripted_task(scratch: Path, servers: Mapping[str, list[Json]]) -> None:
    """The agent searches for a tool that no earlier result has shown whole; after a miss or a cut, by its name."""
    known: set[str] = set()
    results: list[tuple[int, str]] = []
    with contextlib.closing(gateway(scratch / "ninety", servers)) as host:
        for turn, (words, tool) in enumerate(TASK):
            for query in (words, tool):
                if tool not in known:
                    _, answer, text = search(host, query)
                    known |= {
                        found["name"] for found in answer["tools"] if not found.get("cut") or found["name"] == tool
                    }
                    results.append((turn, text))
    everything = [tool for tools in servers.values() for tool in tools]
    full, compact, *costs = count_tokens([list_text(everything), list_text(host.tools), *(text for _, text in results)])
    turns = len(TASK)
    carried = sum(cost * (turns - turn) for (turn, _), cost in zip(results, costs, strict=True))
    print(f"\n{len(everything)} tools, {turns} turns, {len(results)} searches; {full:,} tokens a turn in full")
    for name, tokens in (
        ("the catalog only", compact),
        ("each search result counted once", compact + sum(costs) / turns),
        ("each search result counted in every later turn", compact + carried / turns),
    ):
        print(f"- {name}: {tokens:,.0f} tokens a turn, {full / tokens:.1f} times fewer")


def at_scale(scratch: Path, servers: Mapping[str, list[Json]], queries: Sequence[str]) -> dict[str, float]:
    everything = [tool for tools in servers.values() for tool in tools]
    probe = {"name": "probe", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    # Each copy's text differs, so that none is spared its own embedding.
    copies = [tool | {"name": f"{tool['name']}_{n}"} for n in range(4999) for tool in [everything[n % len(everything)]]]
    with contextlib.closing(gateway(scratch / "scale", {"many": copies, "one": [probe]}, prepared=False)) as host:
        idle = [host.time_call("probe", {"n": n})[0] * 1000 for n in range(200)]
        began, building = time.perf_counter(), []
        while search(host, "warm up")[1].get("by_words_only"):
            for number in range(200):
                building.append(host.time_call("probe", {"n": number})[0] * 1000)
                time.sleep(0.002)
        seconds = time.perf_counter() - began
        warm = [search(host, query)[0] for query in queries]
    print(
        f"\n5,000 tools: indexed in {seconds:.0f} s, during which {len(building):,} calls took a median of "
        f"{statistics.median(building):.2f} ms (idle: {statistics.median(idle):.2f}) and at most {max(building):.0f} ms"
    )
    return {"warm": statistics.median(warm), "stall": max(building)}


def main() -> None:
    if not DATA.is_dir():
        sys.exit(f"The captured tool lists are not at {DATA}.")
    servers = {path.stem: json.loads(path.read_text())["tools"] for path in sorted((DATA / "catalog").glob("*.json"))}
    queries = [json.loads(line)["query"] for line in (DATA / "queries.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        download = [sys.executable, "-m", "pcmcp", "find", "anything"]
        subprocess.run(
            download, env={**os.environ, "PCMCP_HOME": str(scratch / "first")}, capture_output=True, check=True
        )
        tokens = whole_catalog(scratch, servers, queries)
        scripted_task(scratch, {origin: servers[origin] for origin in NINETY})
        times = at_scale(scratch, servers, queries)
    met = report_targets(
        [
            ("Compact list, tokens", tokens["compact"], "<=", 300),
            ("Times smaller than the full list", tokens["ratio"], ">=", 200),
            ("Mean search result, tokens", tokens["result"], "<=", 800),
            ("Warm search of 5,000 tools, median ms", times["warm"], "<=", 25),
            ("Slowest call while indexing, ms", times["stall"], "<=", 50),
        ]
    )
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
