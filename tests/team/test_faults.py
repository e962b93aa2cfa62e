"""A gateway whose line to PostgreSQL misbehaves."""

import asyncio
import contextlib

import pytest

from pcmcp import Gateway
from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.serving.callers import Callers
from pcmcp.store import set_setting, setting, touch
from pcmcp.store.postgres.session import Session
from pcmcp.vault.audit import reading
from pcmcp.vault.vault import Vault
from tests.gate.rig import App, grant, outcome
from tests.support.postgres import sql
from tests.support.site import eventually, refusal, tool
from tests.team.fleet import token
from tests.team.test_store_contract import faults, look, opened

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres")]

TOOLS = tool("get", "read"), tool("add")


class Line:
    """Stands between the gateway and the tests' database."""

    def __init__(self, port):
        self.is_open = asyncio.Event()
        self.is_open.set()
        self.loses_answer_after = None
        """The commit of a transaction that holds these bytes is made, and then the line drops."""
        self.round_trips = 0
        self._port = port
        self.connections = set()

    async def carry(self, from_client, to_client):
        self.connections.add(asyncio.current_task())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        is_marked = is_doomed = False

        async def ask():
            nonlocal is_marked, is_doomed
            while data := await from_client.read(65536):
                self.round_trips += data.endswith(b"S\0\0\0\4")
                is_marked = is_marked or bool(self.loses_answer_after and self.loses_answer_after in data)
                if is_marked and b"COMMIT\0" in data:
                    is_doomed, self.loses_answer_after = True, None
                to_server.write(data)

        async def answer():
            while (data := await from_server.read(65536)) and await self.is_open.wait() and not is_doomed:
                to_client.write(data)

        halves = [asyncio.create_task(ask()), asyncio.create_task(answer())]
        await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
        for half in halves:
            half.cancel()
        await asyncio.gather(*halves, return_exceptions=True)
        to_client.close()
        to_server.close()


@pytest.fixture
async def line(site, postgres, database, monkeypatch):
    site.configure({})
    line = Line(postgres.port)
    async with await asyncio.start_server(line.carry, "127.0.0.1", 0) as server:
        url = database.replace(f":{postgres.port}/", f":{server.sockets[0].getsockname()[1]}/")
        monkeypatch.setenv("PCMCP_STORE", f"{url}&connect_timeout=2")
        yield line
        line.is_open.set()
        await asyncio.wait_for(asyncio.gather(*line.connections), 10)


async def statuses():
    return await look(lambda _, db: [entry["status"] for entry in reading.search(db, reading.Query())])


async def test_a_database_that_goes_silent_is_given_up_on(line, monkeypatch):
    async with Gateway(children=App(*TOOLS).children) as gateway:
        send = Session.send

        async def with_less_patience(session):
            patience, session.patience = session.patience, session.patience if line.is_open.is_set() else 0.2
            try:
                return await send(session)
            finally:
                session.patience = patience

        monkeypatch.setattr(Session, "send", with_less_patience)
        line.is_open.clear()
        try:
            assert "cannot be reached" in refusal(await gateway.invoke("get", {}))["message"]
        finally:
            line.is_open.set()

        async def is_served():
            return await outcome(gateway, "get") == "ok"

        await eventually(is_served)
    assert set(await statuses()) == {"ok", "denied"}


async def test_a_call_whose_commit_is_not_answered_does_not_run_and_its_record_says_so(line):
    await grant("app.write")
    async with Gateway(children=App(*TOOLS).children) as gateway:
        line.loses_answer_after = b"the lost one"
        assert await outcome(gateway, "add", {"text": "the lost one"}) == "denied"
        assert await outcome(gateway, "add") == "ok"
    assert await statuses() == ["ok", "denied", "denied"]
    assert await faults() == []


async def test_a_change_whose_commit_is_not_answered_is_not_said_to_have_failed(line):
    async with opened() as store:
        line.loses_answer_after = b"the lost one"
        with pytest.raises(PcmcpError, match="may have been saved"):
            await store.write(lambda db: set_setting(db, "the lost one", b"saved"))
        assert await store.read(lambda db: setting(db, "the lost one")) == b"saved"


async def test_statements_without_rows_and_repeated_questions_cost_no_round_trip(line):
    async with opened() as store:
        await store.write(lambda db: None)
        before = line.round_trips
        await asyncio.gather(*(store.write(lambda db: (setting(db, "a"), touch(db, "a"))) for _ in range(100)))
        assert line.round_trips - before == 5  # begin, lock, the question, the changes, commit
        assert (await store.revisions())["a"] == 100


async def test_no_write_waits_for_ever_when_the_writer_fails_or_is_closed(line, monkeypatch):
    async def fail(*_):
        raise OSError("too many open files")

    async with opened() as store:
        with monkeypatch.context() as broken:
            broken.setattr(Session, "begin", fail)
            for work in (store.write(lambda db: touch(db, "a")), store.revisions()):
                with pytest.raises(PcmcpError, match="too many open files"):
                    await asyncio.wait_for(work, 10)
        await store.write(lambda db: touch(db, "a"))

        line.is_open.clear()
        before, writing = line.round_trips, asyncio.ensure_future(store.write(lambda db: touch(db, "a")))
        await eventually(lambda: line.round_trips > before)
        closing = asyncio.ensure_future(store.aclose())
        await asyncio.sleep(0)
        closing.cancel()
        with pytest.raises(PcmcpError, match="closed"):
            await asyncio.wait_for(writing, 10)
        with contextlib.suppress(asyncio.CancelledError):
            await closing


async def test_tokens_follow_a_database_that_has_gone_back_in_time(database):
    ann, bob = await token("ann"), await token("bob")
    async with Vault.open(Home.open()) as vault:
        callers = Callers(vault.store)
        assert await callers.identify(bob)
        sql(database, "DELETE FROM tokens WHERE name = 'bob'; UPDATE revisions SET number = 1 WHERE topic = 'tokens'")
        assert [bool(await callers.identify(bearer)) for bearer in (ann, bob)] == [True, False]
