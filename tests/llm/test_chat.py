"""`pcmcp chat` as a process, over a real gateway and child, with a scripted model."""

import json
import signal

import pytest

from tests.llm.rig import HANG, calls, delta, hermes, nobody, says
from tests.support.site import PASSWORD, tool
from tests.support.terminal import Terminal

TOOLS = tool("read_note", "read", description="Read a note."), tool("save_note", description="Save a note.")


@pytest.fixture
def model(site, provider):
    scripted = provider()
    llm = {"providers": {"mine": {"url": scripted.url}}, "routes": {"chat": "mine/m"}}
    site.configure({"notes": site.echo(*TOOLS)}, llm=llm, builtins={"autowebmcp": False}, search_model="none")
    return scripted


def told(model, step=-1):
    return model.seen[step].body["messages"][-1]["content"]


def test_it_searches_calls_and_answers_under_the_gate(site, model):
    site.run("secret", "set", "pin", input="a-secret-value")
    model.play(
        calls("tools_find", query="read a note"),
        says(hermes("notes:read_note", reply="Buy milk")),
        calls("read_nothing_at_all"),
        says(hermes("pcmcp_invoke", name="save_note", args={})),
        says("You need milk."),
    )
    done = site.run("chat", "--catalog", "compact", input="\ufeffWhat is in my note? a-secret-value\r\n")
    assert done.stdout == "You need milk.\n"
    assert "5 steps, 4 tool calls, 55 tokens in, 35 out; mine/served" in done.stderr
    assert told(model, 0) == "What is in my note? ${secret:pin}"
    assert {it["function"]["name"] for it in model.last["tools"]} == {"tools_find", "pcmcp_invoke"}
    assert "notes:read_note" in told(model, 1)
    assert "Buy milk" in told(model, 2)
    assert json.loads(told(model, 3))["error"] == "tool_not_found"
    assert "approval_required" in told(model, 4)
    assert [it["tool"] for it in site.received()] == ["read_note"]
    trail = [(it["tool"], it["status"]) for it in site.json("audit", "list")]
    assert {("notes:read_note", "ok"), ("notes:save_note", "approval_required")} <= set(trail)


def test_a_conversation_asks_for_approvals_in_the_terminal(site, model):
    model.play(
        [delta(content="Once upon a time"), HANG],
        *(calls("save_note", text="refused"), says("Not saved.")),
        *(calls("save_note", text="once"), calls("save_note", text="hour"), calls("save_note"), says("All saved.")),
    )
    with Terminal("chat") as terminal:
        terminal.expect("You: ").paste("Ramble\r").expect("Once upon a time")._process.send_signal(signal.SIGINT)
        assert model.hang_ups.get(timeout=20)
        terminal.expect("Stopped.\x1b[0m\r\nYou: ").paste("Save it\r")
        terminal.expect('"text": "refused"').expect("[N]o ").paste("\r")
        terminal.expect("Not saved.\r\nYou: ").paste("Do\r").expect('"text": "once"').paste("y\r")
        terminal.expect('"text": "hour"').paste("h\r").expect("All saved.\r\nYou: ").paste("\x04")
        assert terminal.exit_code() == 0
    assert "The person said no" in told(model, 2)
    assert [it["arguments"] for it in site.received()] == [{"text": "once"}, {"text": "hour"}, {}]
    assert "6 steps, 4 tool calls" in terminal.screen


def test_with_a_password_a_yes_is_not_enough(site, model):
    site.set_password()
    model.play(calls("save_note", text="first"), calls("save_note", text="second"), says("Done."))
    with Terminal("chat", "Save it") as terminal:
        for password in ("not the password", PASSWORD):
            terminal.expect("[N]o ").paste("y\r").expect("Operator password: ").screen = ""
            terminal.paste(f"{password}\r")
        assert terminal.expect("Done.").exit_code() == 0
    assert [it["arguments"] for it in site.received()] == [{"text": "second"}]


def test_the_kill_switch_ends_the_loop(site, model):
    model.play(calls("read_note"))
    assert "kill switch" in site.run("chat", "Read it", ok=False, env={"PCMCP_STOP": "1"}).stderr
    assert (len(model.seen), site.received()) == (1, [])


def test_it_says_what_it_needs(site):
    assert "--model ollama/qwen3" in site.run("chat", "Hi", ok=False).stderr
    with nobody() as url:
        site.configure({}, llm={"retries": 0})
        assert "cannot be reached" in site.run("chat", "Hi", "--upstream", url, ok=False).stderr
