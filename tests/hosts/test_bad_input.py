import errno
import itertools
import json
from pathlib import Path

import pytest
from pcmcp_hosts import conversation
from pcmcp_hosts.hosts import user_file

from pcmcp.cli import authority


@pytest.mark.parametrize("command", ["import", "install", "uninstall", "init"])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"mcpServers": {\n  "a": {"command": "a"}\n  "b": {}}}', "mcp.json:3:3: expected a comma"),
        (b'{"mcpServers": {"a": {"command": "a"', "never closed"),
        (b'{"mcpServers": {}} }', "the file goes on"),
        (b"[]", "one JSON object"),
        (b"mcpServers: {}", "expected a value"),
        (b'{"mcpServers": []}', "must be a mapping"),
        (b'{"mcpServers": {}, "mcpServers": {}}', "given twice"),
        (b'{"mcpServers": {"a": {"command": "a"}, "a": {"command": "b"}}}', "already given"),
        (b'{"note": "caf\xe9"}', "Save the file as UTF-8"),
        (b'{"deep": ' + b"[" * 100_000, "nested more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_file_is_named_and_left_alone(desk, command, content, expected):
    file = desk.give("cursor", content)
    said = desk.run(command, "cursor", ok=False)
    assert expected in said
    assert str(file) in said
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [
        ("vault", {"command": "vault-mcp"}, "--rename vault=NEW"),
        ("a:b", {"command": "x"}, "no colon"),
        ("mine", {"command": "theirs"}, "has another server of that name"),
        ("half", {"args": ["x"]}, "has no `command` or `url`"),
        ("odd", {"command": "x", "args": "y"}, "must be a list"),
        ("five", 5, "must be a mapping"),
    ],
)
def test_an_entry_that_cannot_move_stops_all_until_it_is_skipped(desk, name, entry, expected):
    desk.site.config.write_text(config := "mcpServers:\n  mine: {command: mine}\n")
    file = desk.give("cursor", {"good": {"command": "good", "env": {"TOKEN": "hidden-123456"}}, name: entry})
    original = file.read_bytes()
    said = desk.run("init", "cursor", ok=False)
    assert expected in said
    assert f"--skip {name}" in said
    assert (file.read_bytes(), desk.site.config.read_text()) == (original, config)
    assert json.loads(desk.secret("list", "--json")) == []
    desk.run("init", "cursor", "--skip", name)
    assert list(desk.servers_of("cursor")) == [name, "pcmcp"]


def test_a_renamed_server_comes_back_under_its_own_name(desk):
    original = desk.give("cursor", {"vault": {"command": "vault-mcp"}}).read_bytes()
    desk.run("import", "cursor", "--rename", "vault=hashicorp")
    desk.run("install", "cursor")
    assert (list(desk.servers), list(desk.servers_of("cursor"))) == (["hashicorp"], ["pcmcp"])
    desk.run("uninstall", "cursor")
    assert user_file("cursor").read_bytes() == original


def test_install_does_not_replace_another_server_or_config(desk, tmp_path):
    (other := tmp_path / "other.json").write_text("{}")
    for entry, expected in (
        ({"command": "unrelated"}, "another server named pcmcp"),
        ({"command": "pcmcp", "args": ["serve", f"--config={other}"]}, f"--config {other}"),
    ):
        original = desk.give("cursor", {"pcmcp": entry}).read_bytes()
        assert expected in desk.run("install", "cursor", ok=False)
        assert user_file("cursor").read_bytes() == original


@pytest.mark.parametrize("locked", [lambda file: file, lambda file: file.parent], ids=["file", "folder"])
def test_a_read_only_file_stops_every_host(desk, locked):
    files = [desk.give("claude-desktop"), desk.give("cursor")]
    originals = [file.read_bytes() for file in files]
    locked(files[1]).chmod(0o555)
    assert f"{locked(files[1])} is read-only" in desk.run("init", ok=False)
    assert [file.read_bytes() for file in files] == originals
    assert not desk.site.config.exists()


def test_a_file_that_cannot_be_read(desk, tmp_path):
    assert "does not exist" in desk.run("import", "cursor", ok=False)
    assert "not a regular file" in desk.run("install", "--file", tmp_path, ok=False)
    (tmp_path / "loop").symlink_to("loop")
    assert "cannot be read" in desk.run("install", "--file", tmp_path / "loop", ok=False)
    assert "--file" in desk.run("import", "emacs", ok=False)
    assert "no file for a project" in desk.run("import", "claude-desktop", "--project", ok=False)
    desk.site.config.write_text("{}")
    assert "own config" in desk.run("install", "--file", desk.site.config, ok=False)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("step", range(3))
def test_an_interruption_at_any_write_leaves_the_hosts_as_they_were(desk, monkeypatch, fault, step):
    files = [desk.give("claude-desktop"), desk.give("cursor")]
    originals = [file.read_bytes() for file in files]
    writes, replace = itertools.count(), Path.replace

    def failing(draft, target):
        if target in (desk.site.config, *files) and next(writes) == step:
            raise fault
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        desk.run("init", ok=False)
    assert [file.read_bytes() for file in files] == originals
    assert [list(file.parent.iterdir()) for file in files] == [[file] for file in files]

    desk.run("init")
    for host in ("claude-desktop", "cursor"):
        assert "github" not in desk.servers_of(host)
        desk.run("uninstall", host)
    assert [file.read_bytes() for file in files] == originals


@pytest.mark.parametrize(("old", "ok"), [(b"412", True), (b"errors.example", False)], ids=["setting", "server"])
def test_the_host_saves_its_file_while_the_person_reads(desk, monkeypatch, old, ok):
    file = desk.give("claude-code")
    saved = file.read_bytes().replace(old, b"99999")
    monkeypatch.setattr(conversation, "check", lambda _: file.write_bytes(saved))
    said = desk.run("init", "claude-code", ok=ok)
    if ok:
        assert json.loads(file.read_text())["numStartups"] == 99999
        assert "pcmcp" in desk.servers_of("claude-code")
    else:
        assert "changed by another program" in said
        assert file.read_bytes() == saved


@pytest.mark.parametrize("words", ["init cursor", "import cursor", "install cursor", "uninstall vscode", "add x -- x"])
def test_yes_is_not_enough_without_a_terminal(desk, monkeypatch, words):
    desk.run("install", "vscode")
    files = [desk.give("cursor"), user_file("vscode")]
    originals = [file.read_bytes() for file in files]
    monkeypatch.setattr(authority, "has_terminal", lambda: False)
    assert "a person must run it" in desk.run(*words.split(), ok=False)
    assert [file.read_bytes() for file in files] == originals
    assert not desk.site.config.exists()
    command, *rest = words.split()
    desk.run(command, "--dry-run", *rest)


def test_a_long_history_beside_the_servers_is_no_obstacle(desk):
    history = {"projects": {"/p": {"history": [{"display": "a", "pasted": [1, 2]}] * 60_000}}}
    original = desk.give(
        "claude-code", json.dumps(history | {"mcpServers": {"a": {"command": "a"}}}).encode()
    ).read_bytes()
    desk.run("init")
    assert list(desk.servers) == ["a"]
    desk.run("uninstall", "claude-code")
    assert user_file("claude-code").read_bytes() == original
