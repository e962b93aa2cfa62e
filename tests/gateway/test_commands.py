import json

import click
import pytest
from click.testing import CliRunner

from pcmcp.cli import main
from tests.support.raw_host import RawHost
from tests.support.site import tool
from tests.support.unruly import Unruly

HOSTILE = "\x1b[2Jhidden\rshown\x9b"


@pytest.fixture
def child(site):
    server = Unruly(site, "child", "look", tool("change"), HOSTILE)
    site.configure({"child": server.config()})
    return server


def every_command(command=main, words=()):
    yield words
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from every_command(command.get_command(context, name), (*words, name))


def test_every_command_explains_itself_and_touches_nothing(site):
    for words in every_command():
        shown = CliRunner().invoke(main, [*words, "--help"])
        usage, summary, *_ = shown.output.split("\n\n")
        assert (shown.exit_code, usage[:6]) == (0, "Usage:"), words
        assert not summary.startswith("Options"), words
    assert not any(site.home.iterdir())


def test_tools_lists_what_works_and_says_what_does_not(site, child):
    other, crashing = Unruly(site, "other", "look"), Unruly(site, "crashing", crash=f"{HOSTILE}\n    at frame (x.js:1)")
    site.configure({"child": child.config(), "other": other.config(requires=["x.y"]), "crashing": crashing.config()})
    done = site.run("tools")
    assert "other__look other:look read collides with child:look" in " ".join(done.stdout.split())
    assert done.stderr.startswith("crashing: it exited with code 1")
    assert "frame" not in done.stderr
    assert (done.stdout + done.stderr + site.run("status").stdout).replace("\n", "").isprintable()
    rows = {row["id"]: row for row in site.json("tools")}
    assert (rows["child:change"]["effect"], rows["other:look"]["requires"]) == ("write", ["other.read", "x.y"])


def test_call_prints_the_text_or_the_whole_result_and_fails_on_a_refusal(site, child):
    result = {"content": [{"type": "text", "text": f"one\ttwo\n{HOSTILE}"}, {"type": "image"}], "extra": 1}
    arguments = json.dumps({"result": json.dumps(result)})
    shown = site.run("call", "look", "-", input=arguments).stdout
    assert shown == "one\ttwo\n\\x1b[2Jhidden\\rshown\\x9b\n[image: see --json]\n"
    assert site.json("call", "child:look", arguments) == result
    for words, code in [(["change"], "approval_required"), (["change", "--unattended"], "denied")]:
        assert json.loads(site.run("call", *words, ok=False).stdout)["error"] == code


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["call", "look", "{path: a}"], "not JSON"),
        (["call", "look", "[1]"], "must be a JSON object"),
        (["tools", "--config", "no-such.yaml"], "does not exist"),
        (["status"], "Did you mean `allow`"),
        (["serve"], "Did you mean `allow`"),
    ],
)
def test_a_mistake_gets_one_clear_message(site, words, complaint):
    site.configure({"child": {"command": "x", "alow": "write"}})
    done = site.run(*words, ok=False)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert complaint in done.stderr


def test_status_follows_a_server_through_failure_and_repair(site, child):
    def state(*options):
        [row] = site.json("status", *options)
        return row["state"], row["tools"], " ".join(row["problems"])

    assert state() == ("ready", 3, "")
    child.plan(crash="no database")
    assert state("--refresh") == ("failed", 3, "it exited with code 1, after saying: no database")
    child.plan("look")
    assert state() == ("ready", 1, "")
    with RawHost(site) as host:
        host.call("look")
        site.run("trust", "--dry-run")  # which waits for each gateway to report
        assert state() == ("running", 1, "")
