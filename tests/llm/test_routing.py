"""Failover, pools and the breaker, against scripted providers on loopback."""

import asyncio
import contextlib
import email.utils
import threading

import pytest
from pcmcp_llm.messages import Content, ModelError, Request
from pcmcp_llm.transport import retry_after

from pcmcp.errors import PcmcpError
from tests.llm.conftest import SECRETS
from tests.llm.rig import ASK, CUT, HANG, PING, Plain, delta, fails, nobody, says
from tests.support.site import eventually

pytestmark = pytest.mark.anyio


def ask(router, role="default"):
    return router.text(role, "Hello")


def stream(router, request=None):
    return router.stream(router.route("default"), request or Request(ASK))


def pooled(routing, strategy, **providers):
    return routing(providers, pools={"pool": {"members": list(providers), "strategy": strategy}}, default="pool")


@pytest.mark.parametrize(
    "fault",
    [
        fails(429),
        fails(500),
        fails(529),
        Plain(502, b"<html>Bad gateway</html>", {"content-type": "text/html"}),
        Plain(200, b"<html>Sign in to the network</html>"),
        [CUT],
        [delta(role="assistant")],
        ["{not json"],
        ["[DONE]"],
        [{"error": {"message": "Overloaded", "code": 503}}],
        [delta(role="assistant"), {"object": "error", "message": "Overloaded", "code": 503}, "[DONE]"],
    ],
)
async def test_a_fault_before_any_output_goes_to_the_next_member_at_once(routing, provider, time, fault):
    first, second = provider(fault), provider(says("Hi"))
    events = [event async for event in stream(routing({"a": first, "b": second}))]
    assert events[0] == Content("Hi")
    assert events[-1].provider == "b"
    assert (len(first.seen), time.slept) == (1, [])


async def test_a_refused_connection_and_a_stall_fail_over(routing, provider):
    stalled = provider([b": still here\n\n", HANG])
    with nobody() as url:
        router = routing({"a": {"url": url}, "b": {"url": stalled.url, "timeout": "0.3s"}, "c": provider(says("Hi"))})
        assert await ask(router) == "Hi"
    assert await asyncio.to_thread(stalled.hang_ups.get, timeout=20)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 413])
async def test_a_fault_that_needs_the_operator_is_not_hidden_by_failover(routing, provider, status):
    first, second = provider(fails(status, "No good")), provider(says("Hi"))
    with pytest.raises(ModelError, match=rf"a/m .*{status}: No good") as caught:
        await ask(routing({"a": first, "b": second}))
    assert (caught.value.status, len(first.seen), second.seen) == (status, 1, [])


@pytest.mark.parametrize("rest", [[CUT], [], ["{not json"], [{"error": {"message": "Overloaded", "code": 503}}]])
async def test_nothing_is_retried_once_output_is_passed_on(routing, provider, rest):
    first, second, events = provider([delta(content="Half"), *rest]), provider(says("Whole")), []
    with pytest.raises(ModelError, match="a/m"):
        async for event in stream(routing({"a": first, "b": second})):
            events.append(event)
    assert (events, len(first.seen), second.seen) == ([Content("Half")], 1, [])


async def test_output_that_was_never_passed_on_does_not_stop_failover(routing, provider):
    router = routing({"a": provider([delta(content="Half"), CUT]), "b": provider(says("Whole"))})
    assert await ask(router) == "Whole"
    router = routing({"a": provider([delta(content='<tool_call>{"name": "pi'), CUT]), "b": provider(says("Whole"))})
    assert [event async for event in stream(router, Request(ASK, [PING]))][:-1] == [Content("Whole")]


async def test_a_route_never_falls_back_to_a_provider_outside_it(routing, provider):
    inside, outside = provider(fails(503, "Down")), provider(says("Hi"))
    router = routing({"in": inside, "out": outside}, default="out", routes={"planner": "in"})
    with pytest.raises(ModelError, match=r"No model of planner answered. in/m answered with 503: Down"):
        await ask(router, "planner.web")
    assert (len(inside.seen), outside.seen) == (3, [])


async def test_a_redirect_is_not_followed(routing, provider):
    outside = provider(says("Hi"))
    router = routing({"a": provider(Plain(307, b"", {"location": f"{outside.url}/chat/completions"}))})
    with pytest.raises(ModelError, match="redirect"):
        await ask(router)
    assert outside.seen == []


