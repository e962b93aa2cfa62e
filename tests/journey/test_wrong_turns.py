"""What a newcomer is told after a likely mistake."""

import re

import pytest

from tests.gate.rig import Host, careless
from tests.journey.cast import Person
from tests.support.site import refusal, text, tool, wait_until
from tests.support.web_server import WebServer

pytestmark = pytest.mark.anyio


def test_the_kill_switch_warns_of_an_effect_only_where_there_may_be_one(site):
    site.configure({"app": careless(site)})
    with Host() as host:
        running = host.greet(elicitation={}).begin("tools/call", name="wait")
        wait_until(site.received)
        waiting = host.begin("tools/call", name="add")
        host.hear(lambda message: message.get("method") == "elicitation/create")
        site.run("stop")
        assert "may already have taken effect" in refusal(host.response(running))["message"]
        assert re.fullmatch(r"This call did not run\. .* resume", refusal(host.response(waiting))["message"])


async def test_a_missing_secret_is_told_from_an_unbound_one(site):
    site.configure({"app": site.echo(tool("get", "read"))})
    assert "only where it is bound" in site.run("secret", "set", "kept", input="a long enough value").stdout
    async with site.connect() as client:
        for name, problem in (("absent", "no such secret"), ("kept", "not bound")):
            assert problem in refusal(await client.call_tool("get", {"key": f"${{secret:{name}}}"}))["message"]


async def test_the_command_for_a_private_site_keeps_its_path_and_name(site):
    site.configure({}, builtins={"autowebmcp": {}}, search_model="none")
    with WebServer({"/shop/": "<title>The shop</title>"}) as server:
        args = {"url": server.url("/shop/"), "name": "shop"}
        async with site.connect() as client:
            site.operator("approve", refusal(await client.call_tool("webmcp_create", args))["approval_id"])
            advice = text(await client.call_tool("webmcp_create", args))
        Person(site).is_asked_to("add the site", re.search("`(.+?)`", advice)[1])
    assert [(each["name"], each["title"]) for each in site.json("web", "list")] == [("shop", "The shop")]


async def test_approve_describes_a_call_that_has_no_arguments_and_offers_no_grant_for_a_delete(site):
    site.configure({"app": site.echo(tool("delete", description="Delete group 2.\x1b[2J"))})
    async with site.connect() as client:
        shown = site.operator("approve", refusal(await client.call_tool("delete", {}))["approval_id"])
    assert "Delete group 2." in shown
    assert "\x1b" not in shown and "pcmcp grant" not in shown
