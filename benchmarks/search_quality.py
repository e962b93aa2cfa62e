"""How often search finds the right tool, beside FastMCP's; what a result costs; and its speed at 5,000 tools.

Run from the repository: python -m benchmarks.search_quality [tuning] [held-out] [toole] [speed]
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Any

from pcmcp_uimcp.distilling import DEFAULT_BUDGET, distil, fit
from pcmcp_uimcp.search.finder import DEFAULT_MODEL, Document, Finder, Found

from benchmarks.o200k import count_tokens
from benchmarks.peers import ENVIRONMENT, peer_python
from pcmcp import tasks
from pcmcp.tokens import compact, estimate

Json = dict[str, Any]
Catalog = tuple[Document, ...]

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "search"
QUERY_SETS = {  # queries, and the folder of their catalog
    "tuning": (Path(__file__).with_name("search_tuning.jsonl"), DATA),
    "held-out": (DATA / "queries.jsonl", DATA),
    "toole": (DATA / "toole" / "queries.jsonl", DATA / "toole"),
}
LIMIT = 5
MANY_TOOLS = 5000

FASTMCP_SEARCH = """
import asyncio, json, sys
from fastmcp import Client, FastMCP
from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool

async def main(tools, queries):
    server = FastMCP(transforms=[BM25SearchTransform()])
    for tool in tools:
        server.add_tool(Tool(name=tool["name"], description=tool["description"], parameters=tool["inputSchema"]))
    async with Client(server) as client:
        results = [await client.call_tool("search_tools", {"query": query}) for query in queries]
    json.dump([result.content[0].text if result.content else "[]" for result in results], sys.stdout)

