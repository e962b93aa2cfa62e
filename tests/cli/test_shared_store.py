"""The set-up commands, on a PostgreSQL store."""

import json

import pytest
from cryptography.fernet import Fernet

from tests.support.postgres import PASSWORD, Postgres, programs
from tests.support.site import tool


@pytest.fixture(scope="module")
def postgres():
    if not programs():
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres, site, monkeypatch):
    monkeypatch.setenv("PCMCP_KEY", Fernet.generate_key().decode())
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(site.folder))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return postgres.new_database()


@pytest.fixture
def cursor(site):
    (file := site.folder / ".cursor/mcp.json").parent.mkdir()
    entry = site.echo(tool("look"), env={"API_TOKEN": "hidden-token-5521"})
    file.write_text(json.dumps({"mcpServers": {"notes": entry}}))
    return file


def test_doctor_sees_a_stop_that_was_made_on_another_machine(site, database, cursor, monkeypatch):
    monkeypatch.setenv("PCMCP_STORE", database)
    site.configure({})
    assert "Start the host with it set, or name the store" in site.operator("init", "--yes")
    assert PASSWORD not in cursor.read_text()
    site.run("stop", env={"PCMCP_HOME": str(site.folder / "other")})
    report = site.run("doctor", "--json", ok=False).stdout
    found = {row["id"]: row["message"] for row in json.loads(report)}
    assert [row["id"] for row in json.loads(report) if not row["ok"]] == ["kill switch"]
    assert "postgresql://127.0.0.1" in found["store"] and "1 secret" in found["store"]
    assert PASSWORD not in report
    assert "The kill switch is on" in site.run("status").stdout
    assert not (site.home / "pcmcp.db").exists()


def test_a_host_on_a_config_with_its_own_store_is_checked_and_given_back(site, database, cursor, monkeypatch):
    monkeypatch.setenv("TEAM_STORE", database)
    (config := site.folder / "team.yaml").write_text("store: ${TEAM_STORE}\nbuiltins: false\n")
    original = cursor.read_bytes()
    site.operator("init", "--yes", "--config", config)
    installed = cursor.read_text()
    assert json.loads(installed)["mcpServers"]["pcmcp"]["env"]["TEAM_STORE"] == "${env:TEAM_STORE}"

    cursor.write_text("{}")
    assert "has lost its entry" in site.run("doctor", "--config", config, ok=False).stdout
    assert not (site.home / "pcmcp.db").exists()

    cursor.write_text(installed)
    site.operator("uninstall", "cursor")
    assert cursor.read_bytes() == original
