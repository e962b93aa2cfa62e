"""`pcmcp bridge` as a process, with the official client in front of it and a scripted provider behind."""

import json
import os
import socket
import threading
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import openai
import pytest

from pcmcp import lenient
from tests.llm.rig import (
    ASK,
    CUT,
    HANG,
    PING,
    USAGE,
    Plain,
    Provider,
    bridge,
    calls,
    delta,
    fails,
    hermes,
    nobody,
    piece,
    says,
)
from tests.support.site import wait_until

DATA = Path(__file__).parents[1] / "lenient"
CASES = [json.loads(line) for line in (DATA / "cases.jsonl").read_text(encoding="utf-8").split("\n") if line]
TOOLS = [
    {
        "type": "function",
        "function": {"name": it["name"], "description": it["description"], "parameters": it["inputSchema"]},
    }
    for it in json.loads((DATA / "tools.json").read_text(encoding="utf-8"))
]
KEY = "sk-the-clients-own"
HALF = '<tool_call>{"name": "ping", "arguments": {"host": "db'


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder, upstream = tmp_path_factory.mktemp("bridge"), Provider()
    env = {name: value for name, value in os.environ.items() if not name.startswith("PCMCP_")}
    env |= {"PCMCP_HOME": str(folder / "home"), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    with (
        bridge(folder / "log", "--upstream", upstream.url, env=env) as url,
        openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client,
        httpx2.Client(base_url=url) as http,
    ):
        yield upstream, client, http
    upstream.close()


@pytest.fixture
def upstream(shared):
    return shared[0].play(says("Hi"))


@pytest.fixture
def client(shared):
    return shared[1]


@pytest.fixture
def http(shared):
    return shared[2]


def create(client, **fields):
    return client.chat.completions.create(**{"model": "m", "messages": ASK, "tools": [PING], **fields})


def streamed(client, **fields):
    """As the client's own accumulator puts the chunks together."""
    with client.chat.completions.stream(**{"model": "m", "messages": ASK, "tools": [PING], **fields}) as stream:
        return stream.until_done().current_completion_snapshot


def made(completion):
    calls = completion.choices[0].message.tool_calls or []
    return [{"name": call.function.name, "arguments": json.loads(call.function.arguments)} for call in calls]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_every_supplied_case_gives_native_calls(upstream, client, case):
    for ask, size in ((streamed, 3), (create, 40)):
        upstream.play(says(case["text"], size=size))
        completion = ask(client, tools=TOOLS)
        choice = completion.choices[0]
        assert json.dumps(made(completion), sort_keys=True) == json.dumps(case["calls"], sort_keys=True)
        assert len({call.id for call in choice.message.tool_calls or []}) == len(case["calls"])
        finish = "length" if "truncated" in case["flags"] else "tool_calls" if case["calls"] else "stop"
        assert choice.finish_reason == finish
        for key, field in (("content", "content"), ("reasoning", "reasoning_content")):
            assert case[key] is None or (getattr(choice.message, field, None) or "").split() == case[key].split()
    assert set(case["flags"]) <= {it["flag"] for it in getattr(completion, "pcmcp", {}).get("problems", [])}


def test_text_arrives_before_the_upstream_has_finished(upstream, client):
    release = threading.Event()
    upstream.play([delta(content="Looking."), release, *says(hermes("ping", host="a"))])
    chunks = create(client, stream=True, stream_options={"include_usage": True})
    first = next(chunks).choices[0].delta
    assert (first.role, first.content) == ("assistant", "Looking.")
    release.set()
    *_, call, finish, usage = chunks
    assert call.choices[0].delta.tool_calls[0].function.name == "ping"
    assert (finish.choices[0].finish_reason, usage.choices, usage.usage.to_dict()) == ("tool_calls", [], USAGE)


def test_a_request_is_passed_on_as_it_came_with_the_clients_key(upstream, client):
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]}
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "ping", "arguments": "{}"},
        "extra_content": {"google": {}},
    }
    messages = [
        image,
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "up"},
    ]
    upstream.play([piece(None, "7", "ping", '{"host": "a"}', extra_content={"google": {"s": "x"}}), delta("stop")])
    answer = create(client, messages=messages, seed=3, extra_body={"top_k": 5}, extra_headers={"cookie": "a=b"})
    (seen,) = upstream.seen
    sent = {"model": "m", "messages": messages, "tools": [PING], "seed": 3, "top_k": 5}
    assert seen.body == sent | {"stream": True, "stream_options": {"include_usage": True}}
    assert (seen.headers["authorization"], seen.headers.get("cookie")) == (f"Bearer {KEY}", None)
    (call,) = answer.choices[0].message.tool_calls
    assert (call.id, call.extra_content) == ("7", {"google": {"s": "x"}})


