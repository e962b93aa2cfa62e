import codecs
import json
import os
import stat
import sys
from pathlib import Path

import pytest
from pcmcp_hosts.hosts import HOSTS, user_file

from pcmcp.cli import authority
from pcmcp.cli.terminal import Line
from pcmcp.config.load import load_config

STAYING = {"claude-desktop": [], "cursor": ["old"], "claude-code": ["socket"], "vscode": []}
SAVED_AS = {
    "windows": lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "mixed line ends": lambda data: data.replace(b"\n", b"\r\n", 5),
    "no last line end": bytes.rstrip,
}


@pytest.mark.parametrize("host", HOSTS)
def test_a_realistic_file_comes_back_byte_for_byte(desk, host):
    file = desk.give(host)
    file.chmod(0o640)
    original = file.read_bytes()
    said = desk.run("import", host)
    assert file.read_bytes() == original
    said += desk.run("install", host)

    servers = desk.servers_of(host)
    assert list(servers) == [*STAYING[host], "pcmcp"]
    assert Path(servers["pcmcp"]["command"]).is_absolute()
    assert servers["pcmcp"]["args"][:3] == ["serve", "--caller", host]
    assert ("full" in servers["pcmcp"]["args"]) == (host == "claude-code")
    everything = [
        path.read_bytes() for top in (Path.home(), desk.site.home) for path in top.rglob("*") if path.is_file()
    ]
    assert b"hidden-" in original
    assert not any(b"hidden-" in data for data in everything)

    said += desk.run("uninstall", host)
    assert "hidden-" not in said
    assert file.read_bytes() == original
    assert stat.S_IMODE(file.stat().st_mode) == 0o640


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_it_keeps_the_way_that_a_file_was_saved(desk, saved_as):
    file = desk.give("vscode", SAVED_AS[saved_as](desk.give("vscode").read_bytes()))
    original = file.read_bytes()
    desk.run("init", "vscode")
    assert file.read_bytes()[:4] == original[:4]
    if saved_as == "windows":
        assert b"\n" not in file.read_bytes().replace(b"\r\n", b"")
    desk.run("uninstall", "vscode")
    assert file.read_bytes() == original


@pytest.mark.parametrize(
    "content",
    [b"", b"{}", b"{ }\n", b"// nothing yet", b'{"a":1}', b'{\n  "a": 1 // one\n}', b'{"mcpServers": null}', None],
)
def test_a_file_with_no_servers_comes_back_too(desk, content):
    file = user_file("cursor") if content is None else desk.give("cursor", content)
    desk.run("install", "cursor")
    assert list(desk.servers_of("cursor")) == ["pcmcp"]
    desk.run("uninstall", "cursor")
    assert (file.read_bytes() if file.exists() else None) == content


def test_init_moves_every_host_and_each_gets_its_own_back(desk):
    originals = {host: desk.give(host).read_bytes() for host in HOSTS}
    said = desk.run("init", "--write", "jira")
    assert "/home/zoe/shop has servers of its own" in said
    assert [name for name, entry in desk.servers.items() if entry.get("allow")] == ["jira"]
    assert "nothing to change" in desk.run("init")
    for host in HOSTS:
        assert list(desk.servers_of(host)) == [*STAYING[host], "pcmcp"]
        desk.run("uninstall", host)
    assert {host: user_file(host).read_bytes() for host in HOSTS} == originals


def test_install_keeps_comments_and_other_keys(desk):
    file, other = desk.give("vscode"), desk.give("claude-code")
    before = json.loads(other.read_text())
    desk.run("init")
    for kept in ("// Shared with the team", "// Web search", '/* "retired"', "// for stand-ups", '"id": "zone"'):
        assert kept in file.read_text()
    assert '\n\t\t"pcmcp": {\n\t\t\t"type": "stdio",\n' in file.read_text()
    assert json.loads(other.read_text()) | {"mcpServers": None} == before | {"mcpServers": None}


def test_the_gateway_is_given_what_its_servers_expand(desk):
    for host in HOSTS:
        desk.give(host)
    desk.run("init")
    cursor, code = desk.servers_of("cursor")["pcmcp"], desk.servers_of("claude-code")["pcmcp"]
    assert cursor["args"][-2:] == ["--workspace", "${workspaceFolder}"]
    assert cursor["env"]["CONFLUENCE_TOKEN"] == "${env:CONFLUENCE_TOKEN}"
    assert code["env"]["ERRORS_URL"] == "${ERRORS_URL:-}"
    assert list(desk.servers_of("claude-desktop")["pcmcp"]["env"]) == ["PATH", "PCMCP_HOME"]


