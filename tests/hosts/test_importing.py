import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pcmcp_hosts.packages import floating_package, pinned

from pcmcp.config.load import load_config

GITHUB = {"command": "gh-mcp", "env": {"TOKEN": "hidden-first-1"}}
OTHER_GITHUB = {"command": "gh-mcp", "env": {"TOKEN": "hidden-other-2"}}


def secrets(desk):
    return [row["name"] for row in json.loads(desk.secret("list", "--json"))]


def test_it_shows_which_credentials_move(desk):
    desk.give("cursor")
    said = desk.run("import", "cursor")
    assert secrets(desk) == ["docs_x_api_key", "github_personal_access_token", "jira_api_token"]
    assert "jira cannot start from this terminal: the variable CONFLUENCE_TOKEN is not set" in said
    assert "+ jira_api_token, from JIRA_API_TOKEN of jira" in said
    assert desk.servers["jira"]["env"] == {
        "JIRA_URL": "https://acme.example",
        "JIRA_USERNAME": "zoe.martin@acme.example",
        "JIRA_API_TOKEN": "${secret:jira_api_token}",
        "CONFLUENCE_API_TOKEN": "${env:CONFLUENCE_TOKEN}",
    }


def test_a_dry_run_shows_the_same_and_changes_nothing(desk):
    original = (file := desk.give("cursor")).read_bytes()
    shown = desk.run("init", "--dry-run").splitlines()
    assert (file.read_bytes(), desk.site.config.exists(), secrets(desk)) == (original, False, [])
    assert desk.run("init").splitlines()[: len(shown)] == [*shown[:-1], "Done. Restart Cursor. To go back:"]


def test_variables_mean_what_they_meant_in_the_host(desk):
    desk.give("claude-desktop")
    desk.give("vscode")
    desk.run("import", "claude-desktop")
    assert "secret set search-key" in desk.run("import", "vscode")
    servers = load_config(desk.site.config, environ={}).servers
    assert servers["wiki"].launch.args[-1] == "Authorization:${AUTH_HEADER}"
    assert servers["search"].launch.env == {"SEARCH_API_KEY": "${secret:search-key}"}
    assert servers["time"].launch.args[-1] == "--local-timezone=UTC"


def test_a_whole_command_line_is_split_and_a_path_with_a_space_is_not(desk):
    line, path = {"command": 'npx -y files "C:\\My Notes"', "args": ["-v"]}, {"command": "C:\\Program Files\\x.exe"}
    desk.give("cursor", {"line": line, "path": path})
    desk.run("import", "cursor")
    assert desk.servers == {"line": {"command": "npx", "args": ["-y", "files", "C:\\My Notes", "-v"]}, "path": path}


def test_identical_entries_merge_and_differing_ones_are_kept_apart(desk):
    desk.give("claude-desktop", {"github": GITHUB})
    desk.give("claude-code", {"github": GITHUB | {"type": "stdio", "args": []}})
    desk.give("cursor", {"github": OTHER_GITHUB})
    desk.give("vscode", {"github": OTHER_GITHUB})
    for host in ("claude-desktop", "claude-code"):
        desk.run("import", host)
    assert desk.servers == {"github": {"command": "gh-mcp", "env": {"TOKEN": "${secret:github_token}"}}}
    for host in ("cursor", "vscode", "cursor", "claude-code"):
        desk.run("import", host)
    assert {name: (entry["callers"], entry["env"]["TOKEN"]) for name, entry in desk.servers.items()} == {
        "github": (["claude-code", "claude-desktop"], "${secret:github_token}"),
        "github-cursor": (["cursor", "vscode"], "${secret:github_cursor_token}"),
    }


def test_an_entry_that_changed_in_its_host_is_updated_and_keeps_its_policy(desk):
    desk.give("cursor", {"github": GITHUB})
    desk.run("import", "cursor")
    desk.site.config.write_text(desk.site.config.read_text() + "    allow: write  # mine\n")
    desk.give("cursor", {"github": OTHER_GITHUB})
    assert "github of Cursor bypasses" in desk.run("install", "cursor", "--dry-run")
    desk.run("import", "cursor")
    assert desk.servers == {
        "github": {"command": "gh-mcp", "env": {"TOKEN": "${secret:github_token_2}"}, "allow": "write"}
    }
    assert "# mine" in desk.site.config.read_text()


