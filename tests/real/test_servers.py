"""One gateway in front of five real servers, driven by the official Python client and by the Inspector."""

import contextlib
import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.shared.exceptions import MCPError

from tests.support import real
from tests.support.site import PCMCP, eventually, refusal, text

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")]

MODES = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
ADA = {"name": "Ada", "entityType": "person", "observations": ["wrote the first program"]}


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "todo.txt").write_text("buy milk — 2 €\n", encoding="utf-8")
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Start a list"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def servers(site, notes):
    graph = site.folder / "graph.jsonl"
    graph.write_text(json.dumps({"type": "entity", **ADA}))
    servers = {
        "files": real.launch(real.node("mcp-server-filesystem"), notes),
        "memory": real.launch(real.node("mcp-server-memory"), env={"MEMORY_FILE_PATH": str(graph)}),
        "everything": real.launch(real.node("mcp-server-everything"), allow="write"),
        "git": real.launch(real.python("mcp_server_git"), "--repository", notes),
        "time": real.launch(real.python("mcp_server_time"), "--local-timezone", "UTC"),
    }
    site.configure(servers, catalog="full")
    return servers


def direct(server):
    launch = {key: server[key] for key in ("command", "args", "env") if key in server}
    return Client(StdioServerParameters(**launch), mode="legacy", cache=None)


def payload(result):
    """Less what describes only the last hop."""
    dumped = result.model_dump(mode="json", by_alias=True, exclude={"result_type", "ttl_ms", "cache_scope"})
    meta = {key: value for key, value in (dumped["_meta"] or {}).items() if not key.endswith("/serverInfo")}
    return dumped | {"_meta": meta}


def edit(notes):
    return {"path": str(notes / "todo.txt"), "edits": [{"oldText": "milk", "newText": "tea"}]}


async def test_lists_and_results_equal_the_direct_ones(site, servers, notes):
    reads = {
        "files": {"read_text_file": {"path": str(notes / "todo.txt")}, "get_file_info": {"path": "/not/allowed"}},
        "memory": {"read_graph": {}, "search_nodes": {"query": "program"}},
        "everything": {
            "get-tiny-image": {},
            "get-structured-content": {"location": "Chicago"},
            "get-annotated-message": {"messageType": "error", "includeImage": True},
        },
        "git": {"git_log": {"repo_path": str(notes)}, "git_status": {"repo_path": str(notes)}},
        "time": {"convert_time": {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}},
    }
    async with site.connect(mode="legacy") as legacy, site.connect(mode="2026-07-28") as modern:
        lists = [{tool.name: tool for tool in (await host.list_tools()).tools} for host in (legacy, modern)]
        assert lists[0] == lists[1]
        for origin, calls in reads.items():
            async with direct(servers[origin]) as server:
                for tool in (await server.list_tools()).tools:
                    listed = lists[0][tool.name]
                    assert (listed.description, listed.annotations) == (tool.description, tool.annotations)
                    assert listed.input_schema.get("properties") == tool.input_schema.get("properties")
                for name, arguments in calls.items():
                    expected = payload(await server.call_tool(name, arguments))
                    assert expected["isError"] == (name == "get_file_info")
                    for host in (legacy, modern):
                        assert payload(await host.call_tool(name, arguments)) == expected


@MODES
async def test_resources_prompts_and_completions_equal_the_direct_ones(site, servers, mode):
    site.configure({"everything": servers["everything"]})
    prompt = types.PromptReference(name="completable-prompt")
    template = types.ResourceTemplateReference(uri="demo://resource/dynamic/text/{resourceId}")
    requests = [
        lambda client: client.list_resources(),
        lambda client: client.list_resource_templates(),
        lambda client: client.list_prompts(),
        lambda client: client.read_resource("demo://resource/static/document/features.md"),
        lambda client: client.get_prompt("args-prompt", {"city": "Oslo"}),
        lambda client: client.complete(prompt, {"name": "name", "value": ""}, {"department": "Sales"}),
        lambda client: client.complete(template, {"name": "resourceId", "value": "3"}),
    ]
    async with site.connect(mode=mode) as host, direct(servers["everything"]) as server:
        for request in requests:
            assert payload(await request(host)) == payload(await request(server))
        link = (await host.call_tool("get-resource-links", {"count": 2})).content[-1]
        assert (await host.read_resource(link.uri)).contents[0].text.startswith("Resource 2:")
        with pytest.raises(MCPError, match="not found"):
            await host.read_resource("demo://nothing")