def test_what_the_host_and_the_person_changed_since_is_kept(desk):
    file = desk.give("claude-code")
    before = json.loads(file.read_text())
    desk.run("init", "claude-code")
    now = json.loads(file.read_text()) | {"numStartups": 413}
    now["mcpServers"]["mine"] = {"command": "mine"}
    file.write_text(json.dumps(now))
    assert "mine of Claude Code bypasses" in desk.run("install", "claude-code")
    desk.run("uninstall", "claude-code")
    servers = before["mcpServers"] | {"mine": {"command": "mine"}}
    assert json.loads(file.read_text()) == before | {"numStartups": 413, "mcpServers": servers}


def test_a_second_install_adds_to_the_backup(desk):
    file = desk.give("cursor", {"first": {"command": "one"}})
    desk.run("init", "cursor")
    gateway = desk.servers_of("cursor")["pcmcp"]
    gateway["args"].append("--unattended")
    desk.give("cursor", {"pcmcp": gateway | {"command": "/moved/pcmcp"}, "second": {"command": "two", "note": 2}})
    desk.run("init", "cursor")
    assert desk.servers_of("cursor") == {"pcmcp": gateway}
    desk.run("uninstall", "cursor")
    assert json.loads(file.read_text())["mcpServers"] == {
        "first": {"command": "one"},
        "second": {"command": "two", "note": 2},
    }


def test_uninstall_follows_the_config(desk, monkeypatch):
    file = desk.give("cursor")
    before = desk.servers_of("cursor")
    desk.run("init", "cursor")
    monkeypatch.setattr(
        authority, "read_line", lambda prompt, **_: Line("rotated-9911" if "Value" in prompt else "y", [])
    )
    desk.secret("set", "jira_api_token")
    desk.run("remove", "docs")
    desk.run("add", "notes", "-e", "NOTES_TOKEN=hidden-notes-11", "-e", "WHO=${USER}", "--", "sh", "~/notes.sh")
    desk.run("add", "private", "--caller", "vscode", "--", "sh")
    said = desk.run("uninstall", "cursor")

    del before["docs"]
    before["jira"]["env"]["JIRA_API_TOKEN"] = "rotated-9911"
    env = {"NOTES_TOKEN": "hidden-notes-11", "WHO": "${env:USER}"}
    notes = {"command": "sh", "args": [f"{Path.home()}/notes.sh"], "env": env}
    assert desk.servers_of("cursor") == before | {"notes": notes}
    assert "docs does not come back" in said
    assert "hidden-" not in said
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("cursor", {"url": "https://t.example/mcp", "headers": {"Authorization": "Bearer hidden-t-12345"}}),
        (
            "vscode",
            {"type": "http", "url": "https://t.example/mcp", "headers": {"Authorization": "Bearer hidden-t-12345"}},
        ),
        (
            "claude-desktop",
            {
                "command": "npx",
                "args": ["-y", "mcp-remote", "https://t.example/mcp", "--header", "Authorization:${MCP_HEADER_1}"],
                "env": {"MCP_HEADER_1": "Bearer hidden-t-12345"},
            },
        ),
    ],
)
def test_a_remote_server_added_since_comes_in_the_hosts_own_form(desk, host, expected):
    desk.run("install", host)
    desk.run("add", "t", "--url", "https://t.example/mcp", "-H", "Authorization: Bearer hidden-t-12345")
    desk.run("uninstall", host)
    entry = desk.servers_of(host)["t"]
    entry.get("env", {}).pop("PATH", None)
    assert entry == expected


@pytest.mark.parametrize("installs", [False, True])
def test_a_gateway_that_was_written_by_hand_gives_back_all_that_it_served(desk, tmp_path, installs):
    (config := tmp_path / "servers.json").write_text('{"mcpServers": {"notes": {"command": "sh"}}}')
    desk.give("cursor", {"gateway": {"command": "pcmcp", "args": ["serve", "--config", str(config)]}})
    if installs:
        desk.run("install", "cursor", "--config", config)
    desk.run("uninstall", "cursor")
    assert desk.servers_of("cursor") == {"notes": {"command": "sh"}}


