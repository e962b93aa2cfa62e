"""The wire formats, with the official clients as the reference."""

import json

import anthropic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_llm.apis import APIS
from pcmcp_llm.apis.openai import written_reply
from pcmcp_llm.messages import ModelError, Request, Usage

from tests.llm.rig import ASK, DONE, PING, USAGE, Plain, delta, ending, fails, function, hermes, piece, says

pytestmark = pytest.mark.anyio

NOW = function("now")


@pytest.fixture
def reply(routing, provider):
    async def reply(answer, **fields):
        router = routing({"a": {"url": provider(answer).url, **fields}}, retries=0)
        return await router.complete(router.route("x"), Request(ASK, [PING, NOW]))

    return reply


def made(reply):
    return [(call.name, call.arguments) for call in reply.calls]


A, B = '{"host": "a"}', '{"host": "b"}'


@pytest.mark.parametrize(
    "pieces",
    [
        pytest.param(
            [piece(0, "1", "ping", ""), piece(1, "2", "ping", B[:4]), piece(0, arguments=A), piece(1, arguments=B[4:])],
            id="interleaved",
        ),
        pytest.param(
            [piece(None, "1", "ping", A[:4]), piece(arguments=A[4:]), piece(None, "2", "ping", B)], id="no index"
        ),
        pytest.param([piece(name="ping", arguments=A), piece(name="ping", arguments=B)], id="no index or id"),
        pytest.param([piece(0, "1", "ping", A), piece(0, "2", "ping", B)], id="one index"),
        pytest.param([piece(0, "1", "ping", A), piece(1, "1", "ping", B)], id="one id"),
        pytest.param(
            [piece(0, "1", "ping", A[:4]), piece(0, "1", "ping", A[4:]), piece(1, "2", "pi"), piece(1, None, "ng", B)],
            id="names again",
        ),
        pytest.param(
            [piece(0, "1", "ping", {"host": "a"}), piece(1, "2", "ping", json.dumps(B))],
            id="an object, and encoded twice",
        ),
        pytest.param([piece(0, "1", "functions.ping", A), piece(1, "2", "ping", "{'host': 'b',}")], id="repaired"),
        pytest.param(
            [delta(content=hermes("ping", host="a")), piece(0, "1", "ping", A), piece(1, "2", "ping", B)],
            id="also in the text",
        ),
    ],
)
async def test_native_calls_however_a_server_cuts_them(reply, pieces):
    got = await reply([*pieces, *ending("stop")])
    assert made(got) == [("ping", {"host": "a"}), ("ping", {"host": "b"})]
    assert (got.end.finish, len({call.id for call in got.calls}), got.problems) == ("tool_calls", 2, [])


@pytest.mark.parametrize(
    ("last", "end", "flag", "finish"),
    [
        (piece(1, "2", "ping", B[:-2]), ending("length"), "truncated", "length"),
        (piece(1, "2", "ping", B[:-1]), ending("tool_calls"), "truncated", "length"),
        (piece(1, "2", "now", ""), ending("length"), "truncated", "length"),
        (piece(1, "2", "now", ""), [DONE], "truncated", "length"),
        (piece(1, "2", "ping", "[1]"), ending("tool_calls"), "malformed", "tool_calls"),
        (piece(1, "2", None, B), ending("tool_calls"), "malformed", "tool_calls"),
    ],
)
async def test_a_native_call_that_is_not_whole_is_dropped(reply, last, end, flag, finish):
    got = await reply([piece(0, "1", "ping", A), last, *end])
    assert made(got) == [("ping", {"host": "a"})]
    assert ([problem.flag for problem in got.problems], got.end.finish) == ([flag], finish)


async def test_a_native_call_of_no_arguments_or_of_an_unknown_tool_passes(reply):
    got = await reply([piece(0, "1", "launch", A), piece(1, "2", "now", ""), *ending("tool_calls")])
    assert made(got) == [("launch", {"host": "a"}), ("now", {})]


@pytest.mark.parametrize(
    "thought",
    [
        delta(reasoning="Hm"),
        delta(reasoning_content="Hm", reasoning="Hm"),
        delta(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]),
        delta(content="<think>Hm</think>"),
    ],
)
async def test_reasoning(reply, thought):
    got = await reply([thought, *says("Up.")])
    assert (got.reasoning, got.content, got.end.usage, got.end.model) == ("Hm", "Up.", Usage(11, 7), "served")


async def test_reasoning_that_the_prompt_opened(reply):
    got = await reply(says("Hm</think>Up."), reasoning_open=True)
    assert (got.reasoning, got.content) == ("Hm", "Up.")


async def test_events_may_be_cut_anywhere_and_end_in_any_way(reply):
    data = json.dumps(delta("stop", content="é…"), ensure_ascii=False)
    raw = f": hi\r\n\r\nevent: x\r\n\r\ndata:{data}\r\n\r\n".encode()
    got = await reply([raw[at : at + 1] for at in range(len(raw))])
    assert (got.content, got.end.usage) == ("é…", None)