def test_an_entry_that_changed_in_one_of_two_hosts_splits(desk):
    for host, entry in (("vscode", GITHUB), ("cursor", GITHUB), ("cursor", OTHER_GITHUB)):
        desk.give(host, {"github": entry})
        desk.run("import", host)
    callers = {name: entry["callers"] for name, entry in desk.servers.items()}
    assert callers == {"github": ["vscode"], "github-cursor": ["cursor"]}


def test_pcmcp_is_never_imported_into_itself(desk):
    itself = [
        {"command": "/opt/venv/bin/pcmcp", "args": ["serve"]},
        {"command": "C:\\Tools\\pcmcp.exe", "args": ["serve"]},
        {"command": sys.executable, "args": ["-m", "pcmcp", "serve"]},
        {"command": "uvx", "args": ["--from", "/src/checkout", "pcmcp", "serve"]},
        {"command": "sh", "args": ["-c", "cd /src && scripts/pcmcp serve --caller x"]},
        {"command": "pcmcp-vault"},
        {"url": "http://localhost:8765/mcp", "headers": {"Authorization": "Bearer pcmcp_abc"}},
    ]
    files = {"command": "npx", "args": ["files", "/home/zoe/pcmcp"]}
    desk.give("cursor", {f"own{number}": entry for number, entry in enumerate(itself)} | {"files": files})
    desk.run("import", "cursor")
    assert list(desk.servers) == ["files"]


def test_a_password_too_short_for_the_vault_is_named_and_not_shown(desk):
    desk.give("cursor", {"db": {"command": "db", "args": ["--password", "s3cr3t"]}})
    said = desk.run("import", "cursor")
    assert "--password of db stays in the config" in said
    assert "s3cr3t" not in said
    assert desk.servers["db"]["args"] == ["--password", "s3cr3t"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npx -y @acme/files /tmp", "npx -y @acme/files@1.2.3 /tmp"),
        ("cmd /c npx files@latest files", "cmd /c npx files@1.2.3 files"),
        ("npx -p @acme/tools files", "npx -p @acme/tools@1.2.3 files"),
        ("/usr/bin/uvx --python 3.12 mcp_git", "/usr/bin/uvx --python 3.12 mcp_git@1.2.3"),
        ("uvx --from tools[cli] serve", "uvx --from tools[cli]==1.2.3 serve"),
        ("npx files@2", None),
        ("npx github:acme/files", None),
        ("npx ./files", None),
        ("npx tsx server.ts", "npx tsx@1.2.3 server.ts"),
        ("uvx --from=tools serve", None),
        ("uvx --index https://own.example/simple tools", None),
        ("node files.js", None),
    ],
)
def test_what_is_pinned(line, expected):
    command, *args = line.split()
    package = floating_package(launch := {"command": command, "args": args})
    assert (package and " ".join([command, *pinned(launch, package, "1.2.3")["args"]])) == expected


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        version = {"name": "files", "version": "4.5.6"}
        self.send_response(200 if self.path == "/files" else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"dist-tags": {"latest": "4.5.6"}, "versions": {"4.5.6": version}}).encode())

    def log_message(self, *_):
        pass


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_pinning_asks_npm_and_the_entry_still_counts_as_the_hosts(desk, monkeypatch):
    servers = {name: {"command": "npx", "args": ["-y", name]} for name in ("files", "unknown")}
    original = desk.give("cursor", servers).read_bytes()
    desk.give("vscode", servers)
    assert "use --pin" in desk.run("import", "cursor")
    with HTTPServer(("127.0.0.1", 0), Registry) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{registry.server_port}")
        try:
            assert "unknown is not pinned" in desk.run("import", "cursor", "--pin")
        finally:
            registry.shutdown()
    desk.run("init")
    assert {name: entry["args"][1] for name, entry in desk.servers.items()} == {
        "files": "files@4.5.6",
        "unknown": "unknown",
    }
    desk.run("uninstall", "cursor")
    assert desk.servers_of("cursor") == json.loads(original)["mcpServers"]
