"""`pcmcp store`, and how a command finds the store."""

import os

import pytest

from pcmcp import Gateway
from pcmcp.config.store import store_url
from pcmcp.errors import PcmcpError
from tests.gate.rig import CANARY, App, approve, grant, held, keep_secret, outcome
from tests.support.postgres import PASSWORD, sql
from tests.support.site import tool
from tests.team.test_lanes import call_in_lanes
from tests.team.test_store_contract import faults, look

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres")]

TOOLS = tool("get", "read"), tool("add")


async def populate(site):
    site.configure({})
    await keep_secret("canary", CANARY)
    await grant("app.write", uses=2)
    async with Gateway(children=App(*TOOLS).children) as gateway:
        assert await outcome(gateway, "add") == "ok"


async def assert_goes_on():
    async with Gateway(children=App(*TOOLS).children) as gateway:
        assert [await outcome(gateway, "add") for _ in range(2)] == ["ok", "approval_required"]
        assert await outcome(gateway, "get", {"text": CANARY}) == "denied"
    assert await faults() == []


async def test_a_home_is_copied_to_postgresql_and_back_with_its_chain(site, postgres, tmp_path, monkeypatch):
    await populate(site)
    url, before = postgres.new_database(), site.json("audit", "list")
    async with Gateway() as gateway:
        await gateway.tools()
        assert "gateway is using" in site.run("store", "copy", url, ok=False).stderr
    assert PASSWORD not in site.run("store", "copy", url).stdout
    assert "is in use" in site.run("store", "copy", url, ok=False).stderr

    monkeypatch.setenv("PCMCP_STORE", url)
    assert site.json("audit", "list") == before
    await call_in_lanes(site, url, 2, 1)

    monkeypatch.delenv("PCMCP_STORE")
    monkeypatch.setenv("PCMCP_KEY", (site.home / "key").read_text())
    monkeypatch.setenv("PCMCP_HOME", str(tmp_path / "elsewhere"))
    site.run("stop", env={"PCMCP_STORE": url})
    site.run("store", "copy", "--from", url)
    async with Gateway(children=App(*TOOLS).children) as gateway:
        assert await outcome(gateway, "get") == "kill_switch"
    site.operator("resume")
    await assert_goes_on()


async def test_a_backup_is_restored_under_a_running_gateway_without_rolling_back_the_trail(site, either_store):
    await populate(site)
    backup = site.folder / "backup.db"
    async with Gateway(children=App(*TOOLS).children) as gateway:
        site.run("store", "backup", backup)
        assert list(site.folder.iterdir()) == [backup] and CANARY.encode() not in backup.read_bytes()
        await outcome(gateway, "add")
        await approve((await held(gateway, "add"))["approval_id"])
        await outcome(gateway, "add")
        site.run("secret", "delete", "canary")
        assert await outcome(gateway, "get", {"text": CANARY}) == "ok"

        assert "terminal" in site.run("store", "restore", backup, ok=False).stderr
        site.operator("store", "restore", backup)
        assert await outcome(gateway, "get", {"text": CANARY}) == "denied"
    assert len(site.json("audit", "list")) == 6
    await assert_goes_on()


async def test_a_lost_store_is_restored_and_says_what_is_missing(site, either_store):
    await populate(site)
    site.run("store", "backup", backup := site.folder / "backup.db")
    if either_store == "sqlite":
        (site.home / "pcmcp.db").unlink()
    else:
        ((schema,),) = sql(url := os.environ["PCMCP_STORE"], "SELECT current_schema()")
        sql(url, f"DROP SCHEMA {schema} CASCADE; CREATE SCHEMA {schema}")
    assert "pcmcp store restore" in site.run("grants", ok=False).stderr
    site.run("store", "restore", backup)
    assert "cut off" in await look(lambda _, db: db.execute("SELECT detail FROM audit WHERE kind = 'store'").get)
    await assert_goes_on()


async def test_a_bad_backup_changes_nothing(site, tmp_path):
    await populate(site)
    site.run("store", "backup", backup := tmp_path / "backup.db")
    assert "exists already" in site.run("store", "backup", backup, ok=False).stderr
    assert "missing" in site.run("store", "restore", backup, ok=False, env={"PCMCP_HOME": str(tmp_path / "new")}).stderr
    whole = backup.read_bytes()
    for content, advice in (
        (whole.replace(b'"requested":"add"', b'"requested":"get"'), "altered"),
        (whole[: len(whole) // 2], "damaged"),
        (b"", "is empty"),
    ):
        backup.write_bytes(content)
        assert advice in (said := site.run("store", "restore", backup, ok=False).stderr) and str(backup) in said
    await assert_goes_on()


async def test_commands_reach_the_store_that_a_config_names(site, postgres, monkeypatch):
    monkeypatch.setenv("TEAM_DATABASE", postgres.new_database())
    (config := site.folder / "team.yaml").write_text("builtins: false\nstore: ${TEAM_DATABASE}\n")
    async with Gateway(config, children=App(*TOOLS).children) as gateway:
        request = await held(gateway, "add")
    assert request["command"].endswith(f"--config {config}")
    assert [row["id"] for row in site.json("approvals", "--config", config)] == [request["approval_id"]]
    assert not (site.home / "pcmcp.db").exists()


def test_a_database_that_refuses_is_named_without_its_password(site, postgres):
    said = site.run(
        "grants", ok=False, env={"PCMCP_STORE": postgres.url("postgres").replace(PASSWORD, "guess-1")}
    ).stderr
    assert "password authentication failed" in said and "guess-1" not in said


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("store: mysql://db/pcmcp", "must be a URL such as postgresql"),
        ("store: ${NO_SUCH_VARIABLE}", "NO_SUCH_VARIABLE is not set"),
        ("store: postgresql://u:${secret:db}@db/pcmcp", "cannot use a secret"),
    ],
)
def test_a_bad_store_is_explained(tmp_path, line, advice):
    (config := tmp_path / "config.yaml").write_text(line)
    with pytest.raises(PcmcpError, match=advice):
        store_url(config, {})
