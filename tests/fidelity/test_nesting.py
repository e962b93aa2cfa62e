"""A gateway as the child of another."""

import json

import pytest

from tests.support.fidelity_host import ANSWERS
from tests.support.fidelity_rig import ERAS
from tests.support.site import refusal, wait_until


@pytest.mark.parametrize("between", ERAS)
@pytest.mark.parametrize("era", ERAS)
def test_everything_passes_through_two_gateways(rig, era, between):
    children = [rig.child(name, era=name) for name in ERAS]
    inner = rig.gateway({child.name: child.config() for child in children})
    host = rig.gateway({"inner": inner.config(protocol=between)}).host(era).greet()
    for child, prefix, uri_prefix in zip(
        children, ("", "modern__"), ("", "pcmcp://inner/pcmcp://modern/"), strict=True
    ):
        host.notices.clear()
        assert host.said(f"{prefix}echo")["from"] == child.name
        assert host.said(f"{prefix}ask", questions=[{"method": "roots/list", "params": {}}]) == [ANSWERS["roots/list"]]

        host.result("tools/call", {"name": f"{prefix}progress", "_meta": {"progressToken": "t"}})
        assert [report["progress"] for report in host.heard("progress")] == [1, 2, 3]
        host.set_log_level("debug")
        host.call(f"{prefix}log")
        assert len(host.heard("message")) == 5

        uri = f"{uri_prefix}shared://readme"
        assert uri in [resource["uri"] for resource in host.listed("resources")]
        [content] = host.result("resources/read", {"uri": uri})["contents"]
        assert (content["uri"], json.loads(content["text"])[0]) == (uri, child.name)
        with host.listening(uri):
            host.call(f"{prefix}touch", uri="shared://readme")
            assert wait_until(lambda: host.heard("resources/updated"))[0]["uri"] == uri
            host.call(f"{prefix}grow", kind="tools", name=f"new_{child.name}")
            wait_until(lambda: host.heard("tools/list_changed"))
        assert f"new_{child.name}" in [tool["name"] for tool in host.listed("tools")]

        call = host.begin("tools/call", {"name": f"{prefix}wait"})
        wait_until(lambda child=child: child.received("tools/call")[-1]["params"]["name"] == "wait")
        host.cancel(call)
        wait_until(lambda child=child: any("cancelled" in entry for entry in child.received()))


def test_the_outer_gate_sees_the_tool_behind_the_inner_invoker(rig):
    child = rig.child("child")
    outer = rig.gateway({"inner": rig.gateway({"child": child.config(allow="write")}).config()})
    host = outer.host()
    host.capabilities = {}
    host.greet()
    assert host.said("inner__pcmcp_invoke", name="child:echo", args={"a": 1})["params"]["arguments"] == {"a": 1}
    held = refusal(host.call("pcmcp_invoke", name="inner:pcmcp_invoke", args={"name": "child:write"}))
    assert held["error"] == "approval_required"
    assert [call["params"]["name"] for call in child.received("tools/call")] == ["echo"]
    expected = [("inner:write", "approval_required"), ("inner:echo", "ok")]
    wait_until(lambda: [(entry["tool"], entry["status"]) for entry in outer.audit()] == expected)
