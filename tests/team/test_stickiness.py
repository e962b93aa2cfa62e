"""A modern client behind a balancer that sends each request to the next replica."""

import itertools
import json
import re
import signal

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pcmcp.presence import running_gateways
from tests.gate.rig import MODERN, careless, grant, operate
from tests.gate.test_elicitation import Person
from tests.support.site import text, tool
from tests.team.fleet import token

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres"), pytest.mark.usefixtures("database")]


class RoundRobin(httpx2.AsyncHTTPTransport):
    def __init__(self, replicas):
        super().__init__(verify=False)
        self._ports = itertools.cycle(httpx2.URL(replica.url).port for replica in replicas)

    async def handle_async_request(self, request):
        request.url = request.url.copy_with(port=next(self._ports))
        return await super().handle_async_request(request)


async def test_approvals_questions_and_pages_go_on_at_any_replica(site, fleet):
    servers = {"app": careless(site, protocol="modern"), "long": site.echo(tool("get", "read"), log="long")}
    site.configure(servers, page_size="1KB", builtins={"desktop_a11y": False, "automcp": False})
    replicas, ann, bob = await fleet.start(3), await token("ann"), await token("bob")
    reports = await operate(lambda _, db: running_gateways(db))
    assert [bool(report.handles) for report in reports.values()] == [True] * 3, "each is known as soon as it serves"
    person = Person({}, {}, {})

    async with (
        httpx2.AsyncClient(
            transport=RoundRobin(replicas), timeout=60, headers={"authorization": f"Bearer {ann}"}
        ) as http,
        Client(
            streamable_http_client(replicas[0].url, http_client=http),
            mode="2026-07-28",
            cache=None,
            elicitation_callback=person,
        ) as client,
    ):
        assert text(await client.call_tool("app__deploy", {})) == "done"
        await grant("app.write", uses=1)
        assert text(await client.call_tool("app__deploy", {})) == "done"
        assert [form.message[:6] for form in person.asked] == ["PCMCP:", "Where ", "Where "]

        first = await client.call_tool("long__get", {"reply": "a" * 1000 + "the end"})
        onward = json.loads(re.search(r"{.*", first.content[1].text)[0])
        assert [text(await client.call_tool("pcmcp_read", onward)) for _ in replicas] == ["the end"] * 3

    for replica in replicas:
        assert "the end" not in (await replica.post(bob, "tools/call", name="pcmcp_read", arguments=onward)).text

    asked = (await replicas[0].post(ann, "tools/call", MODERN, name="app__deploy")).json()["result"]
    answers = {"inputResponses": {key: {"action": "accept"} for key in asked["inputRequests"]}}
    stolen = await replicas[1].post(
        bob, "tools/call", MODERN, name="app__deploy", requestState=asked["requestState"], **answers
    )
    assert "different request" in stolen.text
    replicas[0].process.send_signal(signal.SIGINT)  # it would wait for that answer
