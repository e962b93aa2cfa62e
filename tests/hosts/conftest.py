import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from pcmcp_hosts.documents import plain
from pcmcp_hosts.hosts import HOSTS, user_file

from pcmcp.cli import authority, main
from pcmcp.config.jsonc import parse_jsonc


class Desk:
    """A person's machine. Commands run in this process, for speed, as if typed in a terminal."""

    def __init__(self, site):
        self.site = site

    def give(self, host, content=None):
        """Write a host's file: these bytes, these servers, or else a realistic one."""
        if content is None:
            content = Path(__file__).with_name("files").joinpath(f"{host}.json").read_bytes()
        elif isinstance(content, dict):
            content = json.dumps({HOSTS[host].section: content}, indent=2).encode()
        path = user_file(host)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def run(self, *words, ok=True):
        done = CliRunner().invoke(main, [str(words[0]), "--yes", *map(str, words[1:])], catch_exceptions=False)
        assert (done.exit_code == 0) == ok, done.output
        return done.output

    def secret(self, *words, input=None):
        done = CliRunner().invoke(main, ["secret", *words], input=input, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    def servers_of(self, host, path=None):
        return plain(parse_jsonc((path or user_file(host)).read_text("utf-8-sig")))[HOSTS[host].section]

    @property
    def servers(self):
        return yaml.safe_load(self.site.config.read_text())["mcpServers"]


@pytest.fixture
def desk(site, tmp_path, monkeypatch):
    (home := tmp_path / "zoë's home").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(authority, "has_terminal", lambda: True)
    monkeypatch.chdir(tmp_path)
    return Desk(site)