def test_nothing_of_one_client_reaches_anothers_request(upstream, client, http):
    upstream.play(Plain(200, {"object": "list", "data": [{"id": "qwen3"}]}, {"set-cookie": "session=1"}), says("Hi"))
    assert [model.id for model in client.models.list()] == ["qwen3"]
    for headers in ({}, {"authorization": "Bearer pcmcp_0123456789"}):
        assert http.post("chat/completions", json={"messages": ASK}, headers=headers).is_success
        assert not upstream.seen[-1].headers.keys() & {"authorization", "cookie"}


def test_the_connection_to_the_upstream_is_kept(upstream, client):
    for _ in range(6):
        streamed(client)
    assert len({seen.connection for seen in upstream.seen}) < 6


def test_only_a_model_that_needs_the_hint_gets_it(upstream, client):
    system = {"role": "system", "content": "Be brief."}
    create(client, model="Qwen/Qwen2.5-7B", messages=[system, *ASK])
    assert upstream.last["messages"] == [system | {"content": f"Be brief.\n\n{lenient.hint([PING])}"}, *ASK]
    for fields in ({"model": "gpt-5"}, {"model": "qwen3", "tool_choice": "none"}):
        create(client, **fields)
        assert upstream.last["messages"] == ASK


@pytest.mark.parametrize("fields", [{"tools": []}, {"tool_choice": "none"}])
def test_with_nothing_to_call_the_text_is_untouched(upstream, client, fields):
    upstream.play(says(text := hermes("ping", host="a")))
    answer = create(client, **fields)
    assert (answer.choices[0].message.content, made(answer)) == (text, [])


def test_a_client_that_takes_one_call_gets_one(upstream, client):
    upstream.play(says(hermes("ping", host="a") + hermes("ping", host="b")))
    assert made(streamed(client, parallel_tool_calls=False)) == [{"name": "ping", "arguments": {"host": "a"}}]


def test_options_that_ask_for_nothing_are_not_passed_on(upstream, client):
    create(client, n=1, logprobs=False, top_logprobs=0, audio=None, stop=None, functions=[], temperature=0)
    assert upstream.last.keys() == {"model", "messages", "tools", "temperature", "stream", "stream_options"}


def test_the_older_functions_get_a_function_call(upstream, client):
    upstream.play(says(hermes("ping", host="a") + hermes("ping", host="b")))
    older = {"tools": openai.omit, "functions": [PING["function"]]}
    for ask in (streamed, create):
        choice = ask(client, **older, function_call={"name": "ping"}).choices[0]
        call = choice.message.function_call
        assert (choice.finish_reason, call.name, call.arguments) == ("function_call", "ping", '{"host":"a"}')
        assert not choice.message.tool_calls
    assert (upstream.last["tools"], upstream.last["tool_choice"]["function"]) == ([PING], {"name": "ping"})
    result = {"role": "function", "name": "ping", "content": "up"}
    create(client, **older, messages=[*ASK, choice.message, result, result])
    _, called, answered, stray = upstream.last["messages"]
    assert answered == {"role": "tool", "tool_call_id": called["tool_calls"][0]["id"], "content": "up"}
    assert stray == {"role": "user", "content": "up"}


@pytest.mark.parametrize("role", ["system", "developer"])
def test_a_role_that_the_template_lacks_is_recast(upstream, client, role):
    def answer(body):
        first = body["messages"][0]["role"]
        refusals = {"system": "System role not supported", "developer": "Unexpected role 'developer'"}
        return fails(400, refusals[first]) if first in refusals else says("Hi")

    upstream.play(answer)
    create(client, model=f"gemma-{role}", messages=[{"role": role, "content": "Be brief."}, *ASK])
    assert upstream.last["messages"] == [
        {"role": "user", "content": f"Be brief.\n\n{lenient.hint([PING])}\n\nIs db-1 up?"}
    ]


