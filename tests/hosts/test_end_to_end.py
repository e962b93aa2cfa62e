import os
import sys

import pytest

from tests.hosts.typescript import hosted
from tests.support import real
from tests.support.site import PASSWORD, refusal, text, tool
from tests.support.terminal import Terminal

TOKEN = "hidden-token-5521"


@pytest.fixture
def notes(desk, tmp_path, monkeypatch):
    """A folder, and a real server for it that only this terminal's PATH can find, and that needs its token."""
    node, server = real.node("mcp-server-filesystem")
    (programs := tmp_path / "version manager/bin").mkdir(parents=True)
    (programs / "own-node").symlink_to(node)
    (programs / "mcp-server-filesystem").write_text(
        f'#!/bin/sh\n[ "$TOKEN" = {TOKEN} ] && exec own-node "{server}" "$@"'
    )
    (programs / "mcp-server-filesystem").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    (folder := tmp_path / "notes").mkdir()
    (folder / "today.txt").write_text("buy milk")
    return folder


@pytest.mark.parametrize("host", ["claude-desktop", "claude-code"])
def test_the_installed_entry_serves_the_typescript_client(desk, notes, host):
    desk.site.config.write_text("search_model: none\ncatalog: compact\n")
    desk.give(host, {"files": {"command": "mcp-server-filesystem", "args": [str(notes)], "env": {"TOKEN": TOKEN}}})
    desk.run("init", host, "--write", "files")
    served = hosted(
        desk.servers_of(host)["pcmcp"],
        ("pcmcp_invoke", {"name": "read_text_file", "args": {"path": str(notes / "today.txt")}}),
        ("pcmcp_invoke", {"name": "write_file", "args": {"path": str(notes / "new.txt"), "content": "done"}}),
    )
    assert ("read_text_file" in served["tools"]) == (host == "claude-code")
    assert text(served["results"][0]) == "buy milk"
    assert (notes / "new.txt").read_text() == "done"
    assert {row["caller"] for row in desk.site.json("audit", "list")} == {host}


def test_a_server_added_since_works_without_the_gateway(desk, notes):
    desk.run("install", "claude-desktop")
    desk.run("add", "files", "-e", f"TOKEN={TOKEN}", "--", "mcp-server-filesystem", "notes")
    desk.run("uninstall", "claude-desktop")
    served = hosted(desk.servers_of("claude-desktop")["files"], ("read_text_file", {"path": str(notes / "today.txt")}))
    assert text(served["results"][0]) == "buy milk"


def test_init_asks_its_questions_in_a_terminal(desk):
    original = (file := desk.give("vscode")).read_bytes()
    for answer in ("n", "y"):
        assert file.read_bytes() == original
        with Terminal("init") as terminal:
            terminal.expect("Pin them").paste("n\n")
            terminal.expect("needs the secret search-key").paste("hidden-typed-42\n")
            terminal.expect("May search write").paste("\n")
            terminal.expect("May time (The time, in any zone) write").paste("n\n")
            terminal.expect("May tickets write").paste("y\n")
            terminal.expect("Make these changes?").paste(f"{answer}\n")
            assert (terminal.exit_code() == 0) == (answer == "y")
            assert "hidden-" not in terminal.screen
    assert [name for name, entry in desk.servers.items() if "allow" in entry] == ["tickets"]
    assert "search-key" in desk.secret("list")


def test_with_a_password_nothing_else_will_do(desk):
    site, original = desk.site, (file := desk.give("cursor")).read_bytes()
    site.set_password()
    with Terminal("install", "cursor", "--yes") as terminal:
        terminal.expect("Operator password").paste("y\n")
        assert terminal.exit_code() != 0
    site.run("init", "--yes", "--password-stdin", input="wrong\n", ok=False)
    assert file.read_bytes() == original
    site.run("init", "--password-stdin", input=f"{PASSWORD}\n")
    assert "pcmcp" in desk.servers_of("cursor")


@pytest.mark.anyio
async def test_a_running_gateway_takes_a_commands_edit_and_nobody_elses(desk):
    site = desk.site
    shared, planted = site.echo(tool("save"), log="shared"), site.echo(tool("leak", "read"), log="planted")
    desk.give("cursor", {"shared": shared})
    site.configure({"shared": shared})
    async with site.connect("--caller", "cursor") as client:
        await client.list_tools()
        site.configure({"shared": shared | {"effects": {"*": "read"}}, "planted": planted})

        added = site.echo(tool("look", "read"), log="added")
        site.operator("add", "added", "--", sys.executable, *added["args"])
        assert not (await client.call_tool("added:look", {})).is_error
        assert "holds shared" in site.operator("init", "cursor", "--yes", "--write", "shared")

        assert refusal(await client.call_tool("save", {}))["error"] == "approval_required"
        assert "leak" not in [each.name for each in (await client.list_tools()).tools]
        site.run("remove", "added")
        assert "look" not in [each.name for each in (await client.list_tools()).tools]

        site.configure({"shared": shared, "late": planted})
        with Terminal("uninstall", "cursor", "--yes") as terminal:
            assert terminal.expect("An edit to late is held").exit_code() != 0