@pytest.mark.parametrize(("chance", "slept"), [(0, [4, 1]), (1, [5, 1.25])])
async def test_it_waits_for_retry_after_or_backs_off_with_jitter(routing, provider, time, chance, slept):
    time.chance = chance
    router = routing({"a": provider(fails(429, retry_after="4"), fails(503), says("Hi"))})
    assert await ask(router) == "Hi"
    assert time.slept == slept


async def test_a_long_retry_after_is_passed_on_and_kept_to(routing, provider, time):
    only = provider(fails(429, "Slow down", retry_after="90"), says("Hi"))
    router = routing({"a": only})
    with pytest.raises(ModelError, match="Try again in 90s") as caught:
        await ask(router)
    assert (caught.value.status, caught.value.retry_after, time.slept) == (429, 90, [])
    with pytest.raises(ModelError, match="asked for a pause"):
        await ask(router)
    assert len(only.seen) == 1
    time.now += 90
    assert await ask(router) == "Hi"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": email.utils.formatdate(1_800_000_020, usegmt=True)}, 20),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "inf"}, 3600),
        *(({"retry-after": text}, None) for text in ("soon", "nan", "", "1 Jan 99999 00:00:00 GMT")),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers, 1_800_000_000) == seconds


async def tripped(routing, only, time):
    router = routing({"a": only}, retries=0)
    for _ in range(5):
        time.now += 10
        with pytest.raises(ModelError, match="answered with 500"):
            await ask(router)
    return router


async def test_the_breaker_opens_after_five_failures_and_a_probe_closes_it(routing, provider, time):
    only = provider(fails(500))
    router = await tripped(routing, only, time)
    time.now += 29
    with pytest.raises(ModelError, match="not asked, since it has failed 5 times"):
        await ask(router)
    assert (len(only.seen), time.slept) == (5, [])

    time.now += 1
    for _ in range(2):  # the probe fails, which opens it again
        with pytest.raises(ModelError):
            await ask(router)
    assert len(only.seen) == 6

    time.now += 30
    release = threading.Event()
    only.play([release, *says("Back")])
    probe = asyncio.create_task(ask(router))
    await eventually(lambda: only.seen)
    with pytest.raises(ModelError, match="not asked"):
        await ask(router)
    release.set()
    assert await asyncio.gather(probe) + await asyncio.gather(ask(router), ask(router)) == ["Back"] * 3


async def test_a_probe_that_is_given_up_makes_way_for_another(routing, provider, time):
    only = provider(fails(500))
    router = await tripped(routing, only, time)
    time.now += 30
    only.play([delta(content="…"), HANG], says("Back"))
    async with contextlib.aclosing(stream(router)) as events:
        await anext(events)
    assert await asyncio.to_thread(only.hang_ups.get, timeout=20)
    assert await ask(router) == "Back"


@pytest.mark.parametrize("script", [[fails(400)] * 8, [*[fails(500)] * 4, says("Hi"), *[fails(500)] * 4]])
async def test_only_the_providers_own_failures_in_a_row_count(routing, provider, time, script):
    router = routing({"a": provider(*script, says("Still"))}, retries=0)
    for _ in script:
        time.now += 10
        with contextlib.suppress(ModelError):
            await ask(router)
    time.now += 10
    assert await ask(router) == "Still"


async def test_each_key_has_its_own_breaker(routing, provider):
    def answer(_):
        key = only.seen[-1].headers["authorization"]
        return fails(401, f"Incorrect key: {key}") if key.endswith("revoked-key") else says("Hi")

    only = provider(answer)
    router = routing({"a": {"url": only.url, "key": ["${OLD}", "${secret:second}"]}}, {"OLD": "revoked-key"})
    for _ in range(5):
        with pytest.raises(ModelError, match=r"a \(key 1\) refused the key with 401: Incorrect key: Bearer \[key\]"):
            await ask(router)
    assert await ask(router) == "Hi"
    assert only.seen[-1].headers["authorization"] == f"Bearer {SECRETS['second']}"


