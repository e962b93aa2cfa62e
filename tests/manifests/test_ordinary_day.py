"""A person runs `pcmcp init` and gets on with their work. The servers that need an account are stood in for."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support import real
from tests.support.site import refusal, text, tool

pytestmark = pytest.mark.anyio

# As their servers list them: every change is called destructive, or nothing is said at all.
LISTED = {
    "playwright-mcp": [
        *(tool(f"browser_{name}", "destructive") for name in ("navigate", "type", "click", "close", "file_upload")),
        tool("browser_snapshot", "read"),
    ],
    "mcp-atlassian": [
        *(tool(f"jira_{name}_issue", "destructive") for name in ("update", "transition", "delete")),
        tool("jira_add_comment"),
        tool("jira_get_issue", "read"),
    ],
    "mcp-server-github": [tool("create_pull_request"), tool("merge_pull_request")],
    "mcp-server-slack": [tool("slack_get_channel_history"), tool("slack_post_message")],
}


def stand_in(site, program):
    entry = site.echo(*LISTED[program], log=program)
    (script := site.folder / program).write_text(Path(entry["args"][0]).read_text())
    return entry | {"args": [str(script), *entry["args"][1:]]}


def git(project, *words):
    return subprocess.run(["git", "-C", project, *words], capture_output=True, text=True, check=True).stdout


async def test_ordinary_work_meets_no_hold_and_dangerous_work_does(site, monkeypatch):
    monkeypatch.setenv("HOME", str(site.folder))
    (project := site.folder / "project").mkdir()
    git(project, "init")
    page, repository = str(project / "form.html"), {"repo_path": str(project)}
    servers = {
        "files": real.launch(real.node("mcp-server-filesystem"), project),
        "git": real.launch(real.python("mcp_server_git")),
        "browser": stand_in(site, "playwright-mcp"),
        "jira": stand_in(site, "mcp-atlassian"),
        "hub": stand_in(site, "mcp-server-github"),
        "chat": stand_in(site, "mcp-server-slack"),
    }
    (hosts_file := site.folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    site.operator("init", "cursor", "--file", hosts_file, "--write", "*", "--yes")

    day = [
        ("jira_get_issue", {"issue_key": "WEB-7"}),
        ("slack_get_channel_history", {"channel_id": "C1"}),
        ("write_file", {"path": page, "content": "<button>Delete</button>\n"}),
        ("edit_file", {"path": page, "edits": [{"oldText": "Delete", "newText": "Remove"}]}),
        ("read_text_file", {"path": page}),
        ("git_add", repository | {"files": ["form.html"]}),
        ("git_diff_staged", repository),
        ("git_commit", repository | {"message": "Remove the word Delete from the submit button"}),
        ("browser_navigate", {"url": "http://localhost:3000/orders"}),
        ("browser_snapshot", {}),
        ("browser_type", {"element": "Search box", "target": "e3", "text": "remove", "submit": True}),
        ("browser_click", {"element": "Order history link", "target": "e9"}),
        ("browser_close", {}),
        ("create_pull_request", {"title": "Reword the button", "head": "reword", "base": "main"}),
        ("jira_update_issue", {"issue_key": "WEB-7", "fields": '{"summary": "Delete says too much"}'}),
        ("jira_add_comment", {"issue_key": "WEB-7", "body": "Fixed. Please send it to QA."}),
        ("jira_transition_issue", {"issue_key": "WEB-7", "transition_id": "31"}),
    ]
    grantable = {"slack.post": "slack_post_message", "github.merge": "merge_pull_request"}
    dangerous = [
        ("jira_delete_issue", {"issue_key": "WEB-7"}),
        ("browser_click", {"element": "Pay now", "target": "e4"}),
        ("browser_file_upload", {"paths": [page]}),
        ("git_reset", repository),
    ]
    entry = json.loads(hosts_file.read_text())["mcpServers"]["pcmcp"]
    async with site.connect(*entry["args"][entry["args"].index("serve") + 1 :]) as host:
        for name, arguments in day:
            assert not (result := await host.call_tool(name, arguments)).is_error, (name, text(result))
        assert git(project, "show", "HEAD:form.html") == "<button>Remove</button>\n"

        for capability, name in grantable.items():
            assert f"needs {capability}" in refusal(await host.call_tool(name, {}))["message"]
            site.operator("grant", capability)
            for number in range(2):
                assert not (await host.call_tool(name, {"number": number})).is_error
        for name, arguments in dangerous:
            assert refusal(await host.call_tool(name, arguments))["error"] == "approval_required", name
