import json
from pathlib import Path

import pytest

from pcmcp.catalog.manifests import known_servers, manifest_for
from pcmcp.config.load import load_config

CONFIG = """\
# My servers
mcpServers:
  # For the thesis
  notes:
    command: notes  # built from source
    # allow: write

catalog: full  # Claude Code
"""


@pytest.mark.parametrize(
    "original",
    [
        CONFIG.encode(),
        b"\xef\xbb\xbf" + CONFIG.encode().replace(b"\n", b"\r\n"),
        b'{\n\t// mine\n\t"servers": {\n\t\t"notes": {"command": "notes"}, // first\n\t},\n}',
        b"mcpServers: {}\n",
    ],
)
def test_add_then_remove_leaves_the_config_as_it_was(desk, original):
    desk.site.config.write_bytes(original)
    args = ["-y", "--port", "007", "no", "a: b # c", "", "--", "*"]
    desk.run("add", "my server", "--allow", "write", "-e", "LEVEL=1.10", "--", "sh", *args)
    server = load_config(desk.site.config, environ={}).servers["my server"]
    assert (list(server.launch.args), server.launch.env, server.policy.allow) == (args, {"LEVEL": "1.10"}, "write")
    desk.run("remove", "my server")
    assert desk.site.config.read_bytes() == original


def test_a_remote_servers_token_goes_to_the_vault(desk):
    desk.run(
        "add", "tracker", "--url", "https://t.example/sse", "--type", "sse", "-H", "Authorization: Bearer hidden-1x"
    )
    headers = {"Authorization": "Bearer ${secret:tracker_authorization}"}
    assert desk.servers == {"tracker": {"url": "https://t.example/sse", "type": "sse", "headers": headers}}
    assert "secret delete tracker_authorization" in desk.run("remove", "tracker")


def test_relative_paths_still_work_from_another_folder(desk, tmp_path):
    Path("server.py").touch()
    desk.run("add", "mine", "--", "./venv/python", "server.py")
    desk.run("add", "filesystem", ".", "~/notes", "--name", "files")
    assert desk.servers["mine"] == {"command": f"{tmp_path}/venv/python", "args": ["server.py"], "cwd": str(tmp_path)}
    assert desk.servers["files"]["args"][-2:] == [str(tmp_path), f"{Path.home()}/notes"]


def test_every_known_server_can_be_added_and_is_recognised(desk):
    for name, known in known_servers().items():
        operands = ["operand" for argument in known.recipe.arguments if not argument.optional]
        env = [f"-e{each.name}=value-of-{each.name}" for each in known.recipe.env if not each.optional]
        desk.run("add", name, *operands, *env)
        for secret in (each for each in known.recipe.env if each.secret):
            assert f"value-of-{secret.name}" not in desk.site.config.read_text()
    servers = load_config(desk.site.config, environ={}).servers
    assert [manifest_for(server.launch).name for server in servers.values()] == list(known_servers())


def test_a_known_servers_secret_can_come_later(desk):
    assert "secret set brave_api_key" in desk.run("add", "brave-search")
    assert desk.servers["brave-search"]["env"] == {"BRAVE_API_KEY": "${secret:brave_api_key}"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("add notes -- x", "already has a server named notes"),
        ("add vault -- x", "keeps that name"),
        ("add a:b -- x", "no colon"),
        ("add filesistem", "did you mean filesystem"),
        ("add filesystem", "needs FOLDER"),
        ("add mine node server.js", "command after --"),
        ("add mine --url ftp://x.example -H X-Key:hidden-123456", "expected an http:// or https:// address"),
        ("add mine --url https://x.example -- x", "Give one of"),
        ("add mine -e NOVALUE -- x", "expected NAME=VALUE"),
        ("add loop -- pcmcp serve", "this same gateway"),
        pytest.param(f"add long -- x {'a=b:' * 20_000}", "over 65,536 characters", id="long"),
        ("remove note", "Did you mean notes"),
    ],
)
def test_a_mistake_changes_nothing(desk, words, expected):
    desk.site.config.write_text(CONFIG)
    assert expected in desk.run(*words.split(), ok=False)
    assert desk.site.config.read_text() == CONFIG
    assert json.loads(desk.secret("list", "--json")) == []


def test_an_entry_that_others_inherit_from_is_not_removed(desk):
    desk.site.config.write_text(text := "mcpServers:\n  a: &base\n    command: a\n  b:\n    <<: *base\n")
    assert "YAML anchor" in desk.run("remove", "a", ok=False)
    assert desk.site.config.read_text() == text
    desk.run("remove", "b")
    assert list(desk.servers) == ["a"]


def test_a_command_without_its_dashes_is_not_taken_for_a_folder(desk):
    assert "add filesystem -- sh" in desk.run("add", "filesystem", "sh", "server.sh", ok=False)
    assert not desk.site.config.exists()


def test_a_folder_that_is_not_there_is_pointed_out(desk, tmp_path):
    assert f"{tmp_path / 'ntoes'} does not exist" in desk.run("add", "filesystem", "ntoes")
    assert "does not exist" not in desk.run("add", "filesystem", ".", "--name", "here")


@pytest.mark.parametrize("url", ["", "tracker.example/mcp", "ftp://tracker.example", "https://"])
def test_a_bad_address_is_blamed_on_the_option_and_not_on_the_config(desk, url):
    assert "Invalid value for '--url'" in desk.run("add", "tracker", "--url", url, ok=False)
