"""Search with the default model, in its real worker process."""

import asyncio
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from pcmcp_uimcp.search import finder as finder_module
from pcmcp_uimcp.search.finder import DEFAULT_MODEL, MAX_CATALOGS, Document, Finder
from pcmcp_uimcp.search.model import obtain

from pcmcp.errors import PcmcpError
from tests.search.catalog import CATALOG, document, many

pytestmark = pytest.mark.anyio

PARAPHRASE = "will it rain tomorrow"


@pytest.fixture(scope="module")
def model_files():
    try:
        return obtain(DEFAULT_MODEL)
    except PcmcpError as error:
        pytest.skip(f"the hub cannot be reached: {error}")


@pytest.fixture
async def open_finder(tmp_path):
    finders = []

    def open_one(model=DEFAULT_MODEL):
        finders.append(Finder(tmp_path / "vectors", model))
        return finders[-1]

    yield open_one
    for finder in finders:
        await finder.aclose()
    assert not workers()


@pytest.fixture
def empty_hub(monkeypatch):
    """Stands in for the hub, has no models, and yields the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


def workers(parent=None):
    return [child for child in psutil.Process(parent).children() if "pcmcp_uimcp.search.worker" in child.cmdline()]


def stored(tmp_path):
    with closing(sqlite3.connect(next((tmp_path / "vectors").iterdir()))) as database:
        return database.execute("SELECT rowid, key FROM vectors").fetchall()


async def test_search_is_lexical_at_once_and_semantic_when_ready(model_files, empty_hub, open_finder):
    finder, progress = open_finder(), []
    assert finder.state.startswith("ready") and not workers()
    early = await finder.find(CATALOG, "forecast for tomorrow", 1)
    assert (early.ids, early.semantic) == (["weather:forecast"], False)
    assert finder.state == "loading, so search is lexical for now"

    assert await finder.prepare(CATALOG, progress.append)
    assert (finder.state, progress[-1]) == ("ready", ("indexing", len(CATALOG), len(CATALOG)))
    found = await finder.find(CATALOG, PARAPHRASE, 1)
    assert (found.ids, found.semantic) == (["weather:forecast"], True)
    assert empty_hub == []


async def test_the_model_keeps_the_promises_of_lexical_search(model_files, open_finder):
    finder = open_finder()
    catalog = (*CATALOG, Document("odd:\ud800", "odd", "\ud800", {"description": "\udc00"}))
    await finder.prepare(catalog)
    for query, best in {"fetch": "web:fetch", "北京天气": "zh:tianqi", "новые задачи": "ru:zadacha"}.items():
        found = await finder.find(catalog, query, 1, {"web:prefetch": 1, "ja:yoyaku": 1})
        assert (found.ids, found.confident) == ([best], True)
    for query in ("play some jazz", "播放音乐", "включи музыку \ud800"):
        assert not (await finder.find(catalog, query, 5)).confident


async def test_concurrent_and_cancelled_searches_get_their_own_answers(model_files, open_finder):
    finder = open_finder()
    await finder.prepare(CATALOG)
    queries = ["save a file", PARAPHRASE, "tell the team"]
    searches = [asyncio.create_task(finder.find(CATALOG, query, 1)) for query in queries]
    await asyncio.sleep(0)
    searches.pop(0).cancel()
    assert [found.ids for found in await asyncio.gather(*searches)] == [["weather:forecast"], ["chat:post_message"]]


async def test_one_catalog_is_searched_while_others_are_indexed_and_forgotten(model_files, open_finder):
    finder = open_finder()
    await finder.prepare(CATALOG)
    forgotten = asyncio.create_task(finder.prepare(many(2000)))
    for number in range(MAX_CATALOGS + 1):
        assert (await finder.find(CATALOG, PARAPHRASE, 1)).semantic
        await finder.prepare((document(f"other:tool{number}"),))
    await asyncio.wait_for(forgotten, 5)
    assert finder.state == "ready"


async def test_processes_share_vectors_and_embed_only_what_changed(model_files, open_finder, tmp_path):
    await asyncio.gather(open_finder().prepare(CATALOG), open_finder().prepare(CATALOG))
    finder = open_finder()
    await finder.prepare(CATALOG)
    before = stored(tmp_path)
    await finder.prepare((*CATALOG[1:], document(CATALOG[0].id, "Now described otherwise")))
    assert len(before) == len(CATALOG)
    assert len(set(stored(tmp_path)) - set(before)) == 1


async def test_a_folder_is_a_model_and_a_broken_one_says_why(model_files, open_finder, tmp_path):
    folder = tmp_path / "model"
    assert "is not a folder with a model" in open_finder(str(folder)).state
    folder.mkdir()
    shutil.copy(model_files.tokenizer, folder / "tokenizer.json")
    (folder / "model.onnx").write_text("not a model")
    broken = open_finder(str(folder))
    await broken.prepare(CATALOG)
    assert broken.state.startswith("failed: ") and "model.onnx" in broken.state

    shutil.copy(model_files.weights, folder / "model.onnx")
    mended = open_finder(str(folder))
    await mended.prepare(CATALOG)
    assert (await mended.find(CATALOG, PARAPHRASE, 1)).semantic


async def test_a_failed_download_leaves_lexical_search(empty_hub, open_finder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    finder = open_finder()
    assert finder.state.startswith("not downloaded yet")
    await finder.prepare(CATALOG)
    assert finder.state.startswith(f"failed: {DEFAULT_MODEL} could not be downloaded")
    assert empty_hub
    assert (await finder.find(CATALOG, "read a file", 1)).ids == ["files:read_file"]


async def test_a_worker_that_dies_is_replaced_after_a_pause(model_files, open_finder, monkeypatch):
    finder = open_finder()
    await finder.prepare(CATALOG)
    (worker,) = workers()
    assert not [name for name in worker.environ() if name.startswith("PCMCP_")]
    worker.kill()
    found = await finder.find(CATALOG, "read a file", 1)
    assert (found.ids, found.semantic) == (["files:read_file"], False)
    assert finder.state.startswith("failed: the model's process ended")

    monkeypatch.setattr(finder_module, "RETRY_SECONDS", 0)
    await finder.prepare(CATALOG)
    assert (await finder.find(CATALOG, PARAPHRASE, 1)).semantic


async def test_a_worker_that_hangs_delays_a_search_only_briefly(model_files, open_finder):
    finder = open_finder()
    await finder.prepare(CATALOG)
    (worker,) = workers()
    worker.suspend()
    assert not (await finder.find(CATALOG, "read a file", 1)).semantic
    worker.resume()
    assert (await finder.find(CATALOG, PARAPHRASE, 1)).ids == ["weather:forecast"]


async def test_closing_releases_whoever_waits(open_finder, model_files):
    finder = open_finder()
    waiting = asyncio.create_task(finder.prepare(CATALOG))
    await asyncio.sleep(0.02)
    await finder.aclose()
    await asyncio.wait_for(waiting, 5)


def test_the_worker_ends_with_a_killed_gateway(model_files, tmp_path):
    script = """
import asyncio, sys
from pathlib import Path
from pcmcp_uimcp.search.finder import DEFAULT_MODEL, Document, Finder

async def main():
    await Finder(Path(sys.argv[1]), DEFAULT_MODEL).prepare([Document("a:b", "a", "b", {})])
    print(flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as gateway:
        gateway.stdout.readline()
        (worker,) = workers(gateway.pid)
        gateway.kill()
    _, left = psutil.wait_procs([worker], timeout=3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