asyncio.run(main(*json.load(sys.stdin)))
"""


def read_catalog(folder: Path) -> Catalog:
    servers = [json.loads(path.read_bytes()) for path in sorted((folder / "catalog").glob("*.json"))]
    return tuple(_document(server["server"], tool) for server in servers for tool in server["tools"])


def read_queries(path: Path) -> list[Json]:
    queries = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [query | {"relevant": {tool.replace("/", ":", 1) for tool in query["relevant"]}} for query in queries]


def _document(origin: str, tool: Json) -> Document:
    return Document(f"{origin}:{tool['name']}", origin, tool["name"], tool)


def _described(document: Document) -> Json:
    tool = document.tool
    return {"name": document.id, "description": tool.get("description", ""), "inputSchema": tool["inputSchema"]}


async def _prepared(finder: Finder, catalog: Catalog) -> None:
    await finder.prepare(catalog)
    if finder.state.startswith("failed"):
        sys.exit(f"The model {finder.state}")


async def ours(catalog: Catalog, queries: list[Json], finder: Finder) -> list[Found]:
    try:
        await _prepared(finder, catalog)
        return [await finder.find(catalog, query["query"], LIMIT) for query in queries]
    finally:
        await finder.aclose()


def our_results(catalog: Catalog, answers: Iterable[Found]) -> list[str]:
    tools = {document.id: _described(document) | {"effect": "write"} for document in catalog}
    return [compact({"tools": fit([tools[tool] for tool in found.ids], DEFAULT_BUDGET)}) for found in answers]


def fastmcp(catalog: Catalog, queries: list[Json]) -> tuple[list[list[str]], list[str]]:
    """Rankings and result texts. Tools have the names that FastMCP gives those of a mounted server."""
    named = {f"{document.origin}_{document.name}": document for document in catalog}
    tools = [_described(document) | {"name": name} for name, document in named.items()]
    request = json.dumps([tools, [query["query"] for query in queries]]).encode()
    command = [str(peer_python()), "-c", FASTMCP_SEARCH]
    texts = json.loads(subprocess.check_output(command, input=request, env=os.environ | ENVIRONMENT))
    return [[named[tool["name"]].id for tool in json.loads(text)] for text in texts], texts


def hits(queries: list[Json], rankings: Sequence[list[str]], group: str) -> str:
    pairs = [
        (query["relevant"], ranking)
        for query, ranking in zip(queries, rankings, strict=True)
        if query["relevant"] and group in query["groups"]
    ]
    rates = (mean(not relevant.isdisjoint(ranking[:depth]) for relevant, ranking in pairs) for depth in (1, LIMIT))
    return " / ".join(f"{100 * rate:.1f}" for rate in rates)


def doubts(queries: list[Json], answers: list[Found]) -> str:
    pairs = list(zip(queries, answers, strict=True))
    groups = {
        "answered well": [found for query, found in pairs if query["relevant"].intersection(found.ids)],
        "unanswerable": [found for query, found in pairs if not query["relevant"]],
    }
    return ", ".join(
        f"{sum(not found.confident for found in group)} of {len(group)} {name}"
        for name, group in groups.items()
        if group
    )


async def quality(name: str, cache: Path, model: str) -> None:
    path, folder = QUERY_SETS[name]
    catalog, queries = read_catalog(folder), read_queries(path)
    # A model wrote both sets for the real catalog, so some held-out queries are tuning queries by coincidence.
    tuned = {query["query"].casefold() for query in read_queries(QUERY_SETS["tuning"][0])}
    for query in queries:
        unseen = name == "held-out" and query["query"].casefold() not in tuned
        query["groups"] = ["all", query["style"], *(["unseen"] if unseen else [])]
    groups = Counter(group for query in queries if query["relevant"] for group in query["groups"])
    rows = {"FastMCP BM25": (*fastmcp(catalog, queries), "")}
    for ranker, finder in (("PCMCP, lexical", Finder(cache, None)), ("PCMCP, fused", Finder(cache, model))):
        answers = await ours(catalog, queries, finder)
        rows[ranker] = [found.ids for found in answers], our_results(catalog, answers), doubts(queries, answers)
    print(f"\n{name}: {len(queries)} queries, {len(catalog)} tools; hit@1 / hit@{LIMIT} in percent\n")
    _row(
        "Ranker",
        *(f"{group} ({size})" for group, size in sorted(groups.items())),
        "Tokens, mean (most)",
        "Not confident",
    )
    _row(*["---"] * (len(groups) + 3))
    for ranker, (rankings, texts, doubted) in rows.items():
        tokens = count_tokens(texts)
        rates = [hits(queries, rankings, group) for group in sorted(groups)]
        _row(ranker, *rates, f"{mean(tokens):,.0f} ({max(tokens):,})", doubted)


def sizes(catalog: Catalog) -> None:
    listed = [compact(_described(document)) for document in catalog]
    distilled = [compact(_described(tool) | {"inputSchema": distil(tool.tool["inputSchema"])}) for tool in catalog]
    real = count_tokens(listed)
    errors = [abs(estimate(text) / tokens - 1) for text, tokens in zip(listed, real, strict=True)]
    print(f"\nThe catalog costs {sum(real):,} tokens, and {sum(count_tokens(distilled)):,} distilled.")
    print(f"The estimate is {sum(map(estimate, listed)):,}; for a tool it is off by {mean(errors):.1%} on average,")
    print(f"and by {max(errors):.0%} at worst.")


async def speed(cache: Path, model: str) -> None:
    """On copies of the real tools, each under another server's name, so that every one has to be embedded."""
    real = read_catalog(DATA)
    copies = zip(range(MANY_TOOLS), cycle(real))
    catalog = tuple(_document(f"{tool.origin}{number // len(real)}", tool.tool) for number, tool in copies)
    queries = [query["query"] for query in read_queries(QUERY_SETS["tuning"][0])]
    print(f"\nspeed: {len(catalog):,} tools\n")
    for vectors in ("Nothing cached", "Vectors cached"):
        finder, lags, work = Finder(cache / "speed", model), list[float](), list[float]()
        watching = asyncio.create_task(_watch_loop(lags, work))
        await asyncio.sleep(0)
        started = time.perf_counter()
        await finder.find(catalog, queries[0], LIMIT)
        answered = time.perf_counter() - started
        await _prepared(finder, catalog)
        watching.cancel()
        print(f"{vectors}: first answer in {answered:.2f} s, indexed in {time.perf_counter() - started:.1f} s")
        print(f"  event-loop lag meanwhile: {_spread(lags)}")
        print(f"  the loop's own processor time between ticks: {_spread(work)}")
        print(f"  warm search: {_spread([await _timed(finder, catalog, query) for query in queries])}")
        await finder.aclose()


async def _watch_loop(lags: list[float], work: list[float], period: float = 0.001) -> None:
    """Lag includes the time that other processes have the core. Processor time is ours alone."""
    while True:
        due, used = time.perf_counter() + period, time.thread_time()
        await asyncio.sleep(period)
        lags.append(max(time.perf_counter() - due, 0))
        work.append(time.thread_time() - used)


async def _timed(finder: Finder, catalog: Catalog, query: str) -> float:
    started = time.perf_counter()
    found = await finder.find(catalog, query, LIMIT)
    assert found.semantic
    return time.perf_counter() - started


def _spread(seconds: list[float]) -> str:
    figures = {"median": median(seconds), "99th percentile": quantiles(seconds, n=100)[-1], "worst": max(seconds)}
    return ", ".join(f"{name} {1000 * figure:.1f} ms" for name, figure in figures.items())


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


async def run(parts: Sequence[str], model: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        sizes(read_catalog(DATA))
        for part in parts:
            await (speed(Path(cache), model) if part == "speed" else quality(part, Path(cache), model))


def main() -> None:
    parts = [*QUERY_SETS, "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a hub id or a folder")
    options = parser.parse_args()
    if unknown := set(options.parts).difference(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if not DATA.is_dir():
        sys.exit(f"This needs the captured catalogs and their queries, which are not in the repository, at {DATA}")
    tasks.run(run(options.parts, options.model))


if __name__ == "__main__":
    main()
