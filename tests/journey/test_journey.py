"""A new user's first job, with real programs and the default policy: make an admin site's groups from notes."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from pcmcp_net.chromium import find_browser

from tests.console.conftest import _FLAGS
from tests.journey.cast import Agent, Person
from tests.net.browsing import require_browser
from tests.support import real
from tests.support.desktop import Desktop, missing
from tests.support.site import refusal, text
from tests.support.terminal import Terminal
from tests.web.test_real_apps import assert_secrets_stayed_in, query, running

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(300)]

PASSWORD = "Tr0ub4dor&3 & more"
GROUPS = ("Editors", "Reviewers", "Authors", "Guests")


@pytest.fixture
def editor(site, monkeypatch):
    if lacking := missing("mousepad"):
        pytest.skip(f"needs {', '.join(lacking)}")
    with Desktop() as desktop:
        desktop.lend(monkeypatch)
        desktop.start("mousepad", "--disable-server")
        yield


@pytest.fixture
def admin_url(site):
    argv = [sys.executable, Path(__file__).parents[1] / "web/django_site.py", site.folder / "django.db", PASSWORD]
    with running(argv, stdout=subprocess.PIPE) as django:
        yield f"http://127.0.0.1:{int(django.stdout.readline())}/admin/"


@pytest.fixture
def cursor_file(site, admin_url, monkeypatch):
    """Cursor's config, with a filesystem server on a folder of notes."""
    monkeypatch.setenv("HOME", str(site.folder))
    (notes := site.folder / "notes").mkdir()
    (notes / "todo.md").write_text(f"Log in to {admin_url} as ada, and add a group for each .txt file here.")
    for group in GROUPS:
        (notes / f"{group.lower()}.txt").write_text(group)
    (file := site.folder / ".cursor/mcp.json").parent.mkdir()
    file.write_text(json.dumps({"mcpServers": {"files": real.launch(real.node("mcp-server-filesystem"), notes)}}))
    site.config.write_text("search_model: none\n")  # it would be downloaded, and a first search comes before that
    return file


@pytest.fixture
async def browser():
    require_browser()
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=find_browser(), args=_FLAGS)


async def test_a_first_job_interrupts_the_person_seven_times(site, browser, editor, cursor_file):
    person, notes = Person(site), site.folder / "notes"

    # The person moves Cursor's servers behind PCMCP, and takes every default.
    with Terminal("init") as terminal:
        terminal.expect("write without asking?").paste("\n").expect("Make these changes?").paste("y\n")
        assert terminal.exit_code() == 0
    assert "desktop_a11y is built in" in terminal.screen
    (entry,) = json.loads(cursor_file.read_text())["mcpServers"].values()
    gateway = StdioServerParameters(command=entry["command"], args=entry["args"], env={**os.environ, **entry["env"]})

    async with Client(gateway, cache=None) as client:
        agent = Agent(client, person)
        listed = {tool.name: tool.description for tool in (await client.list_tools()).tools}
        assert set(listed) == {"tools_find", "pcmcp_read", "pcmcp_invoke"}
        assert all(server in listed["tools_find"] for server in ("files", "autowebmcp", "desktop_a11y"))

        # The agent reads what it is to do.
        read = await agent.find("read the text of a file", "read_text_file")
        url = re.search(r"http\S+", await agent.do(read, path=str(notes / "todo.md")))[0]

        # It logs in, with a password that it never sees.
        add_site = await agent.find("log in to a web site", "webmcp_create")
        advice = re.search("`(pcmcp .+?)`", add_site["description"])[1]
        person.is_asked_to("add the site", advice.replace("URL", url).replace("NAME", "admin"))
        log_in = await agent.find("log in to admin", "admin_log_in")
        assert "${secret:NAME}" in log_in["description"]
        login = {"username": "ada", "password": "${secret:admin}"}
        _, command = refusal(await agent.attempt(log_in, **login))["message"].split("the person can run: ")
        person.is_asked_to("store the password", command, typing=PASSWORD)
        assert "Site administration" in await agent.do(log_in, **login)

        # It finds the editor.
        await agent.do(await agent.find("wait for a window to appear", "wait_for"), window="mousepad", timeout=60)
        assert "Mousepad" in await agent.do(await agent.find("what windows are open", "list_windows"))
        write = await agent.find("type text into the editor", "type_into")

        # Three times it reads a note, adds the group, and types the result.
        visit = await agent.find("open a page of admin", "admin_navigate")
        for note in GROUPS[:3]:
            group = await agent.do(read, path=str(notes / f"{note.lower()}.txt"))
            await agent.do(visit, url="/admin/auth/group/add/")
            add = await agent.find("add a group", "admin_add_group")
            assert "was added successfully" in await agent.do(add, name=group)
            await agent.do(write, window="mousepad", text=f"Added {group}\n", append=True)

        # A delete waits, whatever has been granted, until the person approves it in the console.
        await agent.do(visit, url="/admin/auth/group/2/delete/")
        with person.open_console() as console:
            page = await browser.new_page()
            await page.goto(re.search(r"http://\S+", console.screen)[0])
            await page.get_by_text("1 gateway").wait_for()
            deleting = asyncio.create_task(agent.attempt(await agent.find("delete the group", "admin_delete")))
            card = page.get_by_role("article")
            assert "/admin/auth/group/2/delete/" in await card.inner_text()
            assert not deleting.done()
            person.interruptions.append("approve the delete")
            await card.get_by_role("button", name="Approve once").click()
            assert "was deleted successfully" in text(await deleting)

        # The routine has become a proposal, and once approved it does the last note in one call.
        macros = await agent.do(await agent.find("automate a repeated routine", "macro_list"))
        (proposal,) = json.loads(macros)["proposals"]
        person.is_asked_to("approve the macro", proposal["command"])
        macro = await agent.find("add a group and type the result", proposal["name"])
        known = {"path": str(notes / "guests.txt"), "window": "mousepad"}
        report = await agent.do(macro, **{name: known[name] for name in macro["inputSchema"]["required"]})
        assert json.loads(report)["status"] == "done"
        typed = await agent.do(await agent.find("read the text of a desktop window", "read_text"), window="mousepad")

    assert re.findall("Added (.+)", typed) == list(GROUPS)
    groups = query(site.folder / "django.db", "SELECT name FROM auth_group ORDER BY id")
    assert groups == [("Editors",), ("Authors",), ("Guests",)]
    assert "The chain is intact" in site.run("audit", "verify").stdout
    assert len(site.json("audit", "list", "--tool", "admin_add_group", "--status", "ok")) == len(GROUPS)
    assert_secrets_stayed_in(site, PASSWORD)
    assert person.interruptions == [
        "add the site",
        "store the password",
        "approve autowebmcp:admin_log_in",
        "approve desktop_a11y:wait_for",
        "approve desktop_a11y:type_into",
        "approve the delete",
        "approve the macro",
    ]
