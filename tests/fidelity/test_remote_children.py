"""What only a child at a URL can do: restart, refuse our credentials, and route by headers."""

import pytest

from tests.support.fidelity_rig import ERAS
from tests.support.site import refusal, wait_until

KINDS = pytest.mark.parametrize(("transport", "era"), [("http", "legacy"), ("http", "modern"), ("sse", "legacy")])


@KINDS
def test_a_restarted_child_is_greeted_again_and_runs_the_next_call_once(rig, transport, era):
    child = rig.child("child", transport, era)
    host = rig.gateway({"child": child.config(allow="write")}).host(era).greet()
    before = host.said("echo")["pid"]
    child.stop()
    child.start()
    assert host.said("write")["pid"] != before
    assert len(child.received("initialize")) == (2 if era == "legacy" else 0)
    assert [call["params"]["name"] for call in child.received("tools/call")] == ["echo", "write"]


@KINDS
def test_a_subscription_outlives_a_restart(rig, transport, era):
    child, uri = rig.child("child", transport, era), "child://note/0"
    host = rig.gateway({"child": child.config()}).host().greet()
    update = {"uri": uri, "x-unknown": 1}
    with host.listening(uri):
        child.stop()
        child.start()
        with child.connect() as other:  # the subscriber makes no call that would restart the connection
            wait_until(lambda: other.call("touch", uri=uri) and update in host.heard("resources/updated"))


@KINDS
def test_a_child_that_answers_401_is_refused_clearly_and_breaks_no_other(rig, tmp_path, transport, era):
    token = tmp_path / "token"
    token.write_text("first-token")
    locked = rig.child("locked", transport, era, token_file=str(token))
    servers = {
        "locked": locked.config(headers={"Authorization": "Bearer first-token"}, allow="write"),
        "tokenless": locked.config(),
        "open": rig.child("open").config(),
    }
    host = rig.gateway(servers).host(era).greet()
    assert host.said("locked:echo")["from"] == "locked"
    token.write_text("second-token")

    for name in ("tokenless:echo", "locked:write"):
        refused = refusal(host.call(name))
        assert refused["error"] == "child_unavailable"
        assert "HTTP 401; check the credentials in its `headers`" in refused["message"]
        assert "may or may not" not in refused["message"]
        assert "first-token" not in refused["message"]
    assert host.said("open:echo")["from"] == "open"

    token.write_text("first-token")
    wait_until(lambda: not host.call("locked:echo").get("isError"))


@pytest.mark.parametrize("era", ERAS)
def test_a_modern_childs_headers_are_made_from_its_own_names_and_never_hold_the_hosts_token(rig, era):
    child = rig.child("child", "http", "modern")
    gateway = rig.gateway({"child": child.config(rename={"routed": "renamed"})})
    host = gateway.host(era, "http", gateway.serve("http"), gateway.token("laptop")).greet()
    host.call("pcmcp_invoke", name="renamed", args={"region": "Zürich"})
    [headers] = [entry["headers"] for entry in child.received() if "mcp-name" in entry.get("headers", {})]
    assert (headers["mcp-method"], headers["mcp-name"]) == ("tools/call", "routed")
    assert headers["mcp-param-region"] == "=?base64?WsO8cmljaA==?="
    assert "authorization" not in headers


def test_64_mib_pass_in_each_direction(rig):
    host = rig.gateway({"child": rig.child("child", "http").config()}).host("legacy", "http").greet()
    text = "0123456 " * (8 * 1024 * 1024)
    result = host.call("answer", result={"content": [{"type": "text", "text": text}]})
    assert hash(result["content"][0]["text"]) == hash(text)  # so that a failure prints no diff


def test_what_a_dropped_stream_covered_is_reported_as_changed(rig):
    child, uri = rig.child("child", "http", "modern"), "child://note/0"
    host = rig.gateway({"child": child.config()}).host().greet()
    with host.listening(uri):
        host.call("end_streams")
        assert wait_until(lambda: host.heard("resources/updated")) == [{"uri": uri}]
        wait_until(lambda: host.heard("tools/list_changed"))
