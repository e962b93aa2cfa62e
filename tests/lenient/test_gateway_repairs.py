"""The gateway repairs a call only if it would otherwise fail, before the gate, and on the record."""

import shlex
import subprocess
import sys

import pytest

from pcmcp import Gateway
from tests.gate.rig import App, answer, approve, held, outcome
from tests.support.site import refusal, text, tool

pytestmark = pytest.mark.anyio

SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "max_lines": {"type": "integer"}},
    "required": ["path"],
    "additionalProperties": False,
}
READ_FILE = tool("read_file", "read", inputSchema=SCHEMA)
WRITE_FILE = tool("write_file", inputSchema=SCHEMA)


@pytest.mark.parametrize("name", ["ReadFile", "read-file", "functions.read_file", "raed_file", "app:readFile"])
async def test_a_name_is_repaired_towards_a_read(site, name):
    app = App(READ_FILE)
    site.configure({})
    async with Gateway(children=app.children) as gateway:
        await answer(gateway, "pcmcp_read", {"name": name, "args": {"path": "a"}})
    assert app.received == [("read_file", {"path": "a"})]


async def test_no_other_name_is_repaired(site):
    reads = [tool(name, "read") for name in ("get_note", "get_user", "get_users", "get_job", "get_jobs")]
    server = site.echo(READ_FILE, WRITE_FILE, tool("set_note"), *reads, allow="write", tiers={"get_jobs": "archived"})
    site.configure({"app": server})
    async with Gateway() as gateway:
        for name in (
            "WriteFile",
            "writ_file",
            "read_file_now",
            "let_note",
            "get_userz",
            "get_jobs",
            "app:get_jobs",
            "appget_job",
        ):
            assert await outcome(gateway, "pcmcp_invoke", {"name": name, "args": {"path": "a"}}) == "tool_not_found", (
                name
            )
    assert site.received() == []


async def test_a_name_is_not_repaired_when_the_arguments_make_the_call_a_write(site):
    server = site.echo(tool("kubectl_context"), allow="write")
    program = site.folder / "mcp-server-kubernetes"  # so that its manifest applies
    program.write_text(f"#!/bin/sh\nexec {shlex.join([server['command'], *server['args']])}\n")
    program.chmod(0o700)
    site.configure({"cluster": server | {"command": str(program), "args": []}})
    async with Gateway() as gateway:
        assert await outcome(gateway, "KubectlContext", {"operation": "get"}) == "ok"
        assert await outcome(gateway, "KubectlContext", {"operation": "set"}) == "tool_not_found"
    assert [call["arguments"] for call in site.received()] == [{"operation": "get"}]


async def test_the_gate_sees_the_repaired_arguments(site):
    app = App(WRITE_FILE)
    site.configure({})
    async with Gateway(children=app.children) as gateway:
        await approve((await held(gateway, "write_file", {"path": "a", "maxLines": "3"}))["approval_id"])
        assert app.received == []
        assert await answer(gateway, "write_file", {"path": "a", "max_lines": 3}) == {"path": "a", "max_lines": 3}


async def test_a_call_that_fits_is_left_alone_and_one_that_cannot_keeps_its_own_error(site):
    loose = tool("loose", "read", inputSchema=SCHEMA | {"additionalProperties": True})
    site.configure({"app": site.echo(READ_FILE, loose, aliases={"loose": {"n": "max_lines"}})})
    async with Gateway() as gateway:
        fitting = {"path": "a", "maxLines": "3", "n": 1}
        assert await outcome(gateway, "loose", fitting) == "ok"
        for arguments in ({"path": "a", "max_lines": "3.5"}, {"path": 4.10}, {"path": "a", "other": 1}, {}):
            assert refusal(await gateway.invoke("read_file", arguments))["error"] == "invalid_arguments"
    assert [call["arguments"] for call in site.received()] == [fitting]


async def test_a_host_gets_repairs_and_aliases_and_the_record_says_so(site):
    site.configure({"files": site.echo(READ_FILE, aliases={"read_file": {"file": "path"}})})
    async with site.connect() as host:
        await host.list_tools()
        result = await host.call_tool("readFile", {"file": "a", "max_lines": "3"})
    assert not result.is_error, text(result)
    assert [call["arguments"] for call in site.received()] == [{"path": "a", "max_lines": 3}]
    [entry] = site.json("audit", "list")
    assert (entry["tool"], entry["status"]) == ("files:read_file", "ok")
    shown = site.run("audit", "show", entry["id"]).stdout
    for note in (
        "name: readFile read as files:read_file",
        "file: an alias of path",
        "max_lines: string read as integer",
    ):
        assert note in shown


def test_the_gateway_starts_without_the_parser():
    probe = (
        "import sys, pcmcp.gateway; print([name for name in sys.modules if 'lenient' in name or 'repairing' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "[]"
