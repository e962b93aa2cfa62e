import asyncio
import json

from pcmcp_hosts.checks import diagnose
from pcmcp_hosts.hosts import HOSTS


def problems():
    return [sentence for is_well, sentence in asyncio.run(diagnose()) if not is_well]


def test_servers_that_bypass_the_gateway_are_named_until_they_are_moved(desk, tmp_path):
    assert problems() == []
    for host in HOSTS:
        desk.give(host)
    (tmp_path / ".mcp.json").write_text('{"mcpServers": {"local": {"command": "x"}}}')
    found = "\n".join(problems())
    for expected in ("github, filesystem, jira, docs. Run", " init cursor", ": local. Run", ": shop-db. Run"):
        assert expected in found
    desk.run("init")
    desk.run("init", "--project")
    assert ["shop-db" in problem for problem in problems()] == [True]


def test_each_fault_of_an_entry_is_mended_by_its_fix(desk, tmp_path, monkeypatch):
    (program := tmp_path / "bin/mine").parent.mkdir()
    program.touch(0o755)
    desk.give("cursor", {"mine": {"command": "mine"}})
    desk.run("init")
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    entry = desk.servers_of("cursor")["pcmcp"]
    for servers, expected in (
        ({"pcmcp": entry}, "PATH lacks mine"),
        ({"pcmcp": entry | {"command": "pcmcp"}}, "not a full path"),
        ({"pcmcp": entry | {"command": "/gone/pcmcp"}}, "is gone"),
        ({"pcmcp": entry | {"env": {"PCMCP_HOME": "/elsewhere"}}}, "another home"),
        ({}, "lost its entry"),
    ):
        desk.give("cursor", servers)
        [problem] = problems()
        assert expected in problem
        assert "install cursor" in problem
        desk.run("install", "cursor")
        assert problems() == []
    desk.run("uninstall", "cursor")
    assert json.dumps(desk.servers_of("cursor")) == '{"mine": {"command": "mine"}}'


def test_an_invalid_file_does_not_hide_the_others(desk):
    desk.give("claude-desktop", b"{")
    desk.give("cursor")
    assert ["never closed" in problem for problem in problems()] == [True, False]
