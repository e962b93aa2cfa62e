"""How hosts and children come to agree on an era."""

import pytest

from tests.support.fidelity_host import IDENTITY, KEY
from tests.support.fidelity_rig import ERAS, TRANSPORTS


def hello(version="2025-11-25"):
    return {"protocolVersion": version, "capabilities": {}, "clientInfo": IDENTITY}


@pytest.mark.parametrize("era", ERAS)
def test_the_greeting_carries_each_childs_instructions(rig, era):
    gateway = rig.gateway({name: rig.child(name, era=name).config() for name in ERAS})
    gateway.host(era).greet().listed("tools")  # a first greeting does not wait long for the children
    instructions = gateway.host(era).greet().greeting["instructions"]
    assert instructions == "# legacy\n\nUse legacy with care.\n\n# modern\n\nUse modern with care."


@pytest.mark.parametrize("front", TRANSPORTS)
def test_initialize_works_after_discover(rig, front):
    host = rig.gateway({"child": rig.child("child").config()}).host("modern", front).greet()
    assert host.greeting["supportedVersions"] == ["2026-07-28"]
    host.era, host.version = "legacy", "2025-11-25"
    assert host.greet().greeting["protocolVersion"] == "2025-11-25"
    assert "resultType" not in host.call("echo")


def test_each_legacy_version_is_granted_and_an_unknown_one_gets_the_newest(rig):
    host = rig.gateway({}).host()
    for version in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"):
        assert host.result("initialize", hello(version))["protocolVersion"] == version
    assert host.result("initialize", hello("1999-01-01"))["protocolVersion"] == "2025-11-25"
    assert host.result("ping") == {}


def test_an_unknown_modern_version_is_told_what_is_supported(rig):
    error = rig.gateway({}).host("modern").error("tools/list", {"_meta": {KEY + "protocolVersion": "2099-01-01"}})
    assert (error["code"], error["data"]) == (-32022, {"supported": ["2026-07-28"], "requested": "2099-01-01"})


@pytest.mark.parametrize("front", ["http", "sse"])
def test_a_second_hosts_initialize_does_not_reach_the_shared_child(rig, front):
    child = rig.child("child")
    gateway = rig.gateway({"child": child.config()})
    url = gateway.serve(front, "--anonymous")
    first = gateway.host("legacy", front, url).greet()
    pid = first.said("echo")["pid"]
    others = [gateway.host("legacy", front, url).greet() for _ in range(2)]
    assert [host.said("echo")["pid"] for host in (*others, first)] == [pid] * 3
    assert len(child.received("initialize")) == 1


@pytest.mark.parametrize("on_probe", ["ignore", "exit"])
def test_a_legacy_child_that_mishandles_the_probe_is_reached_and_not_probed_again(rig, on_probe):
    child = rig.child("child", on_probe=on_probe)
    gateway = rig.gateway({"child": child.config()})
    for _ in range(2):
        assert gateway.host("modern").greet().said("echo")["from"] == "child"
    assert len(child.received("server/discover")) == 1


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(("era", "other_greeting"), [("legacy", "server/discover"), ("modern", "initialize")])
def test_the_protocol_key_rules_out_the_other_era(rig, transport, era, other_greeting):
    child = rig.child("child", transport, era)
    host = rig.gateway({"child": child.config(protocol=era)}).host(*set(ERAS) - {era}).greet()
    assert host.said("echo")["from"] == "child"
    assert child.received(other_greeting) == []
