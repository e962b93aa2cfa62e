"""Notifications in both directions."""

import uuid

import pytest

from tests.support.fidelity_host import KEY
from tests.support.site import wait_until


def odd(child):
    return {"x-unknown": {"kept": [1, None, 2.5]}, "_meta": {"example.com/mark": child.name}}


def stamp(stream):
    return {"_meta": {KEY + "subscriptionId": stream}} if stream else {}


@pytest.mark.usefixtures("every_route")
def test_progress_comes_in_order_before_the_result_under_the_hosts_token(route):
    route.call("progress")
    assert route.host.heard("progress") == []
    for token in (0, "t"):
        route.host.result("tools/call", route.params("progress") | {"_meta": {"progressToken": token}})
    assert route.host.heard("progress") == [
        {"progressToken": token, "progress": step, "total": 3, "message": f"step {step}", **odd(route.child)}
        for token in (0, "t")
        for step in (1, 2, 3)
    ]


@pytest.mark.usefixtures("every_route")
def test_log_messages_follow_the_level_that_the_host_chose(route):
    for levels in (["warning", "error"], ["debug", "info", "notice", "warning", "error"], ["error"]):
        route.host.notices.clear()
        route.host.set_log_level(levels[0])
        route.call("log")
        assert route.host.heard("message") == [
            {"level": level, "logger": route.child.name, "data": {"at": level}, **odd(route.child)} for level in levels
        ]


@pytest.mark.parametrize(("era", "levels"), [("legacy", ["info", "notice", "warning", "error"]), ("modern", [])])
def test_a_host_that_chose_no_level_gets_its_eras_default_whatever_another_chose(rig, era, levels):
    gateway = rig.gateway({name: rig.child(name, era=name).config() for name in ("legacy", "modern")})
    url = gateway.serve("http", "--anonymous")
    other, host = gateway.host("legacy", "http", url).greet(), gateway.host(era, "http", url).greet()
    other.set_log_level("error")
    for name in ("legacy", "modern"):
        other.call(f"{name}:log")
        host.call(f"{name}:log")
    assert [message["level"] for message in host.heard("message")] == levels * 2
    assert [message["level"] for message in other.heard("message")] == ["error"] * 2


@pytest.mark.usefixtures("every_route")
def test_cancelling_reaches_the_child_under_the_id_that_it_knows(route):
    params = route.params("wait", mark=uuid.uuid4().hex)
    call = route.host.begin("tools/call", params)
    [received] = wait_until(
        lambda: [m for m in route.child.received("tools/call") if m["params"]["arguments"] == params["arguments"]]
    )
    route.host.cancel(call)
    wait_until(lambda: {"cancelled": received["id"]} in route.child.received())
    assert received["id"] != call
    assert route.said("echo")["from"] == route.child.name
    assert not route.host.was_answered(call)


@pytest.mark.parametrize("kind", ["tools", "prompts", "resources"])
def test_a_change_to_a_list_is_announced_once_it_can_be_listed(route, kind):
    name = f"grown_{uuid.uuid4().hex[:8]}"
    with route.host.listening() as stream:
        route.call("grow", kind=kind, name=name)
        assert wait_until(lambda: route.host.heard(f"{kind}/list_changed"))[0] == stamp(stream)
        assert name in [item["name"] for item in route.host.listed(kind)]


@pytest.mark.usefixtures("every_route")
def test_updates_come_under_the_uri_that_the_host_subscribed_to_until_it_leaves(route):
    own, shared = f"{route.child.scheme}://note/0", "shared://readme"
    known_as = {own: own, shared: f"pcmcp://{route.child.name}/{shared}"}
    with route.host.listening(*known_as.values()) as stream:
        for count, uri in enumerate(known_as, 1):
            route.call("touch", uri=uri)
            wait_until(lambda count=count: len(route.host.heard("resources/updated")) == count)
    for uri in known_as:
        wait_until(lambda uri=uri: {"unwatched": uri} in route.child.received())
    expected = [{"uri": uri, "x-unknown": 1, **stamp(stream)} for uri in known_as.values()]
    assert route.host.heard("resources/updated") == expected


@pytest.mark.usefixtures("every_route")
def test_subscribing_again_at_once_keeps_the_updates_coming(route):
    uri = f"{route.child.scheme}://note/2"
    for count in range(1, 6):
        with route.host.listening(uri):
            route.call("touch", uri=uri)
            wait_until(lambda count=count: len(route.host.heard("resources/updated")) >= count, 10)


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_a_stream_that_ends_leaves_the_subscription_of_one_that_is_opening(rig, era):
    ready, slow = rig.child("ready", era=era), rig.child("slow", on_probe="ignore")
    gateway = rig.gateway({"ready": ready.config(), "slow": slow.config()})
    gateway.host().greet().listed("tools")  # remembered, so that the next gateway starts each only on use
    host, uri = gateway.host("modern").greet(), "ready://note/0"
    with host.listening(uri):
        host.notices.clear()
        host.begin("subscriptions/listen", {"notifications": {"resourceSubscriptions": [uri, "slow://note/0"]}})
        wait_until(lambda: slow.received("server/discover"))
    wait_until(lambda: host.heard("subscriptions/acknowledged"))
    host.call("ready:touch", uri=uri)
    assert wait_until(lambda: host.heard("resources/updated"), 10)[0]["uri"] == uri


def test_streams_that_open_together_share_one_subscription(rig):
    child = rig.child("child", "http", "modern")
    host, uri = rig.gateway({"child": child.config()}).host("modern").greet(), "child://note/0"
    host.call("echo")
    params = {"notifications": {"resourceSubscriptions": [uri]}}
    streams = [host.begin("subscriptions/listen", params) for _ in range(3)]
    wait_until(lambda: len(host.heard("subscriptions/acknowledged")) == 3)
    assert (
        sum(m["params"]["notifications"] == params["notifications"] for m in child.received("subscriptions/listen"))
        == 1
    )
    host.call("touch", uri=uri)
    wait_until(lambda: len(host.heard("resources/updated")) >= 3)
    assert sorted(update["_meta"][KEY + "subscriptionId"] for update in host.heard("resources/updated")) == streams
