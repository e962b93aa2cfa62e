"""Elicitation, sampling and roots: what a child asks of its host."""

import json
import uuid

import pytest

from tests.support.fidelity_host import ANSWERS
from tests.support.fidelity_rig import ERAS
from tests.support.site import wait_until

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
FORM = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": SCHEMA, "x-unknown": 1}}
SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": {"type": "text", "text": "2+2"}}], "maxTokens": 5, "x-y": 1},
}
ROOTS = {"method": "roots/list", "params": {}}
ASK = {"name": "child:ask", "arguments": {"questions": [FORM]}}


def said(response):
    return json.loads(response["result"]["content"][0]["text"])


def answering(params, round_):
    answers = {key: ANSWERS[question["method"]] for key, question in round_["inputRequests"].items()}
    return params | {"requestState": round_["requestState"], "inputResponses": answers}


@pytest.mark.usefixtures("every_route")
def test_questions_and_answers_pass_whole_one_after_another(route):
    questions = [FORM, SAMPLE, ROOTS]
    assert route.said("ask", questions=questions) == [ANSWERS[question["method"]] for question in questions]
    assert route.host.questions == questions


def test_a_declined_question_is_the_childs_to_handle_even_through_the_invoker(route):
    route.host.answers["elicitation/create"] = {"action": "decline"}
    answers = route.host.said("pcmcp_invoke", name=f"{route.child.name}:ask", args={"questions": [FORM]})
    assert answers == [{"action": "decline"}]


def test_prompts_and_resources_may_ask_too(route):
    prompt = route.host.result("prompts/get", {"name": f"{route.child.name}_own", "arguments": {"who": "?"}})
    resource = route.host.result("resources/read", {"uri": f"{route.child.scheme}://item/asking"})
    assert json.loads(prompt["messages"][0]["content"]["text"])[-1] == ANSWERS["roots/list"]
    assert json.loads(resource["contents"][0]["text"])[-1] == ANSWERS["roots/list"]


@pytest.mark.usefixtures("every_route")
def test_a_link_to_open_has_what_the_hosts_era_requires(route):
    link = {"mode": "url", "url": "https://example.com/sign-in", "message": "Sign in"}
    sent = link | ({"elicitationId": "e1"} if route.child.era == "legacy" else {})
    route.host.answers["elicitation/create"] = {"action": "accept"}
    assert route.said("ask", questions=[{"method": "elicitation/create", "params": sent}]) == [{"action": "accept"}]
    [question] = route.host.questions
    assert sent.items() <= question["params"].items()
    assert route.host.era == "modern" or question["params"]["elicitationId"]


def test_a_legacy_childs_demand_to_open_a_link_becomes_a_question_for_a_modern_host(host):
    params = {"name": "stdio_legacy:sign_in", "arguments": {"url": f"https://example.com/{uuid.uuid4()}"}}
    if host.era == "legacy":
        [link] = host.error("tools/call", params)["data"]["elicitations"]
    else:
        assert said(host.request("tools/call", params)) == "signed in"
        [link] = [question["params"] for question in host.questions]
    assert link["url"] == params["arguments"]["url"]


@pytest.mark.parametrize("can_open_links", [True, False])
def test_a_link_that_is_not_opened_leaves_the_childs_error_and_no_second_call(rig, can_open_links):
    child = rig.child("child")
    host = rig.gateway({"child": child.config()}).host("modern").greet()
    host.answers["elicitation/create"] = {"action": "decline"}
    host.capabilities = {"elicitation": {"url" if can_open_links else "form": {}}}
    error = host.error("tools/call", {"name": "sign_in", "arguments": {"url": "https://example.com/"}})
    assert (error["message"], error["data"]["elicitations"][0]["url"]) == ("Sign in first", "https://example.com/")
    assert (len(host.questions), len(child.received("tools/call"))) == (can_open_links, 1)


@pytest.mark.parametrize("era", ERAS)
def test_a_host_is_not_asked_what_it_did_not_declare(rig, era):
    host = rig.gateway({name: rig.child(name, era=name).config() for name in ERAS}).host(era)
    host.capabilities = {"roots": {}}
    host.greet()
    assert [answer["code"] for answer in host.said("legacy:ask", questions=[FORM, SAMPLE])] == [-32601] * 2
    assert host.error("tools/call", ASK | {"name": "modern:ask"})["code"] == -32021
    assert host.questions == []


def test_overlapping_calls_each_get_their_answer(route):
    host, params = route.host, route.params("ask", questions=[FORM])
    responses = [host.response(call) for call in [host.begin("tools/call", params) for _ in range(3)]]
    if host.era == "modern":
        rounds = [response["result"] for response in responses]
        calls = [host.begin("tools/call", answering(params, round_)) for round_ in reversed(rounds)]
        responses = [host.response(call) for call in calls]
    assert [said(response) for response in responses] == [[ANSWERS["elicitation/create"]]] * 3


@pytest.mark.parametrize("era", ERAS)
def test_a_question_that_arrives_with_another_calls_result_is_still_asked(rig, era):
    child = rig.child("child")
    host = rig.gateway({"child": child.config()}).host(era).greet()
    params = {"name": "ask_next", "arguments": {"question": FORM}}
    asking = host.begin("tools/call", params)
    wait_until(lambda: child.received("tools/call"))
    assert host.said("release") == "released"
    response = host.response(asking)
    if era == "modern":
        response = host.request("tools/call", answering(params, response["result"]))
    assert said(response) == ANSWERS["elicitation/create"]


def test_a_held_call_resumes_once_and_only_for_the_same_request(rig):
    child = rig.child("child")
    host = rig.gateway({"child": child.config()}).host("modern").greet()
    first = host.response(host.begin("tools/call", ASK))["result"]
    assert host.error("tools/call", answering(ASK, first) | {"arguments": {"questions": []}})["code"] == -32602
    assert host.error("tools/call", answering(ASK, first) | {"inputResponses": [1]})["code"] == -32602

    again = host.response(host.begin("tools/call", answering(ASK, first) | {"inputResponses": {}}))["result"]
    assert again["inputRequests"] == first["inputRequests"]
    assert said(host.request("tools/call", answering(ASK, again))) == [ANSWERS["elicitation/create"]]
    assert "expired" in host.error("tools/call", answering(ASK, again))["message"]
    assert len(child.received("tools/call")) == 1


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_question_goes_only_to_the_host_whose_call_it_is(rig, transport):
    child = rig.child("child", transport)
    gateway = rig.gateway({"child": child.config()})
    url = gateway.serve("http", "--anonymous")
    asking, other = (gateway.host("legacy", "http", url).greet() for _ in range(2))
    other.begin("tools/call", {"name": "wait"})
    wait_until(lambda: child.received("tools/call"))
    [answer] = said(asking.request("tools/call", ASK))
    assert other.questions == []
    if transport == "http":
        assert answer == ANSWERS["elicitation/create"]
    else:  # which does not say what call a question is about
        assert "cannot tell which client" in answer["message"]


def test_a_question_is_withdrawn_when_its_child_is_gone(rig):
    child = rig.child("child", "sse")
    host = rig.gateway({"child": child.config()}).host().greet()
    host.answers.clear()
    call = host.begin("tools/call", ASK)
    wait_until(lambda: host.questions)
    child.stop()
    assert said(host.response(call))["error"] == "child_unavailable"
    wait_until(lambda: host.heard("cancelled"))
