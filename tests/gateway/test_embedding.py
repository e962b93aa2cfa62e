import asyncio
import subprocess
import sys

import pytest

import pcmcp
from pcmcp import ChildDescriptor, Gateway, PcmcpError
from tests.support.site import refusal, text, tool
from tests.support.unruly import Unruly, answer, is_alive

pytestmark = pytest.mark.anyio


async def maths(name, args):
    return {"content": [], "structuredContent": args} if name == "work" else str(args["a"] / args["b"])


MATHS = ChildDescriptor("maths", [tool("divide", "read"), tool("work", "read"), tool("store")], maths, precedence=1)


def test_the_public_names_are_few_and_cost_nothing_until_used():
    assert sorted(pcmcp.__all__) == ["ChildDescriptor", "Gateway", "PcmcpError", "__version__", "lenient"]
    assert all(hasattr(pcmcp, name) for name in pcmcp.__all__)
    assert not hasattr(pcmcp, "Runtime")
    subprocess.run([sys.executable, "-c", "import sys, pcmcp; assert 'asyncio' not in sys.modules"], check=True)


async def test_a_described_child_shares_the_namespace_gate_and_trail(site):
    site.configure({"child": Unruly(site, "child").config()})
    async with Gateway(children=[MATHS], caller="script") as gateway:
        names = [listed["name"] for listed in await gateway.tools()]
        assert names == ["divide", "work", "store", "child__work", "pcmcp_invoke"]
        assert text(await gateway.invoke("divide", {"a": 1, "b": 2})) == "0.5"
        assert (await gateway.invoke("work", {"pair": (1, 2)}))["structuredContent"] == {"pair": [1, 2]}
        assert "ZeroDivisionError" in text(await gateway.invoke("divide", {"a": 1, "b": 0}))
        assert refusal(await gateway.invoke("store"))["error"] == "approval_required"
        pid = answer(await gateway.invoke("child:work"))["pid"]
    assert not is_alive(pid)
    trail = site.json("audit", "list")[::-1]
    assert [entry["status"] for entry in trail] == ["ok", "ok", "error", "approval_required", "ok"]
    assert {entry["caller"] for entry in trail} == {"script"}


async def test_what_json_cannot_hold_is_refused(site):
    site.configure({})
    loop = {}
    loop["self"] = loop
    async with Gateway(children=[MATHS]) as gateway:
        for args in ({"a": object()}, {"a": "\ud83d"}, {"a": float("nan")}, {"a": 10**5000}, loop, [1]):
            assert refusal(await gateway.invoke("work", args))["error"] == "invalid_arguments"
        for name in ("\ud83d", "", None):
            assert refusal(await gateway.invoke(name))["error"] == "invalid_arguments"


async def test_a_cancelled_call_is_cancelled_in_the_child(site):
    child = Unruly(site, "child")
    site.configure({"child": child.config()})
    async with Gateway() as gateway:
        await gateway.invoke("work")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(gateway.invoke("work", {"aside": True, "sleep": 60}), 0.5)
        answer(await gateway.invoke("work"))
    assert len(child.events("cancelled")) == 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"children": [MATHS, MATHS]}, "name is taken"),
        ({"children": [ChildDescriptor("vault", [], maths)]}, "name is taken"),
        ({"children": [ChildDescriptor("m", [], maths, allow="all")]}, "allow"),
        ({"children": [ChildDescriptor("m", ["divide"], maths)]}, "tools"),
        ({"children": [ChildDescriptor("m", [{"name": object()}], maths)]}, "descriptor"),
        ({"config": "no-such.yaml"}, "no-such.yaml"),
    ],
)
async def test_a_mistake_is_named_on_opening(site, options, complaint):
    site.configure({})
    with pytest.raises(PcmcpError, match=complaint):
        await Gateway(**options).__aenter__()


async def test_it_must_be_open_and_may_be_opened_again(site):
    site.configure({})
    gateway = Gateway(children=[MATHS])
    for _ in range(2):
        with pytest.raises(PcmcpError, match="async with"):
            await gateway.tools()
        async with gateway:
            (await gateway.tools())[0]["inputSchema"].clear()
            assert (await gateway.tools())[0] == MATHS.tools[0]
