"""Who may use the HTTP and SSE fronts."""

import json
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from pcmcp import limits
from tests.support.fidelity_host import IDENTITY, fetch
from tests.support.fidelity_rig import ERAS, Rig
from tests.support.site import refusal

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": IDENTITY}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
PING = {"jsonrpc": "2.0", "id": 2, "method": "ping"}


@pytest.fixture(scope="module", params=["http", "sse"])
def served(request, tmp_path_factory):
    def knock(url, headers):
        return fetch("GET", url, headers) if request.param == "sse" else fetch("POST", url, headers, INITIALIZE)

    with Rig(tmp_path_factory.mktemp("access")) as rig:
        child = rig.child("child")
        private = rig.child("private").config(callers=["laptop"])
        gateway = rig.gateway({"child": child.config(allow="write"), "private": private})
        yield SimpleNamespace(
            front=request.param,
            gateway=gateway,
            child=child,
            knock=knock,
            token=gateway.token("laptop"),
            url=gateway.serve(request.param, "--allow-host", "gateway.test"),
            anonymous_url=gateway.serve(request.param, "--anonymous"),
        )


def test_a_token_is_needed(served):
    for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Basic YTpi"}):
        response = served.knock(served.url, headers)
        assert response.status == 401
        assert response.headers["www-authenticate"] == 'Bearer realm="pcmcp"' + ', error="invalid_token"' * len(headers)
        assert "token create" in json.loads(response.body)["error"]["message"]
    assert served.knock(served.url, served.token).status == 200


@pytest.mark.parametrize("era", ERAS)
def test_a_token_names_its_caller_who_may_write(served, era):
    host = served.gateway.host(era, served.front, served.url, served.token).greet()
    assert host.said("child:write")["from"] == "child"
    assert host.said("private:echo")["from"] == "private"


def test_a_session_serves_only_its_own_token_and_only_until_that_is_revoked(served):
    token = served.gateway.token("phone")
    host = served.gateway.host("legacy", served.front, served.url, token).greet()
    url = host.endpoint if served.front == "sse" else host.url
    assert fetch("POST", url, host.headers | served.token, PING).status == 404
    assert host.result("ping") == {}
    assert served.gateway.run("token", "revoke", "phone").returncode == 0
    assert fetch("POST", url, host.headers, PING).status == 401


def test_only_the_gateways_own_names_are_served(served):
    port = urlsplit(served.url).port
    statuses = {"localhost": 200, "[::1]": 200, "gateway.test": 200, "other.test": 403, "localhost.other.test": 403}
    for name, status in statuses.items():
        assert served.knock(served.url, served.token | {"host": f"{name}:{port}"}).status == status, name
    assert served.knock(served.anonymous_url, {"host": "gateway.test"}).status == 403


def test_other_web_origins_are_refused(served):
    for url, headers in ((served.url, served.token), (served.anonymous_url, {})):
        for origin in ("https://other.test", "http://127.0.0.1:1", "http://localhost", "null"):
            assert served.knock(url, headers | {"origin": origin}).status == 403, origin
        for name in ("127.0.0.1", "localhost"):
            assert served.knock(url, headers | {"origin": f"http://{name}:{urlsplit(url).port}"}).status == 200


def test_a_form_post_is_refused(served):
    host = served.gateway.host("legacy", served.front, served.anonymous_url).greet()
    url = host.endpoint if served.front == "sse" else host.url
    assert fetch("POST", url, host.headers | {"content-type": "text/plain"}, PING).status == 415


@pytest.mark.parametrize("era", ERAS)
def test_an_anonymous_caller_only_reads_and_is_never_asked_to_approve(served, era):
    host = served.gateway.host(era, served.front, served.anonymous_url).greet()
    assert host.said("child:echo")["from"] == "child"
    calls = len(served.child.received("tools/call"))
    assert refusal(host.call("child:write"))["error"] == "denied"
    assert refusal(host.call("pcmcp_invoke", name="child:write"))["error"] == "denied"
    assert host.error("tools/call", {"name": "private:echo"})["code"] == -32602
    assert "error" in host.request("resources/read", {"uri": "pcmcp://private/missing"})
    assert (len(served.child.received("tools/call")), host.questions) == (calls, [])


def test_a_wrong_token_does_not_fall_back_to_anonymous(served):
    assert served.knock(served.anonymous_url, {"authorization": "Bearer wrong"}).status == 401


@pytest.mark.parametrize("option", [("--host", "0.0.0.0"), ("--allow-host", "gateway.test")], ids=lambda o: o[0])
def test_anonymous_is_for_loopback_only(rig, option):
    done = rig.gateway({}).run("serve", "--transport", "http", "--port", "0", "--anonymous", *option)
    assert done.returncode != 0
    assert "only on a loopback address" in done.stderr


def test_an_unknown_revision_and_an_ended_session_are_each_explained(rig):
    host = rig.gateway({}).host("legacy", "http").greet()
    refused = fetch("POST", host.url, host.headers | {"mcp-protocol-version": "1999-01-01"}, PING)
    assert (refused.status, json.loads(refused.body)["error"]["data"]["requested"]) == (400, "1999-01-01")
    assert fetch("DELETE", host.url, host.headers).status == 200
    assert fetch("POST", host.url, host.headers, PING).status == 404
    assert fetch("POST", host.url, {}, PING).status == 400


def test_headers_that_disagree_with_a_modern_body_are_refused(rig):
    child = rig.child("child")
    host = rig.gateway({"child": child.config()}).host("modern", "http").greet()
    host.listed("tools")
    message = host.message("tools/call", {"name": "routed", "arguments": {"region": "eu"}}, 1)
    headers = host.mirror(message) | {"mcp-param-region": "eu"}
    for name in ("mcp-method", "mcp-name", "mcp-param-region"):
        response = fetch("POST", host.url, headers | {name: "other"}, message)
        assert (response.status, json.loads(response.body)["error"]["code"]) == (400, -32020)
    assert child.received("tools/call") == []
    assert fetch("POST", host.url, headers, message).status == 200


def test_a_body_beyond_the_limit_is_refused_before_it_is_sent(rig):
    host = rig.gateway({}).host("legacy", "http").greet()
    assert fetch("POST", host.url, host.headers | {"content-length": str(limits.MESSAGE_BYTES + 1)}).status == 413
    assert host.result("ping") == {}
