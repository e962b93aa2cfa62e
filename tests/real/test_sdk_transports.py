"""The official SDK on both sides of a gateway, over each transport and in each pairing of eras."""

import itertools
import os
import socket
import subprocess

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client

from tests.support import real
from tests.support.fidelity_rig import ERAS, TRANSPORTS, Rig
from tests.support.site import PCMCP, eventually, text, wait_until

pytestmark = pytest.mark.anyio

KINDS = list(itertools.product(TRANSPORTS, ERAS))
# The reference server has no option for its address, and would listen on every one.
ON_LOOPBACK = """data:text/javascript,import {Server} from "node:net"; const {listen} = Server.prototype;
Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", ...rest) }"""
ASKING_TOOLS = {
    "legacy": ("test_elicitation", {"message": "Who?"}),
    "modern": ("test_input_required_result_elicitation", {}),
}


def serve(rig, argv_for, path):
    """The URL of a new server, once it accepts connections."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = rig.enter_context(subprocess.Popen(argv_for(port), env=os.environ | {"PORT": str(port)}))
    rig.callback(process.kill)

    def is_up():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_up, 60)
    return f"http://127.0.0.1:{port}/{path}"


def python_sdk(transport, options=""):
    run = f"from mcp_everything_server.server import event_store; mcp.run({transport!r}, {options}"
    return lambda port: real.fixture_server(f"{run}port={port})")


@pytest.fixture(scope="module")
def fronts(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("sdk")) as rig:
        launches = {
            "stdio": real.launch(real.fixture_server()),
            "http": {"url": serve(rig, python_sdk("streamable-http"), "mcp")},
            "sse": {"url": serve(rig, python_sdk("sse"), "sse"), "type": "sse"},
        }
        gateway = rig.gateway(
            {f"{way}_{era}": launches[way] | {"protocol": era, "effects": {"*": "read"}} for way, era in KINDS}
        )
        urls = {front: gateway.serve(front, "--anonymous") for front in ("http", "sse")}
        yield {
            "stdio": lambda: StdioServerParameters(command=PCMCP[0], args=[*PCMCP[1:], "serve"], env=gateway.env),
            "http": lambda: urls["http"],
            "sse": lambda: sse_client(urls["sse"]),
        }


@pytest.mark.parametrize("front", TRANSPORTS)
@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")], ids=ERAS)
async def test_calls_progress_and_elicitation(fronts, front, mode, version):
    steps = []

    async def elicit(*_):
        return types.ElicitResult(action="accept", content={"name": "Ada", "response": "Ada"})

    async def progress(done, *_):
        steps.append(done)

    async with Client(fronts[front](), mode=mode, cache=None, elicitation_callback=elicit) as host:
        assert host.protocol_version == version
        for transport, era in KINDS:
            origin, (tool, arguments) = f"{transport}_{era}", ASKING_TOOLS[era]
            assert "Ada" in text(await host.call_tool(f"{origin}:{tool}", arguments)), origin
            steps.clear()
            await host.call_tool(f"{origin}:test_tool_with_progress", progress_callback=progress)
            await eventually(lambda: steps == [0, 50, 100])
            [content] = (await host.read_resource(f"pcmcp://{origin}/test://template/7/data")).contents
            assert "7" in content.text


@pytest.mark.parametrize(
    ("options", "path", "tool", "said"),
    [
        ("event_store=event_store, retry_interval=100, ", "mcp", "test_reconnection", "Reconnection test completed"),
        ("stateless_http=True, json_response=True, ", "mcp/", "test_simple_text", "simple text"),
    ],
    ids=["ends its stream and is polled", "redirects, has no session and answers in JSON"],
)
def test_a_legacy_http_child_that(tmp_path, options, path, tool, said):
    with Rig(tmp_path) as rig:
        child = {"url": serve(rig, python_sdk("streamable-http", options), path), "effects": {"*": "read"}}
        assert said in text(rig.gateway({"child": child}).host("legacy").greet().call(tool))


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_a_typescript_child_is_reached_from_its_url_alone(tmp_path, transport, path):
    node, server = real.node("mcp-server-everything")
    with Rig(tmp_path) as rig:
        url = serve(rig, lambda _: [node, "--import", ON_LOOPBACK, server, transport], path)
        host = rig.gateway({"child": {"url": url, "effects": {"*": "read"}}}).host("modern").greet()
        assert text(host.call("echo", message="é")) == "Echo: é"
        assert "Ada" in str(host.call("trigger-elicitation-request"))
