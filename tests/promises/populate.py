"""Makes the stored home of this format, with something of every kind in it: python -m tests.promises.populate"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from pcmcp.home import Home
from pcmcp.store.migrations import MIGRATIONS
from pcmcp.vault.logins import Login
from pcmcp.vault.vault import Vault
from tests.gate.rig import loosen, operate, toggles
from tests.support.site import Site, tool
from tests.support.web_server import WebServer

HOMES = Path(__file__).with_name("homes")
KEY = "A" * 43 + "="
SECRET = "not-a-real-key-0123456789"
TOOLS = tool("get", "read"), tool("add"), tool("label"), tool("drop", "destructive")
VIEWS = ("secret list", "grants --all", "token list", "web list", "app list", "audit list --all --limit 1000")

MACRO = """
version: 1
name: add_twice
description: Add a thing, and add it again.
parameters: {thing: {type: string}}
steps:
  - {id: first, tool: "app:add", args: {thing: "{{thing}}"}}
  - {tool: "app:add", args: {thing: "{{first.arguments.thing}} again"}}
"""
PROGRAM = (
    "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('name')\nprint(parser.parse_args())\n"
)


def configure(site, *tools):
    site.configure({"app": site.echo(*tools)}, builtins={"autowebmcp": {"allow": "write"}}, search_model="none")


def populate(site):
    """Returns what a later release must find."""

    def saved(name, text):
        (file := site.folder / name).write_text(text)
        return file

    configure(site, *TOOLS)
    site.set_password()
    site.operator("secret", "set", "tracker", "--for", "app:get", "--arg", "key", input=SECRET)
    site.operator("grant", "app.write", "--uses", 100, "--rate", "50/h", "--tool", "app:*")
    site.run("revoke", site.json("grants")[0]["id"])
    site.operator("grant", "app.write", "--uses", 100, "--rate", "50/h")
    token = site.operator("token", "create", "ann", "--server", "app", "--effect", "read", "--rate", "10/m").split()[-1]
    asyncio.run(loosen(toggles.RAISE_DAILY_CAP, 20_000))
    login = Login("remote", "https://remote.test/mcp", "session", "{}", "an-access-token", None, ("an-access-token",))
    asyncio.run(operate(lambda vault, db: vault.logins.put(db, login)))

    for thing in ("tea", "milk", "jam", "rice", "oats"):
        site.run("call", "add", json.dumps({"thing": thing}))
        site.run("call", "label", json.dumps({"of": thing, "colour": "red"}))
    site.run("call", "drop", '{"thing": "tea"}', ok=False)
    (proposal,) = site.json("macros", "list")
    site.operator("macros", "import", saved("macro.yaml", MACRO))
    run = json.loads(site.run("call", "add_twice", '{"thing": "salt"}').stdout)["run"]

    with WebServer() as server:
        server.routes["/"] = "<title>Shop</title><form action=/find><input name=q><button>Find</button></form>"
        site.operator("web", "add", server.url("/"), "--name", "shop", "--allow-private")
    site.operator("app", "add", saved("greet.py", PROGRAM), "--name", "greet")
    host = saved("host.json", '{"mcpServers": {"clock": {"command": "clock-server"}}}')
    site.operator("install", "cursor", "--file", host, "--yes", "--config", saved("other.yaml", "mcpServers: {}\n"))

    views = {view: site.json(*view.split()) for view in VIEWS}
    return {"token": token, "proposal": proposal["id"], "run": run, "views": views}


async def unsealed(home):
    async with Vault.open(Home.open(home)) as vault:
        sealed = "SELECT value FROM builtin_data UNION ALL SELECT sealed FROM approvals"
        return [
            vault.keys.unseal_note(value) for (value,) in await vault.store.read(lambda db: list(db.execute(sealed)))
        ]


def main():
    if (kept := HOMES / f"format-{len(MIGRATIONS)}").exists():
        sys.exit(f"{kept} exists, and a released one is never made again.")
    if not sys.executable.startswith(tempfile.gettempdir()):
        # Records name the interpreter, and must not name anyone's checkout.
        (alias := Path(tempfile.mkdtemp(), "venv")).symlink_to(sys.prefix)
        os.execv(python := alias / "bin" / "python", [python, "-m", __spec__.name])
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PCMCP_HOME=f"{folder}/home", HOME=folder, PATH=os.defpath, PCMCP_KEY=KEY, PCMCP_NOTIFY="0")
        (site := Site(Path(folder))).home.mkdir()
        expected = populate(site)
        everything = b"".join([(site.home / "pcmcp.db").read_bytes(), *asyncio.run(unsealed(site.home))])
        assert os.fsencode(Path(__file__).resolve().parents[2]) not in everything
        kept.mkdir(parents=True)
        for name in ("pcmcp.db", "audit.anchor"):
            shutil.copyfile(site.home / name, kept / name)
        (kept / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
