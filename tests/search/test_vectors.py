import sqlite3
from contextlib import closing

import pytest
from pcmcp_uimcp.search.vectors import VectorCache

VECTORS = {b"key%d" % n: bytes([n]) * 768 for n in range(20)}
KEYS = list(VECTORS)


@pytest.fixture
def cache(tmp_path):
    cache = VectorCache(tmp_path)
    cache.put(VECTORS)
    return cache


@pytest.fixture
def file(cache, tmp_path):
    return next(tmp_path.iterdir())


def test_another_process_reads_what_was_put(cache, tmp_path):
    assert VectorCache(tmp_path).get([*KEYS, b"unknown"]) == VECTORS


def test_the_least_recently_used_go_first(cache, file, tmp_path):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE vectors SET used = 0")
    cache.get(KEYS[:1])
    VectorCache(tmp_path, capacity=2).put({b"new": b"vector"})
    assert cache.get([*KEYS, b"new"]).keys() == {KEYS[0], b"new"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[:5000],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data.replace(b"\x07" * 100, b"\x08" * 100),
        lambda data: data.replace(b"checksum", b"checksun"),
    ],
    ids=["replaced", "truncated", "overwritten", "one vector", "another layout"],
)
def test_damage_is_a_miss_and_then_mends(cache, file, damage):
    file.write_bytes(damage(file.read_bytes()))
    assert cache.get(KEYS).items() < VECTORS.items()
    cache.put(VECTORS)
    assert cache.get(KEYS) == VECTORS


def test_a_busy_file_is_a_miss_and_is_kept(cache, file):
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert cache.get(KEYS) == {}
    assert cache.get(KEYS) == VECTORS


def test_a_folder_that_cannot_be_made_is_a_miss(file):
    cache = VectorCache(file / "inside")
    cache.put(VECTORS)
    assert cache.get(KEYS) == {}
