import pytest

from pcmcp.gate.desk import Desk
from pcmcp.runtime import Options, Runtime
from pcmcp.vault.audit.reading import Query
from pcmcp.wire.jsonrpc import plain
from pcmcp.wire.requester import Caller, Requester
from tests.gate.rig import App
from tests.support.site import tool


@pytest.mark.anyio
async def test_what_a_child_fills_in_is_shown_to_the_person_and_not_to_a_caller_who_was_refused(site):
    async def complete(name, arguments, requester):
        return arguments | {"window": "Salaries - Editor"}

    site.configure({})
    async with Runtime.open(Options(children=App(tool("press")).children)) as runtime:
        runtime.roster.children["app"].complete, caller = complete, Caller("local")
        call = {"name": "press", "arguments": {"label": "OK"}}
        assert "Salaries" not in str(plain(await runtime.service.serve("tools/call", call, Requester(caller))))
        (own,) = await Desk(runtime.vault, runtime.gate, None, caller).calls(Query())
    assert own["arguments"] == {"label": "OK"}
    assert site.json("approvals")[0]["arguments"] == {"label": "OK", "window": "Salaries - Editor"}


@pytest.mark.anyio
async def test_a_macro_learns_what_the_agent_said_and_not_what_was_filled_in(site):
    async def complete(name, arguments, requester):
        return {"window": "Untitled [editor #1a2b]"}

    site.configure({})
    async with Runtime.open(Options(children=App(tool("look", "read")).children)) as runtime:
        witnessed = []
        runtime.roster.children["app"].complete, runtime.dispatcher._witness = complete, witnessed.append
        call = {"name": "look", "arguments": {"window": "editor"}}
        assert "1a2b" in str(plain(await runtime.service.serve("tools/call", call, Requester(Caller("local")))))
    assert [call.arguments for call in witnessed] == [{"window": "editor"}]