async def test_round_robin_shares_evenly_among_those_that_are_ready(routing, provider):
    resting = provider(fails(429, retry_after="60"))
    router = pooled(routing, "round_robin", a=provider(says("a")), b=resting, c=provider(says("c")))
    answers = [await ask(router) for _ in range(8)]
    assert answers == ["a", "c"] * 4
    assert len(resting.seen) == 1


async def test_least_loaded_avoids_a_busy_member(routing, provider):
    release = threading.Event()
    busy = provider([release, *says("a")])
    router = pooled(routing, "least_loaded", a=busy, b=provider(says("b")))
    slow = asyncio.create_task(ask(router))
    await eventually(lambda: busy.seen)
    assert [await ask(router) for _ in range(4)] == ["b"] * 4
    release.set()
    assert await slow == "a"
    assert {await ask(router), await ask(router)} == {"a", "b"}


async def test_lowest_latency_measures_each_and_measures_again_later(routing, provider, time):
    delays = {"a": 3, "b": 1}

    def taking(name):
        def answer(_):
            time.now += delays[name]
            return says(name)

        return provider(answer)

    router = pooled(routing, "lowest_latency", a=taking("a"), b=taking("b"))
    assert "".join([await ask(router) for _ in range(5)]) == "abbbb"
    delays["a"], time.now = 0.1, time.now + 298
    assert "".join([await ask(router) for _ in range(3)]) == "aaa"


async def test_local_only_leaves_out_remote_members_even_when_the_local_ones_fail(routing, provider):
    remote, local = provider(says("remote")), provider(says("local"), fails(500))
    router = routing(
        {"far": {"url": remote.url, "model": "m", "local": False}, "near": local},
        routes={
            "private": {"use": ["far", "near/big:cloud", "near"], "local_only": True},
            "private.mail": ["far", "near"],
        },
    )
    assert await ask(router, "private") == "local"
    with pytest.raises(ModelError):
        await ask(router, "private.mail")
    assert remote.seen == []
    assert {seen.body["model"] for seen in local.seen} == {"m"}
    assert await ask(router, "other") == "remote"


async def test_a_local_provider_is_not_reached_through_a_proxy(routing, provider, monkeypatch):
    proxy = provider(says("proxy"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    assert await ask(routing({"a": provider(says("direct"))})) == "direct"


async def test_what_is_sent(routing, provider):
    only = provider(says("Hi"))
    given = {
        "url": f"{only.url}/?v=1",
        "headers": {"X-Team": "${TEAM}", "X-Key": "${secret:first}"},
        "body": {"top_k": 5},
    }
    route = {"use": "a/org/big", "temperature": 0.2, "max_tokens": 50}
    router = routing({"a": given}, {"TEAM": "blue"}, default=route)
    said = [{"role": "user", "content": f"Use {SECRETS['second']}, not ${{secret:first}}."}]
    await router.complete(router.route("x"), Request(said, options={"max_completion_tokens": 9, "temperature": None}))
    (seen,) = only.seen
    assert (seen.path, seen.headers["x-team"]) == ("/v1/chat/completions?v=1", "blue")
    assert (seen.headers["x-key"], seen.headers.get("authorization")) == (SECRETS["first"], None)
    assert seen.body == {
        "model": "org/big",
        "messages": [{"role": "user", "content": "Use ${secret:second}, not ${secret:first}."}],
        "temperature": 0.2,
        "max_completion_tokens": 9,
        "top_k": 5,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


async def test_a_missing_key_is_named_and_nothing_is_sent(routing, provider):
    only = provider(says("Hi"))
    with pytest.raises(PcmcpError, match="a cannot be used: the variable ABSENT is not set"):
        await ask(routing({"a": {"url": only.url, "key": "${ABSENT}"}}))
    assert only.seen == []


@pytest.mark.parametrize("text", ["<think>Hm.</think>\n\nclick", "Hm.\n</think>\nclick", "[THINK]Hm[/THINK]click"])
async def test_a_text_answer_has_no_reasoning(routing, provider, text):
    assert await ask(routing({"a": provider(says(text))})) == "click"


async def test_a_text_answer_that_was_cut_off_is_an_error(routing, provider):
    with pytest.raises(ModelError, match="cut off"):
        await ask(routing({"a": provider(says("click", "length"))}))
