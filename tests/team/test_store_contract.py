"""What both stores promise, through the store's interface and through the operations that are built on it."""

import asyncio
import contextlib
import time

import pytest

from pcmcp import Gateway
from pcmcp.children.child import Listing
from pcmcp.children.memory import Memory, latest_listings, recall, remember
from pcmcp.config.model import Rate
from pcmcp.errors import PcmcpError
from pcmcp.gate import taint, toggles
from pcmcp.home import Home
from pcmcp.locker import Locker
from pcmcp.store import open_store, set_setting, setting, touch
from pcmcp.store.migrations import MIGRATIONS
from pcmcp.vault.audit import reading
from pcmcp.vault.audit.chain import Ending
from pcmcp.vault.audit.pruning import prune_batch
from pcmcp.vault.audit.reading import Query
from pcmcp.vault.audit.verifying import verify
from pcmcp.vault.secrets import Binding
from pcmcp.vault.vault import Vault, location_of
from tests.gate.rig import CANARY, INJECTION, App, approve, grant, held, keep_secret, loosen, outcome, skip_ahead
from tests.support.site import tool

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("either_store"), pytest.mark.xdist_group("postgres")]

TOOLS = tool("get", "read"), tool("add"), tool("drop", "destructive")


@contextlib.asynccontextmanager
async def opened():
    async with contextlib.aclosing(await open_store(location_of(Home.open()))) as store:
        yield store


async def look(operation):
    async with Vault.open(Home.open()) as vault:
        return await vault.store.read(lambda db: operation(vault, db))


async def faults():
    return await look(lambda vault, db: verify(db, vault.chain, vault.anchor.read()).faults)


async def test_an_operation_happens_entirely_or_not_at_all_and_spares_its_batch():
    def fail_midway(db):
        set_setting(db, "half", b"done")
        raise LookupError

    def break_a_key(db):
        db.execute("INSERT INTO settings VALUES ('twice', ?), ('twice', ?)", (b"1", b"2"))

    async with opened() as store:
        operations = lambda db: touch(db, "a"), fail_midway, break_a_key, lambda db: touch(db, "a")
        results = await asyncio.gather(*map(store.write, operations), return_exceptions=True)
        assert [type(result) for result in results] == [type(None), LookupError, PcmcpError, type(None)]
        assert await store.read(lambda db: (setting(db, "half"), setting(db, "twice"))) == (None, None)
        assert (await store.revisions())["a"] == 2


async def test_writers_that_read_first_lose_no_update():
    def count(db):
        set_setting(db, "n", b"%d" % (int(setting(db, "n") or 0) + 1))

    async def count_often(store):
        for _ in range(25):
            await store.write(count, durable=False)

    async with opened() as first, opened() as second, opened() as third:
        await asyncio.gather(*map(count_often, (first, second, third, first)))
        assert await second.read(lambda db: setting(db, "n")) == b"100"


async def test_outcomes_that_gather_are_recorded_together_and_each_only_once():
    async with Vault.open(Home.open()) as vault:
        chain, store = vault.chain, vault.store
        first, second, third = await store.write(
            lambda db: [chain.append(db, "call", "ann", "a:b", status="unknown") for _ in range(3)]
        )
        never_saved = first._replace(mac=b"its id went to another call")
        for intent, status in ((never_saved, "denied"), (second, "error"), (first, "ok"), (second, "denied")):
            store.defer_item(chain.conclude, Ending(intent, "ann", status))
        await store.flush()
        for intent in (first, third):
            store.defer_item(chain.conclude, Ending(intent, "ann", "timeout"))
        await store.flush()
        calls = "SELECT status, outcome - id FROM audit WHERE kind = 'call' ORDER BY id"
        assert await store.read(lambda db: list(db.execute(calls))) == [("ok", 4), ("error", 2), ("timeout", 3)]
    assert await faults() == []


async def test_a_cancelled_write_is_withdrawn_and_a_deferred_one_outlasts_closing():
    async with opened() as store:
        store.defer(lambda db: set_setting(db, "deferred", b"kept"))
        writing = asyncio.ensure_future(store.write(lambda db: set_setting(db, "cancelled", b"kept")))
        asyncio.get_running_loop().call_soon(writing.cancel)
        await asyncio.wait([writing])
    async with opened() as store:
        assert await store.read(lambda db: (setting(db, "deferred"), setting(db, "cancelled"))) == (b"kept", None)


async def test_values_come_back_as_they_went_in_and_a_scan_has_every_row():
    text, data = "naïve 💾 '?' :name \\x00 %s", bytes(range(256))
    async with opened() as store:
        await store.write(lambda db: [set_setting(db, f"{text}{n:04}", data) for n in range(500)])
        rows = await store.read(lambda db: list(db.scan("SELECT name, value FROM settings ORDER BY name")))
        assert rows == [(f"{text}{n:04}", data) for n in range(500)]
        total = await store.read(lambda db: db.execute("SELECT sum(length(value)), '?:a' FROM settings").get)
        assert total == (128_000, "?:a") and type(total[0]) is int
        assert await store.read(lambda db: setting(db, "a\0b")) is None


async def test_a_store_from_a_newer_release_is_refused():
    async with opened() as store:
        await store.write(lambda db: touch(db, "format"))
        with pytest.raises(PcmcpError, match="newer PCMCP"):
            await store.revisions()


