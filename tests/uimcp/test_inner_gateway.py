import json
import sys

import pytest

from pcmcp import Gateway
from tests.support.site import refusal, tool

pytestmark = pytest.mark.anyio


@pytest.fixture
def nest(site, tmp_path):
    """Puts a gateway with two servers behind the one under test."""
    servers = {
        origin: site.echo(tool("login"), tool("look", "read"), tool("peek", "read"), log=origin, allow="write")
        for origin in ("a", "b")
    }
    (config := tmp_path / "inner.json").write_text(json.dumps({"mcpServers": servers, "search_model": "none"}))
    env = {"PCMCP_HOME": str(tmp_path / "inner"), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}

    def configure(catalog, grants=(), **policy):
        args = ["-m", "pcmcp", "serve", "--config", str(config), "--catalog", catalog]
        site.configure({"inner": {"command": sys.executable, "args": args, "env": env, **policy}}, grants=list(grants))

    return configure


async def through(gateway, invoker, name):
    return await gateway.invoke(f"inner:{invoker}", {"name": name})


async def test_a_grant_for_one_hidden_tool_does_not_cover_its_namesake(site, nest):
    nest("compact", grants=[{"capability": "inner.write", "tool": "inner:a__login"}])
    async with Gateway() as gateway:
        assert not (await through(gateway, "pcmcp_invoke", "a:login")).get("isError")
        assert refusal(await through(gateway, "pcmcp_invoke", "b:login"))["error"] == "approval_required"
        assert not (await through(gateway, "pcmcp_read", "b:look")).get("isError")
        assert refusal(await through(gateway, "pcmcp_read", "b:login"))["error"] == "denied"
    assert [call["tool"] for call in site.received("a") + site.received("b")] == ["login", "look"]


async def test_policy_on_a_hidden_tool_holds_for_every_spelling(site, nest):
    nest("compact", allow="write", effects={"login": "destructive"}, tiers={"peek": "archived"})
    async with Gateway() as gateway:
        for prefix in ("", "a:", "raw:a:", "a__"):
            assert refusal(await through(gateway, "pcmcp_invoke", f"{prefix}login"))["error"] == "approval_required"
            assert refusal(await through(gateway, "pcmcp_read", f"{prefix}peek"))["error"] == "tool_not_found"
    assert site.received("a") == []
