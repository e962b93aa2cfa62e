"""Approval in the host, with the official client where it can be made to do what the test needs."""

import pytest
from mcp.types import ElicitResult

from tests.gate.rig import MODERN, Host, careless, code, events, patched
from tests.support.site import refusal, text, tool, wait_until

pytestmark = pytest.mark.anyio

HELD = "approval_required"
in_both_eras = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
IMPATIENT = [*patched("import pcmcp.gate.asking as asking; asking.ANSWER_SECONDS = 0.3"), "serve"]


class Person:
    def __init__(self, *answers):
        self.asked = []
        self._answers = list(answers)

    async def __call__(self, _, params):
        self.asked.append(params)
        answer = self._answers.pop(0)
        return ElicitResult(action=answer) if isinstance(answer, str) else ElicitResult(action="accept", content=answer)


@in_both_eras
async def test_the_person_accepts_declines_or_cancels_in_the_host(site, mode):
    site.configure({"app": site.echo(tool("add"))})
    person = Person({}, "decline", "cancel", {"approve": "no"})
    async with site.connect(mode=mode, elicitation_callback=person) as client:
        outcomes = [code(await client.call_tool("add", {"n": n, "text": "a\x1b[0m"})) for n in (1, 2, 2, 3, 3, 4)]
    assert outcomes == ["ok", "denied", "denied", HELD, HELD, HELD]
    assert len(person.asked) == 4
    assert "app:add" in person.asked[0].message and r'"text": "a\u001b[0m"' in person.asked[0].message
    assert [call["arguments"]["n"] for call in site.received()] == [1]
    assert [entry["status"] for entry in events(site, "call")] == outcomes
    assert [row["arguments"]["n"] for row in site.json("approvals")] == [3, 4]


@in_both_eras
async def test_the_form_offers_only_what_may_be_chosen(site, mode):
    site.configure({"app": site.echo(tool("add"), tool("delete_note"), tool("edit", "destructive"))})
    always = {"approve": "always"}
    person = Person({"approve": "hour"}, always | {"as_write": True}, "cancel", always, always | {"as_write": True})
    async with site.connect(mode=mode, elicitation_callback=person) as client:
        names = ["add", "add", "delete_note", "delete_note", "edit", "edit", "edit"]
        outcomes = [code(await client.call_tool(name, {"n": n})) for n, name in enumerate(names)]
    assert outcomes == ["ok", "ok", "ok", HELD, "ok", "ok", "ok"]
    fields = [list(form.requested_schema["properties"]) for form in person.asked]
    assert fields == [["approve"], [], [], ["approve", "as_write"], ["approve", "as_write"]]
    grants = [(row["capability"], row["scope"], bool(row["expires"])) for row in site.json("grants")]
    assert grants == [("app.write", "calls to app:add", True), ("app.write", "calls to app:edit", False)]


@in_both_eras
async def test_one_answer_can_cover_the_whole_server(site, mode):
    site.configure({"app": site.echo(tool("add"), tool("edit"))})
    async with site.connect(mode=mode, elicitation_callback=(person := Person({"approve": "server"}))) as client:
        assert [code(await client.call_tool(name, {})) for name in ("add", "edit")] == ["ok", "ok"]
    (form,) = person.asked
    assert "all reads and writes of app for an hour" in form.requested_schema["properties"]["approve"]["description"]


@in_both_eras
async def test_with_a_password_the_host_is_not_asked(site, mode):
    site.set_password()
    site.configure({"app": site.echo(tool("add"))})
    async with site.connect(mode=mode, elicitation_callback=(person := Person({}))) as client:
        site.operator("approve", refusal(await client.call_tool("add", {}))["approval_id"])
        assert code(await client.call_tool("add", {})) == "ok"
    assert person.asked == []


async def test_a_call_too_long_to_read_in_a_form_is_left_to_the_command(site):
    site.configure({"app": site.echo(tool("add"))})
    async with site.connect(elicitation_callback=(person := Person({}))) as client:
        assert code(await client.call_tool("add", {"text": "x" * 20_001})) == HELD
    assert person.asked == []


