"""Real applications, through a real gateway and the official client, with each password only in the vault."""

import contextlib
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.site import refusal, text, wait_until

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(300)]

PASSWORD = "Tr0ub4dor&3 & more"
GITEA = shutil.which("gitea", path=f"{Path(__file__).parents[2] / '.tools/gitea/bin'}{os.pathsep}{os.environ['PATH']}")
GITEA_SETTINGS = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


@contextlib.contextmanager
def running(argv, **options):
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def query(database, sql):
    with contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def form_with(field, result):
    """As an agent would: the tool that the page offers with this field."""
    assert not result.is_error, text(result)
    return re.search(rf"^- (\S+)\((?:.*, )?{field}\b", text(result), re.MULTILINE)[1]


def assert_secrets_stayed_in(site, *values):
    files = [path.read_bytes() for path in site.home.rglob("*") if path.is_file()]
    assert not any(value.encode() in content for value in values for content in files)


async def test_django_admin(site, web):
    database = site.folder / "django.db"
    argv = [sys.executable, Path(__file__).with_name("django_site.py"), database, PASSWORD]
    with running(argv, stdout=subprocess.PIPE) as django:
        web(f"http://127.0.0.1:{int(django.stdout.readline())}/admin/", name="admin")
        site.operator("secret", "set", "admin", "--for", "autowebmcp:admin_*", "--arg", "password", input=PASSWORD)
        async with site.connect() as client:
            wrong = await client.call_tool("admin_log_in", {"username": "ada", "password": "not the one"})
            assert "correct username and password" in text(wrong)
            home = await client.call_tool("admin_log_in", {"username": "ada", "password": "${secret:admin}"})
            assert "/admin/auth/group/add/" in text(home)
        async with site.connect(mode="2026-07-28") as client:  # the session outlives the gateway
            page = await client.call_tool("admin_navigate", {"url": "/admin/auth/group/add/"})
            added = await client.call_tool(
                form_with("permissions", page), {"name": "Éditeurs", "permissions": ["1", "4"]}
            )
            assert "was added successfully" in text(added)

            confirmation = await client.call_tool("admin_navigate", {"url": "/admin/auth/group/1/delete/"})
            delete = next(
                name for name in re.findall(r"^- (\S+)\(", text(confirmation), re.MULTILINE) if "log_out" not in name
            )
            assert refusal(await client.call_tool(delete, {}))["error"] == "approval_required"
    assert query(database, "SELECT name FROM auth_group") == [("Éditeurs",)]
    assert query(database, "SELECT permission_id FROM auth_group_permissions ORDER BY 1") == [(1,), (4,)]
    assert_secrets_stayed_in(site, PASSWORD)


@pytest.fixture
def gitea():
    if not GITEA:
        pytest.skip("Gitea is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # It refuses to run as root, and another user may be unable to reach the checkout.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        settings = Path(folder, "app.ini")
        settings.write_text(GITEA_SETTINGS.format(port=port))
        argv = [shutil.copy(GITEA, folder), "--work-path", folder, "--config", settings]
        for path in (folder, settings) if user else ():
            shutil.chown(path, **user)
        options = {"env": {"HOME": folder, "PATH": os.defpath, "USER": "gitea"}, "cwd": folder, **user}

        def command(*words):
            return subprocess.run([*argv, *words], capture_output=True, text=True, check=True, **options).stdout

        def is_up():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        command("migrate")
        command(
            *[
                "admin",
                "user",
                "create",
                "--username",
                "ada",
                "--email",
                "ada@example.org",
                "--must-change-password=false",
                "--password",
            ],
            PASSWORD,
        )
        token = command(
            *["admin", "user", "generate-access-token", "--username", "ada", "--scopes", "all", "--raw"]
        ).split()[-1]
        with running([*argv, "web"], stdout=subprocess.DEVNULL, **options):
            wait_until(is_up, 120)
            yield f"http://127.0.0.1:{port}", token, Path(folder, "data", "gitea.db")


async def test_gitea_by_its_api_and_by_its_forms(site, web, gitea):
    url, token, database = gitea
    site.run("secret", "set", "token", input=token)
    site.operator("secret", "set", "password", "--for", "autowebmcp:forge_*", "--arg", "password", input=PASSWORD)
    web(url, "--header", "Authorization: token ${secret:token}", name="api")
    web(url, "--path", "/version", name="forge")

    async with site.connect() as client:
        made = await client.call_tool("api_createCurrentUserRepo", {"name": "by-api"})
        assert json.loads(text(made))["status"] == 201
        made = await client.call_tool(
            "api_issueCreateIssue", {"owner": "ada", "repo": "by-api", "title": "From the API"}
        )
        assert json.loads(text(made))["body"]["number"] == 1

        async def send(path, field, args):
            tool = form_with(field, await client.call_tool("forge_navigate", {"url": path}))
            result = await client.call_tool(tool, args)
            assert not result.is_error, text(result)

        await send("/user/login", "password", {"user_name": "ada", "password": "${secret:password}"})
        await send("/repo/create", "repo_name", {"repo_name": "by-form", "private": True})
        await send("/ada/by-form/issues/new", "title", {"title": "From a form", "content": "Zwölf Boxkämpfer"})

    issues = "SELECT r.name, is_private, i.name, content FROM issue i JOIN repository r ON r.id = repo_id ORDER BY i.id"
    assert query(database, issues) == [
        ("by-api", 0, "From the API", ""),
        ("by-form", 1, "From a form", "Zwölf Boxkämpfer"),
    ]
    assert_secrets_stayed_in(site, PASSWORD, token)