async def test_the_older_function_call_and_counts_in_floats(reply):
    pieces = [delta(function_call={"name": "ping"}), delta("function_call", function_call={"arguments": A})]
    got = await reply([*pieces, {"usage": {"prompt_tokens": 3.0}}])
    assert (made(got), got.end.usage) == ([("ping", {"host": "a"})], Usage(3))


@pytest.mark.parametrize(
    ("pieces", "hosts"),
    [
        pytest.param([piece(0, "0", "ping", A), piece(0, "0", "ping", B)], "ab", id="one index and id for all"),
        pytest.param([piece(0, "", "ping", A), piece(0, "", "ping", B)], "ab", id="one index and no id"),
        pytest.param([piece(0, "1", "ping", "{}"), piece(0, arguments=A[:4]), piece(0, arguments=A[4:])], "a", id="{}"),
        pytest.param(
            [piece(0, "1", "ping", A[:4]), piece(0, arguments=A[4:]), piece(0, "1", "ping", A)], "a", id="again"
        ),
    ],
)
async def test_arguments_that_follow_whole_ones(reply, pieces, hosts):
    assert made(await reply([*pieces, *ending()])) == [("ping", {"host": host}) for host in hosts]


@pytest.mark.parametrize("said", ["You must be verified to stream this model", "Tools are not supported in streaming"])
async def test_an_endpoint_that_refuses_to_stream_is_asked_for_the_whole(reply, said):
    whole = Plain(200, {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})
    answer = await reply(lambda body: fails(400, said) if body["stream"] or "stream_options" in body else whole)
    assert answer.content == "Hi"


async def test_a_server_that_does_not_stream(reply):
    call = {"id": "1", "function": {"name": "ping", "arguments": B}}
    message = {"role": "assistant", "content": hermes("ping", host="a"), "tool_calls": [call]}
    got = await reply(Plain(200, {"choices": [{"message": message, "finish_reason": "stop"}], "usage": USAGE}))
    assert (made(got), got.end.usage) == ([("ping", {"host": "a"}), ("ping", {"host": "b"})], Usage(11, 7))


@pytest.mark.parametrize(
    ("answer", "part"),
    [
        (Plain(422, {"message": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}), "stream_options"),
        (fails(400, "'messages.1': property 'reasoning_content' is unsupported"), "reasoning_content"),
        (fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."), '"max_tokens"'),
        (fails(400, "registry.ollama.ai/library/gemma2 does not support tools"), '"tools"'),
        (fails(500, "tools param requires --jinja flag"), '"tools"'),
        (fails(404, "No endpoints found that support tool use."), '"tools"'),
        (Plain(400, {"message": '"auto" tool choice requires --enable-auto-tool-choice to be set'}), '"tools"'),
        (fails(400, "Unrecognized request argument supplied: tools"), '"tools"'),
        (Plain(400, [{"error": {"message": "Function calling is not enabled for this model"}}]), '"tools"'),
    ],
)
async def test_what_an_endpoint_refuses_is_left_out_from_then_on(routing, provider, answer, part):
    only = provider(lambda body: answer if part in json.dumps(body) else says(hermes("ping", host="a")))
    router = routing({"a": only}, retries=0)
    history = [*ASK, {"role": "assistant", "content": "?", "reasoning_content": "Hm"}, *ASK]
    for _ in range(2):
        got = await router.complete(router.route("x"), Request(history, [PING], {"max_tokens": 9}))
        assert made(got) == [("ping", {"host": "a"})]
    assert len(only.seen) == 3
    assert 9 in only.last.values()


@pytest.mark.parametrize(
    "message", ["Invalid schema for tools: oneOf is not supported", "Unknown parameter: 'tools[0].x'", "Too many tools"]
)
async def test_a_complaint_about_one_tool_is_passed_on(routing, provider, message):
    router = routing({"a": (only := provider(fails(400, message)))})
    with pytest.raises(ModelError, match="400"):
        await router.complete(router.route("x"), Request(ASK, [PING]))
    assert len(only.seen) == 1


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def use(index, name, *pieces):
    start = {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": {}}
    return block(index, start, *({"type": "input_json_delta", "partial_json": each} for each in pieces))


def message(*blocks, reason="tool_use"):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 3, "output_tokens": 1}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": start},
        {"type": "ping"},
        *(event for events in blocks for event in events),
        {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": 9, "input_tokens": None},
        },
        {"type": "message_stop"},
    ]


