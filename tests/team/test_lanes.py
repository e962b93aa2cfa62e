"""The audit trail, when several replicas write it at once."""

import asyncio
import contextlib

import psycopg
import pytest

from pcmcp import Gateway
from pcmcp.home import Home
from pcmcp.vault.audit.chain import LANE_IDS, Ending
from pcmcp.vault.audit.pruning import prune_batch
from pcmcp.vault.vault import Vault
from tests.gate.rig import App, grant, outcome, skip_ahead
from tests.support.postgres import sql
from tests.support.site import tool
from tests.team.test_store_contract import faults

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres")]


@contextlib.contextmanager
def holding(database, *locks):
    """As another replica would, in the middle of a commit. -1 is the lock on state, and the others are lanes."""
    with psycopg.connect(database) as connection:
        for lock in locks:
            connection.execute(f"SELECT pg_advisory_xact_lock({0x50434D43}, {lock})")
        yield


async def call_in_lanes(site, database, *lanes):
    site.configure({})
    async with Gateway(children=App(tool("get", "read")).children) as gateway:
        for lane in lanes:
            with holding(database, *range(lane)):
                assert await outcome(gateway, "get") == "ok"


async def test_a_replica_in_the_middle_of_a_commit_delays_neither_another_s_records_nor_its_loop(database):
    await grant("app.write")
    async with Vault.open(Home.open()) as vault:
        with holding(database, 0, -1):
            link = await vault.store.write(lambda db: vault.chain.append(db, "rotation", "operator"))
            assert link.id == LANE_IDS + 1
            spending = asyncio.ensure_future(vault.store.write(lambda db: vault.grants.all(db)))
            assert await vault.store.revisions() and not spending.done()
        assert len(await spending) == 1
    assert await faults() == []


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        (f"DELETE FROM audit WHERE id > {2 * LANE_IDS}", "cut off"),
        (f"DELETE FROM audit WHERE id = {LANE_IDS + 1}", "missing"),
        (f"UPDATE audit SET caller = 'bob' WHERE id = {LANE_IDS + 1}", "altered"),
        (f"UPDATE audit SET status = 'denied' WHERE id = {LANE_IDS + 1}", "status"),
        (f"UPDATE audit SET id = id + {LANE_IDS} WHERE id > {2 * LANE_IDS}", "altered or moved"),
    ],
)
async def test_tampering_with_any_lane_is_found(site, database, tampering, fault):
    await call_in_lanes(site, database, 0, 1, 2, 1)
    assert await faults() == []
    sql(database, tampering)
    assert fault in "".join(await faults())


async def test_an_outcome_may_be_in_another_lane_and_is_recorded_once(database):
    async with Vault.open(Home.open()) as vault:
        with holding(database, 0):
            intent = await vault.store.write(lambda db: vault.chain.append(db, "call", "ann", "a:b", status="unknown"))
        for _ in range(2):  # as after a commit whose answer was lost
            await vault.store.write(lambda db: vault.chain.conclude(db, [Ending(intent, "ann", "ok")]))
    assert sql(database, "SELECT id, kind FROM audit ORDER BY id") == [(1, "outcome"), (LANE_IDS + 1, "call")]
    assert await faults() == []


async def test_pruned_lanes_verify_and_go_on(site, database, monkeypatch):
    with monkeypatch.context() as past:
        skip_ahead(past, -100 * 86400)
        await call_in_lanes(site, database, 0, 1, 1, 2)
    async with Vault.open(Home.open()) as vault:
        while await vault.store.write(lambda db: prune_batch(db, vault.chain, 90 * 86400)):
            pass
    assert sql(database, "SELECT count(*) FROM audit WHERE kind = 'call'") == [(0,)]
    await call_in_lanes(site, database, 2, 1, 0)
    assert await faults() == []
