import re
import subprocess
import sys

import pytest

from pcmcp.catalog.manifests import known_server, known_servers, manifest_for
from pcmcp.config.model import Command, Remote
from pcmcp.errors import PcmcpError


@pytest.mark.parametrize("name", known_servers())
def test_what_a_recipe_launches_is_recognised_as_that_server(name):
    manifest = known_server(name)
    entry = manifest.recipe.entry(["/data"] * len(manifest.recipe.arguments))
    assert manifest_for(Command(entry["command"], tuple(entry["args"]))) is manifest
    assert manifest.effects.keys().isdisjoint(manifest.tools)
    assert all(re.compile(case.matches or "") for rule in manifest.tools.values() for case in rule.when)


def test_operands_take_their_places():
    assert known_server("filesystem").recipe.entry(["/a", "/b"])["args"][-2:] == ["/a", "/b"]
    assert known_server("git").recipe.entry()["args"] == ["mcp-server-git"]
    assert known_server("SQLite").recipe.entry(["/a.db"], {"A": "1"}) == {
        "command": "uvx",
        "args": ["--with", "mcp<2", "mcp-server-sqlite", "--db-path", "/a.db"],
        "env": {"A": "1"},
    }


@pytest.mark.parametrize(
    ("name", "operands", "fault"),
    [("sqlite", [], "needs FILE"), ("sqlite", ["a", "b"], "takes FILE"), ("time", ["a"], "takes no argument")],
)
def test_wrong_operands_are_explained(name, operands, fault):
    with pytest.raises(PcmcpError, match=fault):
        known_server(name).recipe.entry(operands)


@pytest.mark.parametrize("name", ["vault", "../manifests/git", "", "gti"])
def test_only_third_party_servers_are_known_by_name(name):
    assert known_server(name) is None


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://api.githubcopilot.com/mcp/", "github"),
        ("https://MCP.notion.com:443/mcp?key=${secret:key}", "notion"),
        ("https://mcp.atlassian.com/v1/sse", "atlassian"),
        ("http://mcp.notion.com/mcp", ""),
        ("https://mcp.notion.com.example/mcp", ""),
        ("https://mcp.notion.com@example.com/mcp.notion.com", ""),
        ("https://notion.com/mcp", ""),
        ("https://[${secret:host}/mcp", ""),
    ],
)
def test_a_hosted_server_is_known_by_its_host_alone(url, name):
    assert manifest_for(Remote(url)).name == name
    assert manifest_for(Command("npx", ("-y", "mcp-remote@latest", url))).name == name


def test_a_gateway_parses_only_the_manifests_that_it_uses():
    script = (
        "from pcmcp.catalog import manifests as m; from pcmcp.config.model import Command;"
        "m.manifest_for(Command('uvx', ('mcp-server-time',))); m.manifest_for(Command('my-own-server'));"
        "count = len(m.builtin_manifests()); print(m._bundled.cache_info().currsize - count)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1\n"
