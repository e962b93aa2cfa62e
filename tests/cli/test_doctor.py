import json
import sqlite3
import sys

from cryptography.fernet import Fernet

from tests.oauth.tracker import running_tracker
from tests.support.site import tool
from tests.support.terminal import Terminal


def findings(site, *options, ok, **env):
    """By what was looked at. The hosts' files are looked for in an empty folder."""
    elsewhere = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "HF_HOME", "HF_HUB_CACHE"), str(site.folder))
    found = {}
    for row in json.loads(site.run("doctor", "--json", *options, ok=ok, env=elsewhere | env).stdout):
        found.setdefault(row["id"], []).append("\n".join([f"{row['status']}: {row['message']}", *row["stderr"]]))
    return {area: "\n".join(texts) for area, texts in found.items()}


def test_a_sound_installation_passes_though_an_unused_built_in_lacks_something(site):
    builtins = {"desktop_a11y": False}
    site.configure({"notes": site.echo(tool("look"), effects={"lok": "read", "l*": "read"})}, builtins=builtins)
    found = findings(site, ok=True, CHROME_PATH="/nowhere")
    assert [found[area][:3] for area in ("config", "key", "store")] == ["ok:"] * 3
    assert found["notes"].splitlines() == [
        "ok: It starts, and lists 1 tool, with `allow: read`.",
        "warning: Its `effects` names lok, which matches none of its tools. Correct or remove that.",
    ]
    assert found["autowebmcp"].startswith("warning: Pages that run scripts need a browser, and CHROME_PATH")
    assert "is not downloaded yet" in found["uimcp"]
    assert "desktop_a11y" not in found
    assert not site.received()


def test_every_fault_is_found_in_one_run_and_each_has_its_fix(site):
    site.run("secret", "set", "token", input="a-value-to-hide\n")
    script = "import os, sys; print('\\x1b[2Jbad token', os.environ['TOKEN'], file=sys.stderr); sys.exit(3)"
    with running_tracker() as tracker:
        servers = {
            "crashes": {"command": sys.executable, "args": ["-c", script], "env": {"TOKEN": "${secret:token}"}},
            "absent": {"command": "npx", "env": {"PATH": str(site.folder)}},
            "sealed": {"command": "x", "env": {"TOKEN": "${secret:other}"}},
            "unset": {"command": "${NO_SUCH_VARIABLE}"},
            "tracker": {"url": tracker.url},
            "sound": site.echo(tool("look")),
        }
        builtins = {"autowebmcp": {"allow": "read"}, "desktop_a11y": False}
        site.configure(servers, builtins=builtins, search_model="./no-model")
        (site.home / "STOP").touch()
        found = findings(site, ok=False, CHROME_PATH="/nowhere")
    assert found["crashes"].splitlines() == [
        "problem: It exited with code 3. Check its `command`, `args` and `env`.",
        "\x1b[2Jbad token ${secret:token}",
    ]
    assert found["absent"].endswith("It comes with Node.js.")
    assert found["sealed"].endswith("pcmcp secret set other")
    assert "NO_SUCH_VARIABLE is not set" in found["unset"]
    assert "pcmcp login tracker" in found["tracker"]
    assert "pcmcp resume" in found["kill switch"]
    assert found["autowebmcp"].startswith("problem:")
    assert "holds no model" in found["uimcp"]
    assert found["sound"].startswith("ok:")


def test_a_bad_config_does_not_hide_a_bad_store_or_key(site):
    site.run("secret", "set", "token", input="a-value-to-hide\n")
    site.config.write_text("mcpServers:\n  notes: {comand: x}\n")
    with sqlite3.connect(site.home / "pcmcp.db") as db:
        db.execute("UPDATE audit SET caller = 'someone' WHERE id = 1")
    found = findings(site, ok=False)
    assert "config.yaml:2" in found["config"]
    assert "record 1 was altered" in found["store"]
    assert "wrong key" in findings(site, ok=False, PCMCP_KEY=Fernet.generate_key().decode())["vault"]


def test_a_terminal_sees_progress_and_no_escape_from_a_server(site):
    go = site.folder / "go"
    script = f"import os, sys, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.02)\nsys.exit('\\x1b[2Jbye')"
    site.configure({"slow": {"command": sys.executable, "args": ["-c", script]}})
    with Terminal("doctor", env={"HOME": str(site.folder), "XDG_CONFIG_HOME": str(site.folder)}) as terminal:
        terminal.expect("Starting slow")
        go.touch()
        terminal.expect(r"| \x1b[2Jbye").expect("Found 1 problem.")
        assert terminal.exit_code() == 1
    assert "\x1b[2J" not in terminal.screen


def test_a_server_that_works_in_an_editors_folder_is_tried_in_this_one(site):
    site.configure({"notes": site.echo(tool("look"), env={"ROOT": "${workspaceFolder}"})})
    assert findings(site, ok=True)["notes"].startswith("ok:")