THINKS_AND_CALLS = message(
    block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        *({"type": "thinking_delta", "thinking": each} for each in ("Ask ", "it.")),
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    block(1, {"type": "redacted_thinking", "data": "b3BhcXVl"}),
    block(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Looking."}),
    use(3, "ping", "", '{"ho', 'st": "a"}'),
    use(4, "now", ""),
)


async def test_anthropic_is_read_and_written_as_its_own_client_does(routing, provider):
    only = provider(THINKS_AND_CALLS)
    tools = [{"name": it["name"], "description": it["description"], "input_schema": it["parameters"]}
             for it in (PING["function"], NOW["function"])]  # fmt: skip
    turns = [{"role": "user", "content": [{"type": "text", "text": ASK[0]["content"]}]}]
    asked = {"model": "claude", "max_tokens": 99, "system": "Be brief.", "stop_sequences": ["END"], "tools": tools}
    client = anthropic.AsyncAnthropic(base_url=only.url.removesuffix("/v1"), api_key="sk-ant-key")
    async with client, client.messages.stream(messages=turns, tool_choice={"type": "any"}, **asked) as stream:
        expected = await stream.get_final_message()

    router = routing({"a": {"url": only.url, "preset": "anthropic", "key": "sk-ant-key", "model": "claude"}})
    history = [{"role": "system", "content": "Be brief."}, *ASK]
    options = {"max_tokens": 99, "stop": "END", "tool_choice": "required", "temperature": 0.5}
    got = await router.complete(router.route("x"), Request(history, [PING, NOW], options))
    theirs, ours = only.seen
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for name in ("authorization", "x-api-key", "anthropic-version"):
        assert ours.headers.get(name) == theirs.headers.get(name)
    thinking, _, text, *uses = expected.content
    assert (got.reasoning, got.content) == (thinking.thinking, text.text)
    assert [(call.id, call.name, call.arguments) for call in got.calls] == [(it.id, it.name, it.input) for it in uses]
    assert (got.end.finish, got.end.usage) == ("tool_calls", Usage(28, expected.usage.output_tokens, 20))

    results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in got.calls]
    await router.complete(
        router.route("x"), Request([*ASK, written_reply(got.content, "", got.calls), *results], [PING])
    )
    _, replayed, answered = only.last["messages"]
    assert replayed["content"] == [each.to_dict(exclude_none=True) for each in expected.content]
    assert [(it["type"], it["tool_use_id"]) for it in answered["content"]] == [("tool_result", it.id) for it in uses]


def test_anthropic_takes_images_and_another_providers_history():
    images = [{"type": "image_url", "image_url": {"url": url}} for url in ("data:image/png;base64,AAAA", "https://x/y")]
    call = {"id": "functions.ping:0", "function": {"name": "ping", "arguments": "{oops"}}
    history = [
        {"role": "user", "content": images},
        {"role": "assistant", "content": " ", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": ""},
    ]
    user, assistant, result = (turn["content"] for turn in APIS["anthropic"].body(Request(history), "m")["messages"])
    assert [image["source"] for image in user] == [
        {"type": "base64", "media_type": "image/png", "data": "AAAA"},
        {"type": "url", "url": "https://x/y"},
    ]
    assert assistant == [{"type": "tool_use", "id": "functions_ping_0", "name": "ping", "input": {}}]
    assert result[0]["tool_use_id"] == "functions_ping_0"


@pytest.mark.parametrize("pieces", [['{"host": "a'], []])
async def test_anthropic_closes_a_block_that_max_tokens_cut(reply, pieces):
    got = await reply(message(use(0, "ping", *pieces), reason="max_tokens"), api="anthropic")
    assert (got.calls, got.end.finish, got.problems[0].flag) == ([], "length", "truncated")


@pytest.mark.parametrize(
    ("last", "said", "status"),
    [
        ([], "before the reply was complete", 502),
        ([{"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}], "Slow down", 429),
        ([{"type": "content_block_delta", "delta": 5}], "malformed event", 502),
    ],
)
async def test_anthropic_faults(reply, last, said, status):
    with pytest.raises(ModelError, match=said) as caught:
        await reply([*THINKS_AND_CALLS[:-2], *last], api="anthropic")
    assert caught.value.status == status


_KEYS = (
    "choices delta content tool_calls function arguments name index id finish_reason usage error message type "
    "content_block partial_json stop_reason input thinking code"
)
_WORDS = "tool_use content_block_start content_block_delta message_start message_delta thinking error length {"
_JSON = st.recursive(
    st.none() | st.integers(-1, 500) | st.sampled_from(_WORDS.split()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=150)
@given(st.sampled_from(list(APIS)), st.lists(_JSON, max_size=4))
def test_no_stream_raises_anything_but_a_model_error(api, events):
    decoder = APIS[api].decoder()
    try:
        for event in events:
            list(decoder.feed(json.dumps(event)))
        *_, end = decoder.close()
    except ModelError as error:
        assert 400 <= error.status < 600
    else:
        assert end.finish in ("stop", "length")
