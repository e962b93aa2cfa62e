"""Real servers, a real web application, the official client and the commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types

from tests.automcp.tracker import statuses
from tests.fidelity.test_questions import FORM
from tests.support import real
from tests.support.site import text, tool, wait_until
from tests.web.test_real_apps import PASSWORD, form_with, query, running

pytestmark = pytest.mark.anyio

TESTS = Path(__file__).parents[1]


async def ok(client, name, args, **options):
    result = await client.call_tool(name, args, **options)
    assert not result.is_error, text(result)
    return result


async def test_three_rounds_across_files_and_git_become_one_tool(site):
    repo = site.folder / "notes"
    repo.mkdir()

    def git(*words):
        return subprocess.run(["git", *words], cwd=repo, check=True, capture_output=True, text=True).stdout

    git("init")
    servers = {
        "files": real.launch(real.node("mcp-server-filesystem"), repo, allow="write"),
        "git": real.launch(real.python("mcp_server_git"), "--repository", repo, allow="write"),
    }
    site.configure(servers)
    standalone = StdioServerParameters(command=sys.executable, args=["-m", "pcmcp_automcp"], env=dict(os.environ))
    async with Client(standalone, mode="2026-07-28", cache=None) as client:
        for name, content in (("milk.md", "Buy two litres"), ("trip.md", "Pack"), ("tax.md", "File by May")):
            await ok(client, "write_file", {"path": str(repo / name), "content": content})
            if name == "trip.md":
                await ok(client, "list_directory", {"path": str(repo)})
            await ok(client, "git_add", {"repo_path": str(repo), "files": [name]})
            await ok(client, "git_commit", {"repo_path": str(repo), "message": f"Add {name}"})
        (proposal,) = json.loads(text(await ok(client, "macro_list", {})))["proposals"]
        assert sorted(proposal["parameters"]) == ["content", "file"]
        assert "confers authority" in site.run("macros", "approve", proposal["id"], ok=False).stderr
        site.operator("macros", "approve", proposal["id"], "--name", "note")

        progress = []

        async def heard(done, total, message):
            progress.append((done, total))

        await ok(client, "note", {"file": "new.md", "content": "It works"}, progress_callback=heard)
    assert progress == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert git("log", "-1", "--format=%s") == "Add new.md\n"
    assert git("show", "HEAD:new.md") == "It works"
    (macro,) = site.json("macros", "list")
    assert (macro["effect"], macro["requires"]) == ("write", ["fs.write"])


async def test_three_rounds_of_logging_in_and_creating_become_one_tool(site):
    site.configure({}, builtins={"autowebmcp": {"allow": "write"}, "automcp": {}}, catalog="full")
    database = site.folder / "django.db"
    argv = [sys.executable, TESTS / "web/django_site.py", database, PASSWORD]
    with running(argv, stdout=subprocess.PIPE) as django:
        url = f"http://127.0.0.1:{int(django.stdout.readline())}/admin/"
        site.operator("web", "add", url, "--name", "admin", "--allow-private")
        site.operator("secret", "set", "admin", "--for", "autowebmcp:admin_*", "--arg", "password", input=PASSWORD)
        async with site.connect() as client:
            for group in ("Editors", "Authors", "Readers"):
                await ok(client, "admin_log_in", {"username": "ada", "password": "${secret:admin}"})
                page = await ok(client, "admin_navigate", {"url": "/admin/auth/group/add/"})
                await ok(client, form_with("permissions", page), {"name": group})
                await ok(client, "admin_log_out", {})
            (proposal,) = json.loads(text(await ok(client, "macro_list", {})))["proposals"]
            assert (proposal["parameters"], len(proposal["steps"])) == (["name"], 4)
            site.operator("macros", "approve", proposal["id"], "--name", "add_group")
            await ok(client, "add_group", {"name": "Éditeurs"})
    assert query(database, "SELECT name FROM auth_group ORDER BY id")[3:] == [("Éditeurs",)]


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_a_step_and_the_gate_can_each_ask_the_person_in_mid_run(site, mode):
    asked = []

    async def agree(_, params):
        asked.append(params.message)
        fields = params.requested_schema["properties"]
        return types.ElicitResult(action="accept", content={"name": "Ada"} if "name" in fields else {"approve": "once"})

    options = {"name": "child", "era": "modern", "transport": "stdio", "journal": str(site.folder / "journal")}
    child = real.launch([sys.executable, str(TESTS / "support/fidelity_child.py")], json.dumps(options), allow="write")
    site.configure({"child": child, "app": site.echo(tool("wipe", "destructive"))}, builtins={"automcp": {}})
    steps = [
        {"id": "who", "tool": "child:ask", "args": {"questions": [FORM]}},
        {"tool": "app:wipe", "args": {"of": "{{who[0].content.name}}"}},
    ]
    async with site.connect(mode=mode, elicitation_callback=agree) as client:
        await ok(client, "macro_run", {"macro": {"steps": steps}})
    assert (len(asked), site.received()) == (2, [{"tool": "wipe", "arguments": {"of": "Ada"}}])


STALLING = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {}, "tools": [{"name": "store", "inputSchema": {}}]}
    if message.get("method") == "tools/call":
        print("called", file=open(sys.argv[1], "a"), flush=True)
    elif "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


@pytest.mark.parametrize("ending", ["crash", "timeout"])
def test_a_step_that_never_answered_is_not_repeated(site, ending):
    log = site.folder / "stalled"
    slow = real.launch([sys.executable, "-c", STALLING], log, allow="write", protocol="legacy")
    slow["timeout"] = 60 if ending == "crash" else 0.3
    site.configure({"app": site.echo(tool("a"), tool("b"), allow="write"), "slow": slow}, builtins={"automcp": {}})
    steps = [{"tool": "app:a"}, {"tool": "slow:store", "retries": 2, "on_error": "continue"}, {"tool": "app:b"}]
    call = [sys.executable, "-m", "pcmcp", "call", "macro_run", json.dumps({"macro": {"steps": steps}})]
    with subprocess.Popen(call, stdout=subprocess.DEVNULL) as gateway:
        if ending == "crash":
            wait_until(log.exists)
            gateway.kill()
    (run,) = site.json("macros", "list", "--runs")
    assert (run["status"], statuses(run)) == ("interrupted", ["done", "unknown", "pending"])
    assert "Resume with --skip" in site.run("macros", "resume", run["id"], ok=False).stdout
    site.run("macros", "resume", run["id"], "--skip")
    assert ([each["tool"] for each in site.received()], log.read_text()) == (["a", "b"], "called\n")


def test_a_macro_file_is_imported_edited_exported_and_goes_stale(site, monkeypatch):
    site.configure({"app": site.echo(tool("greet", "read"))}, builtins={"automcp": {}})
    file = site.folder / "hello.yaml"
    written = (
        'name: hello\r\nparameters: {who: {type: string}}\r\nsteps:\r\n- {tool: greet, args: {to: "Dear {{who}}"}}\r\n'
    )
    file.write_bytes(written.replace("greet", "gret").encode("utf-16"))
    assert "Step 1 (gret): there is no such tool" in site.run("macros", "import", file, ok=False).stderr
    file.write_bytes(written.encode("utf-16"))
    assert "confers authority" in site.run("macros", "import", file, ok=False).stderr
    site.operator("macros", "import", file)

    monkeypatch.setenv("VISUAL", "sed -i.old s/Dear/Hello/")
    site.operator("macros", "edit", "hello")
    assert "to: Hello {{who}}" in site.run("macros", "export", "hello").stdout
    site.run("call", "automcp:hello", '{"who": "Ada"}')
    assert site.received() == [{"tool": "greet", "arguments": {"to": "Hello Ada"}}]

    site.echo(tool("greet", "read", inputSchema={"type": "object", "properties": {"loud": {"type": "boolean"}}}))
    assert "hello is stale" in site.run("call", "automcp:hello", '{"who": "Ada"}', ok=False).stdout
    assert (site.json("macros", "show", "hello")["status"], len(site.received())) == ("stale", 1)
    site.run("macros", "remove", "hello")
    assert site.json("macros", "list") == []
