"""What a release stored opens, whole, in every later one."""

import json
import shutil

import pytest

from pcmcp import Gateway
from pcmcp.gate.approvals import Approvals
from pcmcp.home import Home
from pcmcp.serving.callers import Callers
from pcmcp.store.migrations import MIGRATIONS
from pcmcp.vault.password import check_password
from pcmcp.vault.vault import Vault
from pcmcp.wire.requester import Caller
from tests.gate.rig import answer, outcome
from tests.promises.populate import HOMES, KEY, SECRET, TOOLS, configure
from tests.support.site import PASSWORD, tool


def holds(now, then):
    """A later release may say more, and never less."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return all(any(holds(item, old) for item in now) for old in then)
    return now == then


def test_this_format_has_its_home():
    assert (HOMES / f"format-{len(MIGRATIONS)}").is_dir(), "Run: python -m tests.promises.populate"


@pytest.mark.anyio
@pytest.mark.parametrize("stored", sorted(HOMES.glob("format-*")), ids=lambda folder: folder.name)
async def test_everything_in_a_stored_home_is_there_and_works(site, stored, monkeypatch):
    shutil.copytree(stored, site.home, dirs_exist_ok=True)
    monkeypatch.setenv("PCMCP_KEY", KEY)
    expected = json.loads((stored / "expected.json").read_text())
    configure(site, *TOOLS[:2], tool("label", inputSchema={"type": "object", "required": ["changed"]}))

    for view, rows in expected["views"].items():
        assert rows and holds(site.json(*view.split()), rows), view
    assert "colour" in site.run("macros", "show", expected["proposal"]).stdout
    assert "add_twice" in site.run("macros", "show", expected["run"]).stdout
    assert "20000" in site.run("toggle", "list", "--json").stdout

    async with Vault.open(Home.open()) as vault:
        await check_password(vault.store, vault.chain, PASSWORD)
        limited = Caller("ann", servers=("app",), barred_effects=("write", "destructive"), rate=(10, 60))
        assert await Callers(vault.store).identify(expected["token"]) == limited
        assert [login.access_token for login in await vault.store.read(vault.logins.every)] == ["an-access-token"]
        (held,) = (row["approval"] for row in site.json("audit", "list", "--status", "approval_required"))
        approval = await vault.store.read(lambda db: Approvals(vault).require(db, held))
        assert approval.request.arguments == {"thing": "tea"}

    async with Gateway() as gateway:
        assert await outcome(gateway, "get", {"key": "${secret:tracker}"}) == "ok"
        assert (await answer(gateway, "add_twice", {"thing": "oil"}))["status"] == "done"
        assert await outcome(gateway, "label") == "quarantined"
    assert [call["arguments"] for call in site.received()] == [
        {"key": SECRET},
        {"thing": "oil"},
        {"thing": "oil again"},
    ]
    assert {"autowebmcp:shop_search", "uimcp:greet_run"} <= {row["id"] for row in site.json("tools")}
    assert site.json("audit", "verify")["ok"]