def test_a_name_that_was_used_again_gives_the_new_server(desk):
    desk.give("cursor", {"notes": {"command": "sh", "args": ["old"], "autoApprove": ["read"]}})
    desk.run("init", "cursor")
    desk.run("remove", "notes")
    desk.run("add", "notes", "--url", "https://notes.example/mcp")
    desk.run("uninstall", "cursor")
    assert desk.servers_of("cursor") == {"notes": {"autoApprove": ["read"], "url": "https://notes.example/mcp"}}


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("mcpServers: [")])
def test_the_backup_is_enough_when_the_config_is_lost(desk, damage):
    original = desk.give("cursor").read_bytes()
    desk.run("init", "cursor")
    damage(desk.site.config)
    desk.run("uninstall", "cursor")
    assert user_file("cursor").read_bytes() == original


def test_a_linked_file_stays_a_link(desk, tmp_path):
    real = desk.give("cursor").rename(tmp_path / "dotfile.json")
    user_file("cursor").symlink_to(real)
    desk.run("init", "cursor")
    assert user_file("cursor").is_symlink()
    assert "pcmcp" in desk.servers_of("cursor", real)


def test_any_other_host_and_another_config(desk, tmp_path):
    file, config = tmp_path / "settings.json", tmp_path / "servers.jsonc"
    file.write_text(original := '{"theme": "dark", "mcp": {"servers": {"a": {"command": "a"}}}}')
    desk.run("init", "editor", "--file", file, "--config", config)
    gateway = json.loads(file.read_text())["mcp"]["servers"]["pcmcp"]
    assert gateway["args"] == ["serve", "--caller", "editor", "--config", str(config)]
    assert json.loads(config.read_text()) == {"mcpServers": {"a": {"command": "a"}}}
    desk.run("uninstall", "editor", "--file", file)
    assert file.read_text() == original


def test_a_projects_servers_stay_in_their_project(desk, tmp_path):
    shop, blog = tmp_path / "shop", tmp_path / "blog"
    for project in (shop, blog):
        project.mkdir()
        (project / ".mcp.json").write_text('{"mcpServers": {"db": {"command": "node", "args": ["db.js"]}}}')
    local = {"projects": {shop.as_posix(): {"mcpServers": {"mine": {"command": "mine"}}}}}
    files = [desk.give("claude-code", json.dumps(local).encode()), shop / ".mcp.json"]
    originals = [file.read_bytes() for file in files]
    desk.run("init", "claude-code", "--project", shop)
    os.chdir(blog)
    desk.run("init", "--project")

    def served(workspace):
        servers = load_config(desk.site.config, environ={}, workspace=workspace).servers
        return {name: server.launch.cwd for name, server in servers.items()}

    assert served(shop) == {"db": str(shop), "mine": str(shop)}
    assert served(blog) == {"db-blog": str(blog)}
    assert served(tmp_path) == {}
    assert desk.servers_of("claude-code", files[1])["pcmcp"]["args"][-2:] == ["--workspace", str(shop)]
    assert list(json.loads(files[0].read_text())["projects"][shop.as_posix()]["mcpServers"]) == ["pcmcp"]
    desk.run("uninstall", "claude-code", "--project", "--workspace", shop)
    assert [file.read_bytes() for file in files] == originals


@pytest.mark.parametrize(
    ("host", "platform", "expected"),
    [
        ("claude-desktop", "darwin", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("claude-desktop", "win32", "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("claude-desktop", "linux", ".config/Claude/claude_desktop_config.json"),
        ("vscode", "darwin", "Library/Application Support/Code/User/mcp.json"),
        ("vscode", "win32", "AppData/Roaming/Code/User/mcp.json"),
        ("vscode", "linux", ".config/Code/User/mcp.json"),
        ("cursor", "win32", ".cursor/mcp.json"),
        ("claude-code", sys.platform, ".claude.json"),
    ],
)
def test_where_hosts_keep_their_files(tmp_path, host, platform, expected):
    assert user_file(host, platform, {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}) == tmp_path / expected


def test_an_msix_install_reads_its_packages_copy_first(tmp_path):
    environ = {"USERPROFILE": str(tmp_path), "APPDATA": str(tmp_path / "R"), "LOCALAPPDATA": str(tmp_path / "L")}
    packaged = tmp_path / "L/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json"
    usual = tmp_path / "R/Claude/claude_desktop_config.json"
    for file in (packaged, usual):
        file.parent.mkdir(parents=True)
    assert user_file("claude-desktop", "win32", environ) == packaged
    for file in (usual, packaged):
        file.touch()
        assert user_file("claude-desktop", "win32", environ) == file