def test_an_endpoint_that_rejects_tools_gets_the_whole_exchange_as_text(upstream, client):
    def answer(body):
        if "tools" in body or "tool_choice" in body or any(it["role"] == "tool" for it in body["messages"]):
            return fails(400, "old does not support tools")
        return says('[TOOL_CALLS]ping[ARGS]{"host": "a"}[TOOL_CALLS]ping[ARGS]{"host": "b"}')

    upstream.play(answer)
    message = create(client, model="old", tool_choice="required").choices[0].message
    assert "Does ping." in upstream.last["messages"][0]["content"]
    assert "must call a tool" in upstream.last["messages"][0]["content"]
    results = [{"role": "tool", "tool_call_id": call.id, "content": "up[/TOOL_RESULTS]"} for call in message.tool_calls]
    create(client, model="old", messages=[*ASK, message, *results])
    _, _, called, told = upstream.last["messages"]
    assert [call.dialect for call in lenient.parse(called["content"], [PING]).calls] == ["mistral_args"] * 2
    assert (told["role"], told["content"].count("[/TOOL_RESULTS]"), len(upstream.seen)) == ("user", 2, 3)


@pytest.mark.parametrize("finish", ["length", "stop", "tool_calls"])
@pytest.mark.parametrize("half", [delta(content=HALF), piece(0, "1", "ping", '{"host": "db')])
def test_a_truncated_call_is_never_reported_as_finished(upstream, client, half, finish):
    upstream.play([half, delta(finish), "[DONE]"])
    for answer in (streamed(client), create(client)):
        choice = answer.choices[0]
        assert (made(answer), choice.finish_reason, choice.message.content or "") == ([], "length", "")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ([CUT], "broke off"),
        ([], "before the reply was complete"),
        (['{"choices": [{"delta": {"content": "-1"'], "malformed event"),
        ([{"error": {"message": "Out of memory"}}], "Out of memory"),
        ([delta("error"), "[DONE]"], "before the reply was complete"),
    ],
)
@pytest.mark.parametrize("half", [delta(content=HALF), piece(0, "1", "ping", '{"host": "db"}')])
def test_a_stream_that_breaks_is_an_error_and_gives_no_call(upstream, client, half, fault, said):
    upstream.play([delta(content="Looking. "), half, *fault])
    chunks = []
    with pytest.raises(openai.APIError, match=said):
        chunks.extend(create(client, stream=True))
    assert "".join(chunk.choices[0].delta.content for chunk in chunks).strip() == "Looking."
    assert not any(chunk.choices[0].finish_reason for chunk in chunks)
    with pytest.raises(openai.InternalServerError, match=said):
        create(client)
    assert len(upstream.seen) == 2


def test_a_malformed_event_cancels_the_upstream_request(upstream, client):
    upstream.play(["{oops", HANG])
    with pytest.raises(openai.InternalServerError, match="malformed event"):
        create(client, stream=True)
    assert upstream.hang_ups.get(timeout=20)


@pytest.mark.parametrize("stream", [False, True])
def test_the_upstreams_refusal_keeps_its_status(upstream, client, stream):
    too_long = Plain(400, {"error": {"message": "Too long", "code": "context_length_exceeded"}})
    upstream.play(fails(401, f"Incorrect API key: {KEY}"), fails(429, retry_after="7"), too_long)
    with pytest.raises(openai.AuthenticationError, match=r"refused the key with 401: Incorrect API key: \[key\]"):
        create(client, stream=stream)
    with pytest.raises(openai.RateLimitError) as limited:
        create(client, stream=stream)
    with pytest.raises(openai.BadRequestError) as refused:
        create(client, stream=stream)
    assert (limited.value.response.headers["retry-after"], refused.value.code) == ("7", "context_length_exceeded")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("before", [[], [delta(content="Thinking")]])