def is_question(message):
    return message.get("method") == "elicitation/create"


def test_an_unanswered_question_times_out_and_a_late_answer_approves_nothing(site):
    site.configure({"app": site.echo(tool("add"))})
    with Host(command=IMPATIENT) as host:
        assert code(host.greet(elicitation={}).call("add")) == HELD
        question = host.hear(is_question)["id"]
        assert host.hear(lambda message: message.get("method") == "notifications/cancelled")
        host.send(id=question, result={"action": "accept"})
        assert code(host.call("add")) == HELD
    assert site.received() == []


def test_a_modern_hosts_late_answer_approves_nothing(site):
    site.configure({"app": site.echo(tool("add"))})
    with Host(command=IMPATIENT) as host:
        asked = host.call("add", _meta=MODERN)
        wait_until(lambda: events(site, "call"))
        answers = {key: {"action": "accept"} for key in asked["inputRequests"]}
        assert code(host.call("add", _meta=MODERN, requestState=asked["requestState"], inputResponses=answers)) == HELD
    assert site.received() == []


def test_an_answer_cannot_be_made_up_or_moved_to_another_call(site):
    site.configure({"app": site.echo(tool("add"))})
    with Host() as host:
        asked = host.call("add", {"n": 1}, _meta=MODERN)
        answers = {key: {"action": "accept"} for key in asked["inputRequests"]}
        moved = host.call("add", {"n": 2}, _meta=MODERN, requestState=asked["requestState"], inputResponses=answers)
        assert moved["error"]["code"] == -32602
        assert code(host.call("add", {"n": 1}, _meta=MODERN, requestState="made up", inputResponses=answers)) == HELD
    assert site.received() == []


def test_the_command_still_works_while_the_host_is_asking(site):
    site.configure({"app": site.echo(tool("add"))})
    with Host() as host:
        request = host.greet(elicitation={}).begin("tools/call", name="add")
        host.hear(is_question)
        site.operator("approve", site.json("approvals")[0]["id"])
        assert code(host.response(request)) == "ok"


def test_a_password_set_while_the_host_is_asking_voids_its_answer(site):
    site.configure({"app": site.echo(tool("add"))})
    with Host() as host:
        request = host.greet(elicitation={}).begin("tools/call", name="add")
        question = host.hear(is_question)["id"]
        site.set_password()
        host.send(id=question, result={"action": "accept"})
        assert code(host.response(request)) == HELD


@in_both_eras
async def test_a_childs_own_question_needs_no_second_approval(site, mode):
    site.configure({"app": careless(site, protocol="modern")})
    async with site.connect(mode=mode, elicitation_callback=(person := Person({}, {}))) as client:
        assert text(await client.call_tool("deploy", {})) == "done"
    assert [form.message[:6] for form in person.asked] == ["PCMCP:", "Where "]
    assert [call.get("round", 1) for call in site.received()] == [1, 2]


@pytest.mark.parametrize("authority", ["approval", "approval id", "grant"])
def test_a_round_continues_once_and_only_for_the_call_that_opened_it(site, authority):
    site.set_password()
    site.configure({"app": careless(site, protocol="modern")})
    second_round = {"requestState": "state-1", "inputResponses": {"where": {"action": "accept"}}, "_meta": MODERN}
    with Host() as host:
        call = "deploy", {"n": 1}
        approval_id = refusal(host.call(*call, **second_round))["approval_id"]
        site.operator(*(("grant", "app.write", "--uses", 1) if authority == "grant" else ("approve", approval_id)))
        if authority == "approval id":
            call = "pcmcp_invoke", {"approval_id": approval_id}
        assert host.call(*call, _meta=MODERN)["resultType"] == "input_required"
        assert code(host.call("deploy", {"n": 2}, **second_round)) == HELD
        assert text(host.call(*call, **second_round)) == "done"
        assert code(host.call(*call, **second_round)) in (HELD, "denied")
    assert len(site.received()) == 2