async def test_an_older_format_is_migrated_by_one_of_those_who_open_it_and_wholly_or_not_at_all(monkeypatch):
    def add_step(step):
        for module in ("migrations", "sqlite", "postgres.store"):
            monkeypatch.setattr(f"pcmcp.store.{module}.MIGRATIONS", (*MIGRATIONS, step))

    async def notes():
        async with opened() as store:
            return await store.read(lambda db: list(db.execute("SELECT name, note FROM settings")))

    step = "ALTER TABLE settings ADD COLUMN note TEXT; -- one; two\n UPDATE settings SET note = 'a;' || name;"
    async with opened() as older:
        await older.write(lambda db: set_setting(db, "kept", b""))
        add_step(f"{step} UPDATE nowhere SET n = 1;")
        with pytest.raises(PcmcpError, match="nowhere"):
            await notes()
        add_step(step)
        assert await asyncio.gather(notes(), notes(), notes()) == [[("kept", "a;kept")]] * 3
        assert (await older.revisions())["format"] == len(MIGRATIONS) + 1


async def test_a_batch_sees_its_own_changes_and_many_failures_run_it_twice_at_most():
    runs = []

    def count(db, number):
        runs.append(number)
        before = int(setting(db, "n") or 0)
        set_setting(db, "n", b"%d" % (before + 1))
        assert setting(db, "n") == b"%d" % (before + 1)
        if number % 2:
            raise LookupError
        return before

    async with opened() as store:
        writes = (store.write(lambda db, number=number: count(db, number)) for number in range(40))
        assert (await asyncio.gather(*writes, return_exceptions=True))[::2] == list(range(20))
        assert await store.read(lambda db: setting(db, "n")) == b"20"
    assert max(map(runs.count, runs)) <= 2


async def test_a_value_that_is_too_large_for_one_write_to_a_socket_or_cannot_be_text():
    async with opened() as store:
        large, unpaired = (lambda db: set_setting(db, "large", b"x" * 2**23)), (lambda db: touch(db, "\ud800"))
        results = await asyncio.gather(*map(store.write, (unpaired, large)), return_exceptions=True)
        assert [type(result) for result in results] == [UnicodeEncodeError, type(None)]
        assert await store.read(lambda db: setting(db, "large")) == b"x" * 2**23


async def test_grants_rates_approvals_toggles_and_taints(site):
    site.configure({})
    async with Gateway(children=App(*TOOLS).children) as gateway:
        request = await held(gateway, "add")
        await approve(request["approval_id"])
        assert [await outcome(gateway, "add") for _ in range(2)] == ["ok", "approval_required"]
        await grant("app.write", rate=Rate(2, 3600))
        assert [await outcome(gateway, "add") for _ in range(3)] == ["ok", "ok", "denied"]
        await loosen(toggles.ALLOW_DESTRUCTIVE, seconds=600)
        await grant("app.destructive", uses=2)
        assert await outcome(gateway, "drop") == "ok"
        await gateway.invoke("get", {"reply": INJECTION})
        assert await outcome(gateway, "drop") == "approval_required"
    assert list(await look(lambda _, db: taint.tainted(db))) == ["local"]
    assert await faults() == []


async def test_secrets_and_lockers_survive_a_rotation_of_the_key(monkeypatch):
    monkeypatch.delenv("PCMCP_KEY", raising=False)
    await keep_secret("canary", "an older value")
    await keep_secret("canary", CANARY, Binding("app:get", "key"), Binding("app:get", "key"))
    async with Vault.open(Home.open()) as vault:
        for value in (b"old", b"new"):
            await Locker(vault, "app").change({"site/a": lambda _, value=value: value}, relist=True)
        await vault.keys.rotate(vault.store, lambda _: None)
    async with Vault.open(Home.open()) as vault:
        await vault.unseal()
        assert vault.unsealed.values == {"canary": CANARY}
        assert await Locker(vault, "app").read("site/") == {"site/a": b"new"}
        (listed,) = await vault.store.read(vault.secrets.listing)
        assert (listed["version"], len(listed["bindings"])) == (2, 1)


async def test_only_the_latest_listings_of_a_server_are_remembered():
    async with opened() as store:
        for number in (*range(10), 9):
            memory = Memory(Listing(tools=[number]))
            await store.write(lambda db, n=number, m=memory: remember(db, "files", f"launch {n}", m))
        kept = await store.read(lambda db: [n for n in range(10) if recall(db, "files", f"launch {n}").listing])
        assert kept == list(range(2, 10))
        assert await store.read(latest_listings) == {"files": Listing(tools=[9])}


async def test_the_trail_is_searched_and_pruned(site, monkeypatch):
    site.configure({})
    with monkeypatch.context() as past:
        skip_ahead(past, -100 * 86400)
        async with Gateway(children=App(*TOOLS).children, caller="old") as gateway:
            await outcome(gateway, "get")
    grant_id = await grant("app.write")
    async with Gateway(children=App(*TOOLS).children) as gateway:
        for name in ("get", "add", "drop", "nothing"):
            await outcome(gateway, name)

    async def found(**query):
        return await look(lambda _, db: [it["tool"] or it["kind"] for it in reading.search(db, Query(**query))])

    assert await found() == ["call", "app:drop", "app:add", "app:get", "app:get"]
    assert await found(tool="g*", since=time.time() - 60) == await found(caller="old") == ["app:get"]
    assert await found(status="ok", tool="add") == ["app:add"]
    assert await found(subject=f"grant:{grant_id}") == ["app:add", "grant"]
    assert "grant" in await found(events=True, limit=None)
    assert await look(lambda _, db: reading.tools_used(db, "local", 5)) == ["app:add", "app:get"]

    async with Vault.open(Home.open()) as vault:
        assert await vault.store.write(lambda db: prune_batch(db, vault.chain, 90 * 86400)) == 2
    assert await found(caller="old") == [] == await faults()
