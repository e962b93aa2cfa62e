"""The official SDK on both sides of a gateway, over each transport and in each pairing of eras."""

import itertools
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
ASKING_TOOLS = {
    "legacy": ("test_elicitation", {"message": "Who?"}),
    "modern": ("test_input_required_result_elicitation", {}),
}


def serve(rig, transport, path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = rig.new_folder() / "log"
    with log.open("w") as output:
        argv = real.fixture_server(f"mcp.run({transport!r}, port={port})")
        process = rig.enter_context(subprocess.Popen(argv, stdout=output, stderr=output))
    rig.callback(process.kill)
    wait_until(lambda: "Uvicorn running" in log.read_text(), 60)
    return f"http://127.0.0.1:{port}/{path}"


@pytest.fixture(scope="module")
def fronts(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("sdk")) as rig:
        launches = {
            "stdio": real.launch(real.fixture_server()),
            "http": {"url": serve(rig, "streamable-http", "mcp")},
            "sse": {"url": serve(rig, "sse", "sse"), "type": "sse"},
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
