"""Each mistake gets a protocol error, and the next call works."""

import json

import pytest

from pcmcp import limits
from tests.support.fidelity_host import SECONDS, HttpHost
from tests.support.site import wait_until

ECHO = "stdio_legacy:echo"


@pytest.mark.parametrize(
    ("data", "code"),
    [(b"{nope", -32700), (b"[]", -32600), (b'{"jsonrpc":"2.0"}', -32600), (b"42", -32600)],
    ids=["invalid JSON", "batch", "no method", "no object"],
)
def test_what_is_no_message(host, data, code):
    host.send(data)
    response = host.unaddressed.get(timeout=SECONDS)
    assert (response["id"], response["error"]["code"]) == (None, code)
    assert host.said(ECHO)["from"] == "stdio_legacy"


@pytest.mark.parametrize(
    "value", ["\ud83d", float("nan"), json.loads("[" * 200 + "]" * 200)], ids=["lone surrogate", "NaN", "nesting"]
)
def test_an_argument_that_cannot_be_passed_on(host, value):
    assert host.error("tools/call", {"name": ECHO, "arguments": {"a": value}})["code"] == -32600
    assert host.said(ECHO)["from"] == "stdio_legacy"


def test_wrong_params_and_unknown_names(host):
    for method, params in [
        ("tools/call", {"name": "nothing"}),
        ("tools/call", {"name": ECHO, "arguments": [1]}),
        ("tools/list", {"cursor": "made-up"}),
        ("prompts/get", {"name": "nothing"}),
        ("completion/complete", {"ref": "shared"}),
        ("completion/complete", {"ref": {"type": "ref/prompt", "name": 1}}),
    ]:
        assert host.error(method, params)["code"] == -32602
    assert host.error("tasks/get", {"taskId": "1"})["code"] == -32601
    assert host.said(ECHO)["from"] == "stdio_legacy"


def test_requests_that_all_have_id_1(route):
    host = route.host
    if isinstance(host, HttpHost):  # each has a response of its own, so there is no doubt which is which
        for n in range(4):
            host.begin("tools/call", route.params("meet", n=n), request_id=1)
        texts = [host.response(1)["result"]["content"][0]["text"] for _ in range(4)]
        assert sorted(json.loads(text)["n"] for text in texts) == [0, 1, 2, 3]
        return
    host.begin("tools/call", route.params("meet", n=0), request_id=1)
    assert host.response(host.begin("tools/call", route.params("echo"), request_id=1))["error"]["code"] == -32600
    for _ in range(3):
        host.begin("tools/call", route.params("meet"))
    assert host.response(1)["result"]["content"][0]["text"] == '{"n": 0}'


def test_a_cursor_that_never_advances_costs_only_the_later_pages(rig):
    stuck = rig.child("stuck", stuck=True)
    host = rig.gateway({"stuck": stuck.config()}).host().greet()
    names = [tool["name"] for tool in host.listed("tools")]
    assert names == ["echo", "answer", "spell", "large", "progress", "log", "pcmcp_invoke"]
    assert len(stuck.received("tools/list")) == 2
    assert host.said("echo")["from"] == "stuck"


def test_calls_beyond_the_limit_are_refused_until_some_end(rig):
    child = rig.child("child")
    host = rig.gateway({"child": child.config()}).host().greet()
    host.call("echo")
    calls = [host.begin("tools/call", {"name": "wait"}) for _ in range(limits.CALLS_IN_FLIGHT)]
    assert "in flight" in host.error("tools/call", {"name": "echo"})["message"]
    for call in calls:
        host.cancel(call)
    wait_until(lambda: "result" in host.request("tools/call", {"name": "echo"}))