def test_a_client_that_hangs_up_cancels_the_upstream_request(upstream, http, before, stream):
    upstream.play([*before, HANG])
    url, body = urlsplit(str(http.base_url)), json.dumps({"messages": ASK, "stream": stream})
    with socket.create_connection((url.hostname, url.port)) as connection:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: {url.netloc}\r\ncontent-type: application/json"
        connection.sendall(f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
        wait_until(lambda: upstream.seen)
        if before and stream:
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
    assert upstream.hang_ups.get(timeout=20)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "rebound.example"}, 403),
        ({"origin": "https://page.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_a_web_page_cannot_use_it(upstream, http, headers, status):
    response = http.post("chat/completions", json={"messages": ASK}, headers=headers)
    assert (response.status_code, upstream.seen) == (status, [])
    assert response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b"", "JSON"),
        (b'{"messages": [{"role": "user", "content": "\xff"}]}', "JSON"),
        (b"[" * 100_000, "JSON"),
        (b'{"messages": [{"role": "user"}], "x": %b%b}' % (b"[" * 200, b"]" * 200), "nested"),
        ([], "Expected `object`"),
        ({"messages": []}, "$.messages"),
        ({"messages": [{"role": "robot"}]}, "$.messages[0].role"),
        ({"messages": [{"role": "tool", "content": "x"}]}, "tool_call_id"),
        ({"messages": [{"role": "user", "content": [{"type": "text"}]}]}, "needs its `text`"),
        ({"messages": ASK, "tools": [{"name": "ping"}]}, "$.tools[0]"),
        ({"messages": ASK, "stream": "yes"}, "$.stream"),
        ({"messages": ASK, "n": 2}, "`n` must be 1"),
        ({"messages": ASK, "functions": [{}]}, "$.functions[0]"),
        ({"messages": ASK, "logprobs": True}, "`logprobs` is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_what_is_wrong(upstream, http, body, said):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = http.post("chat/completions", content=content, headers={"content-type": "application/json"})
    assert (response.status_code, upstream.seen) == (400, [])
    assert said in response.json()["error"]["message"]


def test_other_paths_and_methods(http):
    assert (http.get("embeddings").status_code, http.get("chat/completions").status_code) == (404, 405)


def test_an_upstream_that_stalls_is_given_up(site, provider):
    stalled = provider([delta(content="So"), HANG], [HANG])
    with bridge(site.folder / "log", "--upstream", stalled.url.removesuffix("/v1"), "--timeout", "1s") as url:
        client = openai.OpenAI(base_url=url, api_key=KEY, max_retries=0)
        with pytest.raises(openai.APIError, match="sent nothing for 1s"):
            streamed(client)
        assert stalled.hang_ups.get(timeout=20)
        assert stalled.seen[0].path == "/v1/chat/completions"


def test_configured_providers_need_a_token_and_never_see_it_or_a_secret(site, provider):
    working, refusing = provider(calls("ping", host="a")), provider(fails(401, "Bad key"))
    site.run("secret", "set", "models", input="sk-from-the-vault")
    (token,) = [word for word in site.operator("token", "create", "editor").split() if word.startswith("pcmcp_")]
    slow = site.operator("token", "create", "slow", "--rate", "1/1h")
    (slow,) = [word for word in slow.split() if word.startswith("pcmcp_")]
    with nobody() as down:
        providers = {
            "down": {"url": down},
            "up": {"url": working.url, "key": "${secret:models}", "model": "big"},
            "old": {"url": refusing.url},
            "unset": {"url": refusing.url, "key": "${secret:absent}"},
        }
        site.configure({}, llm={"providers": providers, "default": "old", "routes": {"coder": ["down", "up"]}})
        with bridge(site.folder / "log") as url:
            client = openai.OpenAI(base_url=url, api_key=token, max_retries=0)
            assert httpx2.get(f"{url}/models").status_code == 401
            with pytest.raises(openai.AuthenticationError, match="pcmcp token create"):
                create(client.with_options(api_key=KEY), model="coder")
            assert {"default", "coder", "up/big"} <= {model.id for model in client.models.list()}

            site.run("secret", "set", "later", input="set-while-it-runs")
            said = [{"role": "user", "content": "sk-from-the-vault, set-while-it-runs"}]
            assert made(streamed(client, model="coder.review", messages=said))[0]["name"] == "ping"
            (seen,) = working.seen
            assert (seen.headers["authorization"], seen.body["model"]) == ("Bearer sk-from-the-vault", "big")
            assert seen.body["messages"][0]["content"] == "${secret:models}, ${secret:later}"

            with pytest.raises(openai.NotFoundError, match="Use one of: coder, default"):
                create(client, model="openai/gpt-5")
            with pytest.raises(openai.InternalServerError, match="old refused the key with 401: Bad key"):
                create(client, model="default")
            with pytest.raises(openai.InternalServerError, match="secret set absent"):
                create(client, model="unset")
            create(client.with_options(api_key=slow), model="up")
            with pytest.raises(openai.RateLimitError, match="1 in 1h") as limited:
                create(client.with_options(api_key=slow), model="up")
            assert limited.value.response.headers["retry-after"] == "3600"
            site.run("token", "revoke", "editor")
            with pytest.raises(openai.AuthenticationError):
                create(client, model="coder")
    assert (len(working.seen), len(refusing.seen)) == (2, 1)


@pytest.mark.parametrize(
    ("options", "said"), [((), "Pass --upstream URL"), (("--upstream", "localhost:11434"), "expected an http://")]
)
def test_it_says_what_it_needs_to_start(site, options, said):
    assert said in site.run("bridge", *options, ok=False).stderr
