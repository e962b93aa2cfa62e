"""The loop, with a scripted model and tools that only take notes."""

import json

import pytest
from pcmcp_llm.chat.agent import DIRECTIVE, Agent, Outcome
from pcmcp_llm.chat.screen import Screen

from pcmcp import lenient
from pcmcp.errors import PcmcpError
from tests.llm.rig import CUT, PING, calls, delta, ending, fails, hermes, piece, says

pytestmark = pytest.mark.anyio

INVENTION = '<tool_response>{"up": false}</tool_response>It is down.'


class Tools:
    def __init__(self):
        self.ran = []

    async def offered(self):
        return [PING], []

    async def run(self, call):
        self.ran.append(call.arguments["host"])
        if call.arguments["host"] == "stop":
            raise PcmcpError("Stopped.")
        return Outcome("long " * 20_000 if call.arguments["host"] == "wordy" else "up")


@pytest.fixture
def start(routing, provider):
    def start(*script, steps=10):
        model, tools = provider(*script), Tools()
        router = routing({"a": model})
        return Agent(router, router.route("chat"), tools, Screen(shows_reasoning=False), "Help.", steps), model, tools

    return start


async def test_a_native_call_is_answered_natively(start, capsys):
    agent, model, _ = start([delta(reasoning_content="Hm"), *calls("ping", host="a")], says("It is \x1b[2Jup."))
    await agent.answer("Up?")
    *_, called, result = model.last["messages"]
    assert (called["tool_calls"][0]["id"], called["reasoning_content"]) == ("call_ping", "Hm")
    assert result == {"role": "tool", "tool_call_id": "call_ping", "content": "up"}
    assert str(agent.tally) == "2 steps, 1 tool call, 22 tokens in, 14 out; a/served"
    assert capsys.readouterr().out == "It is \\x1b[2Jup.\n"


@pytest.mark.parametrize("dialect", ["hermes", "invoke_xml", "mistral_args", "deepseek_v31", "qwen_xml"])
async def test_a_written_call_is_answered_in_its_dialect(start, dialect):
    written = lenient.render_call("ping", {"host": "a"}, dialect)
    agent, model, _ = start(says(written), says("Up."))
    await agent.answer("Up?")
    assert model.last["messages"][2:] == [
        {"role": "assistant", "content": written},
        {"role": "user", "content": lenient.render_result("ping", "up", dialect)},
    ]


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (hermes("ping_the_host", host="x"), "The nearest: ping"),
        (f"I would run\n```\n{hermes('ping', host='x')}\n```\nto see.", "did not run"),
        (hermes("ping", host="x")[:-16], "Send the whole call again"),
    ],
)
async def test_a_call_that_did_not_run_gets_feedback(start, mistake, told):
    agent, model, tools = start(says(mistake), says(hermes("ping", host="a")), says("Up."))
    await agent.answer("Up?")
    assert told in model.seen[1].body["messages"][-1]["content"]
    assert [it["role"] for it in model.last["messages"]] == ["system", "user", *["assistant", "user"] * 2]
    assert tools.ran == ["a"]


async def test_feedback_goes_with_the_results_of_the_calls_that_ran(start):
    agent, model, tools = start(says(hermes("ping", host="a") + hermes("launch")), says("Up."))
    await agent.answer("Up?")
    assert tools.ran == ["a"]
    assert "up" in (told := model.last["messages"][-1]["content"])
    assert "no tool named 'launch'" in told


async def test_feedback_that_does_not_help_ends_the_turn(start):
    agent, model, _ = start(says(hermes("launch")))
    with pytest.raises(PcmcpError, match="4 calls in a row"):
        await agent.answer("Up?")
    assert len(model.seen) == 4


def directed(model):
    return [DIRECTIVE in seen.body["messages"][0]["content"] for seen in model.seen]


async def test_the_directive_lasts_one_round_and_is_given_at_most_twice(start, capsys):
    inventing = says(hermes("ping", host="a") + INVENTION + hermes("ping", host="because it is down"))
    agent, model, tools = start(says(INVENTION), calls("ping", host="a"), inventing, inventing, says("Up."))
    await agent.answer("Up?")
    assert directed(model) == [False, True, False, True, False]
    assert tools.ran == ["a"] * 3
    assert "down" not in str(model.last) + capsys.readouterr().out


async def test_an_answer_made_of_invented_results_is_not_given(start):
    agent, model, _ = start(says(INVENTION))
    with pytest.raises(PcmcpError, match="keeps inventing"):
        await agent.answer("Up?")
    assert directed(model) == [False, True, True]


async def test_the_step_limit(start):
    agent, model, _ = start(calls("ping", host="a"), steps=3)
    with pytest.raises(PcmcpError, match="after 3 steps"):
        await agent.answer("Up?")
    assert len(model.seen) == 3


async def test_a_stream_that_breaks_runs_nothing_and_the_chat_goes_on(start):
    agent, model, tools = start([delta(content=f"{hermes('ping', host='a')} And <tool_call>"), CUT], says("Yes."))
    with pytest.raises(PcmcpError, match="broke off"):
        await agent.answer("Up?")
    await agent.answer("Well?")
    assert (tools.ran, model.last["messages"][1:]) == ([], [{"role": "user", "content": "Up?\n\nWell?"}])


async def test_every_call_has_a_result_even_after_an_interruption(start):
    both = [piece(0, "1", "ping", '{"host": "stop"}'), piece(1, "2", "ping", '{"host": "a"}'), *ending()]
    agent, model, tools = start(both, says("Yes."))
    with pytest.raises(PcmcpError, match="Stopped"):
        await agent.answer("Up?")
    await agent.answer("Well?")
    assert (tools.ran, [it.get("tool_call_id") for it in model.last["messages"][3:]]) == (["stop"], ["1", "2", None])


@pytest.mark.parametrize(("answer", "said"), [(says("It is", "length"), "cut off"), (says(""), "empty")])
async def test_an_answer_that_is_not_whole_is_an_error(start, answer, said):
    with pytest.raises(PcmcpError, match=said):
        await start(answer)[0].answer("Up?")


def within(size, answer, complaint="the request exceeds the available context size"):
    return lambda body: fails(400, complaint) if len(json.dumps(body["messages"])) > size else answer


@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 4348 tokens",
        "prompt is too long: 208310 tokens > 200000 maximum",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "Invalid request: Your request exceeded model token limit: 8192",
    ],
)
async def test_a_result_that_overflows_the_context_loses_its_middle(start, capsys, complaint):
    agent, model, tools = start(
        says("Hello."), says(hermes("ping", host="wordy")), within(9000, says("Up."), complaint)
    )
    await agent.answer("Hi")
    await agent.answer("Up?")
    _, first, *_, result = model.last["messages"]
    assert (first["content"], tools.ran) == ("Hi", ["wordy"])
    assert result["content"].startswith("<tool_response>")
    assert result["content"].endswith("</tool_response>")
    assert "left out" in result["content"]
    assert "context is full" in capsys.readouterr().err


async def test_the_oldest_turns_go_whole_and_a_prompt_that_never_fits_does_not_end_the_chat(start):
    agent, model, _ = start(calls("ping", host="a"), within(3500, says("Yes.")))
    for letter in "abcd":
        await agent.answer(letter * 1000)
    assert [it["content"][0] for it in model.last["messages"][1:]] == ["c", "Y", "d"]
    with pytest.raises(PcmcpError, match=r"context size.*Shorten the prompt"):
        await agent.answer("e" * 4000)
    await agent.answer("Well?")
    assert model.last["messages"][1:] == [{"role": "user", "content": "Well?"}]
