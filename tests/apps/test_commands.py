"""Python programs as tools: added by the operator, and run through the gate."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from pcmcp_apps.driving.orders import Run
from pcmcp_apps.driving.terminal import run_command
from pcmcp_apps.scanning import scan

from benchmarks.apps_options import installed
from tests.apps.rig import HERE, opened, written
from tests.support.site import refusal, text, wait_until

ECHO = """
    import argparse, json, os, subprocess, sys, time

    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("say", "show-users", "show-groups", "delete-user", "pay-invoice", "fail", "hang", "flood"):
        command = commands.add_parser(name)
        command.add_argument("words", nargs="*")
        command.add_argument("-n", "--times", type=int)
        command.add_argument("--then", choices=["keep", "delete"])
        command.add_argument("--overwrite", action="store_true")
    given = parser.parse_args()
    if given.command == "fail":
        sys.exit("it went wrong")
    if given.command == "hang":
        print(subprocess.Popen(["sleep", "600"]).pid)
        time.sleep(600)
    while given.command == "flood":
        print("x" * 100_000)
    seen = {"token": os.environ.get("TOKEN"), "own": [name for name in os.environ if name.startswith("PCMCP")]}
    print(json.dumps(vars(given) | seen | {"stdin": sys.stdin.read(), "cwd": os.getcwd()}))
    """


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = written(tmp_path_factory.mktemp("commands"), {"echo.py": ECHO})
    with opened(folder) as rig:
        rig.site.run("secret", "set", "token", input="hunter2-hunter2\n")
        rig.add(folder / "echo.py", "--env", "TOKEN=${secret:token}")
        yield rig


def test_real_programs_run(rig, tmp_path):
    for program in ("sqlformat", "dotenv", "pygmentize", "mcp"):
        rig.add(installed(Path(sys.prefix), program)[0], "--name", program)
    (tmp_path / "-q.sql").write_text("select a from b")
    assert rig('sqlformat#run("-q.sql", keywords=upper, reindent=true)', cwd=str(tmp_path)) == "SELECT a\nFROM b"
    rig("dotenv#set(GREETING, '--help; $(id)')", cwd=str(tmp_path))
    assert rig("uimcp:dotenv_get", key="GREETING", file=str(tmp_path / ".env")) == "--help; $(id)\n"
    assert '<span class="k">pass</span>' in rig("pygmentize#run(l=python, f=html)", stdin="pass")
    assert rig("mcp#version").startswith("MCP version 2.")


@pytest.mark.parametrize(
    ("opcode", "words", "times"),
    [
        ("echo#say", [], None),
        ("echo#say()", [], None),
        ('echo#say(a, \'b, c\', "d\\"e", 007, times=3)', ["a", "b, c", 'd"e', "007"], 3),
        ('echo#say(["--times", "5"], n=2)', ["--times", "5"], 2),
        ('uimcp:echo#say({"words": ["a; touch b"], "times": 1})', ["a; touch b"], 1),
        ('echo#"show users"(C:\\data)', ["C:\\data"], None),
        ("echo#group(é)", ["é"], None),
    ],
)
def test_opcodes(rig, opcode, words, times):
    said = rig.json(opcode)
    assert (said["words"], said["times"]) == (words, times)


def test_a_command_gets_its_own_secret_and_none_of_the_gateways_settings(rig, tmp_path):
    written(tmp_path, {"json.py": "raise SystemExit('shadowed')", "runpy.py": "raise SystemExit('shadowed')"})
    said = rig.json("echo_say", stdin="piped", cwd=str(tmp_path))
    assert said.items() >= {"token": "${secret:token}", "own": [], "stdin": "piped", "cwd": str(tmp_path)}.items()


@pytest.mark.parametrize(
    ("opcode", "candidates"),
    [
        ("echo#show", ["echo#show_users", "echo#show_groups"]),
        ("echo#delete", ["echo#delete_user"]),
        ("echo#invoice", ["echo#pay_invoice"]),
        ("echo#sya", ["echo#say"]),
    ],
)
def test_a_doubtful_label_gives_candidates(rig, opcode, candidates):
    assert rig.refused("tool_not_found", opcode)["candidates"] == candidates


@pytest.mark.parametrize("opcode", ["echo#say(times=x)", "echo#say('open", "echo#say(nope=1)", "echo#say(--)"])
def test_bad_arguments_are_refused(rig, opcode):
    rig.refused("invalid_arguments", opcode)


def test_the_gate_judges_the_command_and_not_the_opcode(rig):
    for opcode in ("echo#say(overwrite=true)", "echo#pay_invoice"):
        rig.refused("approval_required", opcode)
    rig.refused("denied", "pcmcp_read", name="echo#say")
    held = rig.refused("approval_required", "echo#delete_user(ada)")
    rig.site.operator("approve", held["approval_id"])
    assert rig.json("pcmcp_invoke", approval_id=held["approval_id"])["words"] == ["ada"]
    assert rig.site.json("audit", "list", "--limit", "1")[0]["tool"] == "uimcp:echo_delete_user"


def test_an_options_choice_can_make_a_call_destructive(rig):
    assert rig.json("echo#say(then=keep)")["then"] == "keep"
    assert "destructive" in rig.refused("approval_required", "echo#say(then=delete)")["message"]


def test_own_files_and_secrets_are_kept_from_a_command(rig):
    rig.refused("denied", "echo#say(home/config.yaml)", cwd=str(rig.site.folder))
    rig.refused("denied", "echo#say(config.yaml)", cwd=str(rig.site.home))
    assert "hunter2" not in rig.failure("echo#hunter2-hunter2")


def test_a_failure_is_an_error_with_its_output(rig):
    assert rig.failure("echo#fail") == "[stderr]\nit went wrong\n\n[exit status 1]"
    assert rig.failure("echo#flood").endswith(
        "[stopped, since it wrote over 4 MB; what it had done by then stays done]"
    )


def test_a_command_that_hangs_is_ended_with_its_children(rig):
    (command,) = (each.command for each in scan(rig.site.folder / "echo.py").elements if each.name == "hang")
    outcome = asyncio.run(run_command(Run(command, sys.executable, {}), seconds=2))
    assert outcome.has_failed and "it ran for over 2 s" in outcome.text
    pid = int(outcome.text.split()[0])
    wait_until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_a_script_runs_on_the_macro_engine_and_can_be_replayed(rig):
    script = """
        # Text stays text.
        run say "{{not.a.binding}}" times=2
        assert "{{not.a.binding}}"
        assert_not "show-users"
        run fail on_error=continue
        wait 1ms
        echo#show_users(all)
        """
    report = rig.json("ui_script", app="echo", script=script)
    assert [step["status"] for step in report["steps"]] == ["done", "failed", "done", "done"]
    again = rig.json("automcp:macro_run", replay=report["run"])
    assert again["run"] != report["run"]
    assert json.loads(again["steps"][0]["result"])["words"] == ["{{not.a.binding}}"]
    called = [record["tool"] for record in rig.site.json("audit", "list", "--limit", "4")]
    assert set(called) == {"automcp:macro_run", "uimcp:echo_say", "uimcp:echo_fail", "uimcp:echo_show_users"}


def test_a_script_stops_at_a_failure_and_is_held_by_any_step(rig):
    report = rig.refused("step_failed", "ui_script", app="echo", script="run say\nassert absent\nrun show-users")
    assert "line 1" in report["message"]
    assert [step["status"] for step in report["steps"]] == ["failed", "pending"]
    assert rig.refused("approval_required", "ui_script", script="echo#say\necho#delete_user(bob)")["step"] == 2


def test_the_catalog_of_opcodes(rig):
    assert "echo: cli_argparse, 8 elements" in rig("ui_apps")
    assert "echo#delete_user(words[]?, +3) (destructive)" in rig("ui_apps", app="echo").splitlines()
    assert "times" in rig.json("ui_apps", app="echo", element="say")["inputSchema"]["properties"]
    assert rig.json("tools_find", query="echo show groups")["tools"][0]["name"] == "uimcp:echo_show_groups"


@pytest.mark.anyio
async def test_an_app_comes_and_goes_while_a_host_is_connected(site, tmp_path):
    path = written(tmp_path, {"echo.py": ECHO}) / "echo.py"
    site.configure({}, builtins={}, catalog="compact")
    assert "confers authority" in site.run("app", "add", path, ok=False).stderr
    async with site.connect() as client:
        assert "echo#say" in site.operator("app", "add", path)
        assert not any("echo" in tool.name for tool in (await client.list_tools()).tools)
        held = refusal(await client.call_tool("echo#say(hi)"))
        assert "uimcp.write" in held["message"]
        site.operator("approve", held["approval_id"])
        assert json.loads(text(await client.call_tool("pcmcp_invoke", {"name": "echo#say(hi)"})))["words"] == ["hi"]
        assert [(app["id"], len(app["elements"])) for app in site.json("app", "list")] == [("echo", 8)]
        site.run("app", "remove", "echo")
        assert refusal(await client.call_tool("pcmcp_invoke", {"name": "echo#say"}))["error"] == "tool_not_found"


def test_mistakes_in_adding_are_explained(rig, tmp_path):
    other = written(tmp_path, {"echo.py": ECHO}) / "echo.py"
    assert "Choose one with --name" in rig.site.run("app", "add", other, ok=False).stderr
    assert "--python does not apply" in rig.site.run("app", "add", HERE / "board", "--python", "x", ok=False).stderr
    assert "There is no app 'nope'" in rig.site.run("app", "remove", "nope", ok=False).stderr


def test_a_gateway_without_apps_imports_none_of_this():
    code = """if True:
        import asyncio, sys, pcmcp
        async def main():
            async with pcmcp.Gateway() as gateway:
                await gateway.tools()
        asyncio.run(main())
        print([name for name in sys.modules if name.startswith(("pcmcp_apps", "pcmcp_uimcp.apps"))])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