@MODES
async def test_an_edit_is_held_by_default_and_runs_with_allow_write(site, servers, notes, mode):
    site.configure({"files": servers["files"]})
    async with site.connect(mode=mode) as host:
        assert refusal(await host.call_tool("edit_file", edit(notes)))["error"] == "approval_required"
        assert "+buy tea" in text(await host.call_tool("edit_file", edit(notes) | {"dryRun": True}))
    assert "milk" in (notes / "todo.txt").read_text("utf-8")

    site.configure({"files": servers["files"] | {"allow": "write"}})
    async with site.connect(mode=mode) as host:
        assert not (await host.call_tool("edit_file", edit(notes))).is_error
    assert "tea" in (notes / "todo.txt").read_text("utf-8")


@MODES
async def test_the_hosts_roots_hold_from_the_first_call(site, notes, mode):
    folders = [notes]

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in folders])

    site.configure({"files": real.launch(real.node("mcp-server-filesystem"))})
    async with site.connect(mode=mode, list_roots_callback=roots) as host:
        assert "buy milk" in text(await host.call_tool("read_text_file", {"path": str(notes / "todo.txt")}))
        if mode == "legacy":  # a modern host has no way to say that they have changed
            folders.append(notes / ".git")
            await host.send_roots_list_changed()

            async def is_applied():
                return str(notes / ".git") in text(await host.call_tool("list_allowed_directories"))

            await eventually(is_applied)


@MODES
async def test_everythings_questions_and_progress_reach_the_host(site, servers, mode):
    steps, links = [], []

    async def elicit(_, params):
        if params.mode == "url":
            links.append(params.url)
        return types.ElicitResult(action="accept", content=None if params.mode == "url" else {"name": "Ada Lovelace"})

    async def sample(_, params):
        assert "What is 6 x 7?" in params.messages[0].content.text
        return types.CreateMessageResult(role="assistant", model="m", content=types.TextContent(text="forty-two"))

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri="file:///project")])

    async def progress(done, total, _):
        steps.append((done, total))

    site.configure({"everything": servers["everything"]})
    callbacks = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": roots}
    async with site.connect(mode=mode, **callbacks) as host:
        assert "Ada Lovelace" in (await host.call_tool("trigger-elicitation-request")).model_dump_json()
        assert "forty-two" in text(await host.call_tool("trigger-sampling-request", {"prompt": "What is 6 x 7?"}))
        assert "file:///project" in text(await host.call_tool("get-roots-list"))
        await host.call_tool(
            "trigger-long-running-operation", {"duration": 0.3, "steps": 3}, progress_callback=progress
        )
        await eventually(lambda: steps == [(1, 3), (2, 3), (3, 3)])

        arguments = {"url": "https://example.com/sign-in", "errorPath": True}
        if mode == "legacy":  # where the host opens the first link, and calls again by itself
            with pytest.raises(MCPError, match="browser-based authorization"):
                await host.call_tool("trigger-url-elicitation", arguments)
        assert "completed" in text(await host.call_tool("trigger-url-elicitation", arguments))
        assert (len(links), links[-1]) == (1 if mode == "legacy" else 2, arguments["url"])


@MODES
async def test_everythings_updates_reach_a_subscriber(site, servers, mode):
    uri, updated = "demo://resource/static/document/features.md", []

    async def handle(message):
        if isinstance(message, types.ResourceUpdatedNotification):
            updated.append(message.params.uri)

    site.configure({"everything": servers["everything"]})
    async with site.connect(mode=mode, message_handler=handle) as host, contextlib.AsyncExitStack() as stack:
        if mode == "legacy":
            await host.subscribe_resource(uri)
        else:
            await stack.enter_async_context(host.listen(resource_subscriptions=[uri]))
        await host.call_tool("toggle-subscriber-updates")
        assert (await eventually(lambda: updated))[0] == uri


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_lists_and_calls(site, servers, notes, era):
    config = site.folder / "inspector.json"
    own = {name: value for name, value in os.environ.items() if name.startswith(("PCMCP_", "PYTHON_"))}
    config.write_text(json.dumps({"mcpServers": {"pcmcp": real.launch(PCMCP, "serve", env=own)}}))

    def inspect(method, *words):
        argv = [*real.node("mcp-inspector"), "--cli", "--config", config, "--server", "pcmcp", "--protocol-era", era]
        env = os.environ | {"MCP_INSPECTOR_SECRET_STORE": "memory", "HOME": str(site.folder)}
        done = subprocess.run([*argv, "--method", method, *words], env=env, capture_output=True, timeout=60)
        assert done.stdout, done.stderr.decode()
        return json.loads(done.stdout)

    def call(name, arguments):
        return inspect("tools/call", "--tool-name", name, "--tool-args-json", json.dumps(arguments))

    names = {tool["name"] for tool in inspect("tools/list")["tools"]}
    assert {"read_text_file", "read_graph", "get-sum", "git_log", "convert_time", "pcmcp_invoke"} <= names
    assert call("read_graph", {})["structuredContent"]["entities"] == [ADA]
    assert refusal(call("edit_file", edit(notes)))["error"] == "approval_required"
